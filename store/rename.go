package store

import (
	"context"
	"fmt"
	"time"

	"github.com/licensehook/licensehook/store/internal/admin"
	"github.com/licensehook/licensehook/store/internal/license"
	"github.com/licensehook/licensehook/store/model"
)

// RenameSource gives a source's records another name. No server may be running. It is one
// transaction, outside the writer and its time limit, so that a source is never half renamed.
func (s *Store) RenameSource(ctx context.Context, by model.Actor, from, to string) error {
	t, err := s.begin(ctx)
	if err != nil {
		return err
	}
	if err := t.renameSource(by, from, to); err != nil {
		t.Rollback()
		return err
	}
	return t.Commit()
}

func (t *tx) renameSource(by model.Actor, from, to string) error {
	// A file has a lock that keeps servers out. Replicas show only by saying that they are alive.
	if quiet := t.now.Sub(t.state.AliveAt); t.Dialect.Shared && quiet < 2*housekeepEvery {
		return model.Refuse(model.ErrRefused, "SERVER_RUNNING", "a server was running %s ago: stop every replica, and wait %s", quiet.Round(time.Second), 2*housekeepEvery)
	}
	source, err := license.Source(from).First(t.Session)
	if err != nil {
		return err
	}
	counts, err := admin.Counts().All(t.Session)
	switch {
	case err != nil:
		return err
	case source == nil:
		return model.Refuse(model.ErrNotFound, "SOURCE_NOT_FOUND", "the database has no source %q", from)
	case model.Counts(counts).HasRecords(to):
		return model.Refuse(model.ErrRefused, "SOURCE_EXISTS", "source %q has records of its own, and two sources cannot be merged", to)
	}
	source.Name = to
	if err := t.Run(admin.RenameSource(from, to, license.AddSource(source))...); err != nil {
		return err
	}
	return t.audit(by, model.AuditEntry{Action: "source.rename", Source: to, Target: to, Detail: fmt.Sprintf("it was %q", from)})
}
