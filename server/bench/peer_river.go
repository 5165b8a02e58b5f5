package main

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	_ "modernc.org/sqlite"
)

// webhookJob holds the body as text, because a JSON column would not keep its bytes.
type webhookJob struct {
	ID   string `json:"id" river:"unique"`
	Body string `json:"body"`
}

func (webhookJob) Kind() string { return "webhook" }

// riverQueue only inserts: no worker or maintenance competes with it.
type riverQueue[Tx any] struct {
	client *river.Client[Tx]
	db     *sql.DB
}

func openRiverSQLite(ctx context.Context, path string) (backEnd, error) {
	db, err := sql.Open("sqlite", "file:"+path+"?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_txlock=immediate")
	if err != nil {
		return nil, err
	}
	// As River's documentation advises.
	db.SetMaxOpenConns(1)
	var synchronous int
	if err := db.QueryRowContext(ctx, "PRAGMA synchronous").Scan(&synchronous); err != nil {
		return nil, err
	} else if synchronous != 2 {
		return nil, fmt.Errorf("synchronous is %d, not FULL", synchronous)
	}
	return openRiver(ctx, riversqlite.New(db), db)
}

func openRiverPostgres(ctx context.Context, url string) (backEnd, error) {
	// More than pgx's default, so that PostgreSQL can sync several commits at once.
	pool, err := pgxpool.New(ctx, url+"&pool_max_conns=16&pool_min_conns=16")
	if err != nil {
		return nil, err
	}
	return openRiver(ctx, riverpgxv5.New(pool), stdlib.OpenDBFromPool(pool))
}

func openRiver[Tx any](ctx context.Context, driver riverdriver.Driver[Tx], db *sql.DB) (backEnd, error) {
	migrator, err := rivermigrate.New(driver, nil)
	if err != nil {
		return nil, err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return nil, err
	}
	client, err := river.NewClient(driver, &river.Config{})
	return riverQueue[Tx]{client, db}, err
}

func (q riverQueue[Tx]) put(ctx context.Context, id string, body []byte) error {
	_, err := q.client.Insert(ctx, webhookJob{id, string(body)}, &river.InsertOpts{UniqueOpts: river.UniqueOpts{ByArgs: true}})
	return err
}

func (q riverQueue[Tx]) inventory(ctx context.Context) (stored inventory, err error) {
	rows, err := q.db.QueryContext(ctx, "SELECT args ->> 'id', length(args ->> 'body') FROM river_job")
	if err != nil {
		return stored, err
	}
	defer rows.Close()
	for rows.Next() {
		var id string
		var size int
		if err := rows.Scan(&id, &size); err != nil {
			return stored, err
		}
		stored.add(id, size)
	}
	return stored, rows.Err()
}
