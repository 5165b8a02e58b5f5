package store

import (
	"context"
	"math"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/ledger"
	"github.com/licensehook/licensehook/store/internal/license"
	"github.com/licensehook/licensehook/store/internal/work"
	"github.com/licensehook/licensehook/store/model"
)

// passTime deals with what time alone changes: holds and leases run out, waits end, licenses start and expire.
func (s *Store) passTime(ctx context.Context) error {
	now := s.Now()
	if err := s.whileAny(ctx, ledger.HeldBetween(0, now), (*tx).expireHolds); err != nil {
		return err
	}
	err := s.whileAny(ctx, license.ChangingBy(now), func(t *tx, ids []int64) error {
		// Loading applies the clock.
		return t.changeLicenses(ids, func(*model.License) {})
	})
	if err != nil {
		return err
	}
	return s.whileAny(ctx, work.DueBetween(0, now), (*tx).expireItems)
}

// whileAny acts on a stretch that is ordered by time, until act has emptied it. If it is empty already, that costs no write.
func (s *Store) whileAny(ctx context.Context, stretch db.Stretch, act func(*tx, []int64) error) error {
	ids, err := s.read(ctx).oldest(1, stretch)
	if err == nil && len(ids) > 0 {
		_, err = s.everyRecord(ctx, []db.Stretch{stretch}, stepSize, act)
	}
	return err
}

func (t *tx) expireHolds(ids []int64) error {
	operations, err := ledger.Operations(ids).All(t.Session)
	if err != nil {
		return err
	}
	return t.changeOperations(operations, (*model.Operation).ExpireHold)
}

// expireItems ends the leases or waits of items.
func (t *tx) expireItems(ids []int64) error {
	items, err := inOrder(t.session, ids, work.Items, itemID)
	if err != nil {
		return err
	}
	return t.changeItems(items, func(item *model.Item) *model.Attempt { return item.Expire(t.queue(item.Queue), t.now) })
}

// giveUpOnViews makes overdue views stale when a source has been unable to fetch
// for long. A pause or a missing key keeps most of them from even being tried.
func (s *Store) giveUpOnViews(ctx context.Context) error {
	q := s.read(ctx)
	sources, err := license.Sources().All(q.Session)
	if err != nil {
		return err
	}
	for _, source := range sources {
		settings, configured := q.settings.Sources[source.Name]
		failingForLong := source.FailingSince != 0 && q.now.Sub(source.FailingSince) >= settings.StaleAfter
		if !configured || settings.HasAPIKey && !failingForLong {
			continue
		}
		overdue := license.Due(source.Name, model.ForSweep, q.now.Add(-settings.StaleAfter)).Where("NOT stale AND retired_at = 0")
		err := s.whileAny(ctx, overdue, func(t *tx, ids []int64) error {
			return t.changeLicenses(ids, func(l *model.License) { l.GiveUpOnView(t.newID(), settings, t.now) })
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// askBeforeExpiries starts early on a crowd of licenses that expire together, since the rate would
// not let them all be confirmed in time. Each round asks about as many as half the rate allows until the next.
func (s *Store) askBeforeExpiries(ctx context.Context) error {
	q := s.read(ctx)
	for name, settings := range q.settings.Sources {
		coming, err := license.ComingExpiries(name, q.now.Add(settings.SweepInterval)).All(q.Session)
		if err != nil {
			return err
		}
		if !settings.HasAPIKey || !model.BehindOnExpiries(coming, settings, q.now) {
			continue
		}
		perRound := min(int(math.Ceil(settings.Rate*housekeepEvery.Seconds()/2)), 10*stepSize)
		for ; perRound > 0 && err == nil; perRound -= stepSize {
			err = s.writer.Do(ctx, func(t *tx) error {
				ids, err := t.oldest(min(perRound, stepSize), license.ToAskBeforeExpiry(name))
				if err != nil {
					return err
				}
				return t.changeLicenses(ids, func(l *model.License) { l.WantBeforeExpiry(t.now) })
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
