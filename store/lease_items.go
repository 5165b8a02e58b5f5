package store

import (
	"cmp"
	"fmt"

	"github.com/licensehook/licensehook/store/internal/inbox"
	"github.com/licensehook/licensehook/store/internal/license"
	"github.com/licensehook/licensehook/store/internal/work"
	"github.com/licensehook/licensehook/store/model"
)

// maxLeaseBytes keeps a reply under the 4 MiB that gRPC clients accept by default.
const maxLeaseBytes = 3<<20 + 512<<10

// lease fills one reply with the oldest ready items.
func (t *tx) lease(r LeaseRequest) ([]*Lease, error) {
	if t.whyHeld(r.Queue, &t.state) != "" {
		return nil, nil
	}
	ids, err := t.readyItems(line{r.Queue, r.Source}, max(1, r.MaxItems))
	if err != nil {
		return nil, err
	}
	candidates, memories, err := t.loadLeases(ids)
	if err != nil {
		return nil, err
	}
	queue, secret, room := t.queue(r.Queue), newSecret(), maxLeaseBytes
	var leases []*Lease
	var changed []*model.Item
	var told []*model.LaneMemory
	var licenses, passedOver []*model.License
	for _, lease := range candidates {
		item, l := lease.Item, lease.License
		memory := cmp.Or(memories[item.Lane()], &model.LaneMemory{LaneKey: item.Lane()})
		if room -= lease.size(); room < 0 && len(leases) > 0 {
			break
		}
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
			item.Lease(r.Worker, secret, r.Duration, t.now)
			lease.Token = model.FormatToken(item.ID, secret)
			leases = append(leases, lease)
			if l != nil && memory.Give(item, l, queue) {
				told = append(told, memory)
			}
		}
		t.countMove(item.Source, item.Queue, model.Ready, item.State)
		changed = append(changed, item)
	}
	if err := t.saveWithLanes(licenses, passedOver, work.Save(changed...), work.SaveMemories(told)); err != nil || len(leases) == 0 {
		return nil, err
	}
	if err := t.addBodies(leases); err != nil {
		return nil, err
	}
	return leases, t.audit(r.By, model.AuditEntry{Action: "work.lease", Source: r.Source, Target: r.Queue,
		Detail: fmt.Sprintf("bodies read: %d, of items %d to %d", len(leases), leases[0].ID, leases[len(leases)-1].ID)})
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
