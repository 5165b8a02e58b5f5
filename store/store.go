// Package store holds licensehook's transactions, written once for SQLite and PostgreSQL.
//
// Each of them loads records with the queries in store/internal, lets the rules in
// store/model decide, and saves what changed. All writes of a process go through one
// writer, which commits whatever is waiting as one batch under a lock that all processes
// share. Transactions therefore never interleave, and a method that returns nil has synced its work.
package store

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/migrate"
	"github.com/licensehook/licensehook/store/model"
)

// Database is an open SQLite file or PostgreSQL database.
type Database = db.Engine

// Store is safe for concurrent use.
type Store struct {
	db       Database
	log      *slog.Logger
	writer   *db.Writer[*tx]
	clock    db.Clock
	settings atomic.Pointer[settings]
	// failure is why the database last refused a write, until it has recovered.
	failure atomic.Pointer[error]
	// history is nil in a tool.
	history atomic.Pointer[history]
	signals signals
	waiters waiters
	stats   statsBuffer
	// scrubbed is set while the files hold no deleted rows that Scrub would remove. A crash may have left some.
	scrubbed atomic.Bool
	// followed keeps the log's lines about single events to a sample.
	followed *rate.Limiter
	// troubles holds the last error of each background loop that is failing.
	troubles sync.Map

	closing    context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
	close      func() error
}

// Upgrade makes the schema in a new database, or brings an older one up to date. It logs its progress.
func Upgrade(ctx context.Context, database Database, log *slog.Logger) error {
	return migrate.Run(ctx, database, log)
}

// Open takes over a database whose schema is up to date, and closes it on failure.
// Serve then makes the store a server's; tools that only look can leave that out.
func Open(ctx context.Context, database Database, log *slog.Logger) (*Store, error) {
	if err := migrate.Check(ctx, database); err != nil {
		database.Close()
		return nil, err
	}
	s := &Store{db: database, log: log, followed: rate.NewLimiter(followedPerSecond, followedInABurst)}
	s.closing, s.stop = context.WithCancel(context.Background())
	s.settings.Store(&settings{})
	s.close = sync.OnceValue(s.shutDown)
	s.writer = db.StartWriter(s.begin, s.fail)
	return s, nil
}

// Serve applies the settings, deals with a restore or a long outage, and starts the background loops.
func (s *Store) Serve(ctx context.Context, settings model.Settings) error {
	if err := s.Configure(ctx, settings); err != nil {
		return err
	}
	if err := s.watchHistory(ctx, settings.MarkPaths); err != nil {
		return err
	}
	if err := s.noteAlive(ctx); err != nil {
		return err
	}
	s.startLoops()
	return nil
}

// Close finishes the batch under way and closes the database.
func (s *Store) Close() error { return s.close() }

func (s *Store) shutDown() error {
	s.stop()
	s.background.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if err := s.saveStatistics(ctx); err != nil {
		s.log.Warn("the last statistics were not saved", "error", err)
	}
	s.writer.Stop()
	if h := s.history.Load(); h != nil {
		if err := h.close(); err != nil {
			s.log.Warn("the last mark was not kept", "error", err)
		}
	}
	return s.db.Close()
}

// Database is "sqlite" or "postgres".
func (s *Store) Database() string { return s.db.Dialect().Name }

// Now is the database's clock, which every replica shares.
func (s *Store) Now() model.Time { return s.clock.Now() }

// Ready returns why the store cannot commit, or nil.
func (s *Store) Ready() error {
	if err := s.failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (s *Store) fail(err error) {
	if s.failure.Swap(&err) == nil {
		s.log.Error("the store is failing", "error", err)
	}
}
