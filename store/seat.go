package store

import (
	"cmp"
	"math"
	"slices"
)

const unfinished = "state || '' NOT IN ('done', 'dead', 'cancelled')"

var giveVersions = newRowsSQL(`INSERT INTO queue_versions (license, queue, version) VALUES ...
	ON CONFLICT (license, queue) DO UPDATE SET version = excluded.version`, placeholders(3))

// waitsFor returns what keeps an item from being leased: WaitMapping, WaitState or "".
func (q *session) waitsFor(item *Item, l *License) string {
	queue := q.settings.queue(item.Queue)
	switch {
	case item.LicenseID == "":
		return ""
	case queue.WaitForMapping && (l == nil || !l.Mapped()):
		return WaitMapping
	// An item without an event has nothing to tell but the view.
	case (queue.WaitForState || item.event == 0) && (l == nil || l.Stale):
		return WaitState
	}
	return ""
}

// place makes an item ready or waiting, as its license allows.
func (q *session) place(item *Item, l *License) {
	if q.waitsFor(item, l) != "" {
		item.State = Waiting
	} else if item.State != Behind {
		item.State = Ready
	}
}

// seat brings the work of saved licenses in line with them: their pending
// items wait or are ready, and every queue is sure to get a fresh view's version.
func (t *tx) seat(saved []*License) {
	if len(saved) == 0 {
		return
	}
	open := t.openItems(saved)
	given := t.givenVersions(saved)
	var moves []edit[Item]
	var edits []edit[License]
	var made []*Item
	var versions []any
	for _, l := range saved {
		before, oldest := *l, int64(0)
		for _, item := range open[l.key()] {
			if item.event != 0 && (oldest == 0 || item.event < oldest) {
				oldest = item.event
			}
			if item.pending() {
				moves = append(moves, edit[Item]{new(*item), item})
				t.place(item, l)
			}
		}
		if oldest != l.oldestOpen {
			l.oldestOpen = oldest
			edits = append(edits, edit[License]{&before, l})
		}
		for _, queue := range t.settings.queueNames {
			if l.Stale || l.baseline || given[licenseInQueue{l.ID, queue}] >= l.Version || !t.settings.Queues[queue].takesLicenses(l.Source) {
				continue
			}
			versions = append(versions, l.ID, queue, l.Version)
			// An item that waits for a retry or an operation may take days, so it is no carrier.
			if i := slices.IndexFunc(open[l.key()], func(item *Item) bool { return item.Queue == queue && item.pending() }); i >= 0 {
				open[l.key()][i].carries = l.Version
				continue
			}
			item := &Item{Queue: queue, Source: l.Source, LicenseID: l.LicenseID, carries: l.Version, late: true}
			t.place(item, l)
			made = append(made, item)
		}
	}
	licenses.update(t.session, edits...)
	t.execRows(giveVersions, versions)
	t.saveItems(moves...)
	t.addItems(made...)
}

// openItems returns each license's unfinished items, oldest first.
func (t *tx) openItems(of []*License) map[Key][]*Item {
	reach := map[Key]span{}
	var fetched []Key
	for _, l := range of {
		if l.oldestOpen != 0 {
			reach[l.key()] = span{l.oldestOpen - 1, math.MaxInt64}
		}
		if l.Version != 0 {
			fetched = append(fetched, l.key())
		}
	}
	found := items.byKey(t.session, "late = TRUE AND event + 0 = 0 AND license_id = ANY(?) AND "+unfinished, fetched)
	if ids := t.eventsOf(reach, wholeHistory); len(ids) > 0 {
		t.query(items.into(&found, "event > 0 AND event = ANY(?) AND "+unfinished, ids))
	}
	slices.SortFunc(found, func(a, b *Item) int { return cmp.Compare(a.ID, b.ID) })
	open := map[Key][]*Item{}
	for _, item := range found {
		open[item.licenseKey()] = append(open[item.licenseKey()], item)
	}
	return open
}

type licenseInQueue struct {
	license int64
	queue   string
}

func (t *tx) givenVersions(of []*License) map[licenseInQueue]int64 {
	var ids []int64
	for _, l := range of {
		if !l.Stale {
			ids = append(ids, l.ID)
		}
	}
	given := map[licenseInQueue]int64{}
	if len(ids) > 0 {
		var key licenseInQueue
		var version int64
		t.query(Statement{"SELECT license, queue, version FROM queue_versions WHERE license = ANY(?)", []any{ids},
			[]any{&key.license, &key.queue, &version}, func() { given[key] = version }})
	}
	return given
}

// dropCarrier is for an item that was to carry a version and now will not: the queue is owed it again.
func (t *tx) dropCarrier(item *Item, l *License) {
	t.exec("DELETE FROM queue_versions WHERE license = ? AND queue = ? AND version = ?", l.ID, item.Queue, item.carries)
}

// reopen applies change, if any, to each item, and makes it ready or waiting.
func (t *tx) reopen(all []*Item, change func(*Item)) {
	found := t.licenses(collect(all, (*Item).licenseKey))
	t.changeItems(all, func(item *Item) {
		if change != nil {
			change(item)
		}
		item.DueAt, item.FinishedAt, item.Operation = 0, 0, 0
		t.keepInReach(item, found[item.licenseKey()])
		t.place(item, found[item.licenseKey()])
	})
}

// keepInReach makes sure that the search for a license's open items gets as far as this one.
func (t *tx) keepInReach(item *Item, l *License) {
	if l != nil && item.event != 0 && (l.oldestOpen == 0 || item.event < l.oldestOpen) {
		licenses.change(t.session, l, func() { l.oldestOpen = item.event })
	}
}
