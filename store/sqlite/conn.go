package sqlite

import (
	"context"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"modernc.org/sqlite"
	lib "modernc.org/sqlite/lib"

	"github.com/licensehook/licensehook/store"
)

// translate turns the store's SQL into SQLite's. A bare parameter as a limit
// would have SQLite plan the statement again for every value. OR FAIL spares
// each write an undo log of its own: after an error the store rolls back everything.
var translate = strings.NewReplacer(
	"= ANY(?)", "IN (SELECT value FROM json_each(?))",
	"INSERT INTO", "INSERT OR FAIL INTO",
	"DO UPDATE", "DO UPDATE",
	"UPDATE ", "UPDATE OR FAIL ",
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

// statementKey tells apart the form of a statement for lists of one value, which is much cheaper.
type statementKey struct {
	sql    string
	single bool
}

// conn is one connection, used by one goroutine at a time. It speaks to the
// driver directly: database/sql's conversions and locks cost more than many statements do.
type conn struct {
	raw      driver.Conn
	prepared map[statementKey]preparedStatement
	args     []driver.NamedValue
}

func connect(dsn string) (*conn, error) {
	raw, err := (&sqlite.Driver{}).Open(dsn)
	if err != nil {
		return nil, classify(err)
	}
	return &conn{raw: raw, prepared: map[statementKey]preparedStatement{}}, nil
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
	defer func() { clear(c.args) }()
	single, err := c.bind(s.Args)
	if err != nil {
		return err
	}
	prepared, err := c.prepare(statementKey{s.SQL, single})
	if err != nil {
		return fmt.Errorf("preparing %q: %w", s.SQL, err)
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

func (c *conn) prepare(key statementKey) (preparedStatement, error) {
	if s := c.prepared[key]; s != nil {
		return s, nil
	}
	if len(c.prepared) >= maxPrepared {
		c.forgetStatements()
	}
	sql := key.sql
	if key.single {
		sql = strings.Replace(sql, "= ANY(?)", "= ?", 1)
	}
	s, err := c.raw.Prepare(translate.Replace(sql))
	if err != nil {
		return nil, err
	}
	c.prepared[key] = s.(preparedStatement)
	return c.prepared[key], nil
}

// bind passes lists as JSON. It reports whether the first list had one value, which it passes bare.
func (c *conn) bind(args []any) (single bool, err error) {
	c.args = c.args[:0]
	first := true
	for i, arg := range args {
		switch arg.(type) {
		case []int64, []string:
			if list := reflect.ValueOf(arg); first && list.Len() == 1 {
				arg, single = list.Index(0).Interface(), true
			} else if text, err := json.Marshal(arg); err != nil {
				return false, err
			} else {
				arg = string(text)
			}
			first = false
		}
		c.args = append(c.args, driver.NamedValue{Ordinal: i + 1, Value: arg})
	}
	return single, nil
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
