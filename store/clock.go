package store

import (
	"context"
	"errors"
	"time"
)

const (
	// chunk bounds the records that one transaction takes on from a long job.
	chunk int64 = 500

	tickEvery      = 250 * time.Millisecond
	statsEvery     = time.Second
	housekeepEvery = 15 * time.Second
)

const dueSQL = `SELECT
	COALESCE((SELECT min(due_at) FROM work_items WHERE due_at > 0) <= ?, FALSE),
	COALESCE((SELECT min(held_until) FROM operations WHERE held_until > 0) <= ?, FALSE),
	COALESCE((SELECT min(change_at) FROM licenses WHERE change_at > 0) <= ?, FALSE)`

func (q *session) due() (items, holds, licenses bool) {
	q.query(Statement{SQL: dueSQL, Args: []any{q.now, q.now, q.now}, Into: []any{&items, &holds, &licenses}})
	return items, holds, licenses
}

// passTime deals with a chunk of what time alone changes: holds and leases
// run out, waits end, licenses start and expire.
func (t *tx) passTime() {
	itemsDue, holdsDue, licensesDue := t.due()
	if holdsDue {
		t.expireHolds(operations.all(t.session, "held_until > 0 AND held_until <= ? ORDER BY held_until LIMIT ?", t.now, chunk)...)
	}
	if licensesDue {
		t.saveLicenses(t.judge(licenses.all(t.session, "change_at > 0 AND change_at <= ? ORDER BY change_at LIMIT ?", t.now, chunk))...)
	}
	if itemsDue {
		t.expireItems(items.all(t.session, "due_at > 0 AND due_at <= ? ORDER BY due_at LIMIT ?", t.now, chunk))
	}
	if itemsDue || holdsDue || licensesDue {
		t.onCommit(t.store.hurryUp)
	}
}

// hurryUp has the next tick come at once.
func (s *Store) hurryUp() {
	select {
	case s.hurry <- struct{}{}:
	default:
	}
}

// keepTime makes sure that a transaction runs when something is due, even if nobody calls.
func (s *Store) keepTime() {
	tick, stats, housekeep := time.NewTicker(tickEvery), time.NewTicker(statsEvery), time.NewTicker(housekeepEvery)
	defer tick.Stop()
	defer stats.Stop()
	defer housekeep.Stop()
	s.timed(s.Housekeep)
	for {
		select {
		case <-tick.C:
			s.timed(s.tick)
		case <-s.hurry:
			s.timed(s.tick)
		case <-stats.C:
			s.timed(s.flushStats)
		case <-housekeep.C:
			s.timed(s.Housekeep)
		case <-s.closing.Done():
			return
		}
	}
}

func (s *Store) timed(job func(context.Context) error) {
	ctx, cancel := context.WithTimeout(s.closing, batchTimeout)
	defer cancel()
	switch err := job(ctx); {
	case err == nil || s.closing.Err() != nil:
	case errors.Is(err, ErrUnavailable):
		s.fail(err)
	default:
		s.log.Error("a background transaction failed", "error", err)
	}
}

func (s *Store) tick(ctx context.Context) error {
	if s.Ready() != nil {
		return s.probe(ctx)
	}
	due, err := read(ctx, s, func(q *session) (bool, error) {
		items, holds, licenses := q.due()
		overdue := value[bool](q, "SELECT EXISTS (SELECT 1 FROM events WHERE id > (SELECT settled FROM state) AND id < ?)", q.now-time.Second.Microseconds())
		return items || holds || licenses || overdue, nil
	})
	if err != nil || !due && s.unsettled.Load() < settleEvery {
		return err
	}
	return s.write(ctx, func(*tx) error {
		s.unsettled.Store(0)
		return nil
	})
}

// probe ends a failure once a write of some size commits. A few bytes may fit on a disk that is full.
func (s *Store) probe(ctx context.Context) error {
	for _, padding := range [][]byte{make([]byte, 256<<10), {}} {
		err := s.write(ctx, func(t *tx) error {
			t.exec("UPDATE state SET probe = ?", padding)
			t.noticeOutage()
			return nil
		})
		if err != nil {
			return err
		}
	}
	if s.failure.Swap(nil) != nil {
		s.log.Info("the store has recovered")
		s.signals.wake("")
	}
	return nil
}

// Housekeep notes that we are alive and how large the backlog is, and makes long unrefreshed views stale.
func (s *Store) Housekeep(ctx context.Context) error {
	for more := true; more; {
		err := s.write(ctx, func(t *tx) error {
			t.noticeOutage()
			work := t.counted(CountWork)
			t.onCommit(func() {
				for _, source := range t.settings.sourceNames {
					s.Observe(source, MetricBacklog, work.Where(CountWork, source, "", Waiting, Retrying, Blocked, Ready, Behind, Leased).Sum())
				}
			})
			if t.state.indexed < t.lastEvent {
				// Without traffic too, so that a start has few keys to read.
				t.indexKeys(keyBuckets * eventsPerTurn / 32)
			}
			for _, source := range t.settings.sourceNames {
				// A fetch that seems to lie in the future was made under a wrong clock.
				t.exec("UPDATE licenses SET due_at = 0 WHERE source = ? AND priority = ? AND due_at > ?", source, sweep, t.now)
			}
			more = t.staleUnrefreshed()
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
