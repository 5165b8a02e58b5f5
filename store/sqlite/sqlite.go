// Package sqlite keeps the store in one private file, in WAL mode, synced at every commit.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/mark"
	"github.com/licensehook/licensehook/store/model"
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
	writing sync.Mutex
	writer  *statements
	readers *statements
	// checkpointing is held while the log is copied. SQLite refuses a second checkpoint rather than have it wait.
	checkpointing sync.Mutex
	// birth is when the file was made.
	birth int64
	// guard and checkpointer are set for a server.
	guard        *guard
	checkpointer *checkpointer
}

var syncData = sync.OnceFunc(func() {
	// As durable as fsync, without waiting for timestamps. Where there is none, SQLite keeps fsync.
	_, _ = sqlite.Fdatasync(true)
})

// Open opens the database at path.
func Open(path string, mode Mode) (*DB, error) {
	d := &DB{}
	if err := d.open(path, mode); err != nil {
		d.Close()
		return nil, fmt.Errorf("database %s: %w", path, err)
	}
	return d, nil
}

func (d *DB) open(path string, mode Mode) (err error) {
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
	if d.path, err = filepath.Abs(path); err != nil {
		return err
	}
	if info, err := os.Stat(d.path); err != nil || !info.Mode().IsRegular() {
		return errors.Join(err, errors.New("it is not a file"))
	}
	if mode != Shared {
		// A file of its own: closing any other descriptor of the database would drop SQLite's locks.
		d.lock = flock.New(d.path+".lock", flock.SetPermissions(0o600))
		if locked, err := d.lock.TryLock(); err != nil {
			return err
		} else if !locked {
			return errors.New("another licensehook is using it: a file has one server, so stop that one, or move to PostgreSQL for several")
		}
	}
	if err := d.checkFiles(); err != nil {
		return err
	}
	d.birth = mark.BirthOf(d.path)
	// A larger cache than 8 MiB is no quicker, even with 5 million events stored: the system's cache serves the rest.
	d.writer, err = connectOne(d.dsn("foreign_keys(ON)", "cache_size(-8192)", "temp_store(MEMORY)"))
	if err != nil {
		return err
	}
	if err := d.claim(); err != nil {
		return err
	}
	d.readers, err = connectMany(d.dsn("cache_size(-1024)", "temp_store(MEMORY)"), readers)
	if err != nil || mode != Serve {
		return err
	}
	if err := d.startGuard(); err != nil {
		return err
	}
	d.checkpointer, err = startCheckpointer(d)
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

// dsn has the settings of every connection, and more.
func (d *DB) dsn(pragmas ...string) string {
	pragmas = append(pragmas, "busy_timeout(5000)", "synchronous(FULL)", "fullfsync(ON)", "secure_delete(ON)",
		fmt.Sprintf("journal_size_limit(%d)", 2*checkpointPages*pageSize))
	return d.url(url.Values{"mode": {"rw"}, "_txlock": {"immediate"}, "_pragma": pragmas})
}

func (d *DB) url(query url.Values) string {
	path := "/" + strings.TrimPrefix(filepath.ToSlash(d.path), "/")
	return (&url.URL{Scheme: "file", Path: path, RawQuery: query.Encode()}).String()
}

// claim makes sure that the file is ours and private, and that commits are
// synced: the driver ignores settings that it does not know.
func (d *DB) claim() error {
	var id, tables, synchronous []int64
	var journal []string
	err := d.writer.run(context.Background(),
		db.Column[int64]("PRAGMA application_id").Into(&id),
		db.Column[int64]("SELECT count(*) FROM sqlite_schema").Into(&tables))
	if err != nil {
		return err
	}
	if id[0] != applicationID && (id[0] != 0 || tables[0] > 0) {
		return errors.New("it belongs to another program: name a new file")
	}
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if info, err := os.Stat(d.path + suffix); err == nil && info.Mode().Perm()&0o077 != 0 {
			// A file that we can use only through its group, as under Kubernetes' fsGroup, is not ours to change.
			if err := os.Chmod(d.path+suffix, 0o600); err != nil && (!errors.Is(err, fs.ErrPermission) || info.Mode().Perm()&0o007 != 0) {
				return fmt.Errorf("making it private: %w", err)
			}
		}
	}
	err = d.writer.run(context.Background(),
		db.Column[string]("PRAGMA journal_mode = WAL").Into(&journal),
		db.Column[int64]("PRAGMA synchronous").Into(&synchronous))
	if err != nil {
		return err
	}
	if journal[0] != "wal" || synchronous[0] != 2 {
		return fmt.Errorf("it has journal_mode %s and synchronous %d, not WAL and FULL: put it on a local disk", journal[0], synchronous[0])
	}
	if id[0] == 0 {
		return d.writer.exec(fmt.Sprintf("PRAGMA application_id = %d", applicationID))
	}
	return nil
}

// Dialect implements store.Database.
func (d *DB) Dialect() db.Dialect {
	return db.Dialect{
		Name: "sqlite", GooseName: "sqlite3",
		// Every index of a table ends in its INTEGER PRIMARY KEY anyway.
		Key: "INTEGER PRIMARY KEY", Label: "TEXT", Bytes: "BLOB", ThenID: "", KeyOnly: "WITHOUT ROWID",
		Tables:     "SELECT name FROM sqlite_schema WHERE type = 'table'",
		UsingIndex: "%s INDEXED BY %s", Fixed: "%s = $%d",
	}
}

// Read implements store.Database.
func (d *DB) Read(ctx context.Context, statements ...db.Statement) error {
	return d.readers.run(ctx, statements...)
}

// Snapshot implements store.Database. It has a connection of its own, since it may take long and sort much.
func (d *DB) Snapshot(ctx context.Context) (db.Transaction, error) {
	conn, err := connectOne(d.dsn("cache_size(-4096)"))
	if err != nil {
		return nil, err
	}
	t := &transaction{conn: conn, interruptible: true, release: func() { conn.close() }}
	return t.begin(ctx, "BEGIN", nil)
}

// Begin implements store.Database.
func (d *DB) Begin(ctx context.Context, statements ...db.Statement) (db.Transaction, time.Time, error) {
	d.writing.Lock()
	t, err := (&transaction{conn: d.writer, release: d.endWrite, guard: d.guard, birth: d.birth}).begin(ctx, "BEGIN IMMEDIATE", statements)
	return t, time.Now(), err
}

func (d *DB) endWrite() {
	d.writing.Unlock()
	if d.checkpointer != nil {
		d.checkpointer.noteCommit()
	}
}

// ChangeSchema implements store.Database. The file's lock keeps other migrations out.
// What an index build has to sort goes to temporary files, so memory stays bounded.
func (d *DB) ChangeSchema(_ context.Context, migrate func(*sql.DB) error) error {
	pool, err := sql.Open("sqlite", d.dsn("cache_size(-12288)"))
	if err != nil {
		return err
	}
	return errors.Join(migrate(pool), pool.Close())
}

// Serve implements store.Database. A file has one server, which needs no messages.
func (d *DB) Serve(_ context.Context, _ func(string), report func(string, error)) {
	if d.checkpointer != nil {
		d.checkpointer.report.Store(&report)
	}
}

// Close closes the file.
func (d *DB) Close() (err error) {
	if err := d.checkGuard(); err != nil {
		// Closing would copy our log into the other file. Left as it is, the next start refuses the two.
		return errors.Join(err, d.lock.Unlock())
	}
	if d.readers != nil {
		err = d.readers.close()
	}
	if d.checkpointer != nil {
		err = errors.Join(err, d.checkpointer.close())
	}
	if d.guard != nil {
		defer d.guard.file.Close()
	}
	if d.writer != nil {
		err = errors.Join(err, d.writer.close())
	}
	if d.lock != nil {
		err = errors.Join(err, d.lock.Unlock())
	}
	return err
}

type transaction struct {
	conn *statements
	// interruptible is for reads only, because an interrupted write may have taken effect.
	interruptible bool
	release       func()
	guard         *guard
	birth         int64
}

func (t *transaction) Standing() db.Standing {
	return db.Standing{Origin: model.Origin{Storage: strconv.FormatInt(t.birth, 10)}}
}

func (t *transaction) begin(ctx context.Context, begin string, statements []db.Statement) (db.Transaction, error) {
	if err := t.Run(ctx, append([]db.Statement{db.Exec(begin)}, statements...)...); err != nil {
		t.Rollback()
		return nil, err
	}
	return t, nil
}

func (t *transaction) Run(ctx context.Context, statements ...db.Statement) error {
	if !t.interruptible {
		ctx = context.Background()
	}
	return t.conn.run(ctx, statements...)
}

func (t *transaction) Commit(ctx context.Context, _ []string, statements ...db.Statement) error {
	if err := t.Run(ctx, append(statements, db.Exec("COMMIT"))...); err != nil {
		t.Rollback()
		return err
	}
	defer t.release()
	if t.guard != nil {
		return t.guard.checkCommit(t.conn)
	}
	return nil
}

func (t *transaction) Rollback() {
	// After some errors SQLite has rolled back already, and says so.
	_ = t.conn.exec("ROLLBACK")
	t.release()
}
