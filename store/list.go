package store

import (
	"cmp"
	"slices"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/license"
	"github.com/licensehook/licensehook/store/model"
)

// Page asks for the newest Size records that are older than the one with the ID Before, or of all if that is 0.
type Page struct {
	Size   int
	Before int64
}

// List is a page of records. Next is the next page's Before, or 0 on the last.
type List[T any] struct {
	Records []*T
	Next    int64
}

// page lists the records of some stretches. find loads records, and idOf gives a record's ID.
func page[T any](q *session, stretches []db.Stretch, p Page, find func([]int64) db.Query[*T], idOf func(*T) int64) (list List[T], err error) {
	// One more than a page shows whether another page follows.
	ids, err := db.IDs(q.Session, stretches, db.Window{Before: p.Before, Limit: p.Size + 1, NewestFirst: true})
	if err != nil {
		return list, err
	}
	if len(ids) > p.Size {
		ids, list.Next = ids[:p.Size], ids[p.Size-1]
	}
	list.Records, err = inOrder(q, ids, find, idOf)
	return list, err
}

// inOrder loads the records with these IDs, in their order.
func inOrder[T any](q *session, ids []int64, find func([]int64) db.Query[*T], idOf func(*T) int64) ([]*T, error) {
	found, err := find(ids).All(q.Session)
	if err != nil {
		return nil, err
	}
	byID, records := index(found, idOf), make([]*T, 0, len(found))
	for _, id := range ids {
		if record := byID[id]; record != nil {
			records = append(records, record)
		}
	}
	return records, nil
}

// oldest returns up to limit IDs from the start of the stretches.
func (q *session) oldest(limit int, stretches ...db.Stretch) ([]int64, error) {
	return db.IDs(q.Session, stretches, db.Window{Limit: limit})
}

// sourceNames is the one source asked for, or with "" all that were ever configured.
func (q *session) sourceNames(only string) ([]string, error) {
	if only != "" {
		return []string{only}, nil
	}
	return license.SourceNames().All(q.Session)
}

func eventID(e *model.Event) int64          { return e.ID }
func entryID(e *model.Entry) int64          { return e.ID }
func itemID(i *model.Item) int64            { return i.ID }
func licenseRow(l *model.License) int64     { return l.ID }
func operationID(op *model.Operation) int64 { return op.ID }

// each returns what get gives for each record.
func each[T, V any](records []T, get func(T) V) []V {
	all := make([]V, len(records))
	for i, record := range records {
		all[i] = get(record)
	}
	return all
}

// distinct is each without repeats and zero values, in order.
func distinct[T any, V cmp.Ordered](records []T, get func(T) V) []V {
	var none V
	all := slices.DeleteFunc(each(records, get), func(v V) bool { return v == none })
	slices.Sort(all)
	return slices.Compact(all)
}

// index makes records findable by a key.
func index[T any, K comparable](records []T, key func(T) K) map[K]T {
	all := make(map[K]T, len(records))
	for _, record := range records {
		all[key(record)] = record
	}
	return all
}
