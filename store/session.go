package store

import (
	"context"
	"math/bits"
	"strings"
	"sync"
)

// session runs SQL for a read or a transaction. Statements without a result
// wait for the next query, so that PostgreSQL gets them in one round trip.
// After an error every query finds nothing, and the session's owner reports
// that error whatever the code in between concluded.
type session struct {
	ctx      context.Context
	run      func(context.Context, ...Statement) error
	settings *Settings
	now      Time
	recent   *recentKeys
	// lastEvent is the newest event's id in a transaction, and -1 in a read.
	lastEvent int64
	queued    []Statement
	writes    int
	err       error
}

func (q *session) exec(sql string, args ...any) {
	q.writes++
	q.queued = append(q.queued, Statement{SQL: sql, Args: args})
}

func (q *session) query(statements ...Statement) {
	q.queued = append(q.queued, statements...)
	if q.err == nil && len(q.queued) > 0 {
		q.err = q.run(q.ctx, q.queued...)
	}
	clear(q.queued)
	q.queued = q.queued[:0]
}

// column returns the single column of every row.
func column[T any](q *session, sql string, args ...any) []T {
	var all []T
	var v T
	q.query(Statement{sql, args, []any{&v}, func() { all = append(all, v) }})
	return all
}

// value returns the single column of one row, or its zero value.
func value[T any](q *session, sql string, args ...any) T {
	var v T
	q.query(Statement{SQL: sql, Args: args, Into: []any{&v}})
	return v
}

// maxRows bounds the rows in one statement. Smaller counts are split into
// powers of two, so that few statements are ever prepared.
const maxRows = 32

// rowsSQL is a statement in which "..." stands for the rows of a VALUES list.
type rowsSQL struct {
	width int
	text  func() []string
}

func newRowsSQL(sql, row string) rowsSQL {
	return rowsSQL{strings.Count(row, "?"), sync.OnceValue(func() (texts []string) {
		for n := 1; n <= maxRows; n *= 2 {
			texts = append(texts, strings.Replace(sql, "...", row+strings.Repeat(", "+row, n-1), 1))
		}
		return texts
	})}
}

// statements spreads the rows' values, laid end to end, over statements.
func (r rowsSQL) statements(args []any, into []any, each func()) (all []Statement) {
	for len(args) > 0 {
		power := bits.Len(uint(min(len(args)/r.width, maxRows))) - 1
		n := r.width << power
		all = append(all, Statement{r.text()[power], args[:n], into, each})
		args = args[n:]
	}
	return all
}

func (q *session) execRows(r rowsSQL, args []any) {
	statements := r.statements(args, nil, nil)
	q.writes += len(statements)
	q.queued = append(q.queued, statements...)
}

func placeholders(n int) string { return "(?" + strings.Repeat(", ?", n-1) + ")" }
