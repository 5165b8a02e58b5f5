package db

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Stretch is the part of one index whose leading columns have given values. Its
// rows come in the order of their IDs, or of a time and then their IDs. A list
// merges the stretches that make up its filter, so its cost follows the page, not the table.
type Stretch struct {
	table, index string
	// lastFixed is the index's last column that has a given value.
	lastFixed  string
	timeColumn string
	below      int64
	conditions []condition
}

// condition is SQL with %d for the number of each of its arguments.
type condition struct {
	sql   string
	args  []any
	fixed bool
}

// Table is all of a table, in the order of its primary key.
func Table(name string) Stretch { return Stretch{table: name} }

// Index is all of an index. Narrow it with At, a column at a time.
func Index(table, name string) Stretch { return Stretch{table: table, index: name} }

// At gives the index's next column a value.
func (s Stretch) At(column string, value any) Stretch {
	s.lastFixed = column
	s.conditions = append(slices.Clip(s.conditions), condition{column, []any{value}, true})
	return s
}

// ByTime says that the index's next column is a time, which orders the stretch.
func (s Stretch) ByTime(column string) Stretch {
	s.timeColumn = column
	return s
}

// Below ends a stretch that is ordered by ID.
func (s Stretch) Below(id int64) Stretch {
	s.below = id
	return s
}

// Where leaves out the rows that fail a condition. It has $%d for each argument.
func (s Stretch) Where(sql string, args ...any) Stretch {
	s.conditions = append(slices.Clip(s.conditions), condition{sql: sql, args: args})
	return s
}

// Only leaves out the rows with another value in a column, unless the value is empty.
func (s Stretch) Only(column, value string) Stretch {
	if value == "" {
		return s
	}
	return s.Where(column+" = $%d", value)
}

// from is the stretch as a FROM and a WHERE clause.
func (s Stretch) from(d Dialect) (sql string, args []any) {
	terms := []string{"TRUE"}
	for _, c := range s.conditions {
		var numbers []any
		for _, arg := range c.args {
			args = append(args, arg)
			numbers = append(numbers, len(args))
		}
		switch {
		case !c.fixed:
			terms = append(terms, fmt.Sprintf(c.sql, numbers...))
		case c.sql == s.lastFixed:
			terms = append(terms, fmt.Sprintf(d.Fixed, c.sql, len(args)))
		default:
			terms = append(terms, fmt.Sprintf("%s = $%d", c.sql, len(args)))
		}
	}
	table := s.table
	if s.index != "" {
		table = fmt.Sprintf(d.UsingIndex, s.table, s.index)
	}
	return "FROM " + table + " WHERE " + strings.Join(terms, " AND "), args
}

// Window asks for up to Limit IDs above After and below Before, which is no bound if it is 0.
type Window struct {
	After, Before int64
	Limit         int
	NewestFirst   bool
}

// place is where a row stands in its stretch.
type place struct {
	At int64 `db:"at"`
	ID int64 `db:"id"`
}

func (s Stretch) places(d Dialect, w Window) Query[*place] {
	// IDs do not bound a stretch that is ordered by time.
	if s.timeColumn == "" {
		s = s.Where("id > $%d AND id < $%d", w.After, min(cmp.Or(w.Before, math.MaxInt64), cmp.Or(s.below, math.MaxInt64)))
	}
	from, args := s.from(d)
	direction := ""
	if w.NewestFirst {
		direction = " DESC"
	}
	order := slices.DeleteFunc([]string{s.lastFixed, s.timeColumn, "id"}, func(column string) bool { return column == "" })
	// Without the cast, SQLite would plan the statement again for each limit.
	return Select[place](fmt.Sprintf("SELECT %s AS at, id %s ORDER BY %s LIMIT CAST($%d AS INTEGER)",
		cmp.Or(s.timeColumn, "id"), from, strings.Join(order, direction+", ")+direction, len(args)+1), append(args, w.Limit)...)
}

// IDs returns the first IDs of the stretches, taken together. It runs more statements on the way.
func IDs(s *Session, stretches []Stretch, w Window, more ...Statement) ([]int64, error) {
	var places []*place
	statements := slices.Clip(more)
	for _, stretch := range stretches {
		statements = append(statements, stretch.places(s.Dialect, w).Into(&places))
	}
	if err := s.Run(statements...); err != nil {
		return nil, err
	}
	slices.SortFunc(places, func(a, b *place) int { return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.ID, b.ID)) })
	if w.NewestFirst {
		slices.Reverse(places)
	}
	ids := make([]int64, len(places))
	for i, p := range places {
		ids[i] = p.ID
	}
	ids = slices.Compact(ids)
	return ids[:min(w.Limit, len(ids))], nil
}

// CountRows counts the rows of stretches that do not overlap. It reads every one of them.
func CountRows(s *Session, stretches []Stretch) (total int64, err error) {
	for _, stretch := range stretches {
		from, args := stretch.from(s.Dialect)
		n, err := Column[int64]("SELECT count(*) "+from, args...).First(s)
		if err != nil {
			return 0, err
		}
		total += n
	}
	return total, nil
}
