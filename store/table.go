package store

import (
	"bytes"
	"slices"
	"strings"
)

// field ties a column to an *int64, *string, *bool or *[]byte.
type field struct {
	column string
	ptr    any
}

// table reads and writes the records of one SQL table, whose key is its first column.
type table[T any] struct {
	name      string
	fields    func(*T) []field
	selectSQL string
	insertSQL rowsSQL
}

// newTable inserts only the first `inserted` columns, or all if that is 0.
func newTable[T any](name string, inserted int, fields func(*T) []field) *table[T] {
	var columns []string
	for _, f := range fields(new(T)) {
		columns = append(columns, f.column)
	}
	if inserted == 0 {
		inserted = len(columns)
	}
	return &table[T]{
		name:      name,
		fields:    fields,
		selectSQL: "SELECT " + strings.Join(columns, ", ") + " FROM " + name + " WHERE ",
		insertSQL: newRowsSQL("INSERT INTO "+name+" ("+strings.Join(columns[:inserted], ", ")+") VALUES ...", placeholders(inserted)),
	}
}

// into is a statement that appends the matching records to rows.
func (tb *table[T]) into(rows *[]*T, where string, args ...any) Statement {
	scratch := new(T)
	fields := tb.fields(scratch)
	into := make([]any, len(fields))
	for i, f := range fields {
		into[i] = f.ptr
	}
	return Statement{tb.selectSQL + where, args, into, func() { *rows = append(*rows, new(*scratch)) }}
}

func (tb *table[T]) all(q *session, where string, args ...any) (rows []*T) {
	q.query(tb.into(&rows, where, args...))
	return rows
}

// one returns the first match, or nil.
func (tb *table[T]) one(q *session, where string, args ...any) *T {
	if rows := tb.all(q, where, args...); len(rows) > 0 {
		return rows[0]
	}
	return nil
}

// newestFirst loads the records with these ids.
func (tb *table[T]) newestFirst(q *session, ids []int64) []*T {
	if len(ids) == 0 {
		return nil
	}
	return tb.all(q, "id = ANY(?) ORDER BY id DESC", ids)
}

func (tb *table[T]) insert(q *session, rows ...*T) {
	if len(rows) == 0 {
		return
	}
	scratch := new(T)
	fields := tb.fields(scratch)[:tb.insertSQL.width]
	args := make([]any, 0, len(rows)*len(fields))
	for _, row := range rows {
		*scratch = *row
		for _, f := range fields {
			args = append(args, deref(f.ptr))
		}
	}
	q.execRows(tb.insertSQL, args)
}

// edit is a record as it is stored and as it should be.
type edit[T any] struct{ before, after *T }

// update writes only the columns that changed, which spares the other columns'
// indexes. Neighbours that change in the same way share one statement.
func (tb *table[T]) update(q *session, edits ...edit[T]) {
	if len(edits) == 0 {
		return
	}
	before, after, leader := new(T), new(T), new(T)
	old, current, leading := tb.fields(before), tb.fields(after), tb.fields(leader)
	var changed, shared []int
	var ids []int64
	flush := func() {
		if len(shared) == 0 {
			return
		}
		sets, args := make([]string, len(shared)), make([]any, len(shared), len(shared)+1)
		for n, i := range shared {
			sets[n], args[n] = leading[i].column+" = ?", deref(leading[i].ptr)
		}
		match, key := " = ?", deref(leading[0].ptr)
		if len(ids) > 1 {
			match, key = " = ANY(?)", ids
		}
		q.exec("UPDATE "+tb.name+" SET "+strings.Join(sets, ", ")+" WHERE "+leading[0].column+match, append(args, key)...)
	}
	for _, e := range edits {
		*before, *after = *e.before, *e.after
		changed = changed[:0]
		for i := range current {
			if !same(old[i].ptr, current[i].ptr) {
				changed = append(changed, i)
			}
		}
		if len(changed) == 0 {
			continue
		}
		id, numbered := current[0].ptr.(*int64)
		differs := func(i int) bool { return !same(leading[i].ptr, current[i].ptr) }
		if !numbered || !slices.Equal(changed, shared) || slices.ContainsFunc(changed, differs) {
			flush()
			*leader, shared, ids = *after, append(shared[:0], changed...), nil
		}
		if numbered {
			ids = append(ids, *id)
		}
	}
	flush()
}

// change applies fn to a record and writes the difference.
func (tb *table[T]) change(q *session, row *T, fn func()) {
	before := *row
	fn()
	tb.update(q, edit[T]{&before, row})
}

func deref(ptr any) any {
	switch p := ptr.(type) {
	case *int64:
		return *p
	case *string:
		return *p
	case *bool:
		return *p
	default:
		return *p.(*[]byte)
	}
}

func same(a, b any) bool {
	switch p := a.(type) {
	case *int64:
		return *p == *b.(*int64)
	case *string:
		return *p == *b.(*string)
	case *bool:
		return *p == *b.(*bool)
	default:
		return bytes.Equal(*p.(*[]byte), *b.(*[]byte))
	}
}

// Key names an event or a license: its source and the vendor's ID.
type Key struct{ Source, ID string }

// bySource groups the keys' IDs, leaving out empty ones.
func bySource(keys []Key) map[string][]string {
	ids := map[string][]string{}
	for _, k := range keys {
		if k.ID != "" {
			ids[k.Source] = append(ids[k.Source], k.ID)
		}
	}
	return ids
}

// byKey loads records by a condition whose one parameter is a source's IDs.
func (tb *table[T]) byKey(q *session, where string, keys []Key) (rows []*T) {
	for source, ids := range bySource(keys) {
		q.query(tb.into(&rows, "source = ? AND "+where, source, ids))
	}
	return rows
}

func collect[T, V any](rows []T, get func(T) V) []V {
	all := make([]V, len(rows))
	for i, row := range rows {
		all[i] = get(row)
	}
	return all
}

func index[T any, K comparable](rows []T, key func(T) K) map[K]T {
	all := make(map[K]T, len(rows))
	for _, row := range rows {
		all[key(row)] = row
	}
	return all
}
