package store

import (
	"cmp"
	"slices"
)

// settleEvery bounds how many events wait for settle. Settling many at once
// writes each page of licenses once for all of them.
const settleEvery = 512

// arrivals are one license's unsettled events.
type arrivals struct {
	Key
	first, last int64
	at          Time
	doubtUntil  Time
	// The rest is from the license's row, if it has one.
	license, previous int64
	expectsFetch      bool
}

var (
	insertLinks = newRowsSQL("INSERT INTO event_links (id, previous) VALUES ...", placeholders(2))
	addArrivals = newRowsSQL(`UPDATE licenses SET last_event = v.column2, event_at = v.column3,
		doubt_until = CASE v.column4 WHEN 0 THEN doubt_until ELSE v.column4 END,
		oldest_open = CASE oldest_open WHEN 0 THEN v.column5 ELSE oldest_open END
		FROM (VALUES ...) AS v WHERE id = v.column1`,
		"(CAST(? AS BIGINT), CAST(? AS BIGINT), CAST(? AS BIGINT), CAST(? AS BIGINT), CAST(? AS BIGINT))")
)

// settle tells licenses of their new events: each view goes stale, a fetch
// falls due, and ready items go back to waiting. Every transaction but intake
// runs after it, as does every read of a license, so nobody can see the gap.
func (t *tx) settle() {
	from := t.state.settled
	if from == t.lastEvent {
		return
	}
	t.state.settled = t.lastEvent
	t.store.unsettled.Store(0)

	t.exec("INSERT INTO event_types (source, type, id) SELECT source, type, id FROM events WHERE id > ?", from)
	t.indexKeys(value[int64](t.session, "SELECT count(*) FROM events WHERE id > ?", from))
	all, links := t.arrivalsSince(from)
	var moved []any
	var changed []*arrivals
	for _, a := range all {
		if a.previous != 0 {
			links = append(links, [2]int64{a.first, a.previous})
		}
		if a.expectsFetch {
			moved = append(moved, a.license, a.last, a.at, a.doubtUntil, a.first)
		} else {
			changed = append(changed, a)
		}
	}
	slices.SortFunc(links, func(a, b [2]int64) int { return cmp.Compare(a[0], b[0]) })
	args := make([]any, 0, 2*len(links))
	for _, link := range links {
		args = append(args, link[0], link[1])
	}
	t.execRows(insertLinks, args)
	t.execRows(addArrivals, moved)
	t.markStale(changed)

	for _, name := range t.settings.queueNames {
		if queue := t.settings.Queues[name]; queue.WaitForMapping && !queue.WaitForState {
			t.reopen(items.all(t.session, "id > ? AND queue || '' = ? AND state || '' = 'waiting'", from, name), nil)
		}
	}
}

// arrivalsSince groups the later events by license, oldest first, and links those of one license.
func (t *tx) arrivalsSince(from int64) (all []*arrivals, links [][2]int64) {
	byKey := map[Key]*arrivals{}
	var e Event
	t.query(Statement{
		SQL:  "SELECT id, source, license_id, received_at, denying FROM events WHERE id > ? AND license_id <> '' ORDER BY id",
		Args: []any{from},
		Into: []any{&e.ID, &e.Source, &e.LicenseID, &e.ReceivedAt, &e.denying},
		Each: func() {
			key := Key{e.Source, e.LicenseID}
			a := byKey[key]
			if a == nil {
				a = &arrivals{Key: key, first: e.ID}
				byKey[key], all = a, append(all, a)
			} else {
				links = append(links, [2]int64{e.ID, a.last})
			}
			a.last, a.at = e.ID, e.ReceivedAt
			if e.denying {
				a.doubtUntil = a.at + t.settings.source(e.Source).SecondFetchDelay.Microseconds()
			}
		},
	})
	for source, ids := range bySource(collect(all, func(a *arrivals) Key { return a.Key })) {
		var row arrivals
		t.query(Statement{
			SQL: `SELECT license_id, id, last_event, last_event > 0 AND stale AND wanted AND priority <= ?
				FROM licenses WHERE source = ? AND license_id = ANY(?)`,
			Args: []any{afterEvent, source, ids},
			Into: []any{&row.ID, &row.license, &row.previous, &row.expectsFetch},
			Each: func() {
				a := byKey[Key{source, row.ID}]
				a.license, a.previous, a.expectsFetch = row.license, row.previous, row.expectsFetch
			},
		})
	}
	return all, links
}

// markStale handles the licenses that were not already waiting for an event's fetch.
func (t *tx) markStale(changed []*arrivals) {
	var known []Key
	for _, a := range changed {
		if a.license != 0 {
			known = append(known, a.Key)
		}
	}
	found := t.licenses(known)
	t.saveLicenses(collect(changed, func(a *arrivals) *License {
		l := found[a.Key]
		if l == nil {
			l = t.newLicense(a.Key)
		}
		l.lastEvent, l.eventAt, l.doubtUntil = a.last, a.at, max(l.doubtUntil, a.doubtUntil)
		l.oldestOpen = cmp.Or(l.oldestOpen, a.first)
		l.Stale, l.baseline = true, false
		t.want(l, afterEvent, a.at)
		return l
	})...)
}
