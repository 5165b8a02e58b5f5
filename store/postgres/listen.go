package postgres

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/licensehook/licensehook/store/internal/db"
)

const channel = "licensehook"

// notify sends messages to the other replicas when its transaction commits.
func (d *DB) notify(messages []string) db.Statement {
	return db.Statement{
		SQL:  "SELECT pg_notify('" + channel + "', $1 || message) FROM unnest(CAST($2 AS TEXT[])) AS message",
		Args: []any{d.name + " ", messages},
	}
}

// Serve implements store.Database. It listens on a connection of its own, which it keeps
// reopening. A message only saves time: the store also looks for work by itself.
func (d *DB) Serve(ctx context.Context, heard func(string), _ func(string, error)) {
	// That setting is for PgBouncer in transaction mode, where LISTEN would stay behind on a pooled connection.
	if d.pool.Config().ConnConfig.DefaultQueryExecMode != pgx.QueryExecModeCacheStatement {
		return
	}
	for ctx.Err() == nil {
		d.listen(ctx, heard)
		select {
		case <-ctx.Done():
		case <-time.After(500 * time.Millisecond):
		}
	}
}

func (d *DB) listen(ctx context.Context, heard func(string)) {
	conn, err := pgx.ConnectConfig(ctx, d.pool.Config().ConnConfig)
	if err != nil {
		return
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, "LISTEN "+channel); err != nil {
		return
	}
	heard("")
	for {
		note, err := conn.WaitForNotification(ctx)
		if err != nil {
			return
		}
		if sender, message, _ := strings.Cut(note.Payload, " "); sender != d.name {
			heard(message)
		}
	}
}
