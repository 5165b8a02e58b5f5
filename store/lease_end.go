package store

import (
	"context"
	"slices"
	"time"

	"github.com/licensehook/licensehook/store/internal/work"
	"github.com/licensehook/licensehook/store/model"
)

// heldItems returns the items that the tokens still name and that accept allows, and the other tokens.
func (t *tx) heldItems(by model.Actor, tokens []string, accept func(*model.Item) bool) (held []*model.Item, lost []string, err error) {
	found, err := work.Items(distinct(tokens, func(token string) int64 {
		id, _ := model.ParseToken(token)
		return id
	})).All(t.Session)
	if err != nil {
		return nil, nil, err
	}
	items := index(found, itemID)
	for _, token := range tokens {
		id, secret := model.ParseToken(token)
		if item := items[id]; item != nil && item.Secret == secret && by.SeesItem(item) && accept(item) {
			held = append(held, item)
		} else {
			lost = append(lost, token)
		}
	}
	return withoutRepeats(held), lost, nil
}

// changeLeases applies a worker's report to the leases that it still holds, and returns the lost tokens.
func (s *Store) changeLeases(ctx context.Context, by model.Actor, tokens []string, change func(*tx, *model.Item) *model.Attempt) ([]string, error) {
	return update(ctx, s, func(t *tx) ([]string, error) {
		held, lost, err := t.heldItems(by, tokens, func(item *model.Item) bool { return item.State == model.Leased })
		if err != nil {
			return nil, err
		}
		return lost, t.changeItems(held, func(item *model.Item) *model.Attempt { return change(t, item) })
	})
}

// CompleteWork marks items done. Doing so again changes nothing.
func (s *Store) CompleteWork(ctx context.Context, by model.Actor, tokens []string, note string) (lost []string, err error) {
	return update(ctx, s, func(t *tx) ([]string, error) {
		held, lost, err := t.heldItems(by, tokens, (*model.Item).CanComplete)
		if err != nil {
			return nil, err
		}
		held = slices.DeleteFunc(held, func(item *model.Item) bool { return item.State == model.Done })
		t.onCommit(func() {
			for _, item := range held {
				s.Observe(item.Source, model.MetricDone, int64(max(0, item.FinishedAt-item.CreatedAt)))
			}
		})
		return lost, t.changeItems(held, endingNoAttempt(func(item *model.Item) { item.Complete(note, t.now) }))
	})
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
