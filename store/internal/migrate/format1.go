package migrate

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"golang.org/x/time/rate"
)

// format1Tables are those that format 2 replaces. Each is renamed to old_..., copied and dropped.
var format1Tables = []string{
	"state", "sources", "events", "event_keys", "key_buckets", "event_types", "receipts", "quarantine", "work_items", "attempts",
	"licenses", "license_changes", "queue_versions", "mappings", "operations", "operation_links", "operation_steps", "tokens", "audit",
}

// setAsideFormat1 raises the format's number first, so that no older release opens a database that is half upgraded.
// Renaming state also stops an older replica that is still running, since each of its transactions reads that table.
func setAsideFormat1(ctx context.Context, m *migration, r runner) error {
	statements := []string{
		"CREATE TABLE IF NOT EXISTS schema_versions (version " + m.dialect.Key + ")",
		"INSERT INTO schema_versions (version) VALUES (2)",
	}
	old, err := m.hasTable(ctx, r, "key_buckets")
	if err != nil {
		return err
	}
	if old {
		for _, table := range format1Tables {
			statements = append(statements, "ALTER TABLE "+table+" RENAME TO old_"+table)
		}
	}
	_, err = r.ExecContext(ctx, strings.Join(statements, ";"))
	return err
}

func dropFormat1(ctx context.Context, _ *migration, r runner) error {
	_, err := r.ExecContext(ctx, "DROP TABLE old_"+strings.Join(format1Tables, "; DROP TABLE old_"))
	return err
}

// rowsAtOnce is how many rows one transaction copies.
const rowsAtOnce = 50_000

func copyFormat1(ctx context.Context, m *migration, r runner) error {
	text, err := files.ReadFile("format1/copy.sql")
	if err != nil {
		return err
	}
	for _, part := range strings.Split(string(text), "-- copy: ")[1:] {
		heading, statement, _ := strings.Cut(part, "\n")
		names := strings.Fields(heading)
		if err := m.copyTable(ctx, r, names[0], names[1], names[2], statement); err != nil {
			return fmt.Errorf("copying %s: %w", names[0], err)
		}
	}
	return nil
}

// copyTable goes in the order of the key, so the highest key in the new table says where to go on.
func (m *migration) copyTable(ctx context.Context, r runner, table, old, key, statement string) error {
	var after, done, total int64
	err := r.QueryRowContext(ctx, fmt.Sprintf("SELECT COALESCE(max(%s), 0), count(*), (SELECT count(*) FROM %s) FROM %s", key, old, table)).Scan(&after, &done, &total)
	if err != nil {
		return err
	}
	nextStop := fmt.Sprintf("SELECT max(%s) FROM (SELECT %[1]s FROM %s WHERE %[1]s > $1 ORDER BY %[1]s LIMIT %[3]d) AS part", key, old, rowsAtOnce)
	progress := rate.Sometimes{Interval: 5 * time.Second}
	for {
		var upTo sql.NullInt64
		if err := r.QueryRowContext(ctx, nextStop, after).Scan(&upTo); err != nil || !upTo.Valid {
			return err
		}
		result, err := r.ExecContext(ctx, statement, after, upTo.Int64)
		if err != nil {
			return err
		}
		copied, err := result.RowsAffected()
		if err != nil {
			return err
		}
		after, done = upTo.Int64, done+copied
		progress.Do(func() { m.log.Info("upgrading the database", "table", table, "copied", done, "of", total) })
	}
}
