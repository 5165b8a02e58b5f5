package model

import (
	"slices"
	"strings"
	"time"
)

// ItemState is where a work item stands. docs/architecture.md draws the ways between the states.
type ItemState string

// The states of a work item.
const (
	// Waiting is in its lane, where it waits for its license's mapping or view, or for its turn.
	Waiting ItemState = "waiting"
	Ready   ItemState = "ready"
	Leased  ItemState = "leased"
	// Retrying waits for the time of its next attempt, outside its lane.
	Retrying ItemState = "retrying"
	// Blocked waits for an operation, outside its lane.
	Blocked   ItemState = "blocked"
	Done      ItemState = "done"
	Dead      ItemState = "dead"
	Cancelled ItemState = "cancelled"
)

// Sets of states.
var (
	ItemStates = []ItemState{Waiting, Ready, Leased, Retrying, Blocked, Done, Dead, Cancelled}
	Unfinished = []ItemState{Waiting, Ready, Leased, Retrying, Blocked}
	// NotDone are the states of an item that may yet need its event's body.
	NotDone = []ItemState{Waiting, Ready, Leased, Retrying, Blocked, Dead}
)

// Public is the state that users see, to whom every wait is Waiting.
func (s ItemState) Public() ItemState {
	if s == Retrying || s == Blocked {
		return Waiting
	}
	return s
}

// StatesOf is the reverse of Public.
func StatesOf(public ItemState) []ItemState {
	return slices.DeleteFunc(slices.Clone(ItemStates), func(s ItemState) bool { return s.Public() != public })
}

// WaitReason is what an item waits for.
type WaitReason string

// The reasons to wait.
const (
	WaitMapping   WaitReason = "mapping"
	WaitState     WaitReason = "license_state"
	WaitTurn      WaitReason = "turn"
	WaitRetry     WaitReason = "retry_time"
	WaitOperation WaitReason = "operation"
)

// Reconciled is the event type that users see on an item that has no event.
const Reconciled = "license.reconciled"

// Item is one event, or one unannounced change of a license, for one queue.
type Item struct {
	ItemOrigin
	ItemProgress

	// The rest is set for items that leave the store.
	Event      *Event     `db:"-"`
	WaitReason WaitReason `db:"-"`
	WaitDetail string     `db:"-"`
	Attempts   []*Attempt `db:"-"`
	// CarriesChange means that without this item, its queue keeps an outdated picture of the license.
	CarriesChange bool `db:"-"`
}

// ItemOrigin is the columns that are written once, when the item is made.
type ItemOrigin struct {
	ID     int64  `db:"id"`
	Queue  string `db:"queue"`
	Source string `db:"source"`
	// LicenseRow and EventRow are the IDs of those records, or 0.
	LicenseRow int64 `db:"license"`
	EventRow   int64 `db:"event"`
	CreatedAt  Time  `db:"created_at"`
}

// ItemProgress is the columns that change. All but State start at their defaults in the schema.
type ItemProgress struct {
	State        ItemState `db:"state"`
	AttemptCount int64     `db:"attempts"`
	// DueAt is when its lease or its wait ends.
	DueAt Time `db:"due_at"`
	// Secret is the secret of its lease's token, or 0 once that token may do nothing more.
	Secret     int64  `db:"secret"`
	Worker     string `db:"worker"`
	LeasedAt   Time   `db:"leased_at"`
	FinishedAt Time   `db:"finished_at"`
	LastError  string `db:"last_error"`
	// Note is what the worker said when it completed the item.
	Note string `db:"note"`
	// Operation is the ID of the one that blocks it, or 0.
	Operation int64 `db:"operation"`
}

// Attempt is one lease of an item. Only those that did not complete have a row.
type Attempt struct {
	Item      int64  `db:"item"`
	ID        int64  `db:"id"`
	Worker    string `db:"worker"`
	StartedAt Time   `db:"started_at"`
	EndedAt   Time   `db:"ended_at"`
	Outcome   string `db:"outcome"`
	Error     string `db:"error"`
	Note      string `db:"-"`
}

// NewItem is a queue's item for an event.
func NewItem(id int64, queue string, e *Event, now Time) *Item {
	item := &Item{ItemOrigin: ItemOrigin{ID: id, Queue: queue, Source: e.Source, LicenseRow: e.LicenseRow, EventRow: e.ID, CreatedAt: now}}
	item.enterLane()
	return item
}

// enterLane leaves it to the lane to make the item ready. One about no license has no lane.
func (i *Item) enterLane() {
	i.State, i.DueAt, i.FinishedAt, i.Operation = Waiting, 0, 0, 0
	if i.LicenseRow == 0 {
		i.State = Ready
	}
}

func (i *Item) finish(state ItemState, now Time) {
	i.State, i.FinishedAt, i.DueAt, i.Operation = state, now, 0, 0
}

// Lease gives a ready item to a worker. The attempt counts from here, so an item that kills its worker still ends dead.
func (i *Item) Lease(worker string, secret int64, d time.Duration, now Time) {
	i.State, i.Secret, i.Worker, i.LeasedAt, i.DueAt = Leased, secret, worker, now, now.Add(d)
	i.AttemptCount++
}

// Attempt describes the item's latest lease.
func (i *Item) Attempt(outcome string, endedAt Time) *Attempt {
	return &Attempt{Item: i.ID, Worker: i.Worker, StartedAt: i.LeasedAt, EndedAt: endedAt, Outcome: outcome, Note: i.Note}
}

// CanComplete reports whether the holder of the item's token may complete it. That is so even
// after the lease ran out, because the work was done and nobody else has started it.
func (i *Item) CanComplete() bool { return i.State != Blocked }

// Complete marks the item done.
func (i *Item) Complete(note string, now Time) {
	i.Note = note
	i.finish(Done, now)
}

// HandBack ends a lease whose work never started, at no attempt.
func (i *Item) HandBack() {
	i.Secret = 0
	i.AttemptCount--
	i.enterLane()
}

// Failure is a worker's report of a failed attempt.
type Failure struct {
	Error     string
	Permanent bool
	// Postpone means that the fault is not the item's, so the attempt does not count.
	Postpone bool
	// RetryAfter, if set, replaces the queue's schedule.
	RetryAfter *time.Duration
}

// Fail ends a lease with an error, and returns the attempt.
func (i *Item) Fail(f Failure, queue QueueSettings, now Time) *Attempt {
	attempt := i.Attempt("failed", now)
	attempt.Error, i.LastError, i.Secret = f.Error, f.Error, 0
	if f.Postpone && !f.Permanent {
		i.AttemptCount--
	}
	switch {
	case f.Permanent:
		i.finish(Dead, now)
	case f.RetryAfter != nil:
		i.retryAt(now.Add(*f.RetryAfter), queue, now)
	default:
		i.retryAt(now.Add(i.retryDelay(queue)), queue, now)
	}
	return attempt
}

func (i *Item) retryDelay(queue QueueSettings) time.Duration {
	return backoff(queue.RetryDelay, queue.MaxRetryDelay, i.AttemptCount)
}

func (i *Item) retryAt(at Time, queue QueueSettings, now Time) {
	switch {
	case i.AttemptCount >= queue.MaxAttempts:
		i.finish(Dead, now)
	case at <= now:
		i.enterLane()
	default:
		i.State, i.DueAt = Retrying, at
	}
}

// Expire ends the lease or the wait whose time has come. It returns the attempt if it was a lease.
func (i *Item) Expire(queue QueueSettings, now Time) *Attempt {
	if i.State != Leased {
		i.EndWait()
		return nil
	}
	i.LastError = "the lease ran out"
	// The time under the lease counts towards the delay.
	i.retryAt(i.LeasedAt.Add(i.retryDelay(queue)), queue, now)
	return i.Attempt("expired", now)
}

// busyRetry is the longest that an item waits on a held operation before it looks again.
const busyRetry = 10 * time.Second

// Block ends the item's lease at no attempt, and has it wait for an operation that is
// held or uncertain. It keeps its token, so that the call which blocked it can be repeated.
func (i *Item) Block(op *Operation, now Time) {
	if i.State == Leased {
		i.AttemptCount--
	}
	i.State, i.Operation, i.DueAt = Blocked, op.ID, min(op.HeldUntil, now.Add(busyRetry))
}

// EndWait returns a retrying or blocked item to its lane.
func (i *Item) EndWait() {
	if i.State == Blocked {
		i.Secret = 0
	}
	i.enterLane()
}

// Retry gives a dead or cancelled item a new set of attempts, or ends its wait for a retry.
func (i *Item) Retry() {
	if i.State != Retrying {
		i.AttemptCount = 0
	}
	i.Secret = 0
	i.enterLane()
}

// Cancel ends an item that is not done. It returns the attempt if that ends a lease.
func (i *Item) Cancel(now Time) (attempt *Attempt) {
	if i.State == Leased {
		attempt = i.Attempt("cancelled", now)
	}
	i.Secret = 0
	i.finish(Cancelled, now)
	return attempt
}

// LeaveOut ends an item that its queue must not be given: see QueueSettings.LeavesOut.
func (i *Item) LeaveOut(now Time) {
	i.Cancel(now)
	i.LastError = "left out: the queue takes only denying events, and the license is granted"
}

// ExplainWait says why the item waits, if it does. laneWaitsFor is from LaneMemory.WaitsFor.
func (i *Item) ExplainWait(laneWaitsFor WaitReason, l *License, source SourceSettings) {
	switch {
	case i.State == Retrying:
		i.WaitReason, i.WaitDetail = WaitRetry, "an attempt failed, and the next is not due yet"
	case i.State == Blocked && i.DueAt != 0:
		i.WaitReason, i.WaitDetail = WaitOperation, "someone else is performing its operation"
	case i.State == Blocked:
		i.WaitReason, i.WaitDetail = WaitOperation, "its operation is uncertain and has to be resolved"
	case i.State != Waiting:
	case laneWaitsFor == WaitMapping:
		i.WaitReason, i.WaitDetail = WaitMapping, "its license has no mapping yet"
	case laneWaitsFor == WaitState:
		i.WaitReason, i.WaitDetail = WaitState, l.WhyStale(source)
	default:
		i.WaitReason, i.WaitDetail = WaitTurn, "another item of its license goes first"
	}
}

// ItemAction is something that an operator does to work items.
type ItemAction string

// The actions.
const (
	Retry  ItemAction = "retry"
	Cancel ItemAction = "cancel"
)

// AppliesTo reports whether an item in this state can be acted on.
func (a ItemAction) AppliesTo(state ItemState) bool {
	if a == Retry {
		return state == Dead || state == Cancelled || state == Retrying
	}
	return slices.Contains(NotDone, state)
}

// BulkStates narrows a filter's states to those that the action applies to.
// Without any, a retry takes the dead items, and a cancel all that it can.
func (a ItemAction) BulkStates(asked []ItemState) []ItemState {
	switch {
	case len(asked) > 0:
		return slices.DeleteFunc(slices.Clone(asked), func(s ItemState) bool { return !a.AppliesTo(s) })
	case a == Retry:
		return []ItemState{Dead}
	}
	return NotDone
}

// WorkFilter picks work items. An empty field matches any.
type WorkFilter struct {
	Source, Queue, LicenseID, EventID string
	States                            []ItemState
}

func (f WorkFilter) String() string {
	var states []string
	for _, state := range f.States {
		states = append(states, string(state.Public()))
	}
	slices.Sort(states)
	return describeFilter("queue", f.Queue, "state", strings.Join(slices.Compact(states), " or "), "license", f.LicenseID, "event", f.EventID)
}

// Queue is what the database remembers of a queue.
type Queue struct {
	Name   string `db:"name"`
	Paused bool   `db:"paused"`
	// The waits are kept to notice that they changed, and for when the queue is no longer configured.
	WaitForMapping bool `db:"wait_for_mapping"`
	WaitForState   bool `db:"wait_for_state"`
}
