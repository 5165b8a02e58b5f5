package store

import (
	"context"
	"fmt"
	"slices"
	"strconv"
)

// WorkFilter picks work items. An empty field matches any.
type WorkFilter struct {
	Source, Queue, LicenseID, EventID string
	States                            []string
}

func (f WorkFilter) String() string {
	return fmt.Sprintf("queue=%q states=%q license_id=%q event_id=%q", f.Queue, f.States, f.LicenseID, f.EventID)
}

// itemStreams yields at least a page's worth of the items that match.
func (q *session) itemStreams(f WorkFilter, p Page) (streams []stream) {
	narrow := func(s stream) stream {
		if s = s.and("queue", f.Queue); len(f.States) > 0 {
			s.where, s.args = s.where+" AND state || '' = ANY(?)", append(s.args, f.States)
		}
		return s
	}
	add := func(s stream) { streams = append(streams, narrow(s)) }
	switch {
	case f.EventID != "":
		keys := collect(q.sourceNames(f.Source), func(source string) Key { return Key{source, f.EventID} })
		for _, event := range q.findEvents(keys) {
			add(where("event > 0 AND event = ?", event.ID).and("license_id", f.LicenseID))
		}
	case f.LicenseID != "":
		for _, source := range q.sourceNames(f.Source) {
			if slices.Equal(f.States, []string{Dead}) {
				add(indexed("license_id", "state = 'dead' AND source = ? AND license_id == ?", source, f.LicenseID))
				continue
			}
			// The items that were made with their events are in the order of those.
			add(indexed("license_id", "late = TRUE AND source = ? AND license_id == ?", source, f.LicenseID))
			streams = append(streams, q.ofLicense(items.name, "event", Key{source, f.LicenseID}, p.span(), p.Size+1, func(s stream) stream {
				s.where += " AND NOT late"
				return narrow(s)
			}))
		}
	case f.Source == "" && f.Queue == "" && len(f.States) == 0:
		add(where("TRUE"))
	default:
		for _, c := range q.counted(CountWork).Where(CountWork, f.Source, f.Queue, f.States...) {
			streams = append(streams, inState(c))
		}
	}
	return streams
}

// inState is the stream of the items behind one count. The state is one of our
// constants, and stands in the text because it decides which index serves.
func inState(c *Count) stream {
	return indexed("state", "queue = ? AND source = ? AND state == '"+c.State+"'", c.Name, c.Source)
}

// ListWork lists work items, newest first.
func (s *Store) ListWork(ctx context.Context, f WorkFilter, p Page) (List[Item], error) {
	return readSettled(ctx, s, func(q *session) (List[Item], error) { return q.listWork(f, p), nil })
}

func (q *session) listWork(f WorkFilter, p Page) List[Item] {
	list := items.page(q, q.itemStreams(f, p), p.span(), p.Size)
	q.describe(list.Records...)
	return list
}

// describe adds each item's event, and why it waits.
func (q *session) describe(all ...*Item) {
	q.addEventsTo(all)
	var waiting []Key
	for _, item := range all {
		if item.State == Waiting {
			waiting = append(waiting, item.licenseKey())
		}
	}
	views := q.licenses(waiting)
	for _, item := range all {
		switch l := views[item.licenseKey()]; {
		case item.State == Retrying:
			item.WaitReason, item.WaitDetail = WaitRetry, "an attempt failed, and the next is not due yet"
		case item.State == Blocked && item.DueAt != 0:
			item.WaitReason, item.WaitDetail = WaitOperation, "someone else is performing its operation"
		case item.State == Blocked:
			item.WaitReason, item.WaitDetail = WaitOperation, "its operation is uncertain and has to be resolved"
		case item.State != Waiting:
		case q.waitsFor(item, l) == WaitMapping:
			item.WaitReason, item.WaitDetail = WaitMapping, "its license has no mapping yet"
		default:
			item.WaitReason, item.WaitDetail = WaitState, q.whyStale(item.Source, l)
		}
	}
}

func (q *session) whyStale(source string, l *License) string {
	switch {
	case !q.settings.Sources[source].HasAPIKey:
		return NoAPIKey
	case l != nil && l.LastError != "":
		return "its license could not be fetched: " + l.LastError
	case l != nil && !l.wanted && l.doubtUntil > q.now:
		return "the vendor still grants access after a denying event, so a second fetch has to confirm it"
	}
	return "its license is about to be fetched from the vendor"
}

func (q *session) item(by Actor, id int64) (*Item, error) {
	if item := items.one(q, "id = ?", id); item != nil && by.seesItem(item) {
		return item, nil
	}
	return nil, refuse(ErrNotFound, "ITEM_NOT_FOUND", "there is no work item %d: check the ID, though finished items do go after the retention time", id)
}

// GetItem returns a work item with its attempts.
func (s *Store) GetItem(ctx context.Context, by Actor, id int64) (*Item, error) {
	return readSettled(ctx, s, func(q *session) (*Item, error) {
		item, err := q.item(by, id)
		if err != nil {
			return nil, err
		}
		q.describe(item)
		item.Attempts = attempts.all(q, "item = ? ORDER BY id", id)
		if outcome := map[string]string{Leased: "running", Done: "done"}[item.State]; outcome != "" {
			item.Attempts = append(item.Attempts, &Attempt{Worker: item.worker, StartedAt: item.leasedAt, EndedAt: item.FinishedAt, Outcome: outcome})
		}
		return item, nil
	})
}

// ItemAction is something that an operator does to work items.
type ItemAction struct {
	name string
	// states are those that the action applies to, and bulkStates those that a filter without any means.
	states, bulkStates []string
	// apply returns a reason for each item that it left.
	apply func(*tx, []*Item) []string
}

var notDone = []string{Waiting, Retrying, Blocked, Ready, Behind, Leased, Dead}

// Retry gives dead or cancelled items a new set of attempts, and ends a wait for a retry.
var Retry = ItemAction{"retry", []string{Dead, Cancelled, Retrying}, []string{Dead}, func(t *tx, all []*Item) (skipped []string) {
	kept := column[int64](t.session, "SELECT id FROM bodies WHERE id = ANY(?)", collect(all, func(i *Item) int64 { return i.event }))
	hasBody := index(kept, func(id int64) int64 { return id })
	all = slices.DeleteFunc(slices.Clone(all), func(item *Item) bool {
		purged := item.event != 0 && hasBody[item.event] == 0
		if purged {
			skipped = append(skipped, errBodyPurged.Error())
		}
		return purged
	})
	t.reopen(all, func(item *Item) {
		if item.State != Retrying {
			item.AttemptCount = 0
		}
		item.token = 0
	})
	return skipped
}}

// Cancel ends items that are not done. A worker that holds one loses its lease.
var Cancel = ItemAction{"cancel", notDone, notDone, func(t *tx, all []*Item) []string {
	t.changeItems(all, func(item *Item) {
		if item.State == Leased {
			t.endAttempt(item, "cancelled", "")
		}
		item.finish(Cancelled, t.now)
		item.token = 0
		if item.event == 0 {
			// A version gets one item of its own, and the operator has declined it.
			item.carries = 0
		}
	})
	t.replaceCarriers(all)
	return nil
}}

// ActOnItem applies an action to one item.
func (s *Store) ActOnItem(ctx context.Context, by Actor, action ItemAction, id int64, note string) (*Item, error) {
	return update(ctx, s, func(t *tx) (*Item, error) {
		item, err := t.item(by, id)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(action.states, item.State) {
			return nil, refuse(ErrRefused, "WRONG_STATE", "cannot %s work item %d, because it is %s", action.name, id, PublicState(item.State))
		}
		if skipped := action.apply(t, []*Item{item}); len(skipped) > 0 {
			return nil, refuse(ErrRefused, "BODY_PURGED", "cannot %s work item %d: %s", action.name, id, skipped[0])
		}
		t.audit(by, AuditEntry{Action: "work." + action.name, Source: item.Source, Target: strconv.FormatInt(id, 10), Note: note})
		t.describe(item)
		return item, nil
	})
}

// PublicState is the state that users see: every wait is Waiting, and Behind is Ready.
func PublicState(state string) string {
	switch state {
	case Retrying, Blocked:
		return Waiting
	case Behind:
		return Ready
	}
	return state
}

// StatesOf is the reverse of PublicState.
func StatesOf(public string) (states []string) {
	for _, state := range append([]string{Done, Cancelled}, notDone...) {
		if PublicState(state) == public {
			states = append(states, state)
		}
	}
	return states
}

// ActOnItems applies an action to every item that matches and is in a state for it.
func (s *Store) ActOnItems(ctx context.Context, b Bulk, action ItemAction, f WorkFilter) (BulkResult, error) {
	if len(f.States) == 0 {
		f.States = action.bulkStates
	}
	asked := PublicState(f.States[0])
	f.States = slices.DeleteFunc(slices.Clone(f.States), func(state string) bool { return !slices.Contains(action.states, state) })
	if len(f.States) == 0 {
		return BulkResult{}, refuse(ErrInvalid, "WRONG_STATE", "filter.state: cannot %s items that are %s", action.name, asked)
	}
	var result BulkResult
	streams, err := readSettled(ctx, s, func(q *session) ([]stream, error) {
		if f.LicenseID == "" && f.EventID == "" {
			result.Matched = q.counted(CountWork).Where(CountWork, f.Source, f.Queue, f.States...).Sum()
			// Items move between these states while the action runs, so empty ones count too.
			return q.everyState(f), nil
		}
		streams := q.itemStreams(f, Page{Size: wholeHistory})
		result.Matched = q.countRows(items.name, streams)
		return streams, nil
	})
	if err != nil || b.DryRun {
		return result, err
	}
	return s.bulk(ctx, items.name, streams, int(chunk), func(t *tx, ids []int64) (int, []string) {
		skipped := action.apply(t, items.newestFirst(t.session, ids))
		b.audit(t, "work.bulk_"+action.name, f.Source, f, len(ids)-len(skipped))
		return len(ids) - len(skipped), skipped
	})
}

func (q *session) everyState(f WorkFilter) (streams []stream) {
	for _, source := range q.sourceNames(f.Source) {
		for _, queue := range q.settings.queueNames {
			for _, state := range f.States {
				if matches(f.Queue, queue) {
					streams = append(streams, inState(&Count{countKey: countKey{Source: source, Name: queue, State: state}}))
				}
			}
		}
	}
	return streams
}

// Replay makes a new item for a stored event in one queue.
func (s *Store) Replay(ctx context.Context, by Actor, key Key, queue, note string) (*Item, error) {
	return update(ctx, s, func(t *tx) (*Item, error) {
		if _, ok := t.settings.Queues[queue]; !ok {
			return nil, noQueue(queue)
		}
		event, err := t.event(key)
		if err != nil {
			return nil, err
		}
		if !t.hasBody(event.ID) {
			return nil, refuse(ErrRefused, "BODY_PURGED", "cannot replay event %q: %s", key.ID, errBodyPurged)
		}
		item := &Item{Queue: queue, Source: key.Source, LicenseID: event.LicenseID, event: event.ID, late: true}
		l := t.licenses([]Key{item.licenseKey()})[item.licenseKey()]
		t.keepInReach(item, l)
		t.place(item, l)
		t.addItems(item)
		t.audit(by, AuditEntry{Action: "event.replay", Source: key.Source, Target: key.ID, Detail: "into queue " + queue, Note: note})
		t.describe(item)
		return item, nil
	})
}
