package store

import (
	"maps"
	"slices"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/license"
	"github.com/licensehook/licensehook/store/internal/work"
	"github.com/licensehook/licensehook/store/model"
)

// Every change to a license goes through this file, which keeps its counters and its lanes right.

// saveLicenses stores licenses, and updates the lanes of those whose change matters to work.
func (t *tx) saveLicenses(licenses ...*model.License) error { return t.saveWithLanes(licenses, nil) }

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

// licensesWithLanes runs the statements, and then loads licenses with their lanes. The caller passes both on to planLanes.
func (t *tx) licensesWithLanes(rows []int64, first ...db.Statement) (lanes []*model.Lane, licenses map[int64]*model.License, err error) {
	var found []*model.License
	err = t.Run(append(first, license.Licenses(rows).Into(&found), work.Lanes(rows).Into(&lanes))...)
	return lanes, index(t.upToNow(found), licenseRow), err
}

// updateLanes runs the statements, and then updates the lanes of some licenses.
func (t *tx) updateLanes(rows []int64, first ...db.Statement) error {
	lanes, licenses, err := t.licensesWithLanes(rows, first...)
	if err != nil {
		return err
	}
	return t.planLanes(lanes, licenses)
}

// planLanes makes each lane's next item ready, or has it wait again, and stores the licenses. It is the only way that an item about a license becomes ready.
func (t *tx) planLanes(lanes []*model.Lane, licenses map[int64]*model.License) error {
	var makeWait, makeReady []int64
	var added []*model.Item
	holdsWorkBack := map[int64]bool{}
	for _, lane := range lanes {
		l, queue := licenses[lane.LicenseRow], t.queue(lane.Queue)
		plan := lane.Plan(l, queue)
		if plan.MakeWait != 0 {
			makeWait = append(makeWait, plan.MakeWait)
			t.noteMove(l.Source, lane.Queue, model.Ready, model.Waiting)
		}
		if plan.MakeReady != 0 {
			makeReady = append(makeReady, plan.MakeReady)
			t.noteMove(l.Source, lane.Queue, model.Waiting, model.Ready)
		}
		if plan.Add != "" {
			added = append(added, model.NewChangeItem(t.newID(), lane.Queue, l, plan.Add, t.now))
		}
		if lane.WaitsForState(l, queue) {
			holdsWorkBack[l.ID] = true
		}
	}
	for _, l := range licenses {
		l.NoteWorkWaits(holdsWorkBack[l.ID], t.now)
	}
	// A lane's old head has to go before the database lets it have a new one.
	return t.Run(append(t.licenseWrites(slices.Collect(maps.Values(licenses))),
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
