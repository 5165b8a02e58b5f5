package store

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/inbox"
	"github.com/licensehook/licensehook/store/model"
)

// findEvent returns an event, or nil.
func (q *session) findEvent(key model.Key) (*model.Event, error) {
	found, err := inbox.EventsNamed(key.ID).All(q.Session)
	return index(found, (*model.Event).Key)[key], err
}

func (q *session) event(key model.Key) (*model.Event, error) {
	event, err := q.findEvent(key)
	if err == nil && event == nil {
		err = model.Refuse(model.ErrNotFound, "EVENT_NOT_FOUND", "source %q has no event %q: if it was delivered, look in the quarantine", key.Source, key.ID)
	}
	return event, err
}

func (q *session) hasBody(id int64) (bool, error) {
	kept, err := inbox.HaveBodies(id).All(q.Session)
	return len(kept) > 0, err
}

// body returns the bytes of an event or a quarantine entry.
func (q *session) body(id int64) ([]byte, error) {
	body, err := inbox.Bodies(id).First(q.Session)
	if err != nil || body == nil {
		return nil, cmp.Or(err, model.ErrBodyPurged)
	}
	return body.Bytes, nil
}

// readBody is body for a person, whose read goes into the audit log.
func (t *tx) readBody(by model.Actor, id int64, entry model.AuditEntry) ([]byte, error) {
	body, err := t.body(id)
	if err != nil {
		return nil, err
	}
	return body, t.audit(by, entry)
}

// GetEvent returns an event with its receipts.
func (s *Store) GetEvent(ctx context.Context, key model.Key) (*model.Event, error) {
	q := s.read(ctx)
	event, err := q.event(key)
	if err != nil {
		return nil, err
	}
	var kept []int64
	event.Receipts = []*model.Receipt{{At: event.ReceivedAt, Endpoint: event.Endpoint}}
	err = q.Run(inbox.Receipts(event.ID).Into(&event.Receipts), inbox.HaveBodies(event.ID).Into(&kept))
	event.BodyPurged = len(kept) == 0
	return event, err
}

// EventBody returns an event's exact bytes, once the read is in the audit log.
func (s *Store) EventBody(ctx context.Context, by model.Actor, key model.Key) ([]byte, error) {
	return update(ctx, s, func(t *tx) ([]byte, error) {
		event, err := t.event(key)
		if err != nil {
			return nil, err
		}
		return t.readBody(by, event.ID, model.AuditEntry{Action: "event.read_body", Source: key.Source, Target: key.ID})
	})
}

// ListEvents lists events, newest first.
func (s *Store) ListEvents(ctx context.Context, f model.EventFilter, p Page) (List[model.Event], error) {
	return s.read(ctx).listEvents(f, p)
}

func (q *session) listEvents(f model.EventFilter, p Page) (List[model.Event], error) {
	f.Until = cmp.Or(f.Until, math.MaxInt64)
	pick := q.eventsByTime
	if f.LicenseID != "" {
		pick = q.eventsOfLicense
	}
	stretches, err := pick(f, p)
	if err != nil {
		return List[model.Event]{}, err
	}
	return page(q, stretches, p, inbox.Events, eventID)
}

func (q *session) eventsOfLicense(f model.EventFilter, _ Page) (stretches []db.Stretch, err error) {
	licenses, err := q.licensesNamed(f.LicenseID)
	for key, l := range licenses {
		if model.Matches(f.Source, key.Source) {
			stretches = append(stretches, inbox.Between(inbox.OfLicense(l.ID).Only("type", f.Type), f.Since, f.Until))
		}
	}
	return stretches, err
}

func (q *session) eventsByTime(f model.EventFilter, p Page) (stretches []db.Stretch, err error) {
	// The page goes on from the last one's last event, which is never deleted.
	last := &model.Event{ReceivedAt: f.Until}
	if p.Before != 0 {
		if last, err = inbox.Events([]int64{p.Before}).First(q.Session); err != nil || last == nil {
			return nil, cmp.Or(err, model.Refuse(model.ErrInvalid, "INVALID_FIELD", "page_token: is not from a list of events"))
		}
		f.Until = min(f.Until, last.ReceivedAt+1)
	}
	sources, err := q.sourceNames(f.Source)
	return each(sources, func(source string) db.Stretch {
		return inbox.OlderThan(inbox.Between(inbox.OfSource(source, f.Type), f.Since, f.Until), last)
	}), err
}

// LatestDelivery returns the newest authentic body of a source, whether event or
// quarantine entry, and when it came. It is nil if none is stored. The read is audited.
func (s *Store) LatestDelivery(ctx context.Context, by model.Actor, source string) (d *model.Delivery, at model.Time, err error) {
	q := s.read(ctx)
	events, err := q.listEvents(model.EventFilter{Source: source}, Page{Size: 1})
	if err != nil {
		return nil, 0, err
	}
	entries, err := q.listEntries(model.QuarantineFilter{Source: source, State: model.EntryOpen}, Page{Size: 1})
	if err != nil {
		return nil, 0, err
	}
	var id int64
	for _, e := range events.Records {
		d, id, at = &model.Delivery{Source: source, Endpoint: e.Endpoint, EventID: e.EventID}, e.ID, e.ReceivedAt
	}
	for _, e := range entries.Records {
		if e.LastAt > at {
			d = &model.Delivery{Source: source, Endpoint: e.Endpoint, EventID: e.EventID, Reason: e.Reason, Detail: e.Detail, ClockOffset: e.ClockOffset}
			id, at = e.ID, e.LastAt
		}
	}
	if d == nil {
		return nil, 0, nil
	}
	d.Body, err = update(ctx, s, func(t *tx) ([]byte, error) {
		return t.readBody(by, id, model.AuditEntry{Action: "event.read_body", Source: source, Target: d.EventID, Detail: "the latest delivery"})
	})
	if errors.Is(err, model.ErrBodyPurged) {
		return nil, 0, nil
	}
	return d, at, err
}
