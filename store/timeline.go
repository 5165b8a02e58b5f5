package store

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/licensehook/licensehook/store/internal/license"
	"github.com/licensehook/licensehook/store/model"
)

// Moment is one thing in a license's history.
type Moment struct {
	id int64
	At model.Time
	// Record is a *model.Event, *model.Change, *model.Item or *model.Operation.
	Record any
}

// Timeline merges a license's events, changes, work and operations, newest first.
func (s *Store) Timeline(ctx context.Context, key model.Key, p Page) (list List[Moment], err error) {
	q := s.read(ctx)
	l, err := q.license(key)
	if err != nil {
		return list, err
	}
	// One more than a page of each shows whether another page follows.
	more := Page{p.Size + 1, p.Before}
	events, eventsErr := q.listEvents(model.EventFilter{Source: key.Source, LicenseID: key.ID}, more)
	changes, changesErr := license.Changes(l.ID, cmp.Or(p.Before, math.MaxInt64), more.Size).All(q.Session)
	items, itemsErr := q.listWork(model.WorkFilter{Source: key.Source, LicenseID: key.ID}, more)
	operations, operationsErr := q.listOperations(model.OperationFilter{Source: key.Source, LicenseID: key.ID}, more)
	if err := cmp.Or(eventsErr, changesErr, itemsErr, operationsErr); err != nil {
		return list, err
	}
	list.Records = slices.Concat(
		each(events.Records, func(e *model.Event) *Moment { return &Moment{e.ID, e.ReceivedAt, e} }),
		each(changes, func(c *model.Change) *Moment { return &Moment{c.ID, c.At, c} }),
		each(items.Records, func(i *model.Item) *Moment { return &Moment{i.ID, i.CreatedAt, i} }),
		each(operations.Records, func(op *model.Operation) *Moment { return &Moment{op.ID, op.CreatedAt, op} }),
	)
	slices.SortFunc(list.Records, func(a, b *Moment) int { return cmp.Compare(b.id, a.id) })
	if len(list.Records) > p.Size {
		list.Records, list.Next = list.Records[:p.Size], list.Records[p.Size-1].id
	}
	return list, nil
}
