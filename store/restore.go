package store

import (
	"cmp"
	"context"
	"time"

	"github.com/licensehook/licensehook/store/internal/admin"
	"github.com/licensehook/licensehook/store/internal/migrate"
	"github.com/licensehook/licensehook/store/model"
)

// StampBackup marks a copy of a database as a backup, so that serving it is a restore. It changes no schema.
func StampBackup(ctx context.Context, copied Database) error {
	format, complete, err := migrate.Version(ctx, copied)
	if err != nil {
		return err
	}
	if format > migrate.Format || !complete {
		return migrate.Check(ctx, copied)
	}
	handle, now, err := copied.Begin(ctx)
	if err != nil {
		return err
	}
	return handle.Commit(ctx, nil, admin.StampAsBackup(model.TimeOf(now))...)
}

// noticeRestore distrusts every view in a backup that is served for the first time.
// Leases and new operations are held for as long as BackupAt is set.
func (t *tx) noticeRestore() error {
	if t.state.BackupAt == 0 || t.state.RestoredAt != 0 {
		return nil
	}
	t.state.NoteRestore(t.now)
	taken := t.state.BackupAt.UTC().Format(time.RFC3339)
	t.onCommit(func() {
		t.store.log.Warn("serving a restored database: leases and new operations are held until `licensehook restore confirm`",
			"complete_until", taken, "sign", cmp.Or(t.state.RestoreSign, "it is a backup"))
	})
	// Licenses are held against the stored state as they are loaded.
	if err := t.Run(admin.SaveState(&t.state)); err != nil {
		return err
	}
	return t.sweepEverySource("restore")
}

// ConfirmRestore accepts the gap in the ledger, and lets work go on.
func (s *Store) ConfirmRestore(ctx context.Context, by model.Actor, note string) error {
	return s.writer.Do(ctx, func(t *tx) error {
		if t.state.BackupAt == 0 {
			return model.Refuse(model.ErrRefused, "NO_RESTORE", "no restore is waiting to be confirmed")
		}
		taken := t.state.BackupAt.UTC().Format(time.RFC3339)
		t.state.BackupAt, t.state.RestoreSign = 0, ""
		t.signal(everyTopic)
		return t.audit(by, model.AuditEntry{Action: "restore.confirm", Detail: "backup of " + taken, Note: note})
	})
}
