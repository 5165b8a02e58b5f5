package store

import (
	"context"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/inbox"
	"github.com/licensehook/licensehook/store/internal/license"
	"github.com/licensehook/licensehook/store/internal/work"
	"github.com/licensehook/licensehook/store/model"
)

// matchingItems is the work items that a filter picks.
func (q *session) matchingItems(f model.WorkFilter) (stretches []db.Stretch, err error) {
	if f.Source+f.Queue+f.LicenseID+f.EventID == "" && len(f.States) == 0 {
		return []db.Stretch{work.All()}, nil
	}
	if err := q.loadQueues(); err != nil {
		return nil, err
	}
	// add takes one stretch for each queue and state that the filter lets through.
	add := func(stretch func(queue string, state model.ItemState) db.Stretch) {
		for _, queue := range q.queues {
			for _, state := range model.ItemStates {
				if model.Matches(f.Queue, queue.Name) && model.Among(f.States, state) {
					stretches = append(stretches, stretch(queue.Name, state))
				}
			}
		}
	}
	switch {
	case f.EventID != "":
		events, err := inbox.EventsNamed(f.EventID).All(q.Session)
		for _, e := range events {
			if model.Matches(f.Source, e.Source) && model.Matches(f.LicenseID, e.LicenseID) {
				add(func(queue string, state model.ItemState) db.Stretch { return work.OfEvent(e.ID, queue, state) })
			}
		}
		return stretches, err
	case f.LicenseID != "":
		licenses, err := q.licensesNamed(f.LicenseID)
		for key, l := range licenses {
			if model.Matches(f.Source, key.Source) {
				add(func(queue string, state model.ItemState) db.Stretch { return work.InLane(l.ID, queue, state) })
			}
		}
		return stretches, err
	}
	sources, err := q.sourceNames(f.Source)
	for _, source := range sources {
		add(func(queue string, state model.ItemState) db.Stretch { return work.InState(source, queue, state) })
	}
	return stretches, err
}

// ListWork lists work items, newest first.
func (s *Store) ListWork(ctx context.Context, f model.WorkFilter, p Page) (List[model.Item], error) {
	return s.read(ctx).listWork(f, p)
}

func (q *session) listWork(f model.WorkFilter, p Page) (List[model.Item], error) {
	stretches, err := q.matchingItems(f)
	if err != nil {
		return List[model.Item]{}, err
	}
	list, err := page(q, stretches, p, work.Items, itemID)
	if err != nil {
		return list, err
	}
	return list, q.describe(list.Records...)
}

func (q *session) item(by model.Actor, id int64) (*model.Item, error) {
	item, err := work.Items([]int64{id}).First(q.Session)
	if err == nil && (item == nil || !by.SeesItem(item)) {
		return nil, model.Refuse(model.ErrNotFound, "ITEM_NOT_FOUND", "there is no work item %d: check the ID, though finished items do go after the retention time", id)
	}
	return item, err
}

// describedItem loads an item as it is shown.
func (q *session) describedItem(by model.Actor, id int64) (*model.Item, error) {
	item, err := q.item(by, id)
	if err != nil {
		return nil, err
	}
	return item, q.describe(item)
}

// GetItem returns a work item with its attempts.
func (s *Store) GetItem(ctx context.Context, by model.Actor, id int64) (*model.Item, error) {
	q := s.read(ctx)
	item, err := q.describedItem(by, id)
	if err != nil {
		return nil, err
	}
	item.Attempts, err = work.Attempts(id).All(q.Session)
	switch item.State {
	case model.Leased:
		item.Attempts = append(item.Attempts, item.Attempt("running", 0))
	case model.Done:
		item.Attempts = append(item.Attempts, item.Attempt("done", item.FinishedAt))
	}
	return item, err
}

// addEvents sets each item's Event, and returns their licenses by the IDs of their records. It runs more statements on the way.
func (q *session) addEvents(items []*model.Item, more ...db.Statement) (map[int64]*model.License, error) {
	var events []*model.Event
	var found []*model.License
	if err := q.Run(append(more, inbox.Events(eventRowsOf(items)).Into(&events), license.Licenses(licenseRowsOf(items)).Into(&found))...); err != nil {
		return nil, err
	}
	licenses := index(q.upToNow(found), licenseRow)
	setEvents(items, events, licenses)
	return licenses, nil
}

func setEvents(items []*model.Item, events []*model.Event, licenses map[int64]*model.License) {
	eventOf := index(events, eventID)
	for _, item := range items {
		if item.Event = eventOf[item.EventRow]; item.Event == nil {
			item.Event = &model.Event{Source: item.Source, Type: model.Reconciled, LicenseID: licenses[item.LicenseRow].LicenseID}
		}
	}
}

// surroundings are the licenses and lanes of some items.
type surroundings struct {
	licenses map[int64]*model.License
	lanes    map[model.LaneKey]*model.Lane
	ends     map[model.LaneKey]*work.LaneEnd
}

// surroundingsOf also sets each item's Event.
func (q *session) surroundingsOf(items []*model.Item) (*surroundings, error) {
	if err := q.loadQueues(); err != nil {
		return nil, err
	}
	var lanes []*model.Lane
	var ends []*work.LaneEnd
	rows := licenseRowsOf(items)
	licenses, err := q.addEvents(items, work.Lanes(rows).Into(&lanes), work.LaneEnds(rows).Into(&ends))
	return &surroundings{
		licenses: licenses,
		lanes:    index(lanes, func(lane *model.Lane) model.LaneKey { return lane.LaneKey }),
		ends:     index(ends, func(end *work.LaneEnd) model.LaneKey { return end.LaneKey }),
	}, err
}

func (around *surroundings) lastToTell(item *model.Item, alsoCancelled map[int64]bool) bool {
	return around.lanes[item.Lane()].LastToTell(item, around.ends[item.Lane()].Item, alsoCancelled)
}

// describe adds each item's event, why it waits, and whether it carries a change.
func (q *session) describe(items ...*model.Item) error {
	around, err := q.surroundingsOf(items)
	if err != nil {
		return err
	}
	for _, item := range items {
		l, lane, queue := around.licenses[item.LicenseRow], around.lanes[item.Lane()], q.queue(item.Queue)
		var laneWaitsFor model.WaitReason
		if l != nil {
			laneWaitsFor = lane.WaitsFor(item.EventRow, l, queue)
			item.CarriesChange = lane.CarriesChange(item, around.lastToTell(item, nil), l, queue)
		}
		item.ExplainWait(laneWaitsFor, l, q.settings.Source(item.Source))
	}
	return nil
}
