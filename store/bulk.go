package store

import (
	"cmp"
	"context"
	"fmt"

	"github.com/licensehook/licensehook/store/internal/admin"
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
	// Next is where the following Part begins, or 0 at the end.
	Next int64
}

func (r *BulkResult) add(matched int, step BulkResult) {
	r.Matched += int64(matched)
	r.Changed += step.Changed
	for reason, n := range step.Skipped {
		r.skip(reason, n)
	}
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
		total.add(len(ids), step)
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

// Part bounds one call of a long bulk action, so that its caller can show progress. The zero Part is the whole action.
type Part struct {
	// After is the last call's BulkResult.Next.
	After int64
	// Steps is how many transactions it may take.
	Steps int
}

// inParts acts on what next finds after each ID, until there is no more or the part is used up. Unlike inSteps,
// it looks outside the writer, so it suits only actions for which it does not matter if a record has changed since.
func (s *Store) inParts(ctx context.Context, b Bulk, entry model.AuditEntry, part Part, next func(q *session, after int64) ([]int64, error), act func(*tx, []int64) (BulkResult, error)) (total BulkResult, err error) {
	act = audited(b, entry, act)
	for after, steps := part.After, 0; err == nil; steps++ {
		var ids []int64
		if ids, err = next(s.read(ctx), after); err != nil || len(ids) == 0 {
			break
		}
		if steps == part.Steps && steps > 0 {
			total.Next = after
			break
		}
		var step BulkResult
		step, err = update(ctx, s, func(t *tx) (BulkResult, error) { return act(t, ids) })
		total.add(len(ids), step)
		after = ids[len(ids)-1]
	}
	return total, err
}

// audited gives a bulk action one entry in the audit log, whose count each step brings up to date as it commits.
func audited(b Bulk, entry model.AuditEntry, act func(*tx, []int64) (BulkResult, error)) func(*tx, []int64) (BulkResult, error) {
	var id, changed int64
	filter := entry.Detail
	return func(t *tx, ids []int64) (BulkResult, error) {
		step, err := act(t, ids)
		if err != nil {
			return step, err
		}
		entry.Note, entry.Detail = b.Note, fmt.Sprintf("changed %d", changed+step.Changed)
		if filter != "" {
			entry.Detail += " matching " + filter
		}
		if id != 0 {
			err = t.Run(admin.SetAuditDetail(id, entry.Detail))
		} else {
			err = t.audit(b.By, entry)
		}
		entryID := cmp.Or(id, t.state.LastID)
		t.onCommit(func() { id, changed = entryID, changed+step.Changed })
		return step, err
	}
}
