package store

import (
	"context"
	"time"
)

// StampBackup marks a copy of a database as a backup, so that serving it is a restore.
func StampBackup(ctx context.Context, copied Database) error {
	handle, now, err := copied.Begin(ctx)
	if err != nil {
		return err
	}
	// A backup of an unconfirmed restore keeps the earlier time, where its ledger's gap begins.
	return handle.Commit(ctx, nil,
		Statement{SQL: "UPDATE state SET restored_at = 0, backup_at = CASE backup_at WHEN 0 THEN ? ELSE backup_at END", Args: []any{now.UnixMicro()}},
		Statement{SQL: "DELETE FROM sign_ins"},
		Statement{SQL: "UPDATE jobs SET held_until = 0"})
}

// noticeRestore distrusts every view in a backup that is served for the first time.
// Leases and new operations are held for as long as backupAt is set.
func (t *tx) noticeRestore() {
	if t.state.backupAt == 0 || t.state.restoredAt != 0 {
		return
	}
	t.state.restoredAt, t.state.aliveAt = t.now, t.now
	t.exec(`UPDATE licenses SET stale = TRUE, wanted = TRUE, fetch_token = 0, fetch_until = 0, due_at = ?,
		priority = CASE oldest_open WHEN 0 THEN CAST(? AS BIGINT) ELSE ? END`, t.now, lateRetry, followUp)
	for _, source := range t.settings.sourceNames {
		t.startSweep(source, "restore")
	}
	taken := time.UnixMicro(t.state.backupAt).UTC().Format(time.RFC3339)
	t.onCommit(func() {
		t.store.log.Warn("serving a backup: leases and new operations are held until `licensehook restore confirm`", "taken", taken)
	})
}

// ConfirmRestore accepts the gap in the ledger, and lets work go on.
func (s *Store) ConfirmRestore(ctx context.Context, by Actor, note string) error {
	return s.write(ctx, func(t *tx) error {
		if t.state.backupAt == 0 {
			return refuse(ErrRefused, "NO_RESTORE", "no restore is waiting to be confirmed")
		}
		taken := time.UnixMicro(t.state.backupAt).UTC().Format(time.RFC3339)
		t.audit(by, AuditEntry{Action: "restore.confirm", Detail: "backup of " + taken, Note: note})
		t.state.backupAt = 0
		for _, queue := range t.settings.queueNames {
			t.wake(queueTopic(queue))
		}
		return nil
	})
}
