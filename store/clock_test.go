package store_test

import (
	"context"
	"testing"
	"time"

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
