package store

import (
	"context"
	"strconv"
	"strings"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/inbox"
	"github.com/licensehook/licensehook/store/model"
)

// quarantine keeps a delivery's body. stored is the event that has its ID, or nil.
func (t *tx) quarantine(d *model.Delivery, reason model.Verdict, stored *model.Event) error {
	alike, err := inbox.EntriesWithHash(d.Hash).All(t.Session)
	if err != nil {
		return err
	}
	e := index(alike, func(e *model.Entry) string { return e.Source })[d.Source]
	isNew := e == nil
	if isNew {
		e = model.NewEntry(t.newID(), d, t.now)
	} else {
		t.counts[e.Counter()]--
	}
	e.ReceiptCount++
	e.LastAt = t.now
	var keepBody db.Statement
	if e.OpensFor(reason) {
		if err := t.openEntry(e, d, reason, stored); err != nil {
			return err
		}
		keepBody = inbox.KeepBody(&model.Body{ID: e.ID, Bytes: d.Body})
	}
	t.counts[e.Counter()]++
	if isNew {
		return t.Run(inbox.AddEntry(e), keepBody)
	}
	return t.Run(inbox.SaveEntries(e), keepBody)
}

// openEntry gives an entry a reason. In a conflict either body may be the true one, so both licenses are fetched.
func (t *tx) openEntry(e *model.Entry, d *model.Delivery, reason model.Verdict, stored *model.Event) error {
	e.Open(d, reason, stored)
	if reason != model.Conflict {
		return t.eraseLater(d.LicenseKey())
	}
	for _, id := range distinct([]string{stored.LicenseID, d.LicenseID}, func(id string) string { return id }) {
		l, err := t.licenseOrNew(model.Key{Source: d.Source, ID: id})
		if err != nil {
			return err
		}
		l.NoteConflict(t.now)
		if err := t.saveLicenses(l); err != nil {
			return err
		}
	}
	return nil
}

// changeEntry applies a change to an entry and stores it.
func (t *tx) changeEntry(e *model.Entry, change func() error) error {
	t.counts[e.Counter()]--
	if err := change(); err != nil {
		return err
	}
	t.counts[e.Counter()]++
	return t.Run(inbox.SaveEntries(e))
}

func (t *tx) dismiss(e *model.Entry, note string) error {
	return t.changeEntry(e, func() error {
		e.Dismiss(note, t.now)
		return nil
	})
}

func (q *session) entry(by model.Actor, id int64) (*model.Entry, error) {
	e, err := inbox.Entries([]int64{id}).First(q.Session)
	if err == nil && (e == nil || !by.Sees(e.Source)) {
		return nil, model.Refuse(model.ErrNotFound, "ENTRY_NOT_FOUND", "there is no quarantine entry %d", id)
	}
	return e, err
}

func auditOfEntry(e *model.Entry, action, note string) model.AuditEntry {
	return model.AuditEntry{
		Action: action, Source: e.Source, Target: strconv.FormatInt(e.ID, 10), Detail: strings.TrimSpace(string(e.Reason) + " " + e.EventID), Note: note,
		TargetName: e.EventID,
	}
}

// GetEntry returns a quarantine entry.
func (s *Store) GetEntry(ctx context.Context, by model.Actor, id int64) (*model.Entry, error) {
	return s.read(ctx).entry(by, id)
}

// EntryBody returns an entry's exact bytes, once the read is in the audit log.
func (s *Store) EntryBody(ctx context.Context, by model.Actor, id int64) ([]byte, error) {
	return update(ctx, s, func(t *tx) ([]byte, error) {
		e, err := t.entry(by, id)
		if err != nil {
			return nil, err
		}
		return t.readBody(by, id, auditOfEntry(e, "quarantine.read_body", ""))
	})
}

// ListQuarantine lists entries, newest first.
func (s *Store) ListQuarantine(ctx context.Context, f model.QuarantineFilter, p Page) (List[model.Entry], error) {
	return s.read(ctx).listEntries(f, p)
}

func (q *session) listEntries(f model.QuarantineFilter, p Page) (List[model.Entry], error) {
	stretches, err := q.matchingEntries(f)
	if err != nil {
		return List[model.Entry]{}, err
	}
	return page(q, stretches, p, inbox.Entries, entryID)
}

func (q *session) matchingEntries(f model.QuarantineFilter) ([]db.Stretch, error) {
	sources, err := q.sourceNames(f.Source)
	return inbox.MatchingEntries(sources, f), err
}
