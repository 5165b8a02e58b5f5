package store

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"sync"
)

// Event IDs are random, so an ordinary index on them writes one page for every
// event, and more slowly the larger it gets. Instead, event_keys gets them late
// and in bulk: the keys are split into buckets, and as events are settled the
// buckets take turns to be written. The events that it lacks are all in the
// table's tail, after state.indexed, and recentKeys spares us searching that.
const (
	bucketBits = 10
	keyBuckets = 1 << bucketBits
	// eventsPerTurn makes a round of all buckets take about 260,000 events.
	eventsPerTurn = 256
)

// eventKey finds an event by a hash of its source and event ID. Whoever finds it checks the event itself.
type eventKey struct{ hash, event int64 }

func hashKey(k Key) int64 {
	sum := sha256.Sum256(append(append(append(make([]byte, 0, 128), k.Source...), 0), k.ID...))
	return int64(binary.BigEndian.Uint64(sum[:]) >> 1)
}

func bucketOf(hash int64) int64 { return hash >> (63 - bucketBits) }

// recentKeys holds the key of every committed event in (after, upTo], each bucket in the order of ids.
type recentKeys struct {
	sync.Mutex
	after, upTo int64
	buckets     [keyBuckets][]eventKey
}

// add takes the keys of all the events that follow from, if it has those up to from.
func (r *recentKeys) add(from int64, keys []eventKey) {
	r.Lock()
	defer r.Unlock()
	if r.upTo != from {
		return
	}
	for _, k := range keys {
		r.buckets[bucketOf(k.hash)] = append(r.buckets[bucketOf(k.hash)], k)
		r.upTo = k.event
	}
}

// keepFrom forgets the keys that event_keys has, and returns the last event that it knows of.
func (r *recentKeys) keepFrom(indexed, lastEvent int64) (upTo int64) {
	r.Lock()
	defer r.Unlock()
	if indexed < r.after || indexed > r.upTo || lastEvent < r.upTo {
		// We are far behind, or the database has gone back in time.
		r.after, r.upTo, r.buckets = indexed, indexed, [keyBuckets][]eventKey{}
	}
	if indexed > r.after {
		r.after = indexed
		for i, bucket := range r.buckets {
			// The array is dropped at the bucket's next growth, or here if nothing is left.
			if r.buckets[i] = newerThan(bucket, indexed); len(r.buckets[i]) == 0 {
				r.buckets[i] = nil
			}
		}
	}
	return r.upTo
}

func newerThan(bucket []eventKey, event int64) []eventKey {
	i, _ := slices.BinarySearchFunc(bucket, event+1, func(k eventKey, id int64) int { return cmp.Compare(k.event, id) })
	return bucket[i:]
}

func (r *recentKeys) find(hashes []int64) (events []int64, upTo int64) {
	r.Lock()
	defer r.Unlock()
	for _, hash := range hashes {
		for _, k := range r.buckets[bucketOf(hash)] {
			if k.hash == hash {
				events = append(events, k.event)
			}
		}
	}
	return events, r.upTo
}

// keysAfter reads the keys of the events that follow one.
func (t *tx) keysAfter(event int64) (keys []eventKey) {
	var key Key
	t.query(Statement{"SELECT id, source, event_id FROM events WHERE id > ? ORDER BY id", []any{event},
		[]any{&event, &key.Source, &key.ID}, func() { keys = append(keys, eventKey{hashKey(key), event}) }})
	return keys
}

// catchUp learns the events that were committed before this process started, or
// by another replica. It runs before the transaction has written any of its own.
func (t *tx) catchUp() {
	if upTo := t.recent.keepFrom(t.state.indexed, t.lastEvent); upTo < t.lastEvent {
		if keys := t.keysAfter(upTo); t.err == nil {
			t.recent.add(upTo, keys)
		}
	}
}

// findEvents returns those of the events that exist.
func (q *session) findEvents(keys []Key) map[Key]*Event {
	hashes := collect(keys, hashKey)
	// Memory is asked first: a key leaves it only after it is in event_keys.
	recent, upTo := q.recent.find(hashes)
	var found []*Event
	var statements []Statement
	// A transaction knows when memory has every event. A reader cannot.
	if q.lastEvent != upTo {
		statements = append(statements, events.into(&found, "id > GREATEST(?, (SELECT indexed FROM state)) AND event_id = ANY(?)",
			upTo, collect(keys, func(k Key) string { return k.ID })))
	}
	var id int64
	q.query(append(statements, Statement{"SELECT event FROM event_keys WHERE hash = ANY(?)", []any{hashes},
		[]any{&id}, func() { recent = append(recent, id) }})...)
	wanted := index(keys, func(k Key) Key { return k })
	byKey := make(map[Key]*Event, len(keys))
	for _, event := range append(found, events.newestFirst(q, recent)...) {
		if _, ok := wanted[event.key()]; ok {
			byKey[event.key()] = event
		}
	}
	return byKey
}

var (
	insertKeys  = newRowsSQL("INSERT INTO event_keys (hash, event) VALUES ...", placeholders(2))
	markBuckets = newRowsSQL(`INSERT INTO key_buckets (bucket, indexed) VALUES ...
		ON CONFLICT (bucket) DO UPDATE SET indexed = excluded.indexed`, placeholders(2))
)

// indexKeys writes the buckets whose turn comes with this many more events.
func (t *tx) indexKeys(events int64) {
	first := t.state.keyClock / eventsPerTurn
	t.state.keyClock += events
	turns := min(t.state.keyClock/eventsPerTurn-first, keyBuckets)
	if turns == 0 {
		return
	}
	next := (first + turns) % keyBuckets
	due := []int64{next}
	for turn := range turns {
		due = append(due, (first+turn)%keyBuckets)
	}
	marks := map[int64]int64{}
	var bucket, mark int64
	t.query(Statement{"SELECT bucket, indexed FROM key_buckets WHERE bucket = ANY(?)", []any{due},
		[]any{&bucket, &mark}, func() { marks[bucket] = mark }})

	var keys []eventKey
	var marked []any
	t.recent.Lock()
	for _, bucket := range due[1:] {
		keys = append(keys, newerThan(t.recent.buckets[bucket], marks[bucket])...)
		marks[bucket] = t.recent.upTo
		marked = append(marked, bucket, t.recent.upTo)
	}
	t.recent.Unlock()
	slices.SortFunc(keys, func(a, b eventKey) int { return cmp.Compare(a.hash, b.hash) })
	args := make([]any, 0, 2*len(keys))
	for _, k := range keys {
		args = append(args, k.hash, k.event)
	}
	t.execRows(insertKeys, args)
	t.execRows(markBuckets, marked)
	// The bucket whose turn is next has waited longest.
	t.state.indexed = marks[next]
	t.state.keyClock = t.state.keyClock%eventsPerTurn + next*eventsPerTurn
}
