package store

import (
	"bytes"
	"context"
)

// Delivery is an authentic body, with what the ingress made of it.
type Delivery struct {
	Source, Endpoint string
	Body             []byte
	// Hash is the body's SHA-256.
	Hash []byte
	// EventID, Type and LicenseID are empty where the body has none to read.
	EventID, Type, LicenseID string
	// Denying marks an event that announces the end of access.
	Denying bool
	// Reason, if set, is the first check that the delivery failed, and Detail says how.
	Reason, Detail string
	// ClockOffset is in seconds.
	ClockOffset int64
}

// Verdict is what became of a delivery: Accepted, Duplicate or a quarantine reason.
type Verdict = string

// The verdicts on a delivery whose bytes are now in the inbox.
const (
	Accepted  = "accepted"
	Duplicate = "duplicate"
)

// maxReceipts bounds the deliveries that are listed for an event. All are counted.
const maxReceipts = 20

var (
	insertBodies   = newRowsSQL("INSERT INTO bodies (id, body) VALUES ...", placeholders(2))
	insertReceipts = newRowsSQL("INSERT INTO receipts (event, id, endpoint) VALUES ...", placeholders(3))
)

// Receive stores a delivery as an event with its work items, as a receipt, or
// in quarantine. It returns a verdict only once that is on disk.
func (s *Store) Receive(ctx context.Context, d *Delivery) (Verdict, error) {
	r := &request{delivery: d}
	if err := s.submit(ctx, r); err != nil {
		return "", err
	}
	return r.verdict, nil
}

// admit is the path to the answer, so it only appends. What an event means for
// its license is left to settle, which runs before anything can depend on it.
func (t *tx) admit(deliveries []*Delivery) []Verdict {
	if len(deliveries) == 0 {
		return nil
	}
	known := t.findEvents(collect(deliveries, func(d *Delivery) Key { return Key{d.Source, d.EventID} }))
	verdicts := make([]Verdict, len(deliveries))
	var added []*Event
	var repeated []edit[Event]
	var bodies, receipts []any
	for i, d := range deliveries {
		event := known[Key{d.Source, d.EventID}]
		switch {
		case d.Reason != "" && (d.Reason != NoLicenseID || event == nil):
			verdicts[i] = d.Reason
		case event == nil:
			verdicts[i] = Accepted
			event = &Event{
				ID: t.newID(), Source: d.Source, EventID: d.EventID, Type: d.Type, LicenseID: d.LicenseID, denying: d.Denying,
				Endpoint: d.Endpoint, ReceivedAt: t.now, ReceiptCount: 1, Size: int64(len(d.Body)), Hash: d.Hash,
			}
			known[event.key()] = event
			added, bodies = append(added, event), append(bodies, event.ID, d.Body)
		case bytes.Equal(event.Hash, d.Hash):
			verdicts[i] = Duplicate
			before := *event
			event.ReceiptCount++
			repeated = append(repeated, edit[Event]{&before, event})
			if event.ReceiptCount <= maxReceipts {
				receipts = append(receipts, event.ID, t.newID(), d.Endpoint)
			}
		default:
			verdicts[i] = Conflict
		}
	}
	t.closeAccepted(added)
	t.addEvents(added)
	t.execRows(insertBodies, bodies)
	t.execRows(insertReceipts, receipts)
	events.update(t.session, repeated...)
	for i, d := range deliveries {
		event := known[Key{d.Source, d.EventID}]
		if event == nil || !bytes.Equal(event.Hash, d.Hash) {
			t.quarantine(d, verdicts[i], event)
		}
	}
	return verdicts
}

// addEvents stores new events with an item for each queue that takes them.
func (t *tx) addEvents(added []*Event) {
	if len(added) == 0 {
		return
	}
	made := make([]*Item, 0, len(added))
	for _, event := range added {
		for _, name := range t.settings.queueNames {
			queue := t.settings.Queues[name]
			if !queue.takes(event.Source, event.Type) {
				continue
			}
			item := &Item{Queue: name, Source: event.Source, LicenseID: event.LicenseID, event: event.ID, State: Ready}
			if event.LicenseID != "" && (queue.WaitForState || queue.WaitForMapping) {
				item.State = Waiting
			}
			if item.State == Ready || !queue.WaitForState {
				// The lease that this wakes settles the event, which readies a waiting item if it is mapped.
				t.wake(queueTopic(name))
			}
			item.ID = t.newID()
			made = append(made, item)
		}
		if event.LicenseID != "" {
			t.wake(fetchTopic(event.Source))
		}
	}
	events.insert(t.session, added...)
	items.insert(t.session, made...)
	from, keys := t.lastEvent, make([]eventKey, 0, 2*len(added))
	for _, event := range added {
		keys = appendKeys(keys, event)
	}
	t.onCommit(func() { t.recent.add(from, keys) })
	t.lastEvent = added[len(added)-1].ID
	if len(made) > 0 || t.lastEvent == t.state.lastID {
		// The next transaction finds the last id among the events and items.
		t.stored.lastID = t.state.lastID
	}
	if t.store.unsettled.Add(int64(len(added))) >= settleEvery {
		t.store.hurryUp()
	}
}
