package db

import (
	"reflect"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx/reflectx"
)

var tags = reflectx.NewMapper("db")

// Columns are the names of some of a table's columns.
type Columns []string

// ColumnsOf returns the columns that a struct's db tags name, with those of the structs that it embeds.
func ColumnsOf[T any]() (columns Columns) {
	for _, field := range tags.TypeMap(reflect.TypeFor[T]()).Index {
		if !field.Embedded {
			columns = append(columns, field.Name)
		}
	}
	return columns
}

// And returns these columns and more.
func (c Columns) And(more ...string) Columns { return slices.Concat(c, more) }

func (c Columns) String() string { return strings.Join(c, ", ") }

// Write is any number of rows for one table. Each engine writes them in the way that is quickest for it.
type Write struct {
	Table   string
	Columns Columns
	Rows    [][]any
	// Update means that the rows exist, and that their first column is their key. Otherwise they are inserted.
	Update bool
	// OnConflict is what follows those words in an insert, or "".
	OnConflict string
}

// Insert adds a row for each record.
func Insert[T any](table string, columns Columns, records ...*T) Statement {
	return write(Write{Table: table, Columns: columns}, records)
}

// Upsert is Insert, with what to do about a row that exists. No two records may have the same key.
func Upsert[T any](table string, columns Columns, onConflict string, records ...*T) Statement {
	return write(Write{Table: table, Columns: columns, OnConflict: onConflict}, records)
}

// Update writes the columns to each record's row, which key finds. No two records may have the same key.
func Update[T any](table, key string, columns Columns, records ...*T) Statement {
	others := slices.DeleteFunc(slices.Clone(columns), func(column string) bool { return column == key })
	return write(Write{Table: table, Columns: Columns{key}.And(others...), Update: true}, records)
}

func write[T any](w Write, records []*T) Statement {
	if len(records) == 0 {
		return Statement{}
	}
	fields := tags.TraversalsByName(reflect.TypeFor[T](), w.Columns)
	w.Rows = make([][]any, len(records))
	for i, record := range records {
		w.Rows[i] = make([]any, len(fields))
		for j, field := range fields {
			w.Rows[i][j] = PlainValue(reflectx.FieldByIndexesReadOnly(reflect.ValueOf(record), field))
		}
	}
	return Statement{Write: &w}
}
