package store

import (
	"cmp"
	"context"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/inbox"
	"github.com/licensehook/licensehook/store/model"
)

// Check runs a body's checks under today's configuration, freshness and headers waived.
type Check func(source string, body []byte) *model.Delivery

var errConflict = model.Refuse(model.ErrRefused, "CONFLICT", "a conflict can never be released, because the first body under its event ID stands: dismiss it instead")

// Release admits an entry's body as a delivery would. If the body still fails
// a check, the entry takes that reason and the call is refused. expected, if set, is the state that the caller saw.
func (s *Store) Release(ctx context.Context, by model.Actor, id int64, expected model.EntryState, note string, check Check) (*model.Entry, error) {
	// The refusal is reported after the commit, so that the new reason is kept.
	var refusal error
	e, err := update(ctx, s, func(t *tx) (*model.Entry, error) {
		e, err := t.entry(by, id)
		if err != nil {
			return nil, err
		}
		if e.Admitted() && by.AtConsole {
			return nil, by.AlreadySo("its body is already in the inbox")
		}
		if expected != "" && e.State != expected && !e.Admitted() {
			return nil, model.Refuse(model.ErrRefused, "CHANGED_MEANWHILE", "this entry has changed since you read it, and is now %s: look at it again", e.State)
		}
		action := "quarantine.release"
		if refusal = t.release(e, note, check); model.IsRefusal(refusal) {
			action = "quarantine.release_refused"
		} else if refusal != nil {
			return nil, refusal
		}
		return e, t.audit(by, auditOfEntry(e, action, note))
	})
	return e, cmp.Or(err, refusal)
}

func (t *tx) release(e *model.Entry, note string, check Check) error {
	_, configured := t.settings.Sources[e.Source]
	switch {
	case e.Admitted():
		return nil
	case !e.CanRelease():
		return errConflict
	case !configured:
		return model.Refuse(model.ErrRefused, "SOURCE_NOT_CONFIGURED", "source %q is no longer configured", e.Source)
	}
	body, err := t.body(e.ID)
	if err != nil {
		return err
	}
	d := check(e.Source, body)
	d.Endpoint, d.ArrivedAt = e.Endpoint, e.ReceivedAt
	stored, err := t.findEvent(d.EventKey())
	if err != nil {
		return err
	}
	if verdict := d.Verdict(stored); verdict != model.Accepted && verdict != model.Duplicate {
		return t.refuseRelease(e, d, verdict, stored)
	}
	err = t.changeEntry(e, func() error {
		e.Admit(model.EntryReleased, d, note, t.now)
		return nil
	})
	if err != nil {
		return err
	}
	return t.receive([]*arrival{{Delivery: d}})
}

func (t *tx) refuseRelease(e *model.Entry, d *model.Delivery, reason model.Verdict, stored *model.Event) error {
	if e.State == model.EntryOpen {
		if err := t.changeEntry(e, func() error { return t.openEntry(e, d, reason, stored) }); err != nil {
			return err
		}
	}
	if reason == model.Conflict {
		return errConflict
	}
	return model.Refuse(model.ErrRefused, "STILL_QUARANTINED", "the body still fails a check: %s", d.Detail)
}

// Dismiss closes an entry without admitting it.
func (s *Store) Dismiss(ctx context.Context, by model.Actor, id int64, note string) (*model.Entry, error) {
	return update(ctx, s, func(t *tx) (*model.Entry, error) {
		e, err := t.entry(by, id)
		if err != nil || e.State == model.EntryDismissed {
			return e, cmp.Or(err, by.AlreadySo("the entry is already dismissed"))
		}
		if !e.CanDismiss() {
			return nil, model.Refuse(model.ErrRefused, "ENTRY_CLOSED", "entry %d is already %s, and its body is in the inbox", id, e.State)
		}
		if err := t.dismiss(e, note); err != nil {
			return nil, err
		}
		return e, t.audit(by, auditOfEntry(e, "quarantine.dismiss", note))
	})
}

// BulkRelease releases the open or dismissed entries that match, oldest first.
func (s *Store) BulkRelease(ctx context.Context, b Bulk, f model.QuarantineFilter, check Check) (BulkResult, error) {
	return s.bulkEntries(ctx, b, f, "quarantine.bulk_release", func(t *tx, e *model.Entry) error { return t.release(e, b.Note, check) })
}

// BulkDismiss dismisses the open entries that match.
func (s *Store) BulkDismiss(ctx context.Context, b Bulk, f model.QuarantineFilter) (BulkResult, error) {
	return s.bulkEntries(ctx, b, f, "quarantine.bulk_dismiss", func(t *tx, e *model.Entry) error { return t.dismiss(e, b.Note) })
}

func (s *Store) bulkEntries(ctx context.Context, b Bulk, f model.QuarantineFilter, action string, act func(*tx, *model.Entry) error) (BulkResult, error) {
	f.State = cmp.Or(f.State, model.EntryOpen)
	q := s.read(ctx)
	stretches, err := q.matchingEntries(f)
	if err != nil {
		return BulkResult{}, err
	}
	if b.DryRun {
		n, err := db.CountRows(q.Session, stretches)
		return BulkResult{Matched: n}, err
	}
	entry := model.AuditEntry{Action: action, Source: f.Source, Target: cmp.Or(f.EventID, f.LicenseID), Detail: f.String()}
	return s.inSteps(ctx, stretches, bodiesPerStep, audited(b, entry, func(t *tx, ids []int64) (step BulkResult, err error) {
		entries, err := inOrder(t.session, ids, inbox.Entries, entryID)
		if err != nil {
			return step, err
		}
		for _, e := range entries {
			switch err := act(t, e); {
			case err == nil:
				step.Changed++
			case model.IsRefusal(err):
				step.skip(err.Error(), 1)
			default:
				return step, err
			}
		}
		return step, nil
	}))
}
