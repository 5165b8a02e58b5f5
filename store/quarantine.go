package store

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
)

// Why an authentic body did not become an event.
const (
	Conflict            = "conflict"
	NoLicenseID         = "no_license_id"
	StaleTimestamp      = "stale_timestamp"
	HeaderMismatch      = "header_mismatch"
	EnvironmentMismatch = "environment_mismatch"
	Malformed           = "malformed"
)

// The states of a quarantine entry.
const (
	EntryOpen      = "open"
	EntryReleased  = "released"
	EntryDismissed = "dismissed"
	EntryAccepted  = "accepted"
)

// Entry is an authentic body in quarantine: one per source and hash, so replays cannot add any.
type Entry struct {
	ID                                 int64
	Source                             string
	Hash                               []byte
	Size                               int64
	State, Reason, pastReasons, Detail string
	EventID, Type, LicenseID, Endpoint string
	// ClockOffset is in seconds.
	ClockOffset                  int64
	conflictWith                 int64
	ReceiptCount                 int64
	ReceivedAt, LastAt, ClosedAt Time
	Note                         string
}

var entries = newTable("quarantine", 0, func(e *Entry) []field {
	return []field{
		{"id", &e.ID}, {"source", &e.Source}, {"hash", &e.Hash}, {"size", &e.Size}, {"state", &e.State},
		{"reason", &e.Reason}, {"past_reasons", &e.pastReasons}, {"detail", &e.Detail}, {"event_id", &e.EventID},
		{"type", &e.Type}, {"license_id", &e.LicenseID}, {"endpoint", &e.Endpoint}, {"clock_offset", &e.ClockOffset},
		{"conflict_with", &e.conflictWith}, {"receipt_count", &e.ReceiptCount}, {"received_at", &e.ReceivedAt},
		{"last_at", &e.LastAt}, {"closed_at", &e.ClosedAt}, {"note", &e.Note},
	}
})

func (t *tx) changeEntry(e *Entry, fn func()) {
	t.count(CountQuarantine, e.Source, e.Reason, e.State, -1)
	entries.change(t.session, e, fn)
	t.count(CountQuarantine, e.Source, e.Reason, e.State, 1)
}

func (t *tx) closeEntry(e *Entry, state, note string) {
	t.changeEntry(e, func() { e.State, e.ClosedAt, e.Note = state, t.now, note })
}

// quarantine keeps a delivery's body. standing is the event that has its ID, if one does.
func (t *tx) quarantine(d *Delivery, reason string, standing *Event) {
	e := entries.one(t.session, "source = ? AND hash = ?", d.Source, d.Hash)
	if e == nil {
		e = &Entry{
			ID: t.newID(), Source: d.Source, Hash: d.Hash, Size: int64(len(d.Body)), Endpoint: d.Endpoint,
			ReceiptCount: 1, ReceivedAt: t.now, LastAt: t.now,
		}
		t.giveReason(e, d, reason, standing)
		entries.insert(t.session, e)
		t.keepBody(e, d.Body)
		t.count(CountQuarantine, e.Source, e.Reason, e.State, 1)
		return
	}
	t.changeEntry(e, func() {
		e.ReceiptCount++
		e.LastAt = t.now
		// A conflict stays one: no other reason could make its body admissible.
		if !strings.Contains(e.pastReasons, reason) && e.Reason != Conflict {
			t.giveReason(e, d, reason, standing)
			t.keepBody(e, d.Body)
		}
	})
}

func (t *tx) keepBody(e *Entry, body []byte) {
	t.exec("INSERT INTO bodies (id, body) VALUES (?, ?) ON CONFLICT DO NOTHING", e.ID, append([]byte{}, body...))
}

// giveReason opens an entry for a reason.
func (t *tx) giveReason(e *Entry, d *Delivery, reason string, standing *Event) {
	e.State, e.ClosedAt, e.Note = EntryOpen, 0, ""
	e.Reason, e.Detail, e.ClockOffset = reason, d.Detail, d.ClockOffset
	e.EventID, e.Type, e.LicenseID = d.EventID, d.Type, d.LicenseID
	if !strings.Contains(e.pastReasons, reason) {
		e.pastReasons += reason + " "
	}
	if reason != Conflict {
		return
	}
	e.conflictWith, e.LicenseID = standing.ID, cmp.Or(d.LicenseID, standing.LicenseID)
	e.Detail = "this event ID is in the inbox with other bytes, and that first body stands"
	// Either body may be the true one, so ask the vendor about both licenses.
	t.settle()
	for _, id := range []string{standing.LicenseID, d.LicenseID} {
		if id != "" {
			l := t.licenseOrNew(Key{d.Source, id})
			t.want(l, afterEvent, t.now)
			t.saveLicenses(l)
		}
	}
}

// closeAccepted closes the open entries whose bytes have just become events.
func (t *tx) closeAccepted(added []*Event) {
	if len(added) == 0 || !value[bool](t.session, "SELECT EXISTS (SELECT 1 FROM quarantine WHERE state = 'open')") {
		return
	}
	for _, e := range t.entriesLike(added) {
		for _, event := range added {
			if e.State == EntryOpen && event.Source == e.Source && string(event.Hash) == string(e.Hash) {
				t.changeEntry(e, func() { e.EventID, e.Type, e.LicenseID = event.EventID, event.Type, event.LicenseID })
				t.closeEntry(e, EntryAccepted, "")
			}
		}
	}
}

// entriesLike returns the entries that have the bytes of any of these events.
func (q *session) entriesLike(all []*Event) (found []*Entry) {
	args := make([]any, 0, 2*len(all))
	for _, event := range all {
		args = append(args, event.Source, event.Hash)
	}
	load := entries.into(&found, "")
	q.query(entriesByHash.statements(args, load.Into, load.Each)...)
	return found
}

var entriesByHash = newRowsSQL(entries.selectSQL+`id IN (SELECT
	(SELECT id FROM quarantine WHERE source = v.column1 AND hash = v.column2) FROM (VALUES ...) AS v)`, "(?, CAST(? AS BLOB))")

func (q *session) entry(by Actor, id int64) (*Entry, error) {
	if e := entries.one(q, "id = ?", id); e != nil && by.sees(e.Source) {
		return e, nil
	}
	return nil, refuse(ErrNotFound, "ENTRY_NOT_FOUND", "there is no quarantine entry %d", id)
}

func (e *Entry) audit(action, note string) AuditEntry {
	return AuditEntry{Action: action, Source: e.Source, Target: strconv.FormatInt(e.ID, 10), Detail: strings.TrimSpace(e.Reason + " " + e.EventID), Note: note}
}

// GetEntry returns a quarantine entry.
func (s *Store) GetEntry(ctx context.Context, by Actor, id int64) (*Entry, error) {
	return read(ctx, s, func(q *session) (*Entry, error) { return q.entry(by, id) })
}

// EntryBody returns an entry's exact bytes, once the read is in the audit log.
func (s *Store) EntryBody(ctx context.Context, by Actor, id int64) ([]byte, error) {
	return update(ctx, s, func(t *tx) ([]byte, error) {
		e, err := t.entry(by, id)
		if err != nil {
			return nil, err
		}
		return t.readBody(by, id, e.audit("quarantine.read_body", ""))
	})
}

// QuarantineFilter picks the entries in one state. Any other empty field matches any.
type QuarantineFilter struct{ Source, State, Reason, EventID, LicenseID string }

func (f QuarantineFilter) String() string {
	return fmt.Sprintf("reason=%q event_id=%q license_id=%q", f.Reason, f.EventID, f.LicenseID)
}

func (q *session) entryStreams(f QuarantineFilter) (streams []stream) {
	narrow := func(s stream) []stream {
		return []stream{s.and("source", f.Source).and("state", f.State).and("reason", f.Reason)}
	}
	switch {
	case f.EventID != "":
		return narrow(indexed("event_id", "event_id == ?", f.EventID).and("license_id", f.LicenseID))
	case f.LicenseID != "":
		return narrow(indexed("license_id", "license_id == ?", f.LicenseID))
	}
	for _, c := range q.counted(CountQuarantine).Where(CountQuarantine, f.Source, f.Reason, f.State) {
		streams = append(streams, indexed("reason", "state = ? AND source = ? AND reason == ?", c.State, c.Source, c.Name))
	}
	return streams
}

// ListQuarantine lists entries, newest first.
func (s *Store) ListQuarantine(ctx context.Context, f QuarantineFilter, p Page) (List[Entry], error) {
	return read(ctx, s, func(q *session) (List[Entry], error) {
		return entries.page(q, q.entryStreams(f), p.span(), p.Size), nil
	})
}
