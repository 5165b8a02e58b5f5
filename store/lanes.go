package store

import (
	"maps"
	"slices"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/license"
	"github.com/licensehook/licensehook/store/internal/work"
	"github.com/licensehook/licensehook/store/model"
)

// Every change to a license or a work item goes through this file, which keeps their counters and their lanes right.

// saveLicenses stores licenses, and updates the lanes of those whose change matters to work.
func (t *tx) saveLicenses(licenses ...*model.License) error { return t.saveWithLanes(licenses, nil) }

// updateLanes is saveLicenses, for licenses whose lanes need a look in any case.
func (t *tx) updateLanes(licenses ...*model.License) error {
	return t.saveWithLanes(licenses, licenses)
}

// saveWithLanes runs the statements, stores the licenses, and updates the lanes of
// those that have changed in a way that matters to work, and of those in alsoLanesOf.
func (t *tx) saveWithLanes(licenses, alsoLanesOf []*model.License, first ...db.Statement) error {
	moving := index(alsoLanesOf, licenseRow)
	for _, l := range licenses {
		if l.MovesLanes() {
			moving[l.ID] = l
		}
	}
	var lanes []*model.Lane
	findLanes := work.Lanes(slices.Sorted(maps.Keys(moving))).Into(&lanes)
	if err := t.Run(append(append(first, t.licenseWrites(licenses)...), findLanes)...); err != nil {
		return err
	}
	return t.planLanes(lanes, moving)
}

// planLanes makes each lane's next item ready, or has it wait again. It is the only way that an item about a license becomes ready.
func (t *tx) planLanes(lanes []*model.Lane, licenses map[int64]*model.License) error {
	var makeWait, makeReady []int64
	var added []*model.Item
	holdsWorkBack := map[int64]bool{}
	for _, lane := range lanes {
		l, queue := licenses[lane.LicenseRow], t.queue(lane.Queue)
		plan := lane.Plan(l, queue)
		if plan.MakeWait != 0 {
			makeWait = append(makeWait, plan.MakeWait)
			t.countMove(l.Source, lane.Queue, model.Ready, model.Waiting)
		}
		if plan.MakeReady != 0 {
			makeReady = append(makeReady, plan.MakeReady)
			t.countMove(l.Source, lane.Queue, model.Waiting, model.Ready)
		}
		if plan.Add != "" {
			added = append(added, model.NewChangeItem(t.newID(), lane.Queue, l, plan.Add, t.now))
		}
		if lane.WaitsForState(l, queue) {
			holdsWorkBack[l.ID] = true
		}
	}
	var changed []*model.License
	for _, l := range licenses {
		if l.NoteWorkWaits(holdsWorkBack[l.ID], t.now); l.WorkWaitsSince != l.Stored.WorkWaitsSince {
			changed = append(changed, l)
		}
	}
	// A lane's old head has to go before the database lets it have a new one.
	return t.Run(append(t.licenseWrites(changed),
		work.SetState(makeWait, model.Waiting), work.SetState(makeReady, model.Ready), t.addItems(added...))...)
}

// licenseWrites counts the licenses as stored, and returns the statements that make that so.
func (t *tx) licenseWrites(licenses []*model.License) []db.Statement {
	for _, l := range licenses {
		for _, change := range l.Changes {
			change.ID = t.newID()
		}
		old := l.Stored
		if old == nil || old.Class != l.Class || old.Conditions != l.Conditions {
			t.countLicense(old, -1)
			t.countLicense(l, 1)
		}
		if old == nil || old.Class != l.Class || old.DueAt != l.DueAt {
			t.signal(fetchTopic(l.Source))
		}
	}
	statements := license.Save(licenses)
	for _, l := range licenses {
		l.MarkStored()
	}
	return statements
}

func (t *tx) countLicense(l *model.License, n int64) {
	if l != nil {
		for _, counter := range l.Counters() {
			t.counts[counter] += n
		}
	}
}

// addItems counts new items, and returns the statement that stores them. The caller updates their lanes.
func (t *tx) addItems(items ...*model.Item) db.Statement {
	for _, item := range items {
		t.countMove(item.Source, item.Queue, "", item.State)
	}
	return work.Add(items...)
}

// changeItems applies one of an item's transitions to each, stores them with the attempts that this ends, and updates their lanes.
func (t *tx) changeItems(items []*model.Item, change func(*model.Item) *model.Attempt) error {
	var attempts []*model.Attempt
	var moved []*model.Item
	for _, item := range items {
		was := item.State
		if attempt := change(item); attempt != nil {
			attempt.ID = t.newID()
			attempts = append(attempts, attempt)
		}
		if item.State != was {
			t.countMove(item.Source, item.Queue, was, item.State)
			moved = append(moved, item)
		}
	}
	var licenses []*model.License
	if err := t.Run(work.Save(items...), work.AddAttempts(attempts), license.Licenses(licenseRowsOf(moved)).Into(&licenses)); err != nil {
		return err
	}
	if err := t.followItems(moved, attempts); err != nil {
		return err
	}
	return t.updateLanes(t.upToNow(licenses)...)
}

// endingNoAttempt adapts a transition for changeItems.
func endingNoAttempt(change func(*model.Item)) func(*model.Item) *model.Attempt {
	return func(item *model.Item) *model.Attempt {
		change(item)
		return nil
	}
}

// countMove counts an item's change of state, from "" if it is new. Each that becomes ready wakes one worker.
func (t *tx) countMove(source, queue string, from, to model.ItemState) {
	if from != "" {
		t.counts[model.WorkCounter(source, queue, from)]--
	}
	t.counts[model.WorkCounter(source, queue, to)]++
	if to == model.Ready {
		t.madeReady[line{queue, source}]++
	}
}

func licenseRowsOf(items []*model.Item) []int64 {
	return distinct(items, func(i *model.Item) int64 { return i.LicenseRow })
}

func eventRowsOf(items []*model.Item) []int64 {
	return distinct(items, func(i *model.Item) int64 { return i.EventRow })
}
