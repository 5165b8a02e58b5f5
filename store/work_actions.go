package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/inbox"
	"github.com/licensehook/licensehook/store/internal/work"
	"github.com/licensehook/licensehook/store/model"
)

// Action is what an operator does to work items.
type Action struct {
	model.ItemAction
	// DropChange lets a cancel take an item that carries a change, which its queue then never hears of.
	DropChange bool
}

var errCarriesChange = model.Refuse(model.ErrRefused, "CARRIES_CHANGE",
	"it carries a change of its license, which the queue's workers would never hear of: set drop_change to cancel it all the same")

// ActOnItem applies an action to one item.
func (s *Store) ActOnItem(ctx context.Context, by model.Actor, action Action, id int64, note string) (*model.Item, error) {
	return update(ctx, s, func(t *tx) (*model.Item, error) {
		item, err := t.item(by, id)
		if err != nil {
			return nil, err
		}
		if !action.AppliesTo(item.State) {
			return nil, model.Refuse(model.ErrRefused, "WRONG_STATE", "cannot %s work item %d, because it is %s", action.ItemAction, id, item.State.Public())
		}
		skipped, err := t.act(action, []*model.Item{item})
		if err != nil {
			return nil, err
		}
		for _, why := range skipped {
			refusal, _ := errors.AsType[*model.Error](why)
			return nil, model.Refuse(model.ErrRefused, refusal.Reason, "cannot %s work item %d: %s", action.ItemAction, id, why)
		}
		err = t.audit(by, model.AuditEntry{Action: "work." + string(action.ItemAction), Source: item.Source, Target: strconv.FormatInt(id, 10), Note: note})
		if err != nil {
			return nil, err
		}
		return t.describedItem(by, id)
	})
}

// act returns a refusal for each item that it left as it was.
func (t *tx) act(action Action, items []*model.Item) (skipped []error, err error) {
	if action.ItemAction == model.Retry {
		return t.retry(items)
	}
	return t.cancelItems(items, action.DropChange)
}

func (t *tx) retry(items []*model.Item) (skipped []error, err error) {
	kept, err := inbox.HaveBodies(eventRowsOf(items)...).All(t.Session)
	if err != nil {
		return nil, err
	}
	var retried []*model.Item
	for _, item := range items {
		if item.EventRow == 0 || slices.Contains(kept, item.EventRow) {
			retried = append(retried, item)
		} else {
			skipped = append(skipped, model.ErrBodyPurged)
		}
	}
	return skipped, t.changeItems(retried, endingNoAttempt((*model.Item).Retry))
}

func (t *tx) cancelItems(items []*model.Item, dropChange bool) (skipped []error, err error) {
	around, err := t.surroundingsOf(items)
	if err != nil {
		return nil, err
	}
	going := map[int64]bool{}
	for _, item := range items {
		going[item.ID] = true
	}
	var cancelled []*model.Item
	var declined []*model.LaneMemory
	for _, item := range items {
		if l := around.licenses[item.LicenseRow]; l != nil {
			lane, last := around.lanes[item.Lane()], around.lastToTell(item, going)
			// A dead item has had its own alarm, and cancelling it only says that it will not be retried.
			if !dropChange && item.State != model.Dead && lane.CarriesChange(item, last, l, t.queue(item.Queue)) {
				skipped = append(skipped, errCarriesChange)
				continue
			}
			if last {
				// Otherwise the lane would make a new item for the same version.
				lane.Decline(l)
				declined = append(declined, &lane.LaneMemory)
			}
		}
		cancelled = append(cancelled, item)
	}
	if err := t.Run(work.SaveMemories(withoutRepeats(declined))); err != nil {
		return nil, err
	}
	return skipped, t.changeItems(cancelled, func(item *model.Item) *model.Attempt { return item.Cancel(t.now) })
}

// ActOnItems applies an action to every item that matches and is in a state for it.
func (s *Store) ActOnItems(ctx context.Context, b Bulk, action Action, f model.WorkFilter) (BulkResult, error) {
	asked := f.States
	if f.States = action.BulkStates(asked); len(f.States) == 0 {
		return BulkResult{}, model.Refuse(model.ErrInvalid, "WRONG_STATE", "filter.state: cannot %s items that are %s", action.ItemAction, asked[0].Public())
	}
	q := s.read(ctx)
	stretches, err := q.matchingItems(f)
	if err != nil {
		return BulkResult{}, err
	}
	if b.DryRun {
		n, err := db.CountRows(q.Session, stretches)
		return BulkResult{Matched: n}, err
	}
	entry := model.AuditEntry{Action: "work.bulk_" + string(action.ItemAction), Source: f.Source, Target: cmp.Or(f.Queue, f.LicenseID, f.EventID), Detail: f.String()}
	return s.inSteps(ctx, stretches, stepSize, audited(b, entry, func(t *tx, ids []int64) (step BulkResult, err error) {
		items, err := inOrder(t.session, ids, work.Items, itemID)
		if err != nil {
			return step, err
		}
		skipped, err := t.act(action, items)
		if err != nil {
			return step, err
		}
		step.Changed = int64(len(items) - len(skipped))
		for _, why := range skipped {
			step.skip(why.Error(), 1)
		}
		return step, nil
	}))
}

// Replay makes a new item for a stored event in one queue.
func (s *Store) Replay(ctx context.Context, by model.Actor, key model.Key, queue, note string) (*model.Item, error) {
	return update(ctx, s, func(t *tx) (*model.Item, error) {
		if err := t.refuseRepeat(by); err != nil {
			return nil, err
		}
		if t.storedQueue(queue) == nil {
			return nil, errNoQueue(queue)
		}
		if !t.queue(queue).TakesSource(key.Source) {
			return nil, errSourceNotInQueue(queue, key.Source)
		}
		event, err := t.event(key)
		if err != nil {
			return nil, err
		}
		if kept, err := t.hasBody(event.ID); err != nil || !kept {
			return nil, cmp.Or(err, model.Refuse(model.ErrRefused, "BODY_PURGED", "cannot replay event %q: %s", key.ID, model.ErrBodyPurged))
		}
		items, err := t.replay(queue, event)
		if err != nil {
			return nil, err
		}
		if err := t.audit(by, model.AuditEntry{Action: "event.replay", Source: key.Source, Target: key.ID, Detail: "into queue " + queue, Note: note}); err != nil {
			return nil, err
		}
		return t.describedItem(model.Actor{}, items[0].ID)
	})
}
