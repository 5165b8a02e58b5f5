package store

import (
	"context"
	"slices"
	"time"

	"github.com/licensehook/licensehook/store/internal/admin"
	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/inbox"
	"github.com/licensehook/licensehook/store/internal/work"
	"github.com/licensehook/licensehook/store/model"
)

// Purged counts what a purge removed.
type Purged struct{ Items, Entries, Bodies int64 }

// Purge removes finished work, closed quarantine entries and bodies that are
// older than keep, in small transactions. Event IDs and hashes stay for good.
func (s *Store) Purge(ctx context.Context, keep time.Duration) (purged Purged, err error) {
	now := s.Now()
	cutoff := now.Add(-keep)
	if purged.Items, err = s.everyRecord(ctx, []db.Stretch{work.FinishedBefore(cutoff)}, stepSize, (*tx).removeItems); err != nil {
		return purged, err
	}
	entries, err := s.inSteps(ctx, []db.Stretch{inbox.ClosedBefore(cutoff)}, bodiesPerStep, (*tx).removeEntries)
	if err != nil {
		return purged, err
	}
	purged.Entries = entries.Matched
	bodies, err := s.purgeBodies(ctx, cutoff)
	purged.Bodies = entries.Changed + bodies
	if err != nil {
		return purged, err
	}
	if err := s.write(ctx, append(trimSeries(now), admin.RemoveExpiredSignIns(now)...)...); err != nil {
		return purged, err
	}
	return purged, s.clearFiles(ctx, purged != Purged{})
}

func (t *tx) removeItems(ids []int64) error {
	items, err := work.Items(ids).All(t.Session)
	if err != nil {
		return err
	}
	for _, item := range items {
		t.counts[item.Counter()]--
	}
	return t.Run(work.Remove(ids))
}

// removeEntries counts their bodies as Changed.
func (t *tx) removeEntries(ids []int64) (BulkResult, error) {
	entries, err := inbox.Entries(ids).All(t.Session)
	if err != nil {
		return BulkResult{}, err
	}
	for _, e := range entries {
		t.counts[e.Counter()]--
	}
	if err := t.Run(inbox.RemoveEntries(ids)); err != nil {
		return BulkResult{}, err
	}
	return t.removeBodies(ids)
}

// removeBodies counts those that there were as Changed.
func (t *tx) removeBodies(ids []int64) (BulkResult, error) {
	var kept []int64
	err := t.Run(inbox.HaveBodies(ids...).Into(&kept), inbox.RemoveBodies(ids))
	return BulkResult{Changed: int64(len(kept))}, err
}

// notNeeded leaves out the events that have an unfinished or dead item.
func (q *session) notNeeded(eventRows []int64) ([]int64, error) {
	items, err := work.OfEvents(eventRows).All(q.Session)
	needed := map[int64]bool{}
	for _, item := range items {
		needed[item.EventRow] = needed[item.EventRow] || slices.Contains(model.NotDone, item.State)
	}
	return slices.DeleteFunc(slices.Clone(eventRows), func(id int64) bool { return needed[id] }), err
}

// purgeBodies goes through the bodies that are still stored, up to the last event that arrived before the cutoff.
func (s *Store) purgeBodies(ctx context.Context, cutoff model.Time) (int64, error) {
	last, err := s.read(ctx).listEvents(model.EventFilter{Until: max(cutoff, 1)}, Page{Size: 1})
	if err != nil || len(last.Records) == 0 {
		return 0, err
	}
	old := inbox.AllBodies(last.Records[0].ID)
	result, err := s.inSteps(ctx, []db.Stretch{old}, bodiesPerStep, func(t *tx, ids []int64) (BulkResult, error) {
		expired, err := inbox.ExpiredBodies(ids, cutoff).All(t.Session)
		if err != nil {
			return BulkResult{}, err
		}
		if expired, err = t.notNeeded(expired); err != nil {
			return BulkResult{}, err
		}
		return t.removeBodies(expired)
	})
	return result.Changed, err
}

// quickToCompact is the largest file that is compacted while the server runs. Deliveries wait a few seconds for that.
const quickToCompact = 256 << 20

// clearFiles removes what is left of deleted rows from the files, as far as that is quick.
func (s *Store) clearFiles(ctx context.Context, removed bool) error {
	state, err := admin.State().First(s.read(ctx).Session)
	if err != nil {
		return err
	}
	files, err := s.db.Files()
	if err != nil {
		return err
	}
	if (removed || state.ErasedBy != 0) && files.Size > 0 && files.Size <= quickToCompact {
		return s.Compact(ctx)
	}
	if removed {
		s.scrubbed.Store(false)
	}
	return s.scrub(ctx)
}

// Compact writes the database's files anew, which shrinks them and leaves nothing of erased or purged data. Writes wait meanwhile.
func (s *Store) Compact(ctx context.Context) error {
	before, err := admin.State().First(s.read(ctx).Session)
	if err != nil {
		return err
	}
	if err := s.db.Compact(ctx); err != nil {
		return err
	}
	err = s.writer.Do(ctx, func(t *tx) error {
		// An erasure that came meanwhile needs another.
		if t.state.ErasedBy == before.ErasedBy {
			t.state.ErasedBy = 0
		}
		return nil
	})
	if err != nil {
		return err
	}
	s.scrubbed.Store(false)
	return s.scrub(ctx)
}

// scrub never waits for a long read, such as a backup's. If one is in its way, housekeeping tries again.
func (s *Store) scrub(ctx context.Context) error {
	if s.scrubbed.Swap(true) {
		return nil
	}
	done, err := s.db.Scrub(ctx)
	if !done {
		s.scrubbed.Store(false)
	}
	return err
}
