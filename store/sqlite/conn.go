package sqlite

import (
	"context"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"modernc.org/sqlite"
	lib "modernc.org/sqlite/lib"

	"github.com/licensehook/licensehook/store"
)

// translate turns the store's SQL into SQLite's. A bare parameter as a limit
// would have SQLite plan the statement again for every value.
var translate = strings.NewReplacer(
	"= ANY(?)", "IN (SELECT value FROM json_each(?))",
	"GREATEST(", "max(",
	"LIMIT ?", "LIMIT CAST(? AS INTEGER)",
)

// maxPrepared bounds a connection's statements, whose texts vary with filters and changed columns.
const maxPrepared = 400

type preparedStatement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// conn is one connection, used by one goroutine at a time. It speaks to the
// driver directly: database/sql's conversions and locks cost more than many statements do.
type conn struct {
	raw      driver.Conn
	prepared map[string]preparedStatement
	args     []driver.NamedValue
}

func connect(dsn string) (*conn, error) {
	raw, err := (&sqlite.Driver{}).Open(dsn)
	if err != nil {
		return nil, classify(err)
	}
	return &conn{raw: raw, prepared: map[string]preparedStatement{}}, nil
}

func (c *conn) forgetStatements() {
	for _, s := range c.prepared {
		s.Close()
	}
	clear(c.prepared)
}

func (c *conn) close() error {
	c.forgetStatements()
	return c.raw.Close()
}

func (c *conn) exec(sql string) error { return c.Run(context.Background(), store.Statement{SQL: sql}) }

// Run stops between statements and rows when ctx ends. It never interrupts
// SQLite, because an interrupted write may have taken effect.
func (c *conn) Run(ctx context.Context, statements ...store.Statement) error {
	for i := range statements {
		if err := c.run(ctx, &statements[i]); err != nil {
			return classify(err)
		}
	}
	return nil
}

func (c *conn) run(ctx context.Context, s *store.Statement) error {
	prepared, err := c.prepare(s.SQL)
	if err != nil {
		return fmt.Errorf("preparing %q: %w", s.SQL, err)
	}
	defer func() { clear(c.args) }()
	if err := c.bind(s.Args); err != nil {
		return err
	}
	if s.Into == nil {
		_, err := prepared.ExecContext(context.Background(), c.args)
		return err
	}
	rows, err := prepared.QueryContext(context.Background(), c.args)
	if err != nil {
		return err
	}
	defer rows.Close()
	values := make([]driver.Value, len(s.Into))
	for n := 1; ; n++ {
		if err := rows.Next(values); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		scan(values, s.Into)
		if s.Each != nil {
			s.Each()
		}
		if n%1024 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

func (c *conn) prepare(sql string) (preparedStatement, error) {
	if s := c.prepared[sql]; s != nil {
		return s, nil
	}
	if len(c.prepared) >= maxPrepared {
		c.forgetStatements()
	}
	s, err := c.raw.Prepare(translate.Replace(sql))
	if err != nil {
		return nil, err
	}
	c.prepared[sql] = s.(preparedStatement)
	return c.prepared[sql], nil
}

func (c *conn) bind(args []any) error {
	c.args = c.args[:0]
	for i, arg := range args {
		switch arg.(type) {
		case []int64, []string:
			list, err := json.Marshal(arg)
			if err != nil {
				return err
			}
			arg = string(list)
		}
		c.args = append(c.args, driver.NamedValue{Ordinal: i + 1, Value: arg})
	}
	return nil
}

// scan stores each value through its pointer. NULL becomes the zero value.
func scan(values []driver.Value, into []any) {
	for i, v := range values {
		switch p := into[i].(type) {
		case *int64:
			*p, _ = v.(int64)
		case *string:
			*p, _ = v.(string)
		case *bool:
			*p = v == int64(1)
		case *[]byte:
			*p, _ = v.([]byte)
		default:
			panic(fmt.Sprintf("cannot scan into %T", p))
		}
	}
}

// classify marks the errors that are the disk's or the machine's, not a statement's.
func classify(err error) error {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		switch e.Code() & 0xff {
		case lib.SQLITE_FULL, lib.SQLITE_IOERR, lib.SQLITE_BUSY, lib.SQLITE_LOCKED, lib.SQLITE_READONLY,
			lib.SQLITE_CANTOPEN, lib.SQLITE_NOMEM, lib.SQLITE_CORRUPT, lib.SQLITE_PROTOCOL:
			return fmt.Errorf("%w: %w", store.ErrUnavailable, err)
		}
	}
	return err
}
