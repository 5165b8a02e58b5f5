package db

import (
	"reflect"
	"slices"

	"github.com/jmoiron/sqlx"
)

// Statement is one piece of work for an engine: SQL, or rows to write. The zero Statement does nothing.
type Statement struct {
	SQL  string
	Args []any
	// List, if set, is a []int64, []string or [][]byte. SQL then ends in a column, which must have one of its values.
	List any
	// Scan, if set, reads the result.
	Scan func(Rows) error

	Write *Write
}

// Rows is a query's result, as database/sql gives it.
type Rows interface {
	Columns() ([]string, error)
	Next() bool
	Scan(into ...any) error
	Err() error
	Close() error
}

// Exec is a statement without a result.
func Exec(sql string, args ...any) Statement { return Statement{SQL: sql, Args: plainValues(args)} }

// In requires the column that ends the statement's SQL to have one of the values in list.
func (s Statement) In(list any) Statement {
	if reflect.ValueOf(list).Len() == 0 {
		return Statement{}
	}
	s.List = list
	return s
}

// WithoutEmpty drops the statements that have nothing to do.
func WithoutEmpty(statements []Statement) []Statement {
	return slices.DeleteFunc(slices.Clone(statements), func(s Statement) bool { return s.SQL == "" && s.Write == nil })
}

// Query is a statement each of whose rows is a T.
type Query[T any] struct {
	statement Statement
	scan      func(Rows) ([]T, error)
}

// Select is a query for records, whose fields take the columns that their db tags name.
func Select[T any](sql string, args ...any) Query[*T] {
	return Query[*T]{Exec(sql, args...), func(rows Rows) (records []*T, err error) {
		err = sqlx.StructScan(rows, &records)
		return records, err
	}}
}

// Column is a query for a single column.
func Column[T any](sql string, args ...any) Query[T] {
	return Query[T]{Exec(sql, args...), func(rows Rows) (values []T, err error) {
		for rows.Next() {
			var value T
			if err := rows.Scan(&value); err != nil {
				return nil, err
			}
			values = append(values, value)
		}
		return values, rows.Err()
	}}
}

// In is Statement.In.
func (q Query[T]) In(list any) Query[T] {
	q.statement = q.statement.In(list)
	return q
}

// Into is the statement that appends the rows to found, to be run together with others.
func (q Query[T]) Into(found *[]T) Statement {
	q.statement.Scan = func(rows Rows) error {
		more, err := q.scan(rows)
		*found = append(*found, more...)
		return err
	}
	return q.statement
}

// All runs the query.
func (q Query[T]) All(s *Session) (found []T, err error) {
	err = s.Run(q.Into(&found))
	return found, err
}

// First runs the query, and returns its first row, or the zero value if there is none.
func (q Query[T]) First(s *Session) (first T, err error) {
	found, err := q.All(s)
	if err != nil || len(found) == 0 {
		return first, err
	}
	return found[0], nil
}

func plainValues(args []any) []any {
	plain := make([]any, len(args))
	for i, arg := range args {
		plain[i] = PlainValue(reflect.ValueOf(arg))
	}
	return plain
}

// PlainValue turns a value of one of our named types into the int64, string, bool or []byte that engines take.
func PlainValue(v reflect.Value) any {
	switch v.Kind() {
	case reflect.String:
		return v.String()
	case reflect.Bool:
		return v.Bool()
	case reflect.Slice:
		if v.IsNil() {
			// No column may be NULL.
			return []byte{}
		}
		return v.Bytes()
	}
	return v.Int()
}
