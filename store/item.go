package store

import (
	"math/rand/v2"
	"time"
)

// The states of a work item.
const (
	// Waiting is for its license's mapping or view.
	Waiting = "waiting"
	// Retrying waits for its next attempt's time.
	Retrying = "retrying"
	// Blocked waits for an operation.
	Blocked = "blocked"
	Ready   = "ready"
	// Behind is ready, but was set aside because another item of its license was
	// leased. Later leases need not step over it again.
	Behind    = "behind"
	Leased    = "leased"
	Done      = "done"
	Dead      = "dead"
	Cancelled = "cancelled"
)

// What a waiting item waits for.
const (
	WaitMapping   = "mapping"
	WaitState     = "license_state"
	WaitRetry     = "retry_time"
	WaitOperation = "operation"
)

// Reconciled is the type of an item that reports a change which no event announced.
const Reconciled = "license.reconciled"

// Item is one event for one queue. Its ID is when it was made.
type Item struct {
	ID                       int64
	Queue, Source, LicenseID string
	// event is 0 for an item of type Reconciled.
	event int64
	State string
	// carries is the license version that its queue counts on this item to bring.
	carries int64
	// late marks an item that was not made with its event: a replay, or one of type Reconciled.
	late         bool
	AttemptCount int64
	// DueAt is when its lease or its wait ends.
	DueAt      Time
	token      int64
	worker     string
	leasedAt   Time
	FinishedAt Time
	LastError  string
	Operation  int64

	// The rest is set for items that leave the store.
	Event                  *Event
	WaitReason, WaitDetail string
	Attempts               []*Attempt
}

// Attempt is one lease of an item.
type Attempt struct {
	item, id           int64
	Worker             string
	StartedAt, EndedAt Time
	Outcome, Error     string
}

var items = newTable("work_items", 8, func(i *Item) []field {
	return []field{
		{"id", &i.ID}, {"queue", &i.Queue}, {"source", &i.Source}, {"license_id", &i.LicenseID},
		{"event", &i.event}, {"state", &i.State}, {"carries", &i.carries}, {"late", &i.late},

		{"attempts", &i.AttemptCount}, {"due_at", &i.DueAt}, {"token", &i.token}, {"worker", &i.worker},
		{"leased_at", &i.leasedAt}, {"finished_at", &i.FinishedAt}, {"last_error", &i.LastError}, {"operation", &i.Operation},
	}
})

var attempts = newTable("attempts", 0, func(a *Attempt) []field {
	return []field{
		{"item", &a.item}, {"id", &a.id}, {"worker", &a.Worker}, {"started_at", &a.StartedAt},
		{"ended_at", &a.EndedAt}, {"outcome", &a.Outcome}, {"error", &a.Error},
	}
})

func (i *Item) licenseKey() Key { return Key{i.Source, i.LicenseID} }

// pending reports whether only its license and its turn keep the item from a worker.
func (i *Item) pending() bool { return i.State == Waiting || i.State == Ready || i.State == Behind }

func (t *tx) addItems(made ...*Item) {
	for _, item := range made {
		item.ID = t.newID()
		t.arrive(item)
	}
	items.insert(t.session, made...)
}

func (t *tx) arrive(item *Item) {
	t.count(CountWork, item.Source, item.Queue, item.State, 1)
	if item.State == Ready {
		t.wake(queueTopic(item.Queue))
	}
}

func (t *tx) changeItems(all []*Item, change func(*Item)) {
	before := make([]Item, len(all))
	edits := make([]edit[Item], len(all))
	for i, item := range all {
		before[i] = *item
		change(item)
		edits[i] = edit[Item]{&before[i], item}
	}
	t.saveItems(edits...)
}

// saveItems is the one way that items change: it keeps the counts, wakes
// workers, and lets the next item of a license step up when one leaves.
func (t *tx) saveItems(edits ...edit[Item]) {
	var left []*Item
	for _, e := range edits {
		was, is := e.before.State, e.after.State
		if was == is {
			continue
		}
		t.count(CountWork, e.before.Source, e.before.Queue, was, -1)
		t.arrive(e.after)
		if e.after.LicenseID != "" && (was == Leased || was == Ready && is != Leased && is != Behind) {
			left = append(left, e.after)
		}
	}
	items.update(t.session, edits...)
	t.stepUp(left)
}

var firstBehind = newRowsSQL(items.selectSQL+`id IN (SELECT (
		SELECT id FROM work_items WHERE state = 'behind' AND queue = v.column1 AND source = v.column2 AND license_id == CAST(v.column3 AS TEXT)
		ORDER BY license_id, id LIMIT 1
	) FROM (VALUES ...) AS v)`, placeholders(3))

// stepUp makes ready the oldest item that was set aside behind each of these.
func (t *tx) stepUp(left []*Item) {
	anyBehind := map[[2]string]bool{}
	seen := map[[3]string]bool{}
	var args []any
	for _, item := range left {
		line := [2]string{item.Queue, item.Source}
		if _, asked := anyBehind[line]; !asked {
			anyBehind[line] = value[bool](t.session, "SELECT EXISTS (SELECT 1 FROM work_items WHERE queue = ? AND source = ? AND state = 'behind')", item.Queue, item.Source)
		}
		if lane := [3]string{item.Queue, item.Source, item.LicenseID}; anyBehind[line] && !seen[lane] {
			seen[lane] = true
			args = append(args, item.Queue, item.Source, item.LicenseID)
		}
	}
	if len(args) == 0 {
		return
	}
	var next []*Item
	load := items.into(&next, "")
	t.query(firstBehind.statements(args, load.Into, load.Each)...)
	t.changeItems(next, func(item *Item) { item.State = Ready })
}

// endAttempt records a lease that ends without completing.
func (t *tx) endAttempt(item *Item, outcome, text string) {
	attempts.insert(t.session, &Attempt{item: item.ID, id: t.newID(), Worker: item.worker, StartedAt: item.leasedAt, EndedAt: t.now, Outcome: outcome, Error: text})
}

// retryLater ends an item dead, or has it wait from a time by its queue's schedule.
func (t *tx) retryLater(item *Item, from Time) {
	queue := t.settings.queue(item.Queue)
	if item.AttemptCount >= queue.MaxAttempts {
		item.finish(Dead, t.now)
		return
	}
	item.State = Retrying
	item.DueAt = from + backoff(queue.RetryDelay, queue.MaxRetryDelay, item.AttemptCount).Microseconds()
}

func (i *Item) finish(state string, now Time) {
	i.State, i.FinishedAt, i.DueAt, i.Operation = state, now, 0, 0
}

// backoff doubles with each failure up to a limit, less up to a tenth of jitter.
func backoff(first, limit time.Duration, failures int64) time.Duration {
	delay := first
	for n := int64(1); n < failures && delay < limit; n++ {
		delay *= 2
	}
	return time.Duration(float64(min(delay, limit)) * (1 - rand.Float64()/10))
}
