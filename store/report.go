package store

import (
	"context"
	"strconv"
	"strings"
	"time"
)

// formatToken joins a record's id and the secret of one hold on it.
func formatToken(id, secret int64) string {
	return strconv.FormatInt(id, 36) + "." + strconv.FormatInt(secret, 36)
}

// parseToken returns zeros for text that is no token.
func parseToken(token string) (id, secret int64) {
	first, second, _ := strings.Cut(token, ".")
	id, err := strconv.ParseInt(first, 36, 64)
	if err != nil {
		return 0, 0
	}
	if secret, err = strconv.ParseInt(second, 36, 64); err != nil || secret == 0 {
		return 0, 0
	}
	return id, secret
}

// held returns the items that the tokens still name and that accept allows, and the other tokens.
func (t *tx) held(by Actor, tokens []string, accept func(*Item) bool) (held []*Item, lost []string) {
	found := index(items.newestFirst(t.session, collect(tokens, func(token string) int64 {
		id, _ := parseToken(token)
		return id
	})), func(i *Item) int64 { return i.ID })
	taken := make(map[int64]bool, len(tokens))
	for _, token := range tokens {
		id, secret := parseToken(token)
		if item := found[id]; item == nil || item.token != secret || !by.seesItem(item) || !accept(item) {
			lost = append(lost, token)
		} else if !taken[id] {
			taken[id], held = true, append(held, item)
		}
	}
	return held, lost
}

func isLeased(item *Item) bool { return item.State == Leased }

// report applies a worker's report to the leases that it still holds, and returns the lost tokens.
func (s *Store) report(ctx context.Context, by Actor, tokens []string, accept func(*Item) bool, apply func(*tx, []*Item)) ([]string, error) {
	return update(ctx, s, func(t *tx) ([]string, error) {
		held, lost := t.held(by, tokens, accept)
		apply(t, held)
		return lost, nil
	})
}

// CompleteWork marks items done. A lease that ran out still counts until its
// token is replaced, because the work was done and nobody else has started it.
func (s *Store) CompleteWork(ctx context.Context, by Actor, tokens []string) (lost []string, err error) {
	return s.report(ctx, by, tokens, func(item *Item) bool { return item.State != Blocked }, func(t *tx, held []*Item) {
		var done []*Item
		t.changeItems(held, func(item *Item) {
			if item.State != Done {
				item.finish(Done, t.now)
				done = append(done, item)
			}
		})
		t.replaceCarriers(done)
		t.onCommit(func() {
			for _, item := range done {
				s.Observe(item.Source, MetricDone, max(0, item.FinishedAt-item.ID))
			}
		})
	})
}

// ExtendWork makes leases last from now.
func (s *Store) ExtendWork(ctx context.Context, by Actor, tokens []string, d time.Duration) (lost []string, err error) {
	return s.report(ctx, by, tokens, isLeased, func(t *tx, held []*Item) {
		t.changeItems(held, func(item *Item) { item.DueAt = t.now + d.Microseconds() })
	})
}

// Failure is a worker's report of a failed attempt.
type Failure struct {
	Error     string
	Permanent bool
	// RetryAfter, if set, replaces the queue's schedule.
	RetryAfter *time.Duration
}

// FailWork ends attempts with an error.
func (s *Store) FailWork(ctx context.Context, by Actor, tokens []string, f Failure) (lost []string, err error) {
	return s.report(ctx, by, tokens, isLeased, func(t *tx, held []*Item) {
		t.changeItems(held, func(item *Item) {
			t.endAttempt(item, "failed", f.Error)
			item.token, item.LastError = 0, f.Error
			t.retryLater(item, t.now)
			if f.Permanent {
				item.finish(Dead, t.now)
			} else if f.RetryAfter != nil && item.State == Retrying {
				item.DueAt = t.now + f.RetryAfter.Microseconds()
			}
		})
	})
}

// HandBackWork returns items that were never started, at no attempt.
func (s *Store) HandBackWork(ctx context.Context, by Actor, tokens []string) (lost []string, err error) {
	return s.report(ctx, by, tokens, isLeased, func(t *tx, held []*Item) {
		t.reopen(held, func(item *Item) {
			item.token = 0
			item.AttemptCount--
		})
	})
}

// replaceCarriers finds another way for each version that a finished item was to carry.
func (t *tx) replaceCarriers(finished []*Item) {
	var carriers []*Item
	for _, item := range finished {
		if item.carries != 0 {
			carriers = append(carriers, item)
		}
	}
	found := t.licenses(collect(carriers, (*Item).licenseKey))
	var owed []*License
	t.changeItems(carriers, func(item *Item) {
		t.dropCarrier(item, found[item.licenseKey()])
		item.carries = 0
	})
	for _, l := range found {
		// Only the stored version can be promised: a later one is seated when it is saved.
		owed = append(owed, l.stored)
	}
	t.seat(owed)
}

// expireItems ends the leases and waits whose time has come.
func (t *tx) expireItems(due []*Item) {
	var expired, waited []*Item
	for _, item := range due {
		if item.State == Leased {
			expired = append(expired, item)
		} else {
			waited = append(waited, item)
		}
	}
	t.changeItems(expired, func(item *Item) {
		item.LastError = "the lease ran out"
		t.endAttempt(item, "expired", "")
		// The time under the lease counts towards the delay.
		t.retryLater(item, item.leasedAt)
		if item.State == Retrying && item.DueAt <= t.now {
			waited = append(waited, item)
		}
	})
	t.reopen(waited, unblock)
}

// unblock forgets the lease that a blocked item kept so that Begin could be repeated.
func unblock(item *Item) {
	if item.State == Blocked {
		item.token = 0
	}
}
