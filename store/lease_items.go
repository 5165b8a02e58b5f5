package store

import (
	"cmp"
	"fmt"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/inbox"
	"github.com/licensehook/licensehook/store/internal/license"
	"github.com/licensehook/licensehook/store/internal/work"
	"github.com/licensehook/licensehook/store/model"
)

const (
	// maxLeaseBytes keeps a reply under the 4 MiB that gRPC clients accept by default.
	maxLeaseBytes = 3<<20 + 512<<10
	// maxLeasesAtOnce bounds what one transaction leases from a feed. It is the most that one request may ask for.
	maxLeasesAtOnce = 1000
)

// reply is the answer to a LeaseRequest, while the writer fills it.
type reply struct {
	LeaseRequest
	leases []*Lease
	bytes  int
	// secret is the one that its leases share.
	secret int64
}

func (r *reply) feed() feed { return feed{r.Queue, r.Source} }

// hasRoom reports whether one more lease fits. The first always does.
func (r *reply) hasRoom(lease *Lease) bool {
	return len(r.leases) == 0 || len(r.leases) < r.MaxItems && r.bytes+lease.size() <= maxLeaseBytes
}

var leasing = &db.Joint[*tx, *reply]{Run: (*tx).lease}

// lease fills a batch's replies. Workers that ask for the same work share its queries.
func (t *tx) lease(replies []*reply) error {
	alike := map[feed][]*reply{}
	for _, r := range replies {
		r.leases, r.bytes, r.secret = nil, 0, newSecret()
		alike[r.feed()] = append(alike[r.feed()], r)
	}
	for _, f := range withoutRepeats(each(replies, (*reply).feed)) {
		if err := t.leaseFrom(f, alike[f]); err != nil {
			return err
		}
	}
	var leases []*Lease
	for _, r := range replies {
		if len(r.leases) == 0 {
			continue
		}
		leases = append(leases, r.leases...)
		err := t.audit(r.By, model.AuditEntry{Action: "work.lease", Source: r.Source, Target: r.Queue,
			Detail: fmt.Sprintf("bodies read: %d, of items %d to %d", len(r.leases), r.leases[0].ID, r.leases[len(r.leases)-1].ID)})
		if err != nil {
			return err
		}
	}
	return t.addBodies(leases)
}

// leaseFrom fills one reply after another with a feed's oldest ready items.
func (t *tx) leaseFrom(from feed, replies []*reply) error {
	// The queue may have been deleted since the workers looked.
	if t.storedQueue(from.queue) == nil || t.whyHeld(from.queue, &t.state) != "" {
		return nil
	}
	wanted := 0
	for _, r := range replies {
		wanted += max(1, r.MaxItems)
	}
	// A worker that gets nothing because of this bound asks again.
	ids, err := t.readyItems(from, min(wanted, maxLeasesAtOnce))
	if err != nil {
		return err
	}
	candidates, memories, err := t.loadLeases(ids)
	if err != nil {
		return err
	}
	queue := t.queue(from.queue)
	var changed []*model.Item
	var told []*model.LaneMemory
	var licenses, passedOver []*model.License
	for _, lease := range candidates {
		if !replies[0].hasRoom(lease) {
			if replies = replies[1:]; len(replies) == 0 {
				break
			}
		}
		r, item, l := replies[0], lease.Item, lease.License
		memory := cmp.Or(memories[item.Lane()], &model.LaneMemory{LaneKey: item.Lane()})
		if l != nil {
			licenses = append(licenses, l)
		}
		switch {
		// The clock or a restore may have made the view stale since the item became ready.
		case l != nil && memory.WaitsFor(item.EventRow, l, queue) != "":
			passedOver = append(passedOver, l)
			continue
		case l != nil && queue.LeavesOut(l):
			item.LeaveOut(t.now)
			passedOver = append(passedOver, l)
		default:
			item.Lease(r.Worker, r.secret, r.Duration, t.now)
			lease.Token = model.FormatToken(item.ID, r.secret)
			r.leases, r.bytes = append(r.leases, lease), r.bytes+lease.size()
			if l != nil && memory.Give(item, l, queue) {
				told = append(told, memory)
			}
		}
		t.noteMove(item.Source, item.Queue, model.Ready, item.State)
		changed = append(changed, item)
	}
	return t.saveWithLanes(licenses, passedOver, work.Save(changed...), work.SaveMemories(told))
}

// loadLeases loads items with all that a lease of them holds but the body, and what their queues have been told.
func (t *tx) loadLeases(ids []int64) ([]*Lease, map[model.LaneKey]*model.LaneMemory, error) {
	items, err := inOrder(t.session, ids, work.Items, itemID)
	if err != nil {
		return nil, nil, err
	}
	var mappings []*model.Mapping
	var memories []*model.LaneMemory
	rows := licenseRowsOf(items)
	licenses, err := t.addEvents(items, license.MappingsOfRows(rows).Into(&mappings), work.Memories(rows).Into(&memories))
	if err != nil {
		return nil, nil, err
	}
	mappingOf := index(mappings, (*model.Mapping).Key)
	leases := each(items, func(item *model.Item) *Lease {
		lease := &Lease{Item: item, License: licenses[item.LicenseRow]}
		if l := lease.License; l != nil {
			lease.Mapping = mappingOf[l.Key()]
			if lease.Mapping == nil && t.queue(item.Queue).WaitForMapping {
				// Such a queue's handlers count on there being a mapping.
				lease.Mapping = &model.Mapping{Source: l.Source, LicenseID: l.LicenseID, Removed: true}
			}
		}
		return lease
	})
	return leases, index(memories, func(m *model.LaneMemory) model.LaneKey { return m.LaneKey }), nil
}

// size is at least what the lease takes in a reply.
func (l *Lease) size() int {
	n := 1024 + int(l.Event.Size) + len(l.Event.EventID) + len(l.Event.Type) + 3*len(l.Event.LicenseID)
	if m := l.Mapping; m != nil {
		n += len(m.OrderID) + len(m.LineID) + len(m.CustomerID) + len(m.Note)
	}
	if v := l.License; v != nil {
		n += len(v.Features) + len(v.Entitlements) + len(v.LastError) + len(v.Status) + len(v.ProductID) + len(v.Plan)
		n += len(v.CustomerID) + len(v.CustomerName) + len(v.CustomerEmail)
	}
	return n
}

func (t *tx) addBodies(leases []*Lease) error {
	found, err := inbox.Bodies(distinct(leases, func(l *Lease) int64 { return l.EventRow })...).All(t.Session)
	bodies := index(found, func(b *model.Body) int64 { return b.ID })
	for _, l := range leases {
		if body := bodies[l.EventRow]; body != nil {
			l.Body = body.Bytes
		} else {
			l.Event.BodyPurged = l.EventRow != 0
		}
	}
	return err
}
