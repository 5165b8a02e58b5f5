// Package store holds licensehook's records and every transaction on them,
// written once for SQLite and PostgreSQL.
//
// All writes of a process go through one writer, which commits whatever is
// waiting as one batch under a lock that all processes share. Transactions
// therefore never interleave, and a method that returns nil has synced its work.
package store

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

// Time is microseconds since 1970. Zero is no time.
type Time = int64

// Store is safe for concurrent use.
type Store struct {
	db       Database
	log      *slog.Logger
	settings atomic.Pointer[Settings]
	// clockOffset is the database's clock minus ours at the last transaction.
	clockOffset atomic.Int64
	failure     atomic.Pointer[error]
	requests    chan *request
	signals     signals
	recent      recentKeys
	stats       statsBuffer
	// unsettled counts this process's events that no transaction has settled.
	unsettled atomic.Int64
	hurry     chan struct{}

	closing    context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
	stopWriter chan struct{}
	stopped    chan struct{}
	close      func() error
}

// Open brings the schema up to date and takes over db, closing it on failure.
// Serve then makes the store a server's; tools that only look can leave that out.
func Open(ctx context.Context, db Database, log *slog.Logger) (*Store, error) {
	if err := migrate(ctx, db); err != nil {
		db.Close()
		return nil, err
	}
	s := &Store{
		db:         db,
		log:        log,
		requests:   make(chan *request, 4*maxBatch),
		hurry:      make(chan struct{}, 1),
		stopWriter: make(chan struct{}),
		stopped:    make(chan struct{}),
	}
	s.closing, s.stop = context.WithCancel(context.Background())
	s.settings.Store(&Settings{})
	s.close = sync.OnceValue(s.shutDown)
	go s.writeBatches()
	return s, nil
}

// Serve applies the settings, deals with a restore or a long outage, and starts keeping time.
func (s *Store) Serve(ctx context.Context, settings Settings) error {
	// The first transaction would read the keys too, but while it kept every other replica waiting.
	_, err := read(ctx, s, func(q *session) (any, error) {
		q.catchUp(value[int64](q, "SELECT indexed FROM state WHERE id = 1"), value[int64](q, "SELECT COALESCE(max(id), 0) FROM events"))
		return nil, nil
	})
	if err != nil {
		return err
	}
	if err := s.Configure(ctx, settings); err != nil {
		return err
	}
	err = s.write(ctx, func(t *tx) error {
		t.noticeRestore()
		t.noticeOutage()
		return nil
	})
	if err != nil {
		return err
	}
	s.background.Go(s.keepTime)
	s.background.Go(func() { s.db.Attend(s.closing, s.signals.wake) })
	return nil
}

// Close finishes the batch under way and closes the database.
func (s *Store) Close() error { return s.close() }

func (s *Store) shutDown() error {
	s.stop()
	s.background.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if err := s.flushStats(ctx); err != nil {
		s.log.Warn("the last statistics were not saved", "error", err)
	}
	close(s.stopWriter)
	<-s.stopped
	return s.db.Close()
}

// Database is "sqlite" or "postgres".
func (s *Store) Database() string { return s.db.Name() }

// Ready returns why the store cannot commit, or nil.
func (s *Store) Ready() error {
	if err := s.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Now is the database's clock, which every replica shares.
func (s *Store) Now() Time { return time.Now().UnixMicro() + s.clockOffset.Load() }

// read runs fn against committed data.
func read[T any](ctx context.Context, s *Store, fn func(*session) (T, error)) (T, error) {
	q := &session{ctx: ctx, run: s.db.Read, settings: s.settings.Load(), now: s.Now(), recent: &s.recent, lastEvent: -1}
	result, err := fn(q)
	if q.err != nil {
		return *new(T), q.err
	}
	return result, err
}

// readSettled is read for what depends on licenses: it sees the effect of
// every event that was acknowledged before the call.
func readSettled[T any](ctx context.Context, s *Store, fn func(*session) (T, error)) (T, error) {
	return read(ctx, s, func(q *session) (T, error) {
		if value[bool](q, "SELECT EXISTS (SELECT 1 FROM events WHERE id > (SELECT settled FROM state))") {
			q.err = s.write(ctx, func(*tx) error { return nil })
			q.now = s.Now()
		}
		return fn(q)
	})
}

// newToken is a random positive number that names one hold on a record.
func newToken() int64 {
	var b [8]byte
	rand.Read(b[:])
	return int64(binary.LittleEndian.Uint64(b[:])>>1) | 1
}

func duration(micros int64) time.Duration { return time.Duration(micros) * time.Microsecond }
