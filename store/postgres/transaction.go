package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/licensehook/licensehook/store/internal/db"
)

const (
	// A commit must be synced and wait for any synchronous standby, whatever the server's default. A replica that
	// freezes or is cut off must not keep the lock from the others.
	writeSafely = planByIndex + `, set_config('idle_in_transaction_session_timeout', '5s', true),
		set_config('synchronous_commit', regexp_replace(current_setting('synchronous_commit'), 'off|local', 'on'), true)`
	// The clock is read once the lock is ours, so it never goes back from one replica to the next.
	lockAndReadClock = "SELECT clock_timestamp() FROM pg_advisory_xact_lock(" + writeLockKey + ")"
	// A dump that is loaded makes a new table, and a promoted standby starts a new timeline.
	readStanding = `SELECT concat_ws(' ', system_identifier, (SELECT oid FROM pg_database WHERE datname = current_database()), CAST(to_regclass('state') AS OID)) AS storage,
		left(pg_walfile_name(pg_current_wal_lsn()), 8) AS timeline, current_setting('synchronous_standby_names') <> '' AS has_standby
		FROM pg_control_system()`
	// evictHolder ends a holder that has left the server waiting for its bytes. No timeout
	// of PostgreSQL's covers a replica that is cut off in the middle of a batch.
	evictHolder = `SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
		WHERE locktype = 'advisory' AND granted AND classid = 0 AND objid = ` + writeLockKey + ` AND datname = current_database()
		AND wait_event_type = 'Client' AND state_change < pg_catalog.clock_timestamp() - interval '5 seconds'`
)

// Snapshot implements store.Database.
func (d *DB) Snapshot(ctx context.Context) (db.Transaction, error) {
	return d.begin(ctx, db.Exec("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"))
}

// Begin implements store.Database.
func (d *DB) Begin(ctx context.Context, statements ...db.Statement) (db.Transaction, time.Time, error) {
	var now []time.Time
	var standing []*db.Standing
	first := []db.Statement{
		// Each later statement must see what the lock's last holder committed.
		db.Exec("BEGIN ISOLATION LEVEL READ COMMITTED"),
		db.Exec(writeSafely),
		db.Column[time.Time](lockAndReadClock).Into(&now),
		db.Select[db.Standing](readStanding).Into(&standing),
	}
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	defer time.AfterFunc(time.Second, func() { d.evictStalled(waiting) }).Stop()
	t, err := d.begin(ctx, append(first, statements...)...)
	if err != nil {
		return nil, time.Time{}, err
	}
	t.standing = *standing[0]
	return t, now[0], nil
}

// evictStalled runs for as long as we wait for the lock. Ending a holder rolls its batch back, which is always safe.
func (d *DB) evictStalled(ctx context.Context) {
	for ctx.Err() == nil {
		// If this fails, so will the wait, and that is reported.
		_, _ = d.pool.Exec(ctx, evictHolder)
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
}

func (d *DB) begin(ctx context.Context, statements ...db.Statement) (*transaction, error) {
	conn, err := d.pool.Acquire(ctx)
	if err != nil {
		return nil, classify(err)
	}
	t := &transaction{db: d, conn: conn}
	if err := t.Run(ctx, statements...); err != nil {
		t.Rollback()
		return nil, err
	}
	return t, nil
}

type transaction struct {
	db       *DB
	conn     *pgxpool.Conn
	standing db.Standing
}

func (t *transaction) Standing() db.Standing { return t.standing }

func (t *transaction) Run(ctx context.Context, statements ...db.Statement) error {
	return t.db.resetAfterOutage(send(ctx, t.conn, statements))
}

// Commit returns nil only on the server's word. A lost reply is an error, though the commit may stand.
func (t *transaction) Commit(ctx context.Context, messages []string, statements ...db.Statement) error {
	if len(messages) > 0 {
		statements = append(statements, t.db.notify(messages))
	}
	// The server skips the rest of a batch after an error, so COMMIT runs only if all went well.
	if err := t.Run(ctx, append(statements, db.Exec("COMMIT"))...); err != nil {
		t.Rollback()
		return err
	}
	t.conn.Release()
	return nil
}

func (t *transaction) Rollback() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	// If this fails, the pool closes the connection, which rolls back too.
	_, _ = t.conn.Exec(ctx, "ROLLBACK")
	t.conn.Release()
}
