// Package sqlite keeps the store in one private file, in WAL mode, synced at every commit.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"

	"github.com/licensehook/licensehook/store"
)

const (
	readers = 4
	// applicationID is "lhok" in the file's header.
	applicationID = 0x6c686f6b
)

// Mode says how a database is opened.
type Mode int

const (
	// Serve creates the file if need be, and refuses one that a server has open.
	Serve Mode = iota
	// Stopped needs an existing file that no server has open, and keeps servers out.
	Stopped
	// Shared needs an existing file, which a server may have open.
	Shared
)

// DB is a store.Database.
type DB struct {
	path string
	lock *flock.Flock
	// writing is held from Begin until the transaction ends.
	writing   sync.Mutex
	writer    *conn
	scrubbing sync.Mutex
	// idle holds the readers, with nil for one that is not yet open.
	idle chan *conn
	// checkpointer is set for a server.
	checkpointer *checkpointer
}

var syncData = sync.OnceFunc(func() {
	// As durable as fsync, without waiting for timestamps. Where there is none, SQLite keeps fsync.
	_, _ = sqlite.Fdatasync(true)
})

// Open opens the database at path.
func Open(path string, mode Mode) (*DB, error) {
	db := &DB{idle: make(chan *conn, readers)}
	for range readers {
		db.idle <- nil
	}
	if err := db.open(path, mode); err != nil {
		db.Close()
		return nil, fmt.Errorf("database %s: %w", path, err)
	}
	return db, nil
}

func (db *DB) open(path string, mode Mode) (err error) {
	syncData()
	if mode == Serve {
		if err := createPrivate(path); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	// Two names for one file must meet at one lock.
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	if db.path, err = filepath.Abs(path); err != nil {
		return err
	}
	if info, err := os.Stat(db.path); err != nil || !info.Mode().IsRegular() {
		return errors.Join(err, errors.New("it is not a file"))
	}
	if mode != Shared {
		// A file of its own: closing any other descriptor of the database would drop SQLite's locks.
		db.lock = flock.New(db.path+".lock", flock.SetPermissions(0o600))
		if locked, err := db.lock.TryLock(); err != nil {
			return err
		} else if !locked {
			return errors.New("another licensehook is using it: a file has one server, so stop that one, or move to PostgreSQL for several")
		}
	}
	if db.writer, err = connect(db.dsn("synchronous(FULL)", "fullfsync(ON)", "secure_delete(ON)", "cache_size(-16384)",
		fmt.Sprintf("journal_size_limit(%d)", 2*checkpointPages*pageSize))); err != nil {
		return err
	}
	if err := db.claim(); err != nil || mode != Serve {
		return err
	}
	db.checkpointer, err = startCheckpointer(db)
	return err
}

// createPrivate makes an empty file that only its owner reads. SQLite gives its log the same mode.
func createPrivate(path string) error {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return f.Close()
}

func (db *DB) dsn(pragmas ...string) string {
	path := "/" + strings.TrimPrefix(filepath.ToSlash(db.path), "/")
	query := url.Values{"mode": {"rw"}, "_pragma": append(pragmas, "busy_timeout(5000)", "temp_store(MEMORY)")}
	return (&url.URL{Scheme: "file", Path: path, RawQuery: query.Encode()}).String()
}

// claim makes sure that the file is ours and private, and that commits are
// synced: the driver ignores settings that it does not know.
func (db *DB) claim() error {
	var id, tables, synchronous int64
	var journal string
	err := db.writer.Run(context.Background(),
		store.Statement{SQL: "PRAGMA application_id", Into: []any{&id}},
		store.Statement{SQL: "SELECT count(*) FROM sqlite_schema", Into: []any{&tables}})
	if err != nil {
		return err
	}
	if id != applicationID && (id != 0 || tables > 0) {
		return errors.New("it belongs to another program: name a new file")
	}
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if info, err := os.Stat(db.path + suffix); err == nil && info.Mode().Perm()&0o077 != 0 {
			if err := os.Chmod(db.path+suffix, 0o600); err != nil {
				return fmt.Errorf("making it private: %w", err)
			}
		}
	}
	err = db.writer.Run(context.Background(),
		store.Statement{SQL: "PRAGMA journal_mode = WAL", Into: []any{&journal}},
		store.Statement{SQL: "PRAGMA synchronous", Into: []any{&synchronous}})
	if err != nil {
		return err
	}
	if journal != "wal" || synchronous != 2 {
		return fmt.Errorf("it has journal_mode %s and synchronous %d, not WAL and FULL: put it on a local disk", journal, synchronous)
	}
	if id == 0 {
		return db.writer.exec(fmt.Sprintf("PRAGMA application_id = %d", applicationID))
	}
	return nil
}

// Name implements store.Database.
func (db *DB) Name() string { return "sqlite" }

// Schema implements store.Database. Every index of a rowid table ends in the rowid anyway.
func (db *DB) Schema(migration string) string { return strings.ReplaceAll(migration, ", ROWID)", ")") }

// Attend implements store.Database. A file has one server, which wakes itself.
func (db *DB) Attend(context.Context, func(string)) {}

func (db *DB) reader(ctx context.Context) (c *conn, err error) {
	select {
	case c = <-db.idle:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if c == nil {
		if c, err = connect(db.dsn("cache_size(-1024)", "synchronous(FULL)", "fullfsync(ON)")); err != nil {
			db.idle <- nil
		}
	}
	return c, err
}

// Read implements store.Database.
func (db *DB) Read(ctx context.Context, statements ...store.Statement) error {
	c, err := db.reader(ctx)
	if err != nil {
		return err
	}
	defer func() { db.idle <- c }()
	return c.Run(ctx, statements...)
}

// Snapshot implements store.Database.
func (db *DB) Snapshot(ctx context.Context) (store.Transaction, error) {
	c, err := db.reader(ctx)
	if err != nil {
		return nil, err
	}
	return begin(ctx, &transaction{c, func() { db.idle <- c }}, "BEGIN", nil)
}

// Begin implements store.Database.
func (db *DB) Begin(ctx context.Context, statements ...store.Statement) (store.Transaction, time.Time, error) {
	db.writing.Lock()
	t, err := begin(ctx, &transaction{db.writer, db.endWrite}, "BEGIN IMMEDIATE", statements)
	return t, time.Now(), err
}

func (db *DB) endWrite() {
	db.writing.Unlock()
	if db.checkpointer != nil {
		db.checkpointer.noteCommit()
	}
}

type transaction struct {
	*conn
	release func()
}

func begin(ctx context.Context, t *transaction, sql string, statements []store.Statement) (store.Transaction, error) {
	err := t.exec(sql)
	if err == nil {
		err = t.Run(ctx, statements...)
	}
	if err != nil {
		t.Rollback()
		return nil, err
	}
	return t, nil
}

func (t *transaction) Commit(ctx context.Context, _ []string, statements ...store.Statement) error {
	err := t.Run(ctx, statements...)
	if err == nil {
		err = t.exec("COMMIT")
	}
	if err != nil {
		t.Rollback()
		return err
	}
	t.release()
	return nil
}

func (t *transaction) Rollback() {
	// After some errors SQLite has rolled back already, and says so.
	_ = t.exec("ROLLBACK")
	t.release()
}

// Close waits for readers, and closes the file.
func (db *DB) Close() (err error) {
	for range readers {
		if c := <-db.idle; c != nil {
			err = errors.Join(err, c.close())
		}
	}
	if db.checkpointer != nil {
		err = errors.Join(err, db.checkpointer.close())
		defer db.checkpointer.file.Close()
	}
	if db.writer != nil {
		err = errors.Join(err, db.writer.close())
	}
	if db.lock != nil {
		err = errors.Join(err, db.lock.Unlock())
	}
	return err
}
