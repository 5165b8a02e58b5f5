// Package postgres keeps the store in PostgreSQL, for any number of replicas.
//
// Every write transaction takes one advisory lock, so batches from all replicas
// take turns as they do on SQLite: none can deadlock, miss another's write or
// commit its ids out of order.
package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/licensehook/licensehook/store"
)

const (
	// lockKey is "lhok".
	lockKey   = "1818783595"
	writeLock = "SELECT pg_advisory_xact_lock(" + lockKey + ")"
	// evictHolder ends a holder that has left the server waiting for its bytes. No timeout
	// of PostgreSQL's covers a replica that is cut off in the middle of a batch.
	evictHolder = `SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
		WHERE locktype = 'advisory' AND granted AND classid = 0 AND objid = ` + lockKey + ` AND datname = current_database()
		AND wait_event_type = 'Client' AND state_change < clock_timestamp() - interval '5 seconds'`
	channel = "licensehook"

	// Settings last for one transaction, so that they work through PgBouncer. Every
	// query is a lookup by index, which a plan made while a table was small must not forget.
	planByIndex = `SELECT set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
		set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true),
		set_config('jit', 'off', true), set_config('plan_cache_mode', 'force_generic_plan', true)`
	// A commit must be synced whatever the server's default, and a replica that
	// freezes or is cut off must not keep the lock from the others.
	writeSafely = planByIndex + `, set_config('idle_in_transaction_session_timeout', '5s', true),
		set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), true)`

	readTimeout = 15 * time.Second
)

// DB is a store.Database.
type DB struct {
	pool *pgxpool.Pool
	// name tells this replica's notifications from the others'.
	name string
	// wrote is set by a commit, for keepPlansFit.
	wrote atomic.Bool
}

// Open connects to a postgres:// URL. Its errors never hold the password.
func Open(ctx context.Context, url string, log *slog.Logger) (*DB, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, errors.New("database: the postgres:// URL cannot be read: check its parameters, and percent-encode special characters in its password")
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 5 * time.Second
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = 8
	}
	if config.ConnConfig.RuntimeParams["application_name"] == "" {
		config.ConnConfig.RuntimeParams["application_name"] = "licensehook"
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("database: %w", err)
	}
	db := &DB{pool: pool, name: rand.Text()[:8]}
	var fsync, encoding string
	err = db.Read(ctx, store.Statement{SQL: "SELECT current_setting('fsync'), current_setting('server_encoding')", Into: []any{&fsync, &encoding}})
	if err == nil && encoding != "UTF8" && encoding != "SQL_ASCII" {
		err = fmt.Errorf("its encoding is %s, which cannot hold every ID: create it with ENCODING 'UTF8'", encoding)
	}
	if err != nil {
		pool.Close()
		return nil, fmt.Errorf("database: %w", err)
	}
	if fsync != "on" {
		log.Warn("PostgreSQL runs with fsync off, so a crash of its machine can lose acknowledged events")
	}
	return db, nil
}

// Name implements store.Database.
func (db *DB) Name() string { return "postgres" }

var types = strings.NewReplacer(
	" WITHOUT ROWID", "", ", ROWID)", ", id)", " INTEGER", " BIGINT", " BLOB", " BYTEA", " TEXT", ` TEXT COLLATE "C"`,
)

// Schema implements store.Database.
func (db *DB) Schema(migration string) string { return types.Replace(migration) }

// Read implements store.Database.
func (db *DB) Read(ctx context.Context, statements ...store.Statement) error {
	limited, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	err := send(limited, db.pool, append([]store.Statement{{SQL: planByIndex}}, statements...))
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return db.check(err)
}

// Snapshot implements store.Database.
func (db *DB) Snapshot(ctx context.Context) (store.Transaction, error) {
	return db.begin(ctx, store.Statement{SQL: "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"})
}

// Begin implements store.Database. The clock is read under the lock, so it is the same for every replica.
func (db *DB) Begin(ctx context.Context, statements ...store.Statement) (store.Transaction, time.Time, error) {
	var now time.Time
	first := []store.Statement{
		// Each later statement must see what the lock's last holder committed.
		{SQL: "BEGIN ISOLATION LEVEL READ COMMITTED"},
		{SQL: writeSafely},
		{SQL: writeLock},
		{SQL: "SELECT clock_timestamp()", Into: []any{&now}},
	}
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	defer time.AfterFunc(time.Second, func() { db.evictStalled(waiting) }).Stop()
	t, err := db.begin(ctx, append(first, statements...)...)
	return t, now, err
}

// evictStalled runs for as long as we wait for the lock. Ending a holder rolls its batch back, which is always safe.
func (db *DB) evictStalled(ctx context.Context) {
	for ctx.Err() == nil {
		// If this fails, so will the wait, and that is reported.
		_, _ = db.pool.Exec(ctx, evictHolder)
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
}

func (db *DB) begin(ctx context.Context, statements ...store.Statement) (store.Transaction, error) {
	conn, err := db.pool.Acquire(ctx)
	if err != nil {
		return nil, classify(err)
	}
	t := &transaction{db, conn}
	if err := t.Run(ctx, statements...); err != nil {
		t.Rollback()
		return nil, err
	}
	return t, nil
}

// check drops the pool's connections after an outage, since the idle ones are dead too.
func (db *DB) check(err error) error {
	if errors.Is(err, store.ErrUnavailable) {
		db.pool.Reset()
	}
	return err
}

type transaction struct {
	db   *DB
	conn *pgxpool.Conn
}

func (t *transaction) Run(ctx context.Context, statements ...store.Statement) error {
	return t.db.check(send(ctx, t.conn, statements))
}

// Commit returns nil only on the server's word. A lost reply is an error, though the commit may stand.
func (t *transaction) Commit(ctx context.Context, topics []string, statements ...store.Statement) error {
	if len(topics) > 0 {
		statements = append(statements, store.Statement{
			SQL:  "SELECT pg_notify('" + channel + "', ? || topic) FROM unnest(CAST(? AS TEXT[])) AS topic",
			Args: []any{t.db.name + " ", topics},
		})
	}
	// The server skips the rest of a batch after an error, so COMMIT runs only if all went well.
	if err := t.Run(ctx, append(statements, store.Statement{SQL: "COMMIT"})...); err != nil {
		t.Rollback()
		return err
	}
	t.conn.Release()
	t.db.wrote.Store(true)
	return nil
}

func (t *transaction) Rollback() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	// If this fails, the pool closes the connection, which rolls back too.
	_, _ = t.conn.Exec(ctx, "ROLLBACK")
	t.conn.Release()
}

// Attend implements store.Database. It listens on a connection of its own, which it keeps reopening.
func (db *DB) Attend(ctx context.Context, wake func(string)) {
	var analyzer sync.WaitGroup
	defer analyzer.Wait()
	analyzer.Go(func() { db.keepPlansFit(ctx) })
	for ctx.Err() == nil {
		db.listen(ctx, wake)
		select {
		case <-ctx.Done():
		case <-time.After(500 * time.Millisecond):
		}
	}
}

func (db *DB) listen(ctx context.Context, wake func(string)) {
	conn, err := pgx.ConnectConfig(ctx, db.pool.Config().ConnConfig)
	if err != nil {
		return
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, "LISTEN "+channel); err != nil {
		return
	}
	wake("")
	for {
		note, err := conn.WaitForNotification(ctx)
		if err != nil {
			return
		}
		if sender, topic, _ := strings.Cut(note.Payload, " "); sender != db.name {
			wake(topic)
		}
	}
}

// Scrub implements store.Database. Vacuuming frees the space of deleted bodies for reuse.
func (db *DB) Scrub(ctx context.Context) error {
	_, err := db.pool.Exec(ctx, "VACUUM (SKIP_LOCKED, TRUNCATE FALSE) bodies")
	return classify(err)
}

// Close implements store.Database.
func (db *DB) Close() error {
	db.pool.Close()
	return nil
}
