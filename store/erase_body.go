package store

import (
	"context"

	"github.com/licensehook/licensehook/store/model"
)

// EraseEventBody removes one event's body, and any copy of it in the quarantine. It returns how many bodies went.
func (s *Store) EraseEventBody(ctx context.Context, by model.Actor, key model.Key, note string) (int64, error) {
	return s.eraseBody(ctx, func(t *tx) (BulkResult, error) {
		event, err := t.event(key)
		if err != nil {
			return BulkResult{}, err
		}
		return t.eraseOneEvent(by, event, model.AuditEntry{Action: "event.erase_body", Source: key.Source, Target: key.ID, Note: note})
	})
}

// EraseEntryBody removes a quarantine entry's body, and dismisses it if it is open. If those bytes are in the inbox too, they go from there.
func (s *Store) EraseEntryBody(ctx context.Context, by model.Actor, id int64, note string) (int64, error) {
	return s.eraseBody(ctx, func(t *tx) (BulkResult, error) {
		e, err := t.entry(by, id)
		if err != nil {
			return BulkResult{}, err
		}
		event, err := t.findEvent(model.Key{Source: e.Source, ID: e.EventID})
		if err != nil {
			return BulkResult{}, err
		}
		entry := auditOfEntry(e, "quarantine.erase_body", note)
		if (&model.Delivery{Hash: e.Hash}).IsCopyOf(event) {
			return t.eraseOneEvent(by, event, entry)
		}
		erased, err := t.eraseEntries([]*model.Entry{e}, true)
		if err != nil {
			return erased, err
		}
		return erased, t.audit(by, entry)
	})
}

func (s *Store) eraseBody(ctx context.Context, erase func(*tx) (BulkResult, error)) (int64, error) {
	erased, err := update(ctx, s, func(t *tx) (BulkResult, error) {
		erased, err := erase(t)
		if erased.Changed > 0 {
			t.noteErasure()
		}
		return erased, err
	})
	if err != nil {
		return 0, err
	}
	return erased.Changed, s.scrub(ctx)
}

func (t *tx) eraseOneEvent(by model.Actor, event *model.Event, entry model.AuditEntry) (BulkResult, error) {
	erased, err := t.eraseEvents([]int64{event.ID})
	if err != nil {
		return erased, err
	}
	if len(erased.Skipped) > 0 {
		return erased, model.Refuse(model.ErrRefused, "WORK_UNFINISHED",
			"event %q has unfinished or dead work that needs its body: let it finish, or cancel it, and erase again", event.EventID)
	}
	return erased, t.audit(by, entry)
}
