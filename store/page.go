package store

import (
	"cmp"
	"context"
	"math"
	"slices"
)

// Page asks for the newest Size records with an id below Before, or the newest of all if that is 0.
type Page struct {
	Size   int
	Before int64
}

// List is a page of records. Next is the next page's Before, or 0 on the last.
type List[T any] struct {
	Records []*T
	Next    int64
}

// stream is a condition whose ids an index yields in order. A list merges the
// streams that make up its filter, so its cost follows the page, not the table.
type stream struct {
	// by is the column that the condition compares with ==, if any.
	by string
	// table, if set, holds the ids in place of the listed one.
	table string
	where string
	args  []any
}

func where(condition string, args ...any) stream { return stream{where: condition, args: args} }

// indexed is a stream over the index whose last column before the id is by.
func indexed(by, condition string, args ...any) stream {
	return stream{by: by, where: condition, args: args}
}

// and narrows a stream by a column, unless the value is empty.
func (s stream) and(column, value string) stream {
	if value != "" {
		// Concatenating keeps the planner off this column's own index.
		s.where += " AND " + column + " || '' = ?"
		s.args = append(slices.Clip(s.args), value)
	}
	return s
}

// span is the ids above after and below before.
type span struct{ after, before int64 }

var everything = span{0, math.MaxInt64}

// wholeHistory is more rows than a license has.
const wholeHistory = 1 << 30

func (p Page) span() span { return span{0, cmp.Or(p.Before, math.MaxInt64)} }

// ids returns the first n ids of the streams in the order "ASC" or "DESC".
func (q *session) ids(table string, streams []stream, within span, order string, n int) (ids []int64) {
	var id int64
	q.query(collect(streams, func(s stream) Statement {
		by := "id " + order
		if s.by != "" {
			by = s.by + " " + order + ", " + by
		}
		return Statement{
			SQL:  "SELECT id FROM " + cmp.Or(s.table, table) + " WHERE " + s.where + " AND id > ? AND id < ? ORDER BY " + by + " LIMIT ?",
			Args: append(slices.Clip(s.args), within.after, within.before, int64(n)),
			Into: []any{&id},
			Each: func() { ids = append(ids, id) },
		}
	})...)
	slices.Sort(ids)
	if order == "DESC" {
		slices.Reverse(ids)
	}
	ids = slices.Compact(ids)
	return ids[:min(n, len(ids))]
}

func (tb *table[T]) page(q *session, streams []stream, within span, size int) List[T] {
	var list List[T]
	ids := q.ids(tb.name, streams, within, "DESC", size+1)
	if len(ids) > size {
		ids, list.Next = ids[:size], ids[size-1]
	}
	list.Records = tb.newestFirst(q, ids)
	return list
}

func (q *session) countRows(table string, streams []stream) (n int64) {
	for _, s := range streams {
		n += value[int64](q, "SELECT count(*) FROM "+table+" WHERE "+s.where, s.args...)
	}
	return n
}

// BulkResult is the outcome of an action on everything that a filter matches.
type BulkResult struct {
	Matched, Changed int64
	// Skipped counts the records that were left, by reason.
	Skipped map[string]int64
}

// bulk acts on the streams' records that exist now, oldest first, in
// transactions small enough for deliveries to get through between them.
// act returns how many it changed, and a reason for each one that it left.
func (s *Store) bulk(ctx context.Context, table string, streams []stream, size int, act func(*tx, []int64) (int, []string)) (BulkResult, error) {
	return s.bulkWithin(ctx, table, streams, span{}, size, act)
}

func (s *Store) bulkWithin(ctx context.Context, table string, streams []stream, within span, size int, act func(*tx, []int64) (int, []string)) (BulkResult, error) {
	result := BulkResult{Skipped: map[string]int64{}}
	for {
		var ids []int64
		var changed int
		var skipped []string
		err := s.write(ctx, func(t *tx) error {
			within.before = cmp.Or(within.before, t.state.lastID+1)
			changed, skipped = 0, nil
			if ids = t.ids(table, streams, within, "ASC", size); len(ids) > 0 {
				changed, skipped = act(t, ids)
			}
			return nil
		})
		if err != nil {
			return result, err
		}
		result.Matched += int64(len(ids))
		result.Changed += int64(changed)
		for _, reason := range skipped {
			result.Skipped[reason]++
		}
		if len(ids) < size {
			return result, nil
		}
		within.after = ids[len(ids)-1]
	}
}

func matches(filter, value string) bool { return filter == "" || filter == value }

func among(filter []string, value string) bool {
	return len(filter) == 0 || slices.Contains(filter, value)
}
