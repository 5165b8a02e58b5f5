package store

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"strings"
)

// TableShape is a table's columns, each with a new pointer of its Go type.
type TableShape struct {
	Name    string
	Columns []string
	Into    []any
}

// Copy copies one moment of a database into an empty one, in one transaction,
// and commits only if every table reads back the same. Both get the current
// schema first. shapes is asked after that, and progress hears of rows as they go.
func Copy(ctx context.Context, from, to Database, shapes func(context.Context) ([]TableShape, error), progress func(done, total int64)) error {
	if err := errors.Join(migrate(ctx, from), migrate(ctx, to)); err != nil {
		return err
	}
	tables, err := shapes(ctx)
	if err != nil {
		return err
	}
	snapshot, err := from.Snapshot(ctx)
	if err != nil {
		return err
	}
	defer snapshot.Rollback()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	c := copier{from: &session{ctx: ctx, run: snapshot.Run}, stop: stop, progress: progress, seed: maphash.MakeSeed()}
	for _, table := range tables {
		c.total += value[int64](c.from, "SELECT count(*) FROM "+table.Name)
	}
	handle, _, err := to.Begin(ctx)
	if err != nil {
		return err
	}
	c.to = &session{ctx: ctx, run: handle.Run}
	if err := c.copyAll(tables); err != nil {
		handle.Rollback()
		return err
	}
	return handle.Commit(ctx, nil)
}

type copier struct {
	from, to    *session
	stop        func()
	progress    func(done, total int64)
	done, total int64
	seed        maphash.Seed
}

// digest sums up a table whatever the order of its rows.
type digest struct {
	rows int64
	sum  uint64
}

func (c *copier) add(d *digest, row []any) {
	var h maphash.Hash
	h.SetSeed(c.seed)
	for _, ptr := range row {
		if b, ok := ptr.(*[]byte); ok {
			maphash.WriteComparable(&h, maphash.Bytes(c.seed, *b))
		} else {
			maphash.WriteComparable(&h, deref(ptr))
		}
	}
	d.rows++
	d.sum += h.Sum64()
}

func (c *copier) copyAll(tables []TableShape) error {
	if value[bool](c.to, "SELECT EXISTS (SELECT 1 FROM sources) OR EXISTS (SELECT 1 FROM tokens)") {
		return errors.New("the target database is not empty: a server has used it, so create a new one to copy into")
	}
	for _, table := range tables {
		selectAll := "SELECT " + strings.Join(table.Columns, ", ") + " FROM " + table.Name
		sent := c.copyTable(table, selectAll)
		var arrived digest
		c.to.query(Statement{SQL: selectAll, Into: table.Into, Each: func() { c.add(&arrived, table.Into) }})
		switch {
		case c.to.err != nil:
			return fmt.Errorf("writing table %s: %w", table.Name, c.to.err)
		case c.from.err != nil:
			return fmt.Errorf("reading table %s: %w", table.Name, c.from.err)
		case sent != arrived:
			return fmt.Errorf("table %s does not read back as it was written (%d rows sent, %d found)", table.Name, sent.rows, arrived.rows)
		}
	}
	return nil
}

func (c *copier) copyTable(table TableShape, selectAll string) (sent digest) {
	insert := newRowsSQL("INSERT INTO "+table.Name+" ("+strings.Join(table.Columns, ", ")+") VALUES ...", placeholders(len(table.Columns)))
	var args []any
	size := 0
	flush := func() {
		c.to.execRows(insert, args)
		if c.to.query(); c.to.err != nil {
			c.stop()
		}
		c.done += int64(len(args) / insert.width)
		c.progress(c.done, c.total)
		args, size = args[:0], 0
	}
	c.to.exec("DELETE FROM " + table.Name)
	c.from.query(Statement{SQL: selectAll, Into: table.Into, Each: func() {
		c.add(&sent, table.Into)
		for _, ptr := range table.Into {
			args = append(args, deref(ptr))
			if b, ok := ptr.(*[]byte); ok {
				size += len(*b)
			}
		}
		if len(args) >= 1024*insert.width || size >= maxBatchBytes {
			flush()
		}
	}})
	flush()
	return sent
}
