package store

import (
	"cmp"
	"math"
)

// settleEvery bounds how many events wait for settle, and so how long deliveries wait behind it.
const settleEvery = 512

// arrivals are one license's unsettled events.
type arrivals struct {
	Key
	first, last int64
	at          Time
	// deniedAt is when the last denying one came, if any did.
	deniedAt Time
	// known means that the license has a row, and expected that this row already waits for an event's fetch.
	known, expected bool
}

// settle counts new events and their items, and tells their licenses: each view goes stale, a fetch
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
	all, events := t.arrivalsSince(from)
	t.indexKeys(events)
	var item Item
	t.query(Statement{"SELECT source, queue, state FROM work_items WHERE id > ? AND event + 0 > ?", []any{from, from},
		[]any{&item.Source, &item.Queue, &item.State}, func() { t.count(CountWork, item.Source, item.Queue, item.State, 1) }})
	t.markStale(all)
	for _, name := range t.settings.queueNames {
		if queue := t.settings.Queues[name]; queue.WaitForMapping && !queue.WaitForState {
			t.reopen(items.all(t.session, "id > ? AND queue || '' = ? AND state || '' = 'waiting'", from, name), nil)
		}
	}
}

// arrivalsSince groups the later events by license, oldest first, and adds them to the totals.
func (t *tx) arrivalsSince(from int64) (all []*arrivals, events int64) {
	byKey := map[Key]*arrivals{}
	var e Event
	t.query(Statement{
		SQL:  "SELECT id, source, type, license_id, received_at, denying FROM events WHERE id > ? ORDER BY id",
		Args: []any{from},
		Into: []any{&e.ID, &e.Source, &e.Type, &e.LicenseID, &e.ReceivedAt, &e.denying},
		Each: func() {
			t.count(CountEvents, e.Source, e.Type, "", 1)
			if events++; e.LicenseID == "" {
				return
			}
			key := Key{e.Source, e.LicenseID}
			a := byKey[key]
			if a == nil {
				a = &arrivals{Key: key, first: e.ID}
				byKey[key], all = a, append(all, a)
			}
			if a.last, a.at = e.ID, e.ReceivedAt; e.denying {
				a.deniedAt = a.at
			}
		},
	})
	for source, ids := range bySource(collect(all, func(a *arrivals) Key { return a.Key })) {
		var id string
		var expected bool
		t.query(Statement{
			SQL: `SELECT license_id, last_event > 0 AND oldest_open > 0 AND stale AND wanted AND priority <= ? AND fetch_token = 0
				FROM licenses WHERE source = ? AND license_id = ANY(?)`,
			Args: []any{afterEvent, source, ids},
			Into: []any{&id, &expected},
			Each: func() {
				a := byKey[Key{source, id}]
				a.known, a.expected = true, expected
			},
		})
	}
	return all, events
}

// markStale leaves alone a license whose fetch is yet to begin, which in a burst
// is most of them. It hears of these events from noteLatestEvents when that fetch does.
func (t *tx) markStale(all []*arrivals) {
	var known []Key
	for _, a := range all {
		if a.known && !a.expected {
			known = append(known, a.Key)
		}
	}
	found := t.licenses(known)
	var changed []*License
	for _, a := range all {
		if a.expected {
			continue
		}
		l := found[a.Key]
		if l == nil {
			l = t.newLicense(a.Key)
		}
		t.noteEvent(l, a.last, a.at, a.deniedAt)
		l.oldestOpen = cmp.Or(l.oldestOpen, a.first)
		l.Stale, l.baseline = true, false
		t.want(l, afterEvent, a.at)
		changed = append(changed, l)
	}
	t.saveLicenses(changed...)
}

func (t *tx) noteEvent(l *License, id int64, at, deniedAt Time) {
	l.lastEvent, l.eventAt = max(l.lastEvent, id), max(l.eventAt, at)
	if deniedAt != 0 {
		l.doubtUntil = max(l.doubtUntil, deniedAt+t.settings.source(l.Source).SecondFetchDelay.Microseconds())
	}
}

// noteLatestEvents tells licenses of the events that markStale left out, as far as the vendor may still lag them.
func (t *tx) noteLatestEvents(due []*License) {
	recent := map[Key]span{}
	for _, l := range due {
		if l.lastEvent != 0 && l.Stale {
			recent[l.key()] = span{max(l.lastEvent, t.now-t.settings.source(l.Source).SecondFetchDelay.Microseconds()), math.MaxInt64}
		}
	}
	ids := t.eventsOf(recent, wholeHistory)
	if len(ids) == 0 {
		return
	}
	byKey := index(due, (*License).key)
	var a arrivals
	t.query(Statement{
		SQL: `SELECT source, license_id, max(id), max(received_at), max(CASE WHEN denying THEN received_at ELSE 0 END)
			FROM events WHERE id = ANY(?) GROUP BY source, license_id`,
		Args: []any{ids},
		Into: []any{&a.Source, &a.ID, &a.last, &a.at, &a.deniedAt},
		Each: func() {
			if l := byKey[a.Key]; l != nil {
				t.noteEvent(l, a.last, a.at, a.deniedAt)
			}
		},
	})
}
