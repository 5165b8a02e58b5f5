package store

import (
	"bytes"
	"context"
	"fmt"
)

// Check runs a body's checks under today's configuration, freshness and headers waived.
type Check func(source string, body []byte) *Delivery

// Release admits an entry's body as a delivery would. If the body still fails
// a check, the entry takes that reason and the call is refused.
func (s *Store) Release(ctx context.Context, by Actor, id int64, note string, check Check) (*Entry, error) {
	var refusal error
	e, err := update(ctx, s, func(t *tx) (*Entry, error) {
		e, err := t.entry(by, id)
		if err != nil {
			return nil, err
		}
		// The refusal is reported after the commit, so that the new reason is kept.
		action := "quarantine.release"
		if refusal = t.release(e, note, check); refusal != nil {
			action = "quarantine.release_refused"
		}
		t.audit(by, e.audit(action, note))
		return e, nil
	})
	if err == nil {
		err = refusal
	}
	return e, err
}

func (t *tx) release(e *Entry, note string, check Check) error {
	if e.State == EntryReleased || e.State == EntryAccepted {
		return nil
	}
	if e.Reason == Conflict {
		return errConflict
	}
	if _, ok := t.settings.Sources[e.Source]; !ok {
		return refuse(ErrRefused, "SOURCE_NOT_CONFIGURED", "source %q is no longer configured", e.Source)
	}
	body, err := t.body(e.ID)
	if err != nil {
		return err
	}
	d := check(e.Source, body)
	d.Endpoint = e.Endpoint
	standing := t.findEvents([]Key{{d.Source, d.EventID}})[Key{d.Source, d.EventID}]
	reason := d.Reason
	if standing != nil && (reason == "" || reason == NoLicenseID) {
		if reason = ""; !bytes.Equal(standing.Hash, d.Hash) {
			reason = Conflict
		}
	}
	if reason != "" {
		if e.State == EntryOpen {
			t.changeEntry(e, func() { t.giveReason(e, d, reason, standing) })
		}
		if reason == Conflict {
			return errConflict
		}
		return refuse(ErrRefused, "STILL_QUARANTINED", "the body still fails a check: %s", d.Detail)
	}
	t.changeEntry(e, func() { e.EventID, e.Type, e.LicenseID = d.EventID, d.Type, d.LicenseID })
	t.closeEntry(e, EntryReleased, note)
	t.admit([]*Delivery{d})
	return nil
}

var errConflict = refuse(ErrRefused, "CONFLICT", "a conflict can never be released, because the first body under its event ID stands: dismiss it instead")

// Dismiss closes an entry without admitting it.
func (s *Store) Dismiss(ctx context.Context, by Actor, id int64, note string) (*Entry, error) {
	return update(ctx, s, func(t *tx) (*Entry, error) {
		e, err := t.entry(by, id)
		if err != nil || e.State == EntryDismissed {
			return e, err
		}
		if e.State != EntryOpen {
			return nil, refuse(ErrRefused, "ENTRY_CLOSED", "entry %d is already %s, and its body is in the inbox", id, e.State)
		}
		t.closeEntry(e, EntryDismissed, note)
		t.audit(by, e.audit("quarantine.dismiss", note))
		return e, nil
	})
}

// Bulk says how to run a bulk action.
type Bulk struct {
	By     Actor
	Note   string
	DryRun bool
}

func (b Bulk) audit(t *tx, action, source string, filter fmt.Stringer, changed int) {
	t.audit(b.By, AuditEntry{Action: action, Source: source, Detail: fmt.Sprintf("changed %d matching %s", changed, filter), Note: b.Note})
}

// BulkRelease releases the open entries that match, oldest first.
func (s *Store) BulkRelease(ctx context.Context, b Bulk, f QuarantineFilter, check Check) (BulkResult, error) {
	return s.bulkEntries(ctx, b, f, "quarantine.bulk_release", func(t *tx, e *Entry) error { return t.release(e, b.Note, check) })
}

// BulkDismiss dismisses the open entries that match.
func (s *Store) BulkDismiss(ctx context.Context, b Bulk, f QuarantineFilter) (BulkResult, error) {
	return s.bulkEntries(ctx, b, f, "quarantine.bulk_dismiss", func(t *tx, e *Entry) error {
		t.closeEntry(e, EntryDismissed, b.Note)
		return nil
	})
}

func (s *Store) bulkEntries(ctx context.Context, b Bulk, f QuarantineFilter, action string, act func(*tx, *Entry) error) (BulkResult, error) {
	f.State = EntryOpen
	var result BulkResult
	streams, err := read(ctx, s, func(q *session) ([]stream, error) {
		streams := q.entryStreams(f)
		if b.DryRun {
			result.Matched = q.countRows(entries.name, streams)
		}
		return streams, nil
	})
	if err != nil || b.DryRun {
		return result, err
	}
	return s.bulk(ctx, entries.name, streams, 100, func(t *tx, ids []int64) (changed int, skipped []string) {
		for _, e := range entries.all(t.session, "id = ANY(?) ORDER BY id", ids) {
			if err := act(t, e); err != nil {
				skipped = append(skipped, err.Error())
			} else {
				changed++
			}
		}
		b.audit(t, action, f.Source, f, changed)
		return changed, skipped
	})
}
