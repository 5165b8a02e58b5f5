// Package postgres keeps the store in PostgreSQL, for any number of replicas.
//
// Every write transaction takes one advisory lock, so batches from all replicas
// take turns as they do on SQLite: none can deadlock, miss another's write or
// commit its IDs out of order.
package postgres

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/model"
)

const (
	// The keys of our two advisory locks: "lhok", and the number after it.
	writeLockKey  = "1818783595"
	schemaLockKey = "1818783596"

	// Settings last for one transaction, so that they work through PgBouncer. Every query
	// reads an index in its own order, which a plan made while a table was small must not forget.
	planByIndex = `SELECT set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
		set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true), set_config('enable_sort', 'off', true),
		set_config('jit', 'off', true), set_config('plan_cache_mode', 'force_generic_plan', true)`

	readTimeout = 15 * time.Second
)

// DB is a store.Database.
type DB struct {
	pool *pgxpool.Pool
	// name tells this replica's notifications from the others'.
	name string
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
	if config.ConnConfig.ValidateConnect == nil {
		// Of several hosts, the first that answers may be a standby.
		config.ConnConfig.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsPrimary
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
	d := &DB{pool: pool, name: rand.Text()[:8]}
	if err := d.checkServer(ctx, log); err != nil {
		pool.Close()
		return nil, fmt.Errorf("database: %w", err)
	}
	return d, nil
}

func (d *DB) checkServer(ctx context.Context, log *slog.Logger) error {
	type settings struct {
		Fsync    string `db:"fsync"`
		Encoding string `db:"encoding"`
	}
	server, err := db.Select[settings]("SELECT current_setting('fsync') AS fsync, current_setting('server_encoding') AS encoding").
		First(db.NewSession(ctx, d.Dialect(), d.Read))
	if err != nil {
		return err
	}
	if server.Encoding != "UTF8" && server.Encoding != "SQL_ASCII" {
		return fmt.Errorf("its encoding is %s, which cannot hold every ID: create it with ENCODING 'UTF8'", server.Encoding)
	}
	if server.Fsync != "on" {
		log.Warn("PostgreSQL runs with fsync off, so a crash of its machine can lose acknowledged events")
	}
	return nil
}

// Dialect implements store.Database.
func (d *DB) Dialect() db.Dialect {
	return db.Dialect{
		Name: "postgres", GooseName: "postgres", Shared: true,
		Key: "BIGINT PRIMARY KEY", Label: `TEXT COLLATE "C"`, Bytes: "BYTEA", ThenID: ", id", KeyOnly: "",
		Tables: "SELECT CAST(tablename AS TEXT) FROM pg_tables WHERE schemaname = current_schema()",
		// No index can be named. But a range of one value keeps its column in the
		// ORDER BY, and then only that column's index gives the order without a sort.
		UsingIndex: "%[1]s", Fixed: "%s BETWEEN $%[2]d AND $%[2]d",
	}
}

// Read implements store.Database.
func (d *DB) Read(ctx context.Context, statements ...db.Statement) error {
	limited, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	err := send(limited, d.pool, append([]db.Statement{db.Exec(planByIndex)}, statements...))
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return d.resetAfterOutage(err)
}

// resetAfterOutage drops the pool's connections if err is an outage, since the idle ones are dead too.
func (d *DB) resetAfterOutage(err error) error {
	if errors.Is(err, model.ErrUnavailable) {
		d.pool.Reset()
	}
	return err
}

// ChangeSchema implements store.Database. The lock is a transaction's, so that it works through PgBouncer.
func (d *DB) ChangeSchema(ctx context.Context, migrate func(*sql.DB) error) error {
	lock, err := d.begin(ctx, db.Exec("BEGIN"), db.Exec("SET LOCAL idle_in_transaction_session_timeout = 0"),
		db.Exec("SELECT pg_advisory_xact_lock("+schemaLockKey+")"))
	if err != nil {
		return err
	}
	defer lock.Rollback()
	pool := stdlib.OpenDB(*d.pool.Config().ConnConfig)
	return errors.Join(migrate(pool), pool.Close())
}

// personalTables hold what a purge or an erasure removes.
const personalTables = "bodies, licenses, mappings, operations, operation_steps, work_items, attempts"

// Scrub implements store.Database. Vacuuming frees the space of deleted bodies for reuse.
func (d *DB) Scrub(ctx context.Context) (done bool, err error) {
	_, err = d.pool.Exec(ctx, "VACUUM (SKIP_LOCKED, TRUNCATE FALSE) bodies")
	return err == nil, classify(err)
}

// Compact implements store.Database.
func (d *DB) Compact(ctx context.Context) error {
	_, err := d.pool.Exec(ctx, "VACUUM FULL "+personalTables)
	return classify(err)
}

// Files implements store.Database. They are the server's to look after.
func (d *DB) Files() (db.Files, error) { return db.Files{}, nil }

// Close implements store.Database.
func (d *DB) Close() error {
	d.pool.Close()
	return nil
}
