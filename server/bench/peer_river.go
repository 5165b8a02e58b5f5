package main

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"time"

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

// riverQueue only inserts, with no worker or maintenance beside it, until consume is called.
type riverQueue[Tx any] struct {
	client *river.Client[Tx]
	driver riverdriver.Driver[Tx]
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
	return riverQueue[Tx]{client, driver, db}, err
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

func (q riverQueue[Tx]) consume(ctx context.Context, work func(context.Context, []byte) error) error {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[webhookJob]) error { return work(ctx, []byte(job.Args.Body)) }))
	// By default River takes one round of jobs in 100 ms. Many workers and a short pause let it go as fast as it can.
	client, err := river.NewClient(q.driver, &river.Config{
		Workers: workers, Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 16 * peerWorkers}},
		FetchCooldown: 20 * time.Millisecond, FetchPollInterval: 20 * time.Millisecond, Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return err
	}
	return client.Start(ctx)
}
