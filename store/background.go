package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/licensehook/licensehook/store/internal/admin"
	"github.com/licensehook/licensehook/store/model"
)

const (
	tickEvery       = 250 * time.Millisecond
	statisticsEvery = time.Second
	housekeepEvery  = 15 * time.Second
)

func (s *Store) startLoops() {
	s.background.Go(func() { s.db.Serve(s.closing, s.hear, s.Report) })
	s.background.Go(func() { s.repeat("timers", tickEvery, "", s.tick) })
	s.background.Go(func() { s.repeat("statistics", statisticsEvery, "", s.saveStatistics) })
	s.background.Go(func() { s.repeat("housekeeping", housekeepEvery, walkTopic, s.Housekeep) })
}

// repeat runs a job until the store closes, with a pause in between that a topic may cut short.
func (s *Store) repeat(name string, pause time.Duration, topic string, job func(context.Context) error) {
	for s.closing.Err() == nil {
		var woken <-chan struct{}
		if topic != "" {
			woken = s.signals.watch(topic)
		}
		err := job(s.closing)
		if s.closing.Err() != nil {
			return
		}
		if errors.Is(err, model.ErrUnavailable) {
			s.fail(err)
		}
		s.Report(name, err)
		select {
		case <-time.After(pause):
		case <-woken:
		case <-s.closing.Done():
		}
	}
}

// Report notes how some background work of this process went. Troubles lists it for as long as it fails.
func (s *Store) Report(name string, err error) {
	// A database that is unavailable has an alarm of its own.
	if err == nil || errors.Is(err, model.ErrUnavailable) && s.Ready() != nil {
		s.troubles.Delete(name)
	} else if last, _ := s.troubles.Swap(name, err.Error()); last != err.Error() {
		s.log.Error("background work is failing", "work", name, "error", err)
	}
}

// Troubles lists this process's background work that is failing.
func (s *Store) Troubles() (failing []*model.Job) {
	for name, problem := range s.troubles.Range {
		failing = append(failing, &model.Job{Name: name.(string), LastError: problem.(string)})
	}
	slices.SortFunc(failing, func(a, b *model.Job) int { return cmp.Compare(a.Name, b.Name) })
	return failing
}

// tick does what has to happen promptly, even if nobody calls.
func (s *Store) tick(ctx context.Context) error {
	if s.Ready() != nil {
		return s.probe(ctx)
	}
	if err := s.passTime(ctx); err != nil {
		return err
	}
	return s.wakeMissedWaiters(ctx)
}

// probe ends a failure once a write of some size commits. A few bytes may fit on a disk that is full.
func (s *Store) probe(ctx context.Context) error {
	for _, size := range []int{256 << 10, 0} {
		if err := s.write(ctx, admin.WritePadding(size)); err != nil {
			return err
		}
	}
	if err := s.noteAlive(ctx); err != nil {
		return err
	}
	if s.failure.Swap(nil) != nil {
		s.log.Info("the store has recovered")
		s.hear(everyTopic)
	}
	return nil
}

// Housekeep does the chores that are not urgent, each in bounded steps. One that fails does not keep the others from running.
func (s *Store) Housekeep(ctx context.Context) error {
	if err := s.noteAlive(ctx); err != nil {
		return err
	}
	return errors.Join(
		s.passTime(ctx), s.observeBacklog(ctx), s.giveUpOnViews(ctx), s.askBeforeExpiries(ctx),
		s.finishWalks(ctx), s.freeBlockedItems(ctx), s.finishErasures(ctx), s.scrub(ctx),
	)
}
