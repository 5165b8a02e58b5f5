package store

import (
	"context"

	"github.com/licensehook/licensehook/store/internal/admin"
	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/model"
)

// audit records an action in the action's own transaction.
func (t *tx) audit(by model.Actor, entry model.AuditEntry) error {
	if !by.Audited {
		return nil
	}
	entry.ID, entry.At, entry.Actor, entry.TokenID = t.newID(), t.now, by.Name, by.TokenID
	return t.Run(admin.AddAuditEntry(&entry))
}

// ListAudit lists the audit log, newest first.
func (s *Store) ListAudit(ctx context.Context, f model.AuditFilter, p Page) (List[model.AuditEntry], error) {
	return page(s.read(ctx), []db.Stretch{admin.MatchingAuditEntries(f)}, p, admin.AuditEntries, func(e *model.AuditEntry) int64 { return e.ID })
}
