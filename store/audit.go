package store

import "context"

// Actor is whoever makes a call.
type Actor struct {
	Name    string
	TokenID int64
	// Audited is false for workers, whose calls are the service's ordinary traffic.
	Audited bool
	// Source and Queues, if set, are all that the actor may see.
	Source string
	Queues []string
}

func (a Actor) sees(source string) bool { return matches(a.Source, source) }

func (a Actor) seesItem(item *Item) bool { return a.sees(item.Source) && among(a.Queues, item.Queue) }

// AuditEntry is one action by a person. Its ID is its time.
type AuditEntry struct {
	ID                                          int64
	TokenID                                     int64
	Actor, Action, Source, Target, Detail, Note string
}

var auditLog = newTable("audit", 0, func(e *AuditEntry) []field {
	return []field{
		{"id", &e.ID}, {"actor", &e.Actor}, {"token_id", &e.TokenID}, {"action", &e.Action},
		{"source", &e.Source}, {"target", &e.Target}, {"detail", &e.Detail}, {"note", &e.Note},
	}
})

// audit records an action in the action's own transaction.
func (t *tx) audit(by Actor, entry AuditEntry) {
	if by.Audited {
		entry.ID, entry.Actor, entry.TokenID = t.newID(), by.Name, by.TokenID
		auditLog.insert(t.session, &entry)
	}
}

// AuditFilter picks audit entries. An empty field matches any.
type AuditFilter struct{ Source, Actor, Action, Target string }

// ListAudit lists the audit log, newest first.
func (s *Store) ListAudit(ctx context.Context, f AuditFilter, p Page) (List[AuditEntry], error) {
	return read(ctx, s, func(q *session) (List[AuditEntry], error) {
		from := where("TRUE")
		for _, c := range [][2]string{{"target", f.Target}, {"action", f.Action}, {"actor", f.Actor}, {"source", f.Source}} {
			if from.by == "" && c[1] != "" {
				from = indexed(c[0], c[0]+" == ?", c[1])
			} else {
				from = from.and(c[0], c[1])
			}
		}
		return auditLog.page(q, []stream{from}, p.span(), p.Size), nil
	})
}
