package store

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"log/slog"
	"reflect"
	"strings"

	"github.com/licensehook/licensehook/store/internal/admin"
	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/migrate"
)

// Table is a table's columns, each with a new pointer of its Go type.
type Table struct {
	Name    string
	Columns []string
	Into    []any
}

// Copy copies one moment of a database into an empty one, in one transaction, and
// commits only if every table reads back the same. It gives the empty one its schema
// and changes none of the other. listTables is asked after that, and progress hears of rows as they go.
func Copy(ctx context.Context, from, to Database, listTables func(context.Context) ([]Table, error), progress func(done, total int64)) error {
	if err := migrate.Check(ctx, from); err != nil {
		return err
	}
	if err := RequireEmpty(ctx, to); err != nil {
		return err
	}
	if err := migrate.Run(ctx, to, slog.New(slog.DiscardHandler)); err != nil {
		return err
	}
	tables, err := listTables(ctx)
	if err != nil {
		return err
	}
	snapshot, err := from.Snapshot(ctx)
	if err != nil {
		return err
	}
	defer snapshot.Rollback()
	c := copier{from: db.NewSession(ctx, from.Dialect(), snapshot.Run), progress: progress, seed: maphash.MakeSeed()}
	for _, table := range tables {
		rows, err := db.Column[int64]("SELECT count(*) FROM " + table.Name).First(c.from)
		if err != nil {
			return err
		}
		c.total += rows
	}
	handle, _, err := to.Begin(ctx)
	if err != nil {
		return err
	}
	c.to = db.NewSession(ctx, to.Dialect(), handle.Run)
	if err := c.copyAll(tables); err != nil {
		handle.Rollback()
		return err
	}
	return handle.Commit(ctx, nil, admin.ForgetOrigin())
}

// RequireEmpty refuses a database that a server has used. It changes no schema, since the database may have been named by mistake.
func RequireEmpty(ctx context.Context, to Database) error {
	switch format, complete, err := migrate.Version(ctx, to); {
	case errors.Is(err, migrate.ErrEmpty):
		return nil
	case err != nil:
		return err
	case format == migrate.Format && !complete:
		// A copy was killed while it made the schema, or a server while it upgraded. The look under the write lock tells which.
		return nil
	}
	return requireEmpty(db.NewSession(ctx, to.Dialect(), to.Read))
}

func requireEmpty(s *db.Session) error {
	used, err := db.Column[bool]("SELECT EXISTS (SELECT 1 FROM sources) OR EXISTS (SELECT 1 FROM tokens)").First(s)
	if used {
		return errors.New("the target database is not empty: a server has used it, so create a new one to copy into")
	}
	return err
}

type copier struct {
	from, to    *db.Session
	progress    func(done, total int64)
	done, total int64
	seed        maphash.Seed
}

// digest sums up a table whatever the order of its rows.
type digest struct {
	rows int64
	sum  uint64
}

func (c *copier) copyAll(tables []Table) error {
	// Again under the write lock, in case a server has started on it since.
	if err := requireEmpty(c.to); err != nil {
		return err
	}
	for _, table := range tables {
		sent, err := c.copyTable(table)
		if err != nil {
			return fmt.Errorf("copying table %s: %w", table.Name, err)
		}
		arrived, err := c.readTable(c.to, table, func([]any) error { return nil })
		if err != nil {
			return fmt.Errorf("reading table %s back: %w", table.Name, err)
		}
		if sent != arrived {
			return fmt.Errorf("table %s does not read back as it was written (%d rows sent, %d found)", table.Name, sent.rows, arrived.rows)
		}
	}
	return nil
}

func (c *copier) copyTable(table Table) (digest, error) {
	var rows [][]any
	var bytes int
	flush := func() error {
		if len(rows) == 0 {
			return nil
		}
		err := c.to.Run(db.Statement{Write: &db.Write{Table: table.Name, Columns: table.Columns, Rows: rows}})
		c.done += int64(len(rows))
		c.progress(c.done, c.total)
		rows, bytes = nil, 0
		return err
	}
	// The schema comes with a row of state.
	if err := c.to.Run(db.Exec("DELETE FROM " + table.Name)); err != nil {
		return digest{}, err
	}
	sent, err := c.readTable(c.from, table, func(row []any) error {
		rows = append(rows, row)
		for _, value := range row {
			body, _ := value.([]byte)
			bytes += len(body)
		}
		if len(rows) < db.MaxBatch && bytes < db.MaxBatchBytes {
			return nil
		}
		return flush()
	})
	if err != nil {
		return sent, err
	}
	return sent, flush()
}

// readTable passes each row to visit, and sums them up.
func (c *copier) readTable(s *db.Session, table Table, visit func(row []any) error) (sum digest, err error) {
	scan := func(rows db.Rows) error {
		for rows.Next() {
			if err := rows.Scan(table.Into...); err != nil {
				return err
			}
			row := each(table.Into, func(pointer any) any { return db.PlainValue(reflect.ValueOf(pointer).Elem()) })
			sum.rows++
			sum.sum += c.hash(row)
			if err := visit(row); err != nil {
				return err
			}
		}
		return rows.Err()
	}
	err = s.Run(db.Statement{SQL: "SELECT " + strings.Join(table.Columns, ", ") + " FROM " + table.Name, Scan: scan})
	return sum, err
}

func (c *copier) hash(row []any) uint64 {
	var h maphash.Hash
	h.SetSeed(c.seed)
	for _, value := range row {
		if bytes, ok := value.([]byte); ok {
			value = maphash.Bytes(c.seed, bytes)
		}
		maphash.WriteComparable(&h, value)
	}
	return h.Sum64()
}
