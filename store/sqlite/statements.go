package sqlite

import (
	"context"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"modernc.org/sqlite"
	lib "modernc.org/sqlite/lib"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/model"
)

// statements runs statements on one connection, or on a pool of them. The
// driver reuses only those that are prepared, and the store has few enough to keep all.
type statements struct {
	pool *sql.DB
	// conn is nil for a pool.
	conn     *sql.Conn
	prepared sync.Map
}

func connectMany(dsn string, connections int) (*statements, error) {
	pool, err := sql.Open("sqlite", dsn)
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	return &statements{pool: pool}, nil
}

func connectOne(dsn string) (*statements, error) {
	s, err := connectMany(dsn, 1)
	if err != nil {
		return nil, err
	}
	if s.conn, err = s.pool.Conn(context.Background()); err != nil {
		return nil, errors.Join(classify(err), s.pool.Close())
	}
	return s, nil
}

func (s *statements) close() (err error) {
	for _, prepared := range s.prepared.Range {
		err = errors.Join(err, prepared.(*sql.Stmt).Close())
	}
	if s.conn != nil {
		// An interrupted query may have closed it already.
		_ = s.conn.Close()
	}
	return errors.Join(err, s.pool.Close())
}

func (s *statements) prepare(ctx context.Context, text string) (*sql.Stmt, error) {
	if prepared, ok := s.prepared.Load(text); ok {
		return prepared.(*sql.Stmt), nil
	}
	prepare := s.pool.PrepareContext
	if s.conn != nil {
		prepare = s.conn.PrepareContext
	}
	prepared, err := prepare(ctx, text)
	if err != nil {
		return nil, fmt.Errorf("preparing %q: %w", text, err)
	}
	if first, raced := s.prepared.LoadOrStore(text, prepared); raced {
		return first.(*sql.Stmt), prepared.Close()
	}
	return prepared, nil
}

func (s *statements) exec(text string) error { return s.run(context.Background(), db.Exec(text)) }

func (s *statements) run(ctx context.Context, all ...db.Statement) error {
	for _, statement := range all {
		var err error
		if statement.Write != nil {
			err = s.write(ctx, statement.Write)
		} else {
			err = s.runSQL(ctx, statement)
		}
		if err != nil {
			return classify(err)
		}
	}
	return nil
}

func (s *statements) runSQL(ctx context.Context, statement db.Statement) error {
	text, args, err := withList(statement)
	if err != nil {
		return err
	}
	prepared, err := s.prepare(ctx, text)
	if err != nil {
		return err
	}
	if statement.Scan == nil {
		_, err := prepared.ExecContext(ctx, args...)
		return err
	}
	rows, err := prepared.QueryContext(ctx, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	return statement.Scan(rows)
}

// withList passes a statement's list as one JSON array, so that lists of any length share a prepared statement.
func withList(statement db.Statement) (text string, args []any, err error) {
	list, value := statement.List, "value"
	if list == nil {
		return statement.SQL, statement.Args, nil
	}
	if values := reflect.ValueOf(list); values.Len() == 1 {
		// This spares SQLite a temporary table, which is much of the cost of a lone request.
		args = append(slices.Clip(statement.Args), values.Index(0).Interface())
		return fmt.Sprintf("%s = $%d", statement.SQL, len(args)), args, nil
	}
	if values, ok := list.([][]byte); ok {
		texts := make([]string, len(values))
		for i, bytes := range values {
			texts[i] = hex.EncodeToString(bytes)
		}
		list, value = texts, "unhex(value)"
	}
	array, err := json.Marshal(list)
	args = append(slices.Clip(statement.Args), string(array))
	return fmt.Sprintf("%s IN (SELECT %s FROM json_each($%d))", statement.SQL, value, len(args)), args, err
}

// write runs one statement for each row. A statement for many would have SQLite keep an undo log of its own.
func (s *statements) write(ctx context.Context, w *db.Write) error {
	prepared, err := s.prepare(ctx, writeSQL(w))
	if err != nil {
		return err
	}
	for _, row := range w.Rows {
		if w.Update {
			row = slices.Concat(row[1:], row[:1])
		}
		if _, err := prepared.ExecContext(ctx, row...); err != nil {
			return fmt.Errorf("writing to %s: %w", w.Table, err)
		}
	}
	return nil
}

func writeSQL(w *db.Write) string {
	if w.Update {
		return "UPDATE " + w.Table + " SET " + strings.Join(w.Columns[1:], " = ?, ") + " = ? WHERE " + w.Columns[0] + " = ?"
	}
	text := "INSERT INTO " + w.Table + " (" + w.Columns.String() + ") VALUES (?" + strings.Repeat(", ?", len(w.Columns)-1) + ")"
	if w.OnConflict != "" {
		text += " ON CONFLICT " + w.OnConflict
	}
	return text
}

// classify marks the errors that are the disk's or the machine's, not a statement's.
func classify(err error) error {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		switch e.Code() & 0xff {
		case lib.SQLITE_FULL, lib.SQLITE_IOERR, lib.SQLITE_BUSY, lib.SQLITE_LOCKED, lib.SQLITE_READONLY,
			lib.SQLITE_CANTOPEN, lib.SQLITE_NOMEM, lib.SQLITE_CORRUPT, lib.SQLITE_PROTOCOL:
			return fmt.Errorf("%w: %w", model.ErrUnavailable, err)
		}
	}
	return err
}
