package store

import (
	"context"
	"slices"
	"time"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/work"
	"github.com/licensehook/licensehook/store/model"
)

// report is a worker's word about some of its leases, on its way through the writer.
type report struct {
	by     model.Actor
	tokens []string
	// accept says whether a token's item can take the report.
	accept func(*model.Item) bool
	change func(*tx, *model.Item) *model.Attempt
	// lost is the result: the tokens that no longer name an item which can.
	lost []string
}

var reporting = &db.Joint[*tx, *report]{Run: (*tx).takeReports}

func (s *Store) report(ctx context.Context, r *report) (lost []string, err error) {
	if err := reporting.Do(ctx, s.writer, r, 0); err != nil {
		return nil, err
	}
	return r.lost, nil
}

// takeReports applies a batch's reports in their order.
func (t *tx) takeReports(reports []*report) error {
	items, err := t.itemsOfReports(reports...)
	if err != nil {
		return err
	}
	var changes itemChanges
	for _, r := range reports {
		var held []*model.Item
		held, r.lost = r.held(items)
		for _, item := range held {
			t.transition(&changes, item, func(item *model.Item) *model.Attempt { return r.change(t, item) })
		}
	}
	return t.saveItems(changes)
}

// itemsOfReports loads the items that the reports' tokens name, by their IDs.
func (t *tx) itemsOfReports(reports ...*report) (map[int64]*model.Item, error) {
	var ids []int64
	for _, r := range reports {
		for _, token := range r.tokens {
			id, _ := model.ParseToken(token)
			ids = append(ids, id)
		}
	}
	found, err := work.Items(withoutRepeats(ids)).All(t.Session)
	return index(found, itemID), err
}

// held returns the items that the report's tokens still name and that can take it, and the other tokens.
func (r *report) held(items map[int64]*model.Item) (held []*model.Item, lost []string) {
	for _, token := range r.tokens {
		id, secret := model.ParseToken(token)
		if item := items[id]; item != nil && item.Secret == secret && r.by.SeesItem(item) && r.accept(item) {
			held = append(held, item)
		} else {
			lost = append(lost, token)
		}
	}
	return withoutRepeats(held), lost
}

// changeLeases applies a worker's report to the leases that it still holds, and returns the lost tokens.
func (s *Store) changeLeases(ctx context.Context, by model.Actor, tokens []string, change func(*tx, *model.Item) *model.Attempt) ([]string, error) {
	return s.report(ctx, &report{by: by, tokens: tokens, change: change, accept: func(item *model.Item) bool { return item.State == model.Leased }})
}

// CompleteWork marks items done. Doing so again changes nothing.
func (s *Store) CompleteWork(ctx context.Context, by model.Actor, tokens []string, note string) (lost []string, err error) {
	return s.report(ctx, &report{by: by, tokens: tokens, accept: (*model.Item).CanComplete, change: func(t *tx, item *model.Item) *model.Attempt {
		if item.State != model.Done {
			item.Complete(note, t.now)
			t.onCommit(func() { s.Observe(item.Source, model.MetricDone, int64(max(0, item.FinishedAt-item.CreatedAt))) })
		}
		return nil
	}})
}

// ExtendWork makes leases last from now.
func (s *Store) ExtendWork(ctx context.Context, by model.Actor, tokens []string, d time.Duration) (lost []string, err error) {
	return s.changeLeases(ctx, by, tokens, func(t *tx, item *model.Item) *model.Attempt {
		item.DueAt = t.now.Add(d)
		return nil
	})
}

// FailWork ends attempts with an error.
func (s *Store) FailWork(ctx context.Context, by model.Actor, tokens []string, f model.Failure) (lost []string, err error) {
	return s.changeLeases(ctx, by, tokens, func(t *tx, item *model.Item) *model.Attempt { return item.Fail(f, t.queue(item.Queue), t.now) })
}

// HandBackWork returns items that were never started, at no attempt.
func (s *Store) HandBackWork(ctx context.Context, by model.Actor, tokens []string) (lost []string, err error) {
	return s.changeLeases(ctx, by, tokens, func(_ *tx, item *model.Item) *model.Attempt {
		item.HandBack()
		return nil
	})
}

// EndWait lets those of some items that wait for their next attempt have it now.
func (s *Store) EndWait(ctx context.Context, ids []int64) error {
	return s.writer.Do(ctx, func(t *tx) error {
		items, err := work.Items(ids).All(t.Session)
		if err != nil {
			return err
		}
		items = slices.DeleteFunc(items, func(item *model.Item) bool { return item.State != model.Retrying })
		return t.changeItems(items, endingNoAttempt((*model.Item).EndWait))
	})
}
