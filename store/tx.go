package store

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
)

// state is the one row that every transaction reads first.
type state struct {
	id int64
	// lastID leaves out the ids of events and their items, which spares intake a write.
	lastID int64
	// settled is the last event whose license knows of it.
	settled int64
	// indexed is the last event up to which event_keys is complete, and keyClock paces its buckets.
	indexed, keyClock int64
	aliveAt           Time
	// backupAt is set in a backup, and stays until its restore is confirmed.
	backupAt   Time
	restoredAt Time
}

var stateTable = newTable("state", 0, func(s *state) []field {
	return []field{
		{"id", &s.id}, {"last_id", &s.lastID}, {"settled", &s.settled}, {"indexed", &s.indexed}, {"key_clock", &s.keyClock},
		{"alive_at", &s.aliveAt}, {"backup_at", &s.backupAt}, {"restored_at", &s.restoredAt},
	}
})

// tx is a write transaction, shared by the requests of a batch.
type tx struct {
	*session
	store     *Store
	handle    Transaction
	state     state
	stored    state
	counts    map[countKey]int64
	topics    []string
	committed []func()
}

var beginSQL = strings.Replace(stateTable.selectSQL, " FROM",
	", COALESCE((SELECT max(id) FROM events), 0), COALESCE((SELECT max(id) FROM work_items), 0) FROM", 1) + "id = 1"

func (s *Store) begin(ctx context.Context) (*tx, error) {
	t := &tx{session: &session{ctx: ctx, settings: s.settings.Load(), recent: &s.recent}, store: s, counts: map[countKey]int64{}}
	var lastItem int64
	into := append(collect(stateTable.fields(&t.state), func(f field) any { return f.ptr }), &t.lastEvent, &lastItem)
	handle, now, err := s.db.Begin(ctx, Statement{SQL: beginSQL, Into: into})
	if err != nil {
		return nil, err
	}
	if t.state.id == 0 {
		handle.Rollback()
		return nil, errors.New("the database is damaged: its state row is missing")
	}
	s.clockOffset.Store(now.UnixMicro() - time.Now().UnixMicro())
	t.handle, t.run, t.now = handle, handle.Run, now.UnixMicro()
	t.state.lastID = max(t.state.lastID, t.lastEvent, lastItem)
	t.stored = t.state
	t.catchUp(t.state.indexed, t.lastEvent)
	return t, nil
}

func (t *tx) commit() error {
	t.saveCounts()
	stateTable.update(t.session, edit[state]{&t.stored, &t.state})
	if err := t.handle.Commit(t.ctx, t.topics, t.queued...); err != nil {
		return err
	}
	for _, topic := range t.topics {
		t.store.signals.wake(topic)
	}
	for _, fn := range t.committed {
		fn()
	}
	return nil
}

// newID returns the next id of any table. Ids rise in commit order and follow
// the clock, so a span of time is a span of ids, and a restore reuses none.
func (t *tx) newID() int64 {
	t.state.lastID = max(t.state.lastID+1, t.now)
	return t.state.lastID
}

// wake wakes a topic's waiters, on every replica, once this commits.
func (t *tx) wake(topic string) {
	if !slices.Contains(t.topics, topic) {
		t.topics = append(t.topics, topic)
	}
}

func (t *tx) onCommit(fn func()) { t.committed = append(t.committed, fn) }
