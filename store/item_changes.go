package store

import (
	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/inbox"
	"github.com/licensehook/licensehook/store/internal/work"
	"github.com/licensehook/licensehook/store/model"
)

// These functions change work items, and keep their counters and lanes right. Only leasing and planLanes move an item by themselves.

// addItems counts new items, and returns the statement that stores them. The caller updates their lanes.
func (t *tx) addItems(items ...*model.Item) db.Statement {
	for _, item := range items {
		t.noteMove(item.Source, item.Queue, "", item.State)
	}
	return work.Add(items...)
}

// changeItems applies one of an item's transitions to each, stores them with the attempts that this ends, and updates their lanes.
func (t *tx) changeItems(items []*model.Item, change func(*model.Item) *model.Attempt) error {
	var changes itemChanges
	for _, item := range items {
		t.transition(&changes, item, change)
	}
	return t.saveItems(changes)
}

// itemChanges are what transition has done, and saveItems has to store.
type itemChanges struct {
	// moved are those of the items whose state has changed.
	items, moved []*model.Item
	attempts     []*model.Attempt
}

func (t *tx) transition(changes *itemChanges, item *model.Item, change func(*model.Item) *model.Attempt) {
	was := item.ItemProgress
	if attempt := change(item); attempt != nil {
		attempt.ID = t.newID()
		changes.attempts = append(changes.attempts, attempt)
	}
	if item.ItemProgress != was {
		changes.items = append(changes.items, item)
	}
	if item.State != was.State {
		t.noteMove(item.Source, item.Queue, was.State, item.State)
		changes.moved = append(changes.moved, item)
	}
}

func (t *tx) saveItems(changes itemChanges) error {
	var events []*model.Event
	followed := t.itemsToFollow(changes.moved, changes.attempts)
	lanes, licenses, err := t.licensesWithLanes(licenseRowsOf(changes.moved),
		work.Save(withoutRepeats(changes.items)...), work.AddAttempts(changes.attempts), inbox.Events(eventRowsOf(followed)).Into(&events))
	if err != nil {
		return err
	}
	setEvents(followed, events, licenses)
	t.followItems(followed)
	return t.planLanes(lanes, licenses)
}

// endingNoAttempt adapts a transition for changeItems.
func endingNoAttempt(change func(*model.Item)) func(*model.Item) *model.Attempt {
	return func(item *model.Item) *model.Attempt {
		change(item)
		return nil
	}
}

// noteMove counts an item's change of state, from "" if it is new. For each that becomes ready, the commit wakes one of the waiters.
func (t *tx) noteMove(source, queue string, from, to model.ItemState) {
	if from != "" {
		t.counts[model.WorkCounter(source, queue, from)]--
	}
	t.counts[model.WorkCounter(source, queue, to)]++
	if to == model.Ready {
		t.madeReady[feed{queue, source}]++
	}
}

func licenseRowsOf(items []*model.Item) []int64 {
	return distinct(items, func(i *model.Item) int64 { return i.LicenseRow })
}

func eventRowsOf(items []*model.Item) []int64 {
	return distinct(items, func(i *model.Item) int64 { return i.EventRow })
}
