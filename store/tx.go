package store

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/licensehook/licensehook/store/internal/admin"
	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/work"
	"github.com/licensehook/licensehook/store/model"
)

// session is what a read and a transaction have in common.
type session struct {
	*db.Session
	settings *settings
	now      model.Time
	// queues are the stored ones. A transaction has them from its start, and a read once it calls loadQueues.
	queues []*model.Queue
}

// read returns a session on committed data.
func (s *Store) read(ctx context.Context) *session {
	return &session{Session: db.NewSession(ctx, s.db.Dialect(), s.db.Read), settings: s.settings.Load(), now: s.Now()}
}

// tx is a write transaction, shared by the requests of a batch. A request may be run again
// in a new transaction, so whatever it does outside the database belongs in onCommit.
type tx struct {
	*session
	store  *Store
	commit func(messages []string, last ...db.Statement) error
	cancel func()
	// standing is where the database was found.
	standing db.Standing
	// served is set in a server, and not in a tool.
	served bool

	// What follows is written or done by Commit.
	state, storedState model.State
	counts             map[model.Counter]int64
	madeReady          map[feed]int
	topics             []string
	committed          []func()
}

func (s *Store) begin(ctx context.Context) (*tx, error) {
	var states []*model.State
	var queues []*model.Queue
	handle, reading, err := s.db.Begin(ctx, admin.State().Into(&states), work.Queues().Into(&queues))
	if err != nil {
		return nil, err
	}
	if len(states) == 0 {
		handle.Rollback()
		return nil, errors.New("the database is damaged: its state row is missing")
	}
	handle = db.Pipelined(handle)
	state, settings := *states[0], s.settings.Load()
	now := s.clock.Follow(model.TimeOf(reading), state.AliveAt, settings.ClockPatience)
	t := &tx{
		session: &session{db.NewSession(ctx, s.db.Dialect(), handle.Run), settings, now, queues},
		store:   s,
		commit:  func(messages []string, last ...db.Statement) error { return handle.Commit(ctx, messages, last...) },
		cancel:  handle.Rollback, standing: handle.Standing(),
		state: state, storedState: state, counts: map[model.Counter]int64{}, madeReady: map[feed]int{},
	}
	if h := s.history.Load(); h != nil {
		t.served = true
		if err := t.checkHistory(h); err != nil {
			t.Rollback()
			return nil, err
		}
	}
	return t, nil
}

// Written implements db.Tx.
func (t *tx) Written() int { return t.Writes }

// Rollback implements db.Tx.
func (t *tx) Rollback() { t.cancel() }

// Commit implements db.Tx.
func (t *tx) Commit() error {
	// A transaction that only repeats an earlier answer has to wait for the standby too, since the earlier one may not have reached it.
	if t.served && (t.Writes > 0 || t.state != t.storedState || t.standing.HasStandby) {
		t.state.Mark++
	}
	last := []db.Statement{admin.AddToCounts(t.counts)}
	if t.state != t.storedState {
		last = append(last, admin.SaveState(&t.state))
	}
	messages := t.topics
	for feed, n := range t.madeReady {
		messages = append(messages, feed.message(n))
	}
	if err := t.commit(messages, db.WithoutEmpty(last)...); err != nil {
		return err
	}
	for _, fn := range t.committed {
		fn()
	}
	for _, message := range messages {
		t.store.hear(message)
	}
	return nil
}

// update runs fn in the writer's next batch, and returns its result once that is on disk.
func update[T any](ctx context.Context, s *Store, fn func(*tx) (T, error)) (result T, err error) {
	err = s.writer.Do(ctx, func(t *tx) (err error) {
		result, err = fn(t)
		return err
	})
	if err != nil {
		var none T
		return none, err
	}
	return result, nil
}

// write runs statements in the writer's next batch.
func (s *Store) write(ctx context.Context, statements ...db.Statement) error {
	return s.writer.Do(ctx, func(t *tx) error { return t.Run(statements...) })
}

func (t *tx) newID() int64 { return t.state.NewID(t.now) }

// signal wakes whoever watches a topic, on every replica, once this commits.
func (t *tx) signal(topic string) {
	if !slices.Contains(t.topics, topic) {
		t.topics = append(t.topics, topic)
	}
}

func (t *tx) onCommit(fn func()) { t.committed = append(t.committed, fn) }

// newSecret is a random positive number that names one lease or hold.
func newSecret() int64 {
	var b [8]byte
	rand.Read(b[:])
	return int64(binary.LittleEndian.Uint64(b[:])>>1) | 1
}
