package store_test

import (
	"slices"
	"testing"
	"time"

	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

var (
	outage      = model.FetchError{Message: "the vendor answered 503", SourceWide: true}
	notFound    = model.FetchError{Message: "no such license", NotFound: true}
	rateLimited = model.FetchError{Message: "the vendor answered 429", RateLimited: true, RetryAfter: time.Minute}
)

// reconcile makes a manual call, and runs fetcher once that waits.
func (w *world) reconcile(license string, fetcher func()) (l *model.License, err error) {
	asked := func() int { return len(everything(w.ListAudit, model.AuditFilter{Action: "license.reconcile"})) }
	before := asked()
	together(2, func(i int) {
		if i == 0 {
			l, err = w.Reconcile(ctx, operator, key(license), nil)
			return
		}
		eventually(w, "the manual call", func() bool { return asked() > before })
		fetcher()
	})
	return l, err
}

func TestFetchesGoByPriority(t *testing.T) {
	each(t, func(w *world) {
		w.known(1)
		w.put("mapped")
		w.advance(day)
		w.send("evt_1", "license.created", "announced")
		var order []string
		must(w.reconcile("asked", func() {
			for range 4 {
				f := only(w.claim(1))
				order = append(order, f.ID)
				w.answer(f)
			}
		}))
		is(w, "order", order, []string{"asked", "announced", "mapped", "lic_0"})
	})
}

func TestAManualCallWaitsForAFetchThatBeganAfterIt(t *testing.T) {
	each(t, func(w *world) {
		w.send("evt_1", "license.created", "lic_1")
		earlier := only(w.claim(1))
		l := must(w.reconcile("lic_1", func() {
			w.answer(earlier)
			check(w.FinishFetch(ctx, only(w.claim(1)), revoked))
		}))
		is(w, "access", l.Access(), model.Denied)
		refused(w, failure(w.reconcile("lic_1", func() { check(w.FailFetch(ctx, only(w.claim(1)), outage)) })), "FETCH_FAILED")
		refused(w, failure(w.reconcile("typo", func() { check(w.FailFetch(ctx, only(w.claim(1)), notFound)) })), "LICENSE_NOT_FOUND")
		w.advance(2 * day)
		is(w, "fetched later", only(w.claim(5)).ID, "lic_1")
	})
}

var twoASecond = withSource(func(s *model.SourceSettings) { s.Rate = 2 })

// shareRate has stores take turns at claiming for five seconds.
func shareRate(stores ...*world) {
	w, n := stores[0], 0
	must(w.ImportMappings(ctx, store.Import{Source: shop, Rows: rows(50)}))
	for turn, end := 0, w.in(5*time.Second); w.now() < end; turn++ {
		n += len(stores[turn%len(stores)].claim(50))
		w.db.clock.Add(99_000)
	}
	is(w, "fetches in five seconds", n, 10)
}

func TestFetchesKeepToTheRate(t *testing.T) { each(t, func(w *world) { shareRate(w) }, twoASecond) }

func TestA429PausesItsWholeSourceForACappedTime(t *testing.T) {
	each(t, func(w *world) {
		w.sendMany(50, "lic_1")
		w.send("second", "license.created", "lic_2")
		w.receive(from(other, delivery("theirs", "license.created", "lic_1")))
		limited := rateLimited
		limited.RetryAfter = 365 * day
		check(w.FailFetch(ctx, only(w.claim(1)), limited))
		w.restart()
		claim := must(w.ClaimFetches(ctx, shop, 5))
		is(w, "fetches", len(claim.Fetches), 0)
		between(w, "pause", claim.Pause, 59*time.Minute, time.Hour)
		refused(w, failure(w.Reconcile(ctx, operator, key("lic_1"), nil)), "FETCH_FAILED")
		is(w, "another source", len(must(w.ClaimFetches(ctx, other, 5)).Fetches), 1)
		w.advance(time.Hour)
		is(w, "merged fetches", w.fetchAll(), 2)
	})
}

func TestOnlyAFetchThatBeganAfterTheEventCounts(t *testing.T) {
	each(t, func(w *world) {
		w.put("lic_1")
		w.send("evt_1", "license.created", "lic_1")
		hanging := only(w.claim(5))
		w.send("evt_2", "license.updated", "lic_1")
		is(w, "fetches meanwhile", len(w.claim(5)), 0)
		w.answer(hanging)
		is(w, "access", w.license("lic_1").Access(), model.Unknown)
		is(w, "work", labels(w.lease()), "")
		w.vendor["lic_1"] = revoked
		is(w, "further fetches", w.fetchAll(), 1)
		is(w, "access of each item", joined(w.drain(), func(l *store.Lease) model.Access { return l.License.Access() }), "denied denied")
	})
}

func TestAFetchThatIsAbandonedIsMadeAgain(t *testing.T) {
	each(t, func(w *world) {
		w.send("evt_1", "license.created", "lic_1")
		check(w.HandBackFetch(ctx, only(w.claim(5))))
		lost := only(w.claim(5))
		w.advance(fetchTimeout)
		is(w, "fetches under the token", len(w.claim(5)), 0)
		w.advance(time.Minute)
		check(w.FinishFetch(ctx, only(w.claim(5)), revoked))
		w.answer(lost)
		check(w.FailFetch(ctx, lost, outage))
		l := w.license("lic_1")
		is(w, "view", []any{l.Access(), l.LastError}, []any{model.Denied, ""})
	})
}

func TestEveryEventGetsASecondFetch(t *testing.T) {
	each(t, func(w *world) {
		w.purchase("evt_1", "lic_1")
		w.drain()
		w.vendor["lic_1"] = model.VendorState{Status: "active", Plan: "pro"}
		w.advance(secondFetch - time.Minute)
		is(w, "early", w.fetchAll(), 0)
		w.advance(time.Minute)
		is(w, "on time", w.fetchAll(), 1)
		is(w, "the late change", only(w.drain()).License.Plan, "pro")
		w.advance(day - time.Minute)
		is(w, "before the sweep", w.fetchAll(), 0)
		w.advance(time.Minute)
		is(w, "the sweep", w.fetchAll(), 1)
	})
}

func TestAGrantAfterADenyingEventIsDoubted(t *testing.T) {
	each(t, func(w *world) {
		w.known(3)
		w.vendor["lic_2"] = revoked
		for _, id := range []string{"lic_0", "lic_1", "lic_2"} {
			w.send("revoked_"+id, "license.revoked", id)
		}
		w.fetchAll()
		is(w, "a denial needs no second look", labels(w.drain()), "revoked_lic_2")
		w.purchase("later", "lic_0")
		is(w, "access in doubt", w.access("lic_0", "lic_1"), "unknown unknown")
		w.vendor["lic_0"] = revoked
		w.advance(secondFetch)
		w.fetchAll()
		is(w, "access afterwards", joined(w.drain(), func(l *store.Lease) string { return l.Event.LicenseID + ":" + string(l.License.Access()) }), "lic_0:denied lic_1:granted lic_0:denied")
	})
}

func TestFailedFetchesBackOffAndChangeNoState(t *testing.T) {
	each(t, func(w *world) {
		w.put("lic_1")
		w.send("evt_1", "license.created", "lic_1")
		for n := range 17 {
			check(w.FailFetch(ctx, only(w.claim(5)), notFound))
			l, want := w.license("lic_1"), min(time.Second<<n, 10*time.Minute)
			if n >= 15 {
				want = 6 * time.Hour
			}
			between(w, "delay", w.until(l.DueAt), want*89/100, want)
			is(w, "view", []any{l.Access(), l.Version, l.LastError}, []any{model.Unknown, 0, notFound.Message})
			is(w, "early fetches", len(w.claim(5)), 0)
			w.advance(want)
		}
		is(w, "why it waits", w.itemOf("evt_1").WaitDetail, "its license could not be fetched: no such license")
		w.checkCounts()
		w.fetchAll()
		is(w, "failing", len(w.licenses("", model.Failing)), 0)
		is(w, "work", labels(w.drain()), "evt_1")
	})
}

func TestTheEndOfAnOutageEndsEveryBackoff(t *testing.T) {
	each(t, func(w *world) {
		w.send("evt_1", "license.created", "lic_1")
		for range 10 {
			w.advance(time.Hour)
			check(w.FailFetch(ctx, only(w.claim(5)), outage))
		}
		is(w, "down", w.source().DownSince != 0, true)
		w.send("evt_2", "license.created", "lic_2")
		is(w, "fetches", w.fetchAll(), 2)
		is(w, "down afterwards", w.source().DownSince, 0)
	})
}

func TestAViewGoesStaleAfterADayOfFailing(t *testing.T) {
	each(t, func(w *world) {
		w.known(2)
		w.advance(day)
		tried := only(w.claim(1))
		check(w.FailFetch(ctx, tried, rateLimited))
		w.advance(day - time.Hour)
		is(w, "within the day", w.access("lic_0", "lic_1"), "granted granted")
		w.advance(2 * time.Hour)
		is(w, "whether or not it was tried", w.access("lic_0", "lic_1"), "unknown unknown")
		is(w, "listed as stale", len(w.licenses(shop, model.Stale)), 2)
		w.fetchAll()
		is(w, "recovered", w.access("lic_0", "lic_1"), "granted granted")
		is(w, "work", labels(w.drain()), "")
	})
}

func TestTheSweepTakesTheLongestUnfetchedFirst(t *testing.T) {
	each(t, func(w *world) {
		w.known(3)
		for _, id := range []string{"lic_1", "lic_2", "lic_0"} {
			must(w.reconcile(id, func() { w.fetchAll() }))
		}
		w.advance(2 * day)
		is(w, "order", []string{only(w.claim(1)).ID, only(w.claim(1)).ID, only(w.claim(1)).ID}, []string{"lic_1", "lic_2", "lic_0"})
	})
}

func (w *world) sweep() []any {
	s := w.source().Sweep
	return []any{s.Cause, s.Done, s.Total, s.FinishedAt != 0}
}

func TestReconcilingEverythingSurvivesA429AndARestart(t *testing.T) {
	each(t, func(w *world) {
		w.known(10)
		w.send("evt_1", "license.renewed", "lic_0")
		earlier := only(w.claim(1))
		must(w.ReconcileAll(ctx, operator, shop, ""))
		half := w.claim(5)
		w.answer(earlier)
		for _, f := range half[:3] {
			w.answer(f)
		}
		check(w.FailFetch(ctx, half[3], notFound))
		check(w.FailFetch(ctx, half[4], rateLimited))
		w.send("evt_2", "license.created", "lic_new")
		w.restart()
		is(w, "fetches while paused", w.fetchAll(), 0)
		is(w, "halfway", w.sweep(), []any{"operator", 4, 10, false})
		w.advance(secondFetch)
		w.fetchAll()
		is(w, "at the end", w.sweep(), []any{"operator", 10, 10, true})
		is(w, "not found", w.source().NotFound, 1)
	})
}

func TestAMistypedLicenseDoesNotKeepASweepOpen(t *testing.T) {
	each(t, func(w *world) {
		stopped := make(chan struct{})
		close(stopped)
		refused(w, failure(w.Reconcile(ctx, operator, key("typo"), stopped)), "FETCH_FAILED")
		earlier := only(w.claim(1))
		must(w.ReconcileAll(ctx, operator, shop, ""))
		check(w.FailFetch(ctx, earlier, notFound))
		for range 2 {
			w.advance(time.Hour)
			for _, f := range w.claim(1) {
				check(w.FailFetch(ctx, f, notFound))
			}
		}
		is(w, "sweep", w.sweep(), []any{"operator", 1, 1, true})
		refused(w, failure(w.GetLicense(ctx, key("typo"))), "LICENSE_NOT_FOUND")
		is(w, "licenses", w.summary().Counts.Of(model.CountLicenses, "", "").Sum(), 0)
	})
}

func TestOnlyALongOutageReconcilesEverything(t *testing.T) {
	each(t, func(w *world) {
		w.known(3)
		downFor := func(d time.Duration) {
			w.reopen()
			w.db.clock.Add(d.Microseconds())
			w.serve()
		}
		check(w.Housekeep(ctx))
		downFor(5 * time.Hour)
		is(w, "fetches after a short one", w.fetchAll(), 0)
		downFor(7 * time.Hour)
		is(w, "fetches after a long one", w.fetchAll(), 3)
		is(w, "sweep", w.sweep(), []any{"outage", 3, 3, true})
	}, func(s *model.Settings) { s.OutageThreshold = 6 * time.Hour })
}

func TestOneBrokenLicenseEndsNoOtherBackoff(t *testing.T) {
	each(t, func(w *world) {
		w.send("evt_1", "license.created", "unknown")
		for range 10 {
			w.advance(time.Hour)
			check(w.FailFetch(ctx, only(w.claim(5)), notFound))
		}
		w.send("evt_2", "license.created", "broken")
		check(w.FailFetch(ctx, only(w.claim(5)), outage))
		w.send("evt_3", "license.created", "fine")
		w.answer(only(w.claim(1)))
		is(w, "the unknown one is due", slices.ContainsFunc(w.claim(5), func(f model.Fetch) bool { return f.ID == "unknown" }), false)
	})
}

func TestEventsThatComeWhileAFetchIsDueStillGetTheirSecondFetch(t *testing.T) {
	each(t, func(w *world) {
		w.put("lic_1")
		w.send("evt_1", "license.created", "lic_1")
		w.advance(2 * secondFetch)
		w.send("evt_2", "license.revoked", "lic_1")
		w.advance(secondFetch / 2)
		is(w, "fetches", w.fetchAll(), 1)
		is(w, "a granting answer to the denying event", w.license("lic_1").Access(), model.Unknown)
		w.advance(secondFetch / 2)
		is(w, "second fetches", w.fetchAll(), 1)
		is(w, "work", labels(w.drain()), "evt_1 evt_2")
	})
}
