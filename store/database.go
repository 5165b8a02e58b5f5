package store

import (
	"context"
	"time"
)

// Database is what a dialect provides. The store's SQL is the part that SQLite
// and PostgreSQL share, with these forms left to the dialect:
//
//	?              a parameter: int64, string, bool or []byte
//	x = ANY(?)     membership in an []int64 or []string
//	x == y         equality, where rows must come in the order of x's index
//	GREATEST(a, b) the larger value
//	AS BLOB        a cast to bytes
//
// An error that means "not now", such as a full disk or a lost connection,
// wraps ErrUnavailable.
type Database interface {
	// Name is "sqlite" or "postgres".
	Name() string
	// Schema translates a migration's types.
	Schema(migration string) string
	// Read runs queries against committed data.
	Read(ctx context.Context, statements ...Statement) error
	// Snapshot begins a read-only transaction that sees one moment.
	Snapshot(ctx context.Context) (Transaction, error)
	// Begin takes the one write lock that all processes share, runs the
	// statements, and reads the database's clock.
	Begin(ctx context.Context, statements ...Statement) (Transaction, time.Time, error)
	// Attend does a server's background work until ctx ends. It calls wake for each
	// topic that another process commits, and with "" when some may have been missed.
	Attend(ctx context.Context, wake func(topic string))
	// Scrub removes what is left of deleted rows from the database's files.
	Scrub(ctx context.Context) error
	Close() error
}

// Transaction is ended by exactly one call of Commit or Rollback.
type Transaction interface {
	Run(ctx context.Context, statements ...Statement) error
	// Commit runs the statements and commits. Nil means that all is on disk.
	Commit(ctx context.Context, topics []string, statements ...Statement) error
	Rollback()
}

// Statement is one SQL statement. Each row of its result is scanned through
// the pointers in Into, and then Each is called if it is set.
type Statement struct {
	SQL  string
	Args []any
	Into []any
	Each func()
}
