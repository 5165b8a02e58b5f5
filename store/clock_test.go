package store_test

import (
	"context"
	"testing"
	"time"

	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

func TestAClockThatIsPutBackStopsNoFetchOrJob(t *testing.T) {
	each(t, func(w *world) {
		runs := 0
		job := func(context.Context) error { runs++; return nil }
		check(w.RunJob(ctx, "chore", time.Minute, job))
		w.send("evt_1", "license.created", "lic_1")
		check(w.FailFetch(ctx, only(w.claim(1)), model.FetchError{Message: "slow down", RateLimited: true, RetryAfter: time.Second}))

		w.advance(-30 * day)
		w.send("evt_2", "license.created", "lic_2")
		w.claim(1)
		w.advance(day)
		is(w, "fetched", only(w.claim(1)).ID, "lic_2")
		check(w.RunJob(ctx, "chore", time.Minute, job))
		is(w, "runs", runs, 2)
	})
}

func TestAClockThatRanAheadLeavesNobodyDenied(t *testing.T) {
	each(t, func(w *world) {
		w.vendor["lic_1"] = model.VendorState{Status: "active", ExpiresAt: w.in(100 * day)}
		w.purchase("evt_1", "lic_1")
		w.advance(2 * secondFetch)
		w.fetchAll()
		w.drain()

		w.advance(365 * day)
		w.fetchAll()
		wrong := only(w.drain()).License
		is(w, "under the wrong clock", wrong.Access(), model.Denied)

		w.advance(-365 * day)
		w.fetchAll()
		right := only(w.drain()).License
		is(w, "under the right clock", []any{right.Access(), right.Version > wrong.Version}, []any{model.Granted, true})
		w.advance(day + time.Hour)
		is(w, "the next day's sweep", w.fetchAll(), 1)
	})
}

func TestAClockThatIsAMonthAheadForAMomentLeavesNoTrace(t *testing.T) {
	// With no patience the jump is believed and has to be undone, as after one that lasts.
	for name, patience := range map[string]time.Duration{"ignored": time.Hour, "believed": 0} {
		t.Run(name, func(t *testing.T) {
			each(t, func(w *world) {
				w.known(2)
				before := w.now()
				w.advance(30 * day)
				w.vendor["lic_1"] = revoked
				w.send("evt_0", "license.renewed", "lic_0")
				w.send("evt_1", "license.revoked", "lic_1")
				w.Tally(model.Tally{Kind: model.TallySecret, Subject: "main"})
				w.advance(-30*day + 2*time.Second)

				w.fetchAll()
				is(w, "work", joined(w.drain(), func(l *store.Lease) model.Access { return l.License.Access() }), "granted denied")
				w.send("evt_2", "ping", "")
				w.drain()
				between(w, "age of the last delivery", -w.until(w.summary().Tallies.Latest(model.TallySecret, "main").LastAt), -time.Minute, time.Minute)
				thisHour := everything(w.ListEvents, model.EventFilter{Since: before, Until: w.in(time.Hour)})
				is(w, "this hour's newest event", thisHour[0].EventID, "evt_2")
				if patience > 0 {
					is(w, "this hour's events", len(thisHour), 3)
				}

				w.configure(func(s *model.Settings) { s.ClockPatience = 0 })
				is(w, "items purged a month later", w.purgeAfter(31*day).Items, 3)
				is(w, "fetches then", w.fetchAll(), 2)
			}, func(s *model.Settings) { s.ClockPatience = patience })
		})
	}
}
