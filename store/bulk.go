package store

import (
	"cmp"
	"context"
	"fmt"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/model"
)

const (
	// stepSize bounds the records that one transaction takes on from a long job, so that deliveries get through in between.
	stepSize = 500
	// bodiesPerStep is lower, because each body may be a megabyte that has to be read or overwritten.
	bodiesPerStep = 64
)

// Bulk says how to run a bulk action.
type Bulk struct {
	By     model.Actor
	Note   string
	DryRun bool
}

// BulkResult is the outcome of an action on everything that a filter matches.
type BulkResult struct {
	Matched, Changed int64
	// Skipped counts the records that were left, by reason.
	Skipped map[string]int64
}

func (r *BulkResult) skip(reason string, n int64) {
	if r.Skipped == nil {
		r.Skipped = map[string]int64{}
	}
	r.Skipped[reason] += n
}

// inSteps acts on the records that the stretches have now, oldest first, up to size in each transaction.
// In a stretch that is ordered by time, act must take every record out of the stretch.
func (s *Store) inSteps(ctx context.Context, stretches []db.Stretch, size int, act func(*tx, []int64) (BulkResult, error)) (total BulkResult, err error) {
	for window := (db.Window{Limit: size}); ; {
		var ids []int64
		step, err := update(ctx, s, func(t *tx) (step BulkResult, err error) {
			window.Before = cmp.Or(window.Before, t.state.LastID+1)
			if ids, err = db.IDs(t.Session, stretches, window); err != nil || len(ids) == 0 {
				return step, err
			}
			return act(t, ids)
		})
		if err != nil {
			return total, err
		}
		total.Matched += int64(len(ids))
		total.Changed += step.Changed
		for reason, n := range step.Skipped {
			total.skip(reason, n)
		}
		if len(ids) < size {
			return total, nil
		}
		window.After = ids[len(ids)-1]
	}
}

// everyRecord is inSteps for an action that skips nothing, and returns how many records there were.
func (s *Store) everyRecord(ctx context.Context, stretches []db.Stretch, size int, act func(*tx, []int64) error) (int64, error) {
	result, err := s.inSteps(ctx, stretches, size, func(t *tx, ids []int64) (BulkResult, error) { return BulkResult{}, act(t, ids) })
	return result.Matched, err
}

func (t *tx) auditBulk(b Bulk, action, source string, filter fmt.Stringer, changed int64) error {
	return t.audit(b.By, model.AuditEntry{Action: action, Source: source, Detail: fmt.Sprintf("changed %d matching %s", changed, filter), Note: b.Note})
}
