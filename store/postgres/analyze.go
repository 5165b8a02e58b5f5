package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// outgrown names our tables that have doubled since the planner last looked at them.
const outgrown = `SELECT oid::regclass::text FROM pg_class
	WHERE relnamespace = current_schema()::regnamespace AND relkind = 'r' AND relname = ANY($1)
	AND pg_relation_size(oid) / current_setting('block_size')::int > 2 * relpages + 8`

// growing are the tables that a burst can fill and that have several indexes to choose from.
var growing = []string{"licenses", "mappings", "work_items", "operations", "quarantine", "audit", "events", "event_keys", "bodies"}

// keepPlansFit analyzes tables as they grow. A plan that suited a small table may
// walk a whole source for each lookup, and autovacuum takes a minute to notice a burst.
func (db *DB) keepPlansFit(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(250 * time.Millisecond):
		}
		if !db.wrote.Swap(false) {
			continue
		}
		// Failing here costs only speed, and autovacuum catches up.
		rows, _ := db.pool.Query(ctx, outgrown, growing)
		tables, _ := pgx.CollectRows(rows, pgx.RowTo[string])
		for _, table := range tables {
			_, _ = db.pool.Exec(ctx, "ANALYZE (SKIP_LOCKED) "+table)
		}
	}
}
