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
	id        int64
	At        model.Time
	LicenseID string
	// Record is a *model.Event, *model.Change, *model.Item or *model.Operation.
	Record any
}

// maxTimelines bounds the licenses whose timelines are merged, since each costs a page of every kind.
const maxTimelines = 200

// Timeline merges a license's events, changes, work and operations, newest first.
func (s *Store) Timeline(ctx context.Context, key model.Key, p Page) (List[Moment], error) {
	q := s.read(ctx)
	l, err := q.license(key)
	if err != nil {
		return List[Moment]{}, err
	}
	return q.timeline([]*model.License{l}, p)
}

// TimelineOf is Timeline for all of a person's licenses.
func (s *Store) TimelineOf(ctx context.Context, person model.Person, p Page) (List[Moment], error) {
	q := s.read(ctx)
	holdings, err := q.holdings(person)
	if err != nil || len(holdings) > maxTimelines {
		return List[Moment]{}, cmp.Or(err, model.Refuse(model.ErrRefused, "TOO_MANY_LICENSES", "this customer has over %d licenses: look at each one's own timeline", maxTimelines))
	}
	return q.timeline(each(holdings, func(h model.Holding) *model.License { return h.License }), p)
}

func (q *session) timeline(licenses []*model.License, p Page) (list List[Moment], err error) {
	for _, l := range licenses {
		// One more than a page of each shows whether another page follows.
		moments, err := q.moments(l, Page{p.Size + 1, p.Before})
		if err != nil {
			return list, err
		}
		list.Records = append(list.Records, moments...)
	}
	slices.SortStableFunc(list.Records, func(a, b *Moment) int { return cmp.Compare(b.id, a.id) })
	// Licenses of one order line share its operations.
	list.Records = slices.CompactFunc(list.Records, func(a, b *Moment) bool { return a.id == b.id && a.LicenseID != b.LicenseID })
	if len(list.Records) > p.Size {
		list.Records, list.Next = list.Records[:p.Size], list.Records[p.Size-1].id
	}
	return list, nil
}

func (q *session) moments(l *model.License, p Page) ([]*Moment, error) {
	events, eventsErr := q.listEvents(model.EventFilter{Source: l.Source, LicenseID: l.LicenseID}, p)
	changes, changesErr := license.Changes(l.ID, cmp.Or(p.Before, math.MaxInt64), p.Size).All(q.Session)
	items, itemsErr := q.listWork(model.WorkFilter{Source: l.Source, LicenseID: l.LicenseID}, p)
	operations, operationsErr := q.listOperations(model.OperationFilter{Source: l.Source, LicenseID: l.LicenseID}, p)
	return slices.Concat(
		each(events.Records, func(e *model.Event) *Moment { return &Moment{e.ID, e.ReceivedAt, l.LicenseID, e} }),
		each(changes, func(c *model.Change) *Moment { return &Moment{c.ID, c.At, l.LicenseID, c} }),
		each(items.Records, func(i *model.Item) *Moment { return &Moment{i.ID, i.CreatedAt, l.LicenseID, i} }),
		each(operations.Records, func(op *model.Operation) *Moment { return &Moment{op.ID, op.CreatedAt, l.LicenseID, op} }),
	), cmp.Or(eventsErr, changesErr, itemsErr, operationsErr)
}
