package store

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"sync"
)

// Event IDs and license IDs are random, so an ordinary index on either writes one
// page for every event, and more slowly the larger it gets. Instead, event_keys gets
// them late and in bulk: the keys are split into buckets, and as events are settled
// the buckets take turns to be written. The events that it lacks are all in the
// table's tail, after state.indexed, and recentKeys spares us searching that.
const (
	bucketBits = 10
	keyBuckets = 1 << bucketBits
	// eventsPerTurn makes a round of all buckets take about 260,000 events.
	eventsPerTurn = 256
)

// eventKey finds an event by a hash. Hashes can collide, so whoever finds an event checks it.
type eventKey struct{ hash, event int64 }

func hashOf(kind byte, k Key) int64 {
	sum := sha256.Sum256(append(append(append(make([]byte, 0, 128), k.Source...), kind), k.ID...))
	return int64(binary.BigEndian.Uint64(sum[:]) >> 1)
}

func eventHash(k Key) int64   { return hashOf(0, k) }
func licenseHash(k Key) int64 { return hashOf(1, k) }

func appendKeys(keys []eventKey, e *Event) []eventKey {
	if e.LicenseID != "" {
		keys = append(keys, eventKey{licenseHash(Key{e.Source, e.LicenseID}), e.ID})
	}
	return append(keys, eventKey{eventHash(e.key()), e.ID})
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
		bucket := &r.buckets[bucketOf(k.hash)]
		if n := len(*bucket); n == cap(*bucket) {
			// Left to append, the buckets would hold up to twice the memory that they need.
			*bucket = append(make([]eventKey, 0, n+n/8+8), *bucket...)
		}
		*bucket, r.upTo = append(*bucket, k), k.event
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

// search asks for the newest events under a hash, within a span.
type search struct {
	hash   int64
	within span
	limit  int64
}

func (r *recentKeys) find(searches []search) (events []int64, upTo int64) {
	r.Lock()
	defer r.Unlock()
	for _, s := range searches {
		bucket := newerThan(r.buckets[bucketOf(s.hash)], s.within.after)
		for i := len(bucket) - 1; i >= 0; i-- {
			if k := bucket[i]; k.hash == s.hash && k.event < s.within.before {
				events = append(events, k.event)
				if s.limit--; s.limit == 0 {
					break
				}
			}
		}
	}
	return events, r.upTo
}

// catchUp learns the events that were committed before this process started, or
// by another replica. A transaction calls it before it has written any of its own.
func (q *session) catchUp(indexed, lastEvent int64) {
	for upTo := q.recent.keepFrom(indexed, lastEvent); upTo < lastEvent; {
		var keys []eventKey
		var e Event
		q.query(Statement{"SELECT id, source, event_id, license_id FROM events WHERE id > ? ORDER BY id LIMIT 4096", []any{upTo},
			[]any{&e.ID, &e.Source, &e.EventID, &e.LicenseID}, func() { keys = appendKeys(keys, &e) }})
		if q.err != nil || len(keys) == 0 {
			return
		}
		q.recent.add(upTo, keys)
		upTo = e.ID
	}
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
