package store

import (
	"context"
)

// Event is one event ID in one source.
type Event struct {
	ID                               int64
	Source, EventID, Type, LicenseID string
	denying                          bool
	Endpoint                         string
	ReceivedAt                       Time
	ReceiptCount                     int64
	Size                             int64
	Hash                             []byte

	// Receipts and BodyPurged are set by GetEvent.
	Receipts   []Receipt
	BodyPurged bool
}

// Receipt is one accepted delivery of an event.
type Receipt struct {
	At       Time
	Endpoint string
}

var events = newTable("events", 0, func(e *Event) []field {
	return []field{
		{"id", &e.ID}, {"source", &e.Source}, {"event_id", &e.EventID}, {"type", &e.Type},
		{"license_id", &e.LicenseID}, {"denying", &e.denying}, {"endpoint", &e.Endpoint},
		{"received_at", &e.ReceivedAt}, {"receipt_count", &e.ReceiptCount}, {"size", &e.Size}, {"hash", &e.Hash},
	}
})

func (e *Event) key() Key { return Key{e.Source, e.EventID} }

func (q *session) event(key Key) (*Event, error) {
	if event := q.findEvents([]Key{key})[key]; event != nil {
		return event, nil
	}
	return nil, refuse(ErrNotFound, "EVENT_NOT_FOUND", "source %q has no event %q: if it was delivered, look in the quarantine", key.Source, key.ID)
}

func (q *session) hasBody(id int64) bool {
	return value[bool](q, "SELECT EXISTS (SELECT 1 FROM bodies WHERE id = ?)", id)
}

func (q *session) body(id int64) ([]byte, error) {
	if found := column[[]byte](q, "SELECT body FROM bodies WHERE id = ?", id); len(found) > 0 {
		return found[0], nil
	}
	return nil, errBodyPurged
}

var errBodyPurged = refuse(ErrNotFound, "BODY_PURGED", "the body was removed by retention or an erasure")

// GetEvent returns an event with its receipts.
func (s *Store) GetEvent(ctx context.Context, key Key) (*Event, error) {
	return read(ctx, s, func(q *session) (*Event, error) {
		event, err := q.event(key)
		if err != nil {
			return nil, err
		}
		event.BodyPurged = !q.hasBody(event.ID)
		event.Receipts = []Receipt{{event.ReceivedAt, event.Endpoint}}
		var r Receipt
		q.query(Statement{"SELECT id, endpoint FROM receipts WHERE event = ? ORDER BY id", []any{event.ID},
			[]any{&r.At, &r.Endpoint}, func() { event.Receipts = append(event.Receipts, r) }})
		return event, nil
	})
}

// EventBody returns an event's exact bytes, once the read is in the audit log.
func (s *Store) EventBody(ctx context.Context, by Actor, key Key) ([]byte, error) {
	return update(ctx, s, func(t *tx) ([]byte, error) {
		event, err := t.event(key)
		if err != nil {
			return nil, err
		}
		return t.readBody(by, event.ID, AuditEntry{Action: "event.read_body", Source: key.Source, Target: key.ID})
	})
}

func (t *tx) readBody(by Actor, id int64, entry AuditEntry) ([]byte, error) {
	body, err := t.body(id)
	if err == nil {
		t.audit(by, entry)
	}
	return body, err
}

// EventFilter picks events. An empty field matches any.
type EventFilter struct {
	Source, Type, LicenseID string
	Since, Until            Time
}

// ListEvents lists events, newest first.
func (s *Store) ListEvents(ctx context.Context, f EventFilter, p Page) (List[Event], error) {
	run := read[List[Event]]
	if f.LicenseID != "" || f.Source != "" || f.Type != "" {
		run = readSettled
	}
	return run(ctx, s, func(q *session) (List[Event], error) { return q.listEvents(f, p), nil })
}

func (q *session) listEvents(f EventFilter, p Page) List[Event] {
	within := p.span()
	within.after = f.Since - 1
	if f.Until != 0 {
		within.before = min(within.before, f.Until)
	}
	var streams []stream
	switch {
	case f.Type != "" && len(q.counted(CountEvents).Where(CountEvents, f.Source, f.Type)) == 0:
	case f.LicenseID != "":
		for _, source := range q.sourceNames(f.Source) {
			streams = append(streams, q.ofLicense(events.name, "id", Key{source, f.LicenseID}, within, p.Size+1, func(s stream) stream { return s.and("type", f.Type) }))
		}
	case f.Source == "" && f.Type == "":
		streams = []stream{where("TRUE")}
	default:
		for _, c := range q.counted(CountEvents).Where(CountEvents, f.Source, f.Type) {
			from := indexed("type", "source = ? AND type == ?", c.Source, c.Name)
			from.table = "event_types"
			streams = append(streams, from)
		}
	}
	return events.page(q, streams, within, p.Size)
}

// LatestDelivery returns the newest authentic body of a source that is still
// stored, whether event or quarantine entry, or nil if there is none. The read is audited.
func (s *Store) LatestDelivery(ctx context.Context, by Actor, source string) (*Delivery, Time, error) {
	var at Time
	d, err := update(ctx, s, func(t *tx) (*Delivery, error) {
		var d *Delivery
		var id int64
		at = 0
		// The indexes lack the events that are not settled, and a tool does not settle them.
		newest := events.all(t.session, "id > ? AND source = ? ORDER BY id DESC LIMIT 1", t.state.settled, source)
		if len(newest) == 0 {
			t.saveCounts()
			newest = t.listEvents(EventFilter{Source: source}, Page{Size: 1}).Records
		}
		for _, e := range newest {
			d, id, at = &Delivery{Endpoint: e.Endpoint, EventID: e.EventID}, e.ID, e.ReceivedAt
		}
		filter := QuarantineFilter{Source: source, State: EntryOpen}
		for _, e := range entries.page(t.session, t.entryStreams(filter), Page{}.span(), 1).Records {
			if e.LastAt > at {
				d, id, at = &Delivery{Endpoint: e.Endpoint, EventID: e.EventID, Reason: e.Reason, Detail: e.Detail, ClockOffset: e.ClockOffset}, e.ID, e.LastAt
			}
		}
		if d == nil || !t.hasBody(id) {
			return nil, nil
		}
		var err error
		d.Source = source
		d.Body, err = t.readBody(by, id, AuditEntry{Action: "event.read_body", Source: source, Target: d.EventID, Detail: "the latest delivery"})
		return d, err
	})
	return d, at, err
}
