package store

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/licensehook/licensehook/store/internal/admin"
	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/inbox"
	"github.com/licensehook/licensehook/store/internal/license"
	"github.com/licensehook/licensehook/store/internal/work"
	"github.com/licensehook/licensehook/store/model"
)

// sourcesInQueue is the sources, or the one asked for, whose work a queue takes.
func (q *session) sourcesInQueue(queue, only string) ([]string, error) {
	if _, configured := q.settings.Queues[queue]; !configured {
		return nil, errNoQueue(queue)
	}
	if only != "" && !q.settings.Queue(queue).TakesSource(only) {
		return nil, errSourceNotInQueue(queue, only)
	}
	sources, err := q.sourceNames(only)
	return slices.DeleteFunc(sources, func(source string) bool { return !q.settings.Queue(queue).TakesSource(source) }), err
}

func errSourceNotInQueue(queue, source string) error {
	return model.Refuse(model.ErrRefused, "SOURCE_NOT_IN_QUEUE", "queue %q does not take source %q: use a queue that does, or add the source to queues.%[1]s.sources", queue, source)
}

// Backfill gives a queue an item for every stored view, with no call to the vendor.
func (s *Store) Backfill(ctx context.Context, b Bulk, queue, source string, part Part) (BulkResult, error) {
	q := s.read(ctx)
	sources, err := q.sourcesInQueue(queue, source)
	if err != nil {
		return BulkResult{}, err
	}
	stretches := each(sources, license.Fetched)
	if b.DryRun {
		n, err := db.CountRows(q.Session, stretches)
		return BulkResult{Matched: n}, err
	}
	return s.inParts(ctx, b, model.AuditEntry{Action: "queue.backfill", Source: source, Target: queue}, part,
		func(q *session, after int64) ([]int64, error) {
			return db.IDs(q.Session, stretches, db.Window{After: after, Limit: stepSize})
		},
		func(t *tx, ids []int64) (BulkResult, error) { return t.backfill(queue, ids) })
}

func (t *tx) backfill(queue string, ids []int64) (step BulkResult, err error) {
	lanes, licenses, err := t.licensesWithLanes(ids)
	if err != nil {
		return step, err
	}
	var items []*model.Item
	for _, lane := range lanes {
		switch l := licenses[lane.LicenseRow]; {
		case lane.Queue != queue:
		case t.queue(queue).LeavesOut(l):
			step.skip("it is granted, and the queue takes only denials", 1)
		case !lane.WillBringView():
			items = append(items, model.NewChangeItem(t.newID(), queue, l, model.Waiting, t.now))
		}
	}
	step.Changed = int64(len(items))
	// The new items have changed the lanes, which are therefore loaded again.
	found := slices.Collect(maps.Values(licenses))
	return step, t.saveWithLanes(found, found, t.addItems(items...))
}

// ReplayAll makes a new item in a queue for each event that a filter picks, oldest first.
func (s *Store) ReplayAll(ctx context.Context, b Bulk, queue string, f model.EventFilter, part Part) (BulkResult, error) {
	q := s.read(ctx)
	sources, err := q.sourcesInQueue(queue, f.Source)
	if err != nil {
		return BulkResult{}, err
	}
	// Events that come meanwhile get their items as usual.
	if f.Until == 0 || f.Until > q.now {
		f.Until = q.now
	}
	if b.DryRun {
		stretches, err := q.eventsAfter(sources, f, 0)
		if err != nil {
			return BulkResult{}, err
		}
		n, err := db.CountRows(q.Session, stretches)
		return BulkResult{Matched: n}, err
	}
	return s.inParts(ctx, b, model.AuditEntry{Action: "event.bulk_replay", Source: f.Source, Target: queue, Detail: f.String()}, part,
		func(q *session, after int64) ([]int64, error) {
			stretches, err := q.eventsAfter(sources, f, after)
			if err != nil {
				return nil, err
			}
			return db.IDs(q.Session, stretches, db.Window{After: after, Limit: stepSize})
		},
		func(t *tx, ids []int64) (BulkResult, error) { return t.replayAll(queue, ids) })
}

// eventsAfter is the events of some sources that a filter picks, from the one after an event on.
func (q *session) eventsAfter(sources []string, f model.EventFilter, after int64) (all []db.Stretch, err error) {
	last, err := inbox.Events([]int64{after}).First(q.Session)
	for _, source := range sources {
		if f.Source = source; err != nil {
			break
		}
		if f.LicenseID != "" {
			var ofLicense []db.Stretch
			ofLicense, err = q.eventsOfLicense(f, Page{})
			all = append(all, ofLicense...)
		} else if last != nil {
			all = append(all, inbox.NewerThan(inbox.Between(inbox.OfSource(source, f.Type), last.ReceivedAt, f.Until), last))
		} else {
			all = append(all, inbox.Between(inbox.OfSource(source, f.Type), f.Since, f.Until))
		}
	}
	return all, err
}

func (t *tx) replayAll(queue string, ids []int64) (step BulkResult, err error) {
	kept, err := inbox.HaveBodies(ids...).All(t.Session)
	if err != nil {
		return step, err
	}
	if purged := len(ids) - len(kept); purged > 0 {
		step.skip(model.ErrBodyPurged.Error(), int64(purged))
	}
	slices.Sort(kept)
	events, err := inOrder(t.session, kept, inbox.Events, eventID)
	if err != nil {
		return step, err
	}
	step.Changed = int64(len(events))
	_, err = t.replay(queue, events...)
	return step, err
}

func (t *tx) replay(queue string, events ...*model.Event) ([]*model.Item, error) {
	items := each(events, func(e *model.Event) *model.Item { return model.NewItem(t.newID(), queue, e, t.now) })
	return items, t.updateLanes(licenseRowsOf(items), t.addItems(items...))
}

// DeleteQueue forgets a queue that is no longer configured, with its items. If it is cut short, it can be called again.
func (s *Store) DeleteQueue(ctx context.Context, b Bulk, queue string) (BulkResult, error) {
	q := s.read(ctx)
	items, err := q.matchingItems(model.WorkFilter{Queue: queue})
	switch _, configured := q.settings.Queues[queue]; {
	case err != nil:
		return BulkResult{}, err
	case q.storedQueue(queue) == nil:
		return BulkResult{}, errNoQueue(queue)
	case configured:
		return BulkResult{}, model.Refuse(model.ErrRefused, "QUEUE_CONFIGURED", "queue %q is in the configuration: remove it there first", queue)
	case b.DryRun:
		n, err := db.CountRows(q.Session, items)
		return BulkResult{Matched: n}, err
	}
	n, err := s.everyRecord(ctx, items, stepSize, (*tx).dropItems)
	if err != nil {
		return BulkResult{}, err
	}
	_, err = s.everyRecord(ctx, []db.Stretch{license.All()}, stepSize, func(t *tx, ids []int64) error { return t.Run(work.RemoveMemories(queue, ids)) })
	if err != nil {
		return BulkResult{}, err
	}
	return BulkResult{Matched: n, Changed: n}, s.writer.Do(ctx, func(t *tx) error {
		if left, err := t.oldest(1, items...); err != nil {
			return err
		} else if len(left) > 0 {
			return model.Refuse(model.ErrRefused, "QUEUE_CONFIGURED", "queue %q has new items, so a replica still has it in its configuration", queue)
		}
		if err := t.Run(work.RemoveQueue(queue), admin.RemoveQueueTallies(queue)); err != nil {
			return err
		}
		return t.audit(b.By, model.AuditEntry{Action: "queue.delete", Target: queue, Detail: fmt.Sprintf("items removed: %d", n), Note: b.Note})
	})
}

// dropItems removes items in any state, and then looks at what their licenses hold back.
func (t *tx) dropItems(ids []int64) error {
	items, err := work.Items(ids).All(t.Session)
	if err != nil {
		return err
	}
	if err := t.removeItems(ids); err != nil {
		return err
	}
	return t.updateLanes(licenseRowsOf(items))
}
