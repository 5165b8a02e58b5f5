package postgres

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/licensehook/licensehook/store"
)

type batchSender interface {
	SendBatch(context.Context, *pgx.Batch) pgx.BatchResults
}

// send runs the statements in one round trip.
func send(ctx context.Context, to batchSender, statements []store.Statement) error {
	var batch pgx.Batch
	for _, s := range statements {
		queued := batch.Queue(translate(s.SQL), s.Args...)
		if s.Into != nil {
			queued.Query(func(rows pgx.Rows) error {
				_, err := pgx.ForEachRow(rows, s.Into, func() error {
					if s.Each != nil {
						s.Each()
					}
					return nil
				})
				return err
			})
		}
	}
	return classify(to.SendBatch(ctx, &batch).Close())
}

var (
	translated sync.Map
	// A range of one value keeps its column in the sort order, so only that
	// column's index can serve. With plain equality the planner may walk the primary key.
	orderedEquality = regexp.MustCompile(`== (CAST\([^)]*\)|\S+)`)
)

func translate(sql string) string {
	if done, ok := translated.Load(sql); ok {
		return done.(string)
	}
	var numbered strings.Builder
	for i, part := range strings.Split(sql, "?") {
		if i > 0 {
			numbered.WriteString("$" + strconv.Itoa(i))
		}
		numbered.WriteString(part)
	}
	done := orderedEquality.ReplaceAllString(strings.ReplaceAll(numbered.String(), "AS BLOB", "AS BYTEA"), "BETWEEN $1 AND $1")
	translated.Store(sql, done)
	return done
}

// classify marks every error as an outage but those that a statement or its values caused.
func classify(err error) error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		if e.Code == "42P05" || e.Code == "26000" {
			return fmt.Errorf("%w: %w: behind PgBouncer in transaction mode, add default_query_exec_mode=cache_describe to the URL", store.ErrUnavailable, err)
		}
		// Data, integrity, syntax and limit errors; but a lost privilege stops every statement.
		if class := e.Code[:2]; (class == "22" || class == "23" || class == "42" || class == "54") && e.Code != "42501" {
			return err
		}
	}
	return fmt.Errorf("%w: %w", store.ErrUnavailable, err)
}
