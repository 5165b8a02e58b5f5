package store_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/licensehook/licensehook/store/model"
)

func (w *world) runsJob() (ran bool) {
	check(w.RunJob(ctx, "purge", time.Hour, func(context.Context) error { ran = true; return nil }))
	return ran
}

// shareJob has one store run a job while the other tries to.
func shareJob(w, second *world) {
	check(w.RunJob(ctx, "purge", time.Hour, func(context.Context) error {
		is(w, "beside a running job", second.runsJob(), false)
		return nil
	}))
	w.advance(59 * time.Minute)
	is(w, "within the interval", second.runsJob(), false)
	w.advance(time.Minute)
	failsWith(w, w.RunJob(ctx, "purge", time.Hour, func(context.Context) error {
		w.advance(time.Minute)
		is(w, "once the hold has lapsed", second.runsJob(), true)
		return errors.New("too late")
	}), "too late")
	is(w, "a replaced run's failure", len(w.summary().FailingJobs), 0)
}

func TestAJobRunsOncePerInterval(t *testing.T) { each(t, func(w *world) { shareJob(w, w) }) }

func TestAFailedOrInterruptedJobRunsAgainSoon(t *testing.T) {
	each(t, func(w *world) {
		stopping, stop := context.WithCancel(ctx)
		defer stop()
		is(w, "interrupted", w.RunJob(stopping, "purge", time.Hour, func(c context.Context) error { stop(); return c.Err() }), context.Canceled)
		fail := func() {
			failsWith(w, w.RunJob(ctx, "purge", time.Hour, func(context.Context) error { return errors.New("no room") }), "no room")
			is(w, "shown", only(w.summary().FailingJobs).LastError, "no room")
		}
		fail()
		is(w, "at once", w.runsJob(), false)
		w.advance(5 * time.Minute)
		is(w, "after five minutes", w.runsJob(), true)
		is(w, "failing after a success", len(w.summary().FailingJobs), 0)
		w.advance(time.Hour)
		fail()
		check(w.ForgetJob(ctx, "purge"))
		is(w, "failing once forgotten", len(w.summary().FailingJobs), 0)
	})
}

func TestNoticesAreReplacedAndRemoved(t *testing.T) {
	each(t, func(w *world) {
		gone := model.Notice{Name: "a", Title: "Dead work", GoneSince: 5}
		for _, n := range []model.Notice{{Name: "a", Title: "Dead work"}, {Name: "b", Title: "Outage"}, gone, {Name: "b"}} {
			check(w.PutNotice(ctx, n))
		}
		is(w, "notice", *only(must(w.Notices(ctx))), gone)
	})
}
