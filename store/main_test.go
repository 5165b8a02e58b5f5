// The conformance suite: every test runs on SQLite and on PostgreSQL, through the exported API.
package store_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/model"
	"github.com/licensehook/licensehook/store/postgres"
	"github.com/licensehook/licensehook/store/postgres/pgtest"
	"github.com/licensehook/licensehook/store/sqlite"
)

var (
	ctx   = context.Background()
	quiet = slog.New(slog.DiscardHandler)

	cluster      *pgtest.Cluster
	startCluster = sync.OnceValue(func() (err error) {
		if cluster, err = pgtest.New(); err != nil {
			return err
		}
		conn, err := pgx.Connect(ctx, "postgres://postgres@"+cluster.Addr+"/postgres?sslmode=disable")
		if err != nil {
			return err
		}
		defer conn.Close(ctx)
		// Nothing here crashes the server, and each test makes a database of its own.
		if _, err = conn.Exec(ctx, "ALTER SYSTEM SET fsync = off"); err == nil {
			_, err = conn.Exec(ctx, "SELECT pg_reload_conf()")
		}
		return err
	})
)

func TestMain(m *testing.M) {
	// Quick and repeatable, unless the command line asks for more.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "30", "rapid.steps": "70", "rapid.nofailfile": "true"} {
		check(flag.Set(name, value))
	}
	code := m.Run()
	if cluster != nil {
		cluster.Remove()
	}
	os.Exit(code)
}

// backend is a kind of database. A place is a file's path or a URL.
type backend string

const (
	onSQLite   backend = "sqlite"
	onPostgres backend = "postgres"
)

func (b backend) require(t *testing.T) {
	if b != onPostgres {
		return
	}
	err := startCluster()
	if errors.Is(err, pgtest.ErrNotInstalled) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	check(err)
}

func (b backend) newPlace(t tester) string {
	if b == onPostgres {
		return must(cluster.CreateDatabase(ctx))
	}
	dir := must(os.MkdirTemp("", "licensehook-store-"))
	t.Cleanup(func() { os.RemoveAll(dir) })
	return filepath.Join(dir, "store.db")
}

func (b backend) open(place string) store.Database {
	if b == onPostgres {
		return must(postgres.Open(ctx, place, quiet))
	}
	return must(sqlite.Open(place, sqlite.Serve))
}

// tester is what *testing.T and *rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// on runs a test on one kind of database.
func on(t *testing.T, b backend, test func(*testing.T)) {
	t.Run(string(b), func(t *testing.T) {
		t.Parallel()
		defer func() {
			if p := recover(); p != nil {
				t.Fatalf("%v\n%s", p, debug.Stack())
			}
		}()
		b.require(t)
		test(t)
	})
}

func onBoth(t *testing.T, test func(*testing.T, backend)) {
	t.Parallel()
	for _, b := range []backend{onSQLite, onPostgres} {
		on(t, b, func(t *testing.T) { test(t, b) })
	}
}

// each runs a test on a new store of each kind, and then holds its counters against its lists.
func each(t *testing.T, test func(*world), tune ...func(*model.Settings)) {
	onBoth(t, func(t *testing.T, b backend) {
		w := newWorld(t, b, tune...)
		test(w)
		w.checkCounts()
	})
}

// check and must panic, which `on` turns into the test's failure.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func failure[T any](_ T, err error) error { return err }

// together runs fn n times at once.
func together(n int, fn func(i int)) {
	var all sync.WaitGroup
	var failed atomic.Value
	for i := range n {
		all.Go(func() {
			defer func() {
				if p := recover(); p != nil {
					failed.Store(fmt.Sprintf("%v\n%s", p, debug.Stack()))
				}
			}()
			fn(i)
		})
	}
	all.Wait()
	if p := failed.Load(); p != nil {
		panic(p)
	}
}

// tick is how far each transaction moves the clock.
const tick = time.Millisecond

// database wraps a real one, to set its clock and to see or fail its statements.
type database struct {
	store.Database
	clock *atomic.Int64
	hook  atomic.Pointer[func(db.Statement) error]
	// committed hears of the topics of each commit, and can lose its reply.
	committed atomic.Pointer[func(topics []string) error]
	// heard hears of the topics that other replicas commit.
	heard atomic.Pointer[func(topic string)]
	// reading counts the reads under way, and trips the times that a transaction has gone to the database after its start.
	reading, trips atomic.Int64
}

func (d *database) intercept(hook func(db.Statement) error) { d.hook.Store(&hook) }

func (d *database) inspect(statements []db.Statement) error {
	if hook := d.hook.Load(); hook != nil && *hook != nil {
		for _, s := range statements {
			if err := (*hook)(s); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *database) Read(ctx context.Context, statements ...db.Statement) error {
	d.reading.Add(1)
	defer d.reading.Add(-1)
	if err := d.inspect(statements); err != nil {
		return err
	}
	return d.Database.Read(ctx, statements...)
}

func (d *database) Begin(ctx context.Context, statements ...db.Statement) (db.Transaction, time.Time, error) {
	if err := d.inspect(statements); err != nil {
		return nil, time.Time{}, err
	}
	tx, _, err := d.Database.Begin(ctx, statements...)
	return transaction{tx, d}, time.UnixMicro(d.clock.Add(tick.Microseconds())), err
}

func (d *database) Serve(ctx context.Context, wake func(string), report func(string, error)) {
	d.Database.Serve(ctx, func(topic string) {
		wake(topic)
		if heard := d.heard.Load(); heard != nil {
			(*heard)(topic)
		}
	}, report)
}

type transaction struct {
	db.Transaction
	watcher *database
}

func (t transaction) Run(ctx context.Context, statements ...db.Statement) error {
	t.watcher.trips.Add(1)
	if err := t.watcher.inspect(statements); err != nil {
		return err
	}
	return t.Transaction.Run(ctx, statements...)
}

func (t transaction) Commit(ctx context.Context, topics []string, statements ...db.Statement) error {
	if err := t.watcher.inspect(statements); err != nil {
		t.Rollback()
		return err
	}
	err := t.Transaction.Commit(ctx, topics, statements...)
	if committed := t.watcher.committed.Load(); err == nil && committed != nil {
		return (*committed)(topics)
	}
	return err
}
