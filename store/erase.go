package store

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/inbox"
	"github.com/licensehook/licensehook/store/internal/ledger"
	"github.com/licensehook/licensehook/store/internal/license"
	"github.com/licensehook/licensehook/store/internal/work"
	"github.com/licensehook/licensehook/store/model"
)

// Erase removes a license's personal data and returns how many bodies went. Its IDs, state and
// ledger stay, so that no event or effect can repeat. What later events bring goes once their work is done.
func (s *Store) Erase(ctx context.Context, by model.Actor, key model.Key, note string) (int64, error) {
	if err := s.writer.Do(ctx, func(t *tx) error { return t.beginErasure(by, key, note) }); err != nil {
		return 0, err
	}
	bodies, err := s.eraseRecords(ctx, key, true)
	if err != nil {
		return 0, err
	}
	return bodies, s.scrub(ctx)
}

// beginErasure erases the view and the mapping, and marks the license so that the rest is done even after a crash.
func (t *tx) beginErasure(by model.Actor, key model.Key, note string) error {
	l, err := t.license(key)
	if errors.Is(err, model.ErrNotFound) {
		// The quarantine may be all that knows of it.
		if entries, findErr := t.oldest(1, entriesOf(key)...); findErr != nil || len(entries) == 0 {
			return cmp.Or(findErr, err)
		}
	} else if err != nil {
		return err
	} else if err := t.eraseLicense(l); err != nil {
		return err
	}
	t.noteErasure()
	return t.audit(by, model.AuditEntry{Action: "license.erase", Source: key.Source, Target: key.ID, Note: note})
}

func (t *tx) eraseLicense(l *model.License) error {
	unfinished, err := t.matchingItems(model.WorkFilter{Source: l.Source, LicenseID: l.LicenseID, States: model.NotDone})
	if err != nil {
		return err
	}
	ids, err := t.oldest(1, each(unfinished, func(s db.Stretch) db.Stretch { return s.Where("event > 0") })...)
	if err != nil || len(ids) > 0 {
		return cmp.Or(err, model.Refuse(model.ErrRefused, "WORK_UNFINISHED",
			"license %q has unfinished or dead work that needs its bodies: let it finish, or cancel it, and erase again", l.LicenseID))
	}
	m, err := t.findMapping(l.Key())
	if err != nil {
		return err
	}
	var saveMapping db.Statement
	if m != nil {
		m.Erase(t.now)
		saveMapping = license.SaveMappings(m)
	}
	l.Erase()
	return t.saveWithLanes([]*model.License{l}, nil, saveMapping)
}

// eraseLater has housekeeping look at a license again if it is erased, since a new body names it.
func (t *tx) eraseLater(key model.Key) error {
	found, err := t.licensesNamed(key.ID)
	if l := found[key]; err == nil && l != nil && l.Erased {
		l.ErasureDue = true
		return t.saveLicenses(l)
	}
	return err
}

// noteErasure notes that erased bytes may linger in the files.
func (t *tx) noteErasure() {
	t.state.ErasedBy = t.newID()
	t.onCommit(func() { t.store.scrubbed.Store(false) })
}

func entriesOf(key model.Key) []db.Stretch {
	return inbox.MatchingEntries(nil, model.QuarantineFilter{Source: key.Source, LicenseID: key.ID})
}

// finishErasures goes on with the erased licenses that have had events since, or whose erasure a crash cut short.
func (s *Store) finishErasures(ctx context.Context) error {
	for p := (Page{Size: stepSize}); ; {
		due, err := s.read(ctx).listLicenses([]db.Stretch{license.ErasureDue()}, p)
		if err != nil {
			return err
		}
		for _, l := range due.Records {
			if _, err := s.eraseRecords(ctx, l.Key(), false); err != nil {
				return err
			}
		}
		if p.Before = due.Next; p.Before == 0 {
			return nil
		}
	}
}

// eraseRecords removes a license's bodies and texts in steps, and returns how many bodies went.
// Bodies that work still needs stay for a later round, and so do open entries' unless a person has just asked.
func (s *Store) eraseRecords(ctx context.Context, key model.Key, asked bool) (int64, error) {
	q := s.read(ctx)
	found, err := q.licensesNamed(key.ID)
	if err != nil {
		return 0, err
	}
	quarantined, err := s.inSteps(ctx, entriesOf(key), bodiesPerStep, func(t *tx, ids []int64) (BulkResult, error) {
		entries, err := inbox.Entries(ids).All(t.Session)
		if err != nil {
			return BulkResult{}, err
		}
		return t.eraseEntries(entries, asked)
	})
	l := found[key]
	if err != nil || l == nil {
		return quarantined.Changed, err
	}
	inInbox, err := s.inSteps(ctx, []db.Stretch{inbox.OfLicense(l.ID)}, bodiesPerStep, (*tx).eraseEvents)
	if err != nil {
		return 0, err
	}
	if len(quarantined.Skipped)+len(inInbox.Skipped) > 0 && !asked {
		if quarantined.Changed+inInbox.Changed == 0 {
			return 0, nil
		}
		return 0, s.writer.Do(ctx, func(t *tx) error {
			t.noteErasure()
			return nil
		})
	}
	if err := s.eraseTexts(ctx, key); err != nil {
		return 0, err
	}
	return quarantined.Changed + inInbox.Changed, s.writer.Do(ctx, func(t *tx) error {
		t.noteErasure()
		return t.changeLicenses([]int64{l.ID}, func(now *model.License) {
			now.ErasureDue = now.OutdatedBy != l.OutdatedBy || len(inInbox.Skipped) > 0
		})
	})
}

func (t *tx) eraseEntries(entries []*model.Entry, dismissOpen bool) (step BulkResult, err error) {
	var closed []int64
	for _, e := range entries {
		if e.State == model.EntryOpen && !dismissOpen {
			step.skip("open", 1)
			continue
		}
		if e.State == model.EntryOpen {
			if err := t.dismiss(e, "erased"); err != nil {
				return step, err
			}
		}
		closed = append(closed, e.ID)
	}
	removed, err := t.removeBodies(closed)
	step.Changed = removed.Changed
	return step, err
}

// eraseEvents removes the bodies of events, and skips those that work still needs.
func (t *tx) eraseEvents(ids []int64) (step BulkResult, err error) {
	free, err := t.notNeeded(ids)
	if err != nil {
		return step, err
	}
	events, err := inbox.Events(free).All(t.Session)
	if err != nil {
		return step, err
	}
	// An entry may hold an event's bytes from a time when their license ID could not be read.
	copies, err := inbox.EntriesWithHash(each(events, func(e *model.Event) []byte { return e.Hash })...).All(t.Session)
	if err != nil {
		return step, err
	}
	copies = slices.DeleteFunc(copies, func(e *model.Entry) bool { return e.Source != events[0].Source })
	if step, err = t.eraseEntries(copies, true); err != nil {
		return step, err
	}
	removed, err := t.removeBodies(free)
	step.Changed += removed.Changed
	if needed := len(ids) - len(free); needed > 0 {
		step.skip("needed", int64(needed))
	}
	return step, err
}

// eraseTexts removes what workers and operators wrote about a license's items and operations.
func (s *Store) eraseTexts(ctx context.Context, key model.Key) error {
	q := s.read(ctx)
	items, err := q.matchingItems(model.WorkFilter{Source: key.Source, LicenseID: key.ID})
	if err != nil {
		return err
	}
	if _, err := s.everyRecord(ctx, items, stepSize, func(t *tx, ids []int64) error { return t.Run(work.EraseErrors(ids)...) }); err != nil {
		return err
	}
	operations, err := q.operationsToErase(key)
	if err != nil {
		return err
	}
	_, err = s.everyRecord(ctx, operations, stepSize, func(t *tx, ids []int64) error { return t.Run(ledger.Erase(ids)...) })
	return err
}

// operationsToErase is the operations that count for a license, but not those that it
// has kept from an order line which another license has now: they are that one's holder's.
func (q *session) operationsToErase(key model.Key) ([]db.Stretch, error) {
	m, err := q.findMapping(key)
	if err != nil {
		return nil, err
	}
	linked, err := ledger.LinkedAlone(key).All(q.Session)
	stretches := ledger.OfLicense(key, linked, m)
	if m != nil && m.OrderID != "" && m.LineID == "" {
		// A mapping without a line stands for its whole order.
		stretches = append(stretches, ledger.OfOrder(key.Source, m.OrderID).Where("length(license_id) = 0"))
	}
	return stretches, err
}
