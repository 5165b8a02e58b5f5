package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"
)

// LeaseRequest asks for a queue's work.
type LeaseRequest struct {
	By Actor
	// Source is empty for every source.
	Queue, Source, Worker string
	MaxItems              int
	Duration, Wait        time.Duration
	// Stop, when closed, ends the wait early.
	Stop <-chan struct{}
	// StillAllowed, if set, is asked after each wait, since a token can be revoked meanwhile.
	StillAllowed func(context.Context) error
}

// Lease is a work item in a worker's hands, with everything as it was at lease time.
type Lease struct {
	*Item
	Token   string
	Body    []byte
	Mapping *Mapping
	License *License
}

// Leases is the answer to LeaseWork.
type Leases struct {
	Items []*Lease
	// Held says why the queue hands out nothing, if it is paused or a restore is unconfirmed.
	Held string
	// more means that the search was cut short, and should go on at once.
	more bool
}

const (
	// maxLeaseBytes keeps a reply under the 4 MiB that gRPC clients accept by default.
	maxLeaseBytes = 3<<20 + 512<<10
	// maxExamined bounds one transaction's search past items that cannot be leased.
	maxExamined = 4000
	// missedWake bounds a wait whose wake-up was lost on its way from another replica.
	missedWake = 2 * time.Second
)

// LeaseWork leases the oldest ready items, at most one per license, waiting for a commit that brings some.
func (s *Store) LeaseWork(ctx context.Context, r LeaseRequest) (Leases, error) {
	if _, ok := s.settings.Load().Queues[r.Queue]; !ok {
		return Leases{}, noQueue(r.Queue)
	}
	s.Tally(Tally{Kind: TallyLease, Subject: r.Queue})
	deadline := time.Now().Add(r.Wait)
	for {
		ready := s.signals.watch(queueTopic(r.Queue))
		leases, err := update(ctx, s, func(t *tx) (Leases, error) { return t.lease(r), nil })
		if err != nil || len(leases.Items) > 0 || !leases.more && time.Until(deadline) <= 0 {
			return leases, err
		}
		if leases.more {
			continue
		}
		select {
		case <-ready:
		case <-time.After(min(missedWake, time.Until(deadline))):
		case <-r.Stop:
			return leases, nil
		case <-ctx.Done():
			return leases, ctx.Err()
		}
		if r.StillAllowed != nil {
			if err := r.StillAllowed(ctx); err != nil {
				return Leases{}, err
			}
		}
	}
}

func (t *tx) lease(r LeaseRequest) (leases Leases) {
	if t.state.backupAt != 0 {
		return Leases{Held: "a backup is being served, and an operator has to confirm the restore"}
	}
	if value[bool](t.session, "SELECT paused FROM queues WHERE name = ?", r.Queue) {
		return Leases{Held: "an operator has paused the queue"}
	}
	streams := collect(t.sourceNames(r.Source), func(source string) stream {
		return indexed("state", "queue = ? AND source = ? AND state == 'ready'", r.Queue, source)
	})
	p := picker{tx: t, request: r, token: newToken(), room: maxLeaseBytes}
	for size, examined := max(1, r.MaxItems), 0; !p.full && t.err == nil; size = min(2*size, 1000) {
		ids := t.ids(items.name, streams, everything, "ASC", size)
		if len(ids) > 0 {
			p.pick(items.all(t.session, "id = ANY(?) ORDER BY id", ids))
		}
		if examined += size; len(ids) < size || examined >= maxExamined {
			leases.more = len(ids) == size
			break
		}
	}
	if leases.Items = p.picked; len(p.picked) > 0 {
		t.addBodies(p.picked)
		t.audit(r.By, AuditEntry{Action: "work.lease", Source: r.Source, Target: r.Queue,
			Detail: fmt.Sprintf("bodies read: %d, of items %d to %d", len(p.picked), p.picked[0].ID, p.picked[len(p.picked)-1].ID)})
	}
	return leases
}

// picker fills one reply.
type picker struct {
	*tx
	request LeaseRequest
	token   int64
	room    int
	picked  []*Lease
	full    bool
}

// pick leases candidates until the reply is full. Those it passes over leave
// the ready state, so that no later lease has to look at them.
func (p *picker) pick(candidates []*Item) {
	keys := collect(candidates, (*Item).licenseKey)
	views := p.licenses(keys)
	mappingIDs := collect(slices.Collect(maps.Values(views)), func(l *License) int64 { return l.mapping })
	mapped := index(mappings.newestFirst(p.session, mappingIDs), (*Mapping).key)
	busy := p.leasedLicenses(p.request.Queue, keys)
	p.addEventsTo(candidates)
	p.changeItems(candidates, func(item *Item) {
		key := item.licenseKey()
		switch {
		case p.full:
		case p.waitsFor(item, views[key]) != "":
			item.State = Waiting
		case busy[key]:
			item.State = Behind
		default:
			lease := &Lease{Item: item, Token: formatToken(item.ID, p.token), Mapping: mapped[key], License: views[key]}
			if p.room -= lease.size(); p.room < 0 && len(p.picked) > 0 {
				p.full = true
				return
			}
			if item.carries != 0 && lease.License.Stale {
				p.dropCarrier(item, lease.License)
			}
			item.State, item.token, item.carries = Leased, p.token, 0
			item.worker, item.leasedAt, item.DueAt = p.request.Worker, p.now, p.now+p.request.Duration.Microseconds()
			item.AttemptCount++
			busy[key] = item.LicenseID != ""
			p.picked = append(p.picked, lease)
			p.full = len(p.picked) >= p.request.MaxItems
		}
	})
}

// size is at least what the lease takes in a reply.
func (l *Lease) size() int {
	n := 1024 + int(l.Event.Size) + len(l.Event.EventID) + len(l.Event.Type) + 3*len(l.LicenseID)
	if m := l.Mapping; m != nil {
		n += len(m.OrderID) + len(m.LineID) + len(m.CustomerID) + len(m.Note)
	}
	if v := l.License; v != nil {
		n += len(v.Features) + len(v.LastError) + len(v.Status) + len(v.ProductID) + len(v.Plan) + len(v.CustomerID) + len(v.CustomerName) + len(v.CustomerEmail)
	}
	return n
}

func (t *tx) leasedLicenses(queue string, keys []Key) map[Key]bool {
	busy := map[Key]bool{}
	var id string
	for source, ids := range bySource(keys) {
		t.query(Statement{"SELECT license_id FROM work_items WHERE queue = ? AND source = ? AND state = 'leased' AND license_id = ANY(?)",
			[]any{queue, source, ids}, []any{&id}, func() { busy[Key{source, id}] = true }})
	}
	return busy
}

// addEventsTo sets each item's Event.
func (q *session) addEventsTo(all []*Item) {
	found := index(events.newestFirst(q, collect(all, func(i *Item) int64 { return i.event })), func(e *Event) int64 { return e.ID })
	for _, item := range all {
		if item.Event = found[item.event]; item.Event == nil {
			item.Event = &Event{Source: item.Source, Type: Reconciled, LicenseID: item.LicenseID}
		}
	}
}

func (t *tx) addBodies(leases []*Lease) {
	bodies := make(map[int64][]byte, len(leases))
	var id int64
	var body []byte
	t.query(Statement{"SELECT id, body FROM bodies WHERE id = ANY(?)", []any{collect(leases, func(l *Lease) int64 { return l.event })},
		[]any{&id, &body}, func() { bodies[id] = body }})
	for _, l := range leases {
		l.Body = bodies[l.event]
		l.Event.BodyPurged = l.event != 0 && l.Body == nil
	}
}
