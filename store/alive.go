package store

import (
	"context"
	"math"
	"time"

	"github.com/licensehook/licensehook/store/internal/admin"
	"github.com/licensehook/licensehook/store/internal/ledger"
	"github.com/licensehook/licensehook/store/internal/license"
	"github.com/licensehook/licensehook/store/internal/work"
)

// stepBackTolerance is how far the clock may be put back without any repair. Things are then late by as much.
const stepBackTolerance = time.Minute

// noteAlive records that a server is running. Holding the clock against the last such record shows an outage, or a clock that was put back.
func (s *Store) noteAlive(ctx context.Context) error {
	var back time.Duration
	err := s.writer.Do(ctx, func(t *tx) error {
		if back = t.state.AliveAt.Sub(t.now); back > stepBackTolerance {
			// AliveAt stays until the repair is complete, so that a restart does not lose it.
			return nil
		}
		gap, first := -back, t.state.AliveAt == 0
		t.state.AliveAt = t.now
		if first || gap <= t.settings.OutageThreshold {
			return nil
		}
		// The vendor may have given up on events meanwhile.
		t.onCommit(func() {
			s.log.Warn("reconciling everything after an outage", "outage", gap.Round(time.Second).String())
		})
		return t.sweepEverySource("outage")
	})
	if err != nil || back <= stepBackTolerance {
		return err
	}
	return s.repairTimes(ctx, back)
}

// repairTimes ends the waits that were set before the clock was put back, which would otherwise last
// longer by as much. Workers get a minute to extend their leases and holds. Records keep the times that they were given.
func (s *Store) repairTimes(ctx context.Context, back time.Duration) error {
	s.log.Warn("the database's clock was put back, so waits are cut short and every license is fetched again", "by", back.Round(time.Second).String())
	soon := s.Now().Add(time.Minute)
	err := s.whileAny(ctx, work.DueBetween(soon, math.MaxInt64), func(t *tx, ids []int64) error { return t.Run(work.SetDueAt(ids, soon)) })
	if err != nil {
		return err
	}
	err = s.whileAny(ctx, ledger.HeldBetween(soon, math.MaxInt64), func(t *tx, ids []int64) error { return t.Run(ledger.SetHeldUntil(ids, soon)) })
	if err != nil {
		return err
	}
	if err := s.saveStatistics(ctx); err != nil {
		return err
	}
	return s.writer.Do(ctx, func(t *tx) error {
		t.state.AliveAt = t.now
		if err := t.Run(append(trimSeries(t.now), admin.PullBackTallies(t.now, back), license.PullBackSources(t.now))...); err != nil {
			return err
		}
		return t.sweepEverySource("clock")
	})
}
