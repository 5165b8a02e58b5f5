package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/model"
)

type batchSender interface {
	SendBatch(context.Context, *pgx.Batch) pgx.BatchResults
}

// send runs the statements in one round trip.
func send(ctx context.Context, to batchSender, statements []db.Statement) error {
	var batch pgx.Batch
	for _, s := range statements {
		text, args := s.SQL, s.Args
		if s.Write != nil {
			text, args = writeSQL(s.Write)
		} else if s.List != nil {
			args = append(slices.Clip(args), s.List)
			text = fmt.Sprintf("%s = ANY($%d)", text, len(args))
		}
		if queued := batch.Queue(text, args...); s.Scan != nil {
			queued.Query(func(result pgx.Rows) error {
				// pgx panics when it is asked for the columns of a query that has already failed.
				if err := result.Err(); err != nil {
					return err
				}
				return s.Scan(rows{result})
			})
		}
	}
	return classify(to.SendBatch(ctx, &batch).Close())
}

// writeSQL writes all the rows in one statement, which takes an array for each column.
func writeSQL(w *db.Write) (text string, args []any) {
	arrays := make([]string, len(w.Columns))
	for i := range w.Columns {
		values, kind := columnOf(w.Rows, i)
		args, arrays[i] = append(args, values), fmt.Sprintf("CAST($%d AS %s[])", i+1, kind)
	}
	given := "unnest(" + strings.Join(arrays, ", ") + ") AS given (" + w.Columns.String() + ")"
	if w.Update {
		key, others := w.Columns[0], w.Columns[1:]
		return fmt.Sprintf("UPDATE %s SET (%s) = ROW(given.%s) FROM %s WHERE %[1]s.%[5]s = given.%[5]s",
			w.Table, others, strings.Join(others, ", given."), given, key), args
	}
	text = "INSERT INTO " + w.Table + " (" + w.Columns.String() + ") SELECT * FROM " + given
	if w.OnConflict != "" {
		text += " ON CONFLICT " + w.OnConflict
	}
	return text, args
}

// columnOf returns one column of the rows as a slice of its type, and PostgreSQL's name for that type.
func columnOf(rows [][]any, column int) (values any, kind string) {
	switch rows[0][column].(type) {
	case int64:
		return typed[int64](rows, column), "BIGINT"
	case string:
		return typed[string](rows, column), "TEXT"
	case bool:
		return typed[bool](rows, column), "BOOLEAN"
	}
	return typed[[]byte](rows, column), "BYTEA"
}

func typed[T any](rows [][]any, column int) []T {
	values := make([]T, len(rows))
	for i, row := range rows {
		values[i] = row[column].(T)
	}
	return values
}

// rows makes pgx's result a db.Rows.
type rows struct{ pgx.Rows }

func (r rows) Columns() (names []string, err error) {
	for _, field := range r.FieldDescriptions() {
		names = append(names, field.Name)
	}
	return names, r.Err()
}

func (r rows) Close() error {
	r.Rows.Close()
	return r.Err()
}

// classify marks every error as an outage but those that a statement or its values caused.
func classify(err error) error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		if e.Code == "42P05" || e.Code == "26000" {
			return fmt.Errorf("%w: %w: behind PgBouncer in transaction mode, add default_query_exec_mode=cache_describe to the URL", model.ErrUnavailable, err)
		}
		// Data, integrity, syntax and limit errors; but a lost privilege stops every statement.
		if class := e.Code[:2]; (class == "22" || class == "23" || class == "42" || class == "54") && e.Code != "42501" {
			return err
		}
	}
	return fmt.Errorf("%w: %w", model.ErrUnavailable, err)
}
