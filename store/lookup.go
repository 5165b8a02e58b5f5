package store

import (
	"maps"
	"math"
	"slices"
)

// candidates returns the ids of at least the events that the searches ask for. They
// are for keys in one column. onDisk makes the statements that search event_keys.
func (q *session) candidates(column string, keys []Key, searches []search, onDisk func(Statement) []Statement) []int64 {
	// Memory is asked first, then the tail: a key leaves those only after it is in event_keys.
	ids, upTo := q.recent.find(searches)
	var id int64
	gather := Statement{Into: []any{&id}, Each: func() { ids = append(ids, id) }}
	statements := onDisk(gather)
	// A transaction knows when memory has every event. A reader cannot.
	if q.lastEvent != upTo {
		gather.SQL = "SELECT id FROM events WHERE id > GREATEST(?, (SELECT indexed FROM state)) AND " + column + " = ANY(?)"
		gather.Args = []any{upTo, collect(keys, func(k Key) string { return k.ID })}
		statements = slices.Insert(statements, 0, gather)
	}
	q.query(statements...)
	slices.Sort(ids)
	return slices.Compact(ids)
}

// findEvents returns those of the events that exist.
func (q *session) findEvents(keys []Key) map[Key]*Event {
	searches := collect(keys, func(k Key) search { return search{eventHash(k), everything, math.MaxInt64} })
	ids := q.candidates("event_id", keys, searches, func(s Statement) []Statement {
		s.SQL, s.Args = "SELECT event FROM event_keys WHERE hash = ANY(?)", []any{collect(searches, func(s search) int64 { return s.hash })}
		return []Statement{s}
	})
	found := make(map[Key]*Event, len(keys))
	for _, event := range events.newestFirst(q, ids) {
		if slices.Contains(keys, event.key()) {
			found[event.key()] = event
		}
	}
	return found
}

// eventsOf returns, in order, the ids of at least the newest events of each license within its span.
func (q *session) eventsOf(licenses map[Key]span, limit int64) []int64 {
	if len(licenses) == 0 {
		return nil
	}
	keys := slices.Collect(maps.Keys(licenses))
	searches := collect(keys, func(k Key) search { return search{licenseHash(k), licenses[k], limit} })
	return q.candidates("license_id", keys, searches, func(s Statement) []Statement {
		s.SQL = "SELECT event FROM event_keys WHERE hash = ? AND event > ? AND event < ? ORDER BY event DESC LIMIT ?"
		return collect(searches, func(one search) Statement {
			s.Args = []any{one.hash, one.within.after, one.within.before, limit}
			return s
		})
	})
}

// ofLicense is a stream of a table's newest rows whose column is an event of the license and
// that narrow lets through. It reads as much of the license's history as it takes to find n.
func (q *session) ofLicense(table, eventColumn string, key Key, within span, n int, narrow func(stream) stream) stream {
	for limit := int64(n); ; limit *= 4 {
		events := q.eventsOf(map[Key]span{key: within}, limit)
		exhausted := int64(len(events)) < limit
		// Older ones may come with gaps between them, because memory and disk each gave their newest.
		events = slices.DeleteFunc(events, func(id int64) bool { return id <= within.after || id >= within.before })
		events = events[max(0, int64(len(events))-limit):]
		rows := narrow(where(eventColumn+" > 0 AND "+eventColumn+" = ANY(?)", events).and("source", key.Source).and("license_id", key.ID))
		ids := column[int64](q, "SELECT id FROM "+table+" WHERE "+rows.where+" AND id + 0 < ?", append(rows.args, within.before)...)
		if exhausted || len(ids) >= n {
			// Narrowed again, because a bulk action uses the stream later, when rows may have changed.
			return narrow(where("id = ANY(?)", ids))
		}
	}
}
