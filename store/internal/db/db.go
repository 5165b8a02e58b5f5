// Package db is how the store talks to a database: statements, the engines that
// run them, and the one writer that commits them.
//
// SQL is written in the part that SQLite and PostgreSQL share, with parameters $1, $2
// and so on. What they spell differently is in Dialect, Query.In, Insert and Update.
package db

import (
	"context"
	"database/sql"
	"time"

	"github.com/licensehook/licensehook/store/model"
)

// Engine is an open database of one kind. An error that means "not now", such
// as a full disk or a lost connection, wraps model.ErrUnavailable.
type Engine interface {
	Dialect() Dialect
	// Read runs queries against committed data.
	Read(ctx context.Context, statements ...Statement) error
	// Snapshot begins a read-only transaction that sees one moment, and may take long.
	Snapshot(ctx context.Context) (Transaction, error)
	// Begin takes the one write lock that all processes share, runs the
	// statements, and reads the database's clock.
	Begin(ctx context.Context, statements ...Statement) (Transaction, time.Time, error)
	// ChangeSchema lends a connection pool to a migration, while it keeps other migrations out.
	ChangeSchema(ctx context.Context, migrate func(*sql.DB) error) error
	// Serve does a server's background work until ctx ends. It calls heard for each
	// message that another process commits, and with "" when some may have been missed.
	// It tells report how its work is going.
	Serve(ctx context.Context, heard func(message string), report func(work string, err error))
	// Scrub removes what it quickly can of deleted rows from the files. It is not done if a long read is in its way.
	Scrub(ctx context.Context) (done bool, err error)
	// Compact writes the files anew, which leaves nothing of deleted rows. Writes wait meanwhile.
	Compact(ctx context.Context) error
	// Files describes the files, where they are ours to look after.
	Files() (Files, error)
	Close() error
}

// Transaction is ended by exactly one call of Commit or Rollback.
type Transaction interface {
	Run(ctx context.Context, statements ...Statement) error
	// Commit runs the statements, commits, and sends the messages to the other processes. Nil means that all is on disk.
	Commit(ctx context.Context, messages []string, statements ...Statement) error
	Rollback()
	// Standing is as Begin found it.
	Standing() Standing
}

// Standing is what an engine says of itself at the start of a transaction.
type Standing struct {
	model.Origin
	// HasStandby means that a commit waits for a synchronous standby, but only if it writes something.
	HasStandby bool `db:"has_standby"`
}

// Files is the size of a database and of its log in bytes. Both are 0 for a database server.
type Files struct{ Size, LogSize int64 }

// Dialect is what one kind of database spells in its own way.
type Dialect struct {
	// Name is "sqlite" or "postgres", and GooseName is what the migrations' library calls it.
	Name, GooseName string
	// Shared means that several servers may use one database.
	Shared bool

	// For the schema: the types of an ID that is a primary key, of text that is
	// indexed, and of bytes; what ends an index that is read in the order of
	// IDs; and what ends a table that is only ever reached by its primary key.
	Key, Label, Bytes, ThenID, KeyOnly string
	// Tables is a query for the names of all tables.
	Tables string

	// UsingIndex and Fixed make the planner read a Stretch from its own index. They
	// are formats: of a table and an index, and of a column and a parameter's number.
	UsingIndex, Fixed string
}

// Session runs statements for a read or a transaction.
type Session struct {
	Dialect Dialect
	// Writes counts the statements so far that were not queries.
	Writes int

	ctx context.Context
	run func(context.Context, ...Statement) error
}

// NewSession returns a session that passes its statements to run.
func NewSession(ctx context.Context, dialect Dialect, run func(context.Context, ...Statement) error) *Session {
	return &Session{Dialect: dialect, ctx: ctx, run: run}
}

// Run runs the statements in order and stops at the first error. On PostgreSQL
// they share one round trip, so give it together all that do not need each other's results.
func (s *Session) Run(statements ...Statement) error {
	statements = WithoutEmpty(statements)
	for _, statement := range statements {
		if statement.Scan == nil {
			s.Writes++
		}
	}
	if len(statements) == 0 {
		return nil
	}
	return s.run(s.ctx, statements...)
}
