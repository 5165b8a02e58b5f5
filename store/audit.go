package store

import (
	"cmp"
	"context"
	"strings"

	"github.com/licensehook/licensehook/store/internal/admin"
	"github.com/licensehook/licensehook/store/model"
)

// audit records an action in the action's own transaction.
func (t *tx) audit(by model.Actor, entry model.AuditEntry) error {
	if !by.Audited {
		return nil
	}
	entry.ID, entry.At, entry.Actor, entry.TokenID, entry.RequestKey = t.newID(), t.now, by.Name, by.TokenID, by.RequestKey
	return t.Run(admin.AddAuditEntry(&entry))
}

// ListAudit lists the audit log, newest first.
func (s *Store) ListAudit(ctx context.Context, f model.AuditFilter, p Page) (List[model.AuditEntry], error) {
	return page(s.read(ctx), admin.MatchingAuditEntries(f), p, admin.AuditEntries, func(e *model.AuditEntry) int64 { return e.ID })
}

// RefuseRepeat refuses an action that is sent again although it was done, and says what it did.
func (s *Store) RefuseRepeat(ctx context.Context, by model.Actor) error {
	return s.read(ctx).refuseRepeat(by)
}

// An action that would do harm twice also calls refuseRepeat in its transaction, since the first may still be under way.
func (q *session) refuseRepeat(by model.Actor) error {
	if by.RequestKey == "" {
		return nil
	}
	done, err := admin.AuditOfRequest(by.RequestKey).First(q.Session)
	if err != nil || done == nil || done.Actor != by.Name || strings.HasSuffix(done.Action, "_refused") {
		return err
	}
	return model.Refuse(model.ErrRefused, "ALREADY_DONE", "your first try went through, though its answer was lost: %s", cmp.Or(done.Detail, done.Action))
}
