package store

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/licensehook/licensehook/store/internal/admin"
	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/mark"
	"github.com/licensehook/licensehook/store/model"
)

// failoverPause is how long a replica that finds a failover complete leaves the others to find that it is not.
const failoverPause = 2 * time.Second

var errFailingOver = fmt.Errorf("%w: PostgreSQL has failed over, and the replicas are checking that nothing was lost", model.ErrUnavailable)

// history is what a server has seen of its database's commits. Each transaction is held against it.
type history struct {
	// These belong to the writer.
	seen       model.Seen
	files      []*mark.File
	switchedAt time.Time

	// lasting is the newest mark that is known to be on every synchronous standby.
	lasting    atomic.Int64
	hasStandby atomic.Bool
}

// watchHistory starts the checks, from what the mark files say. A file that cannot be written is done without.
func (s *Store) watchHistory(ctx context.Context, markPaths []string) error {
	h := &history{seen: mark.Read(markPaths)}
	s.history.Store(h)
	if err := s.write(ctx); err != nil {
		return err
	}
	return s.writer.Do(ctx, func(*tx) error {
		h.files = nil
		for _, path := range markPaths {
			file := &mark.File{Path: path}
			if err := file.Write(h.seen.Mark); err != nil {
				s.log.Warn("a file that helps to notice a restored database cannot be written", "error", err)
			} else {
				h.files = append(h.files, file)
			}
		}
		return nil
	})
}

// checkHistory starts a restore if the database is a backup, or has gone back in time.
func (t *tx) checkHistory(h *history) error {
	sign := t.state.WentBack(t.standing.Origin, h.seen)
	if sign != "" {
		t.state.NoteWentBack(sign)
	} else if h.seen.Running && t.state.Timeline != t.standing.Timeline {
		if h.switchedAt.IsZero() {
			h.switchedAt = time.Now()
		}
		if time.Since(h.switchedAt) < failoverPause {
			return errFailingOver
		}
	}
	t.state.NoteOrigin(t.standing.Origin)
	t.onCommit(func() { t.store.remember(h, t) })
	return t.noticeRestore()
}

// remember runs after a commit and before any answer.
func (s *Store) remember(h *history, t *tx) {
	if t.state.Mark != h.seen.Mark {
		var err error
		for _, file := range h.files {
			err = errors.Join(err, file.Write(t.state.Mark))
		}
		s.Report("keeping the mark", err)
	}
	h.seen, h.switchedAt = model.Seen{Mark: t.state.Mark, Running: true, Timeline: t.standing.Timeline}, time.Time{}
	h.lasting.Store(t.state.Mark)
	h.hasStandby.Store(t.standing.HasStandby)
}

// close makes the files anew a last time, for the sake of a copy that was taken a moment ago.
func (h *history) close() (err error) {
	for _, file := range h.files {
		err = errors.Join(err, file.Close(), file.Write(h.seen.Mark), file.Close())
	}
	return err
}

// AwaitLasting returns once all that has been read so far would survive a failover. PostgreSQL
// shows a commit that gave up waiting for its standby, so only a later commit of our own proves that.
func (s *Store) AwaitLasting(ctx context.Context) error {
	h := s.history.Load()
	if h == nil || !h.hasStandby.Load() {
		return nil
	}
	state, err := admin.State().First(s.read(ctx).Session)
	if err != nil || state.Mark <= h.lasting.Load() {
		return err
	}
	return s.write(ctx)
}

// StampIfRestored marks a stopped database as a backup if serving it would be a restore, so that a copy of it is one too.
func StampIfRestored(ctx context.Context, database Database, markPaths []string) error {
	handle, _, err := database.Begin(ctx)
	if err != nil {
		return err
	}
	state, err := admin.State().First(db.NewSession(ctx, database.Dialect(), handle.Run))
	if err != nil {
		handle.Rollback()
		return err
	}
	if sign := state.WentBack(handle.Standing().Origin, mark.Read(markPaths)); sign != "" {
		state.NoteWentBack(sign)
	}
	return handle.Commit(ctx, nil, admin.SaveState(state))
}
