package store_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

var noWaits = withQueue(queue, newQueue(false, false, "*"))

func TestLeasesGoOldestFirstAndOnePerLicense(t *testing.T) {
	each(t, func(w *world) {
		for _, id := range []string{"a1", "a2", "b1", "a3", "a4", "b2", "a5"} {
			w.send(id, "license.renewed", id[:1])
		}
		w.receive(from(other, delivery("theirs", "license.renewed", "a")))
		w.send("x", "ping", "")
		w.send("y", "ping", "")
		first := w.leaseFrom(queue, 2)
		is(w, "a short lease", labels(first), "a1 b1")
		is(w, "the rest", labels(w.lease()), "theirs x y")
		is(w, "another queue", labels(w.leaseFrom("second", 2)), "a1 b1")

		w.fail(first[0], model.Failure{RetryAfter: new(day)})
		next := w.lease()
		is(w, "after a failure", labels(next), "a2")
		w.complete(next...)
		w.act(model.Cancel, w.itemOf("a3").ID)
		next = w.lease()
		is(w, "after the next in line is cancelled", labels(next), "a4")
		must(w.HandBackWork(ctx, worker, tokens(next...)))
		w.complete(first[1])
		is(w, "after a hand back", labels(w.drain()), "a4 b2 a5")
	}, noWaits, withQueue("second", newQueue(false, false, "*")))
}

func TestABusyLicenseHidesNoOtherWork(t *testing.T) {
	each(t, func(w *world) {
		w.sendMany(4200, "lic_busy")
		w.send("last", "ping", "")
		w.leaseFrom(queue, 1)
		is(w, "behind thousands", labels(w.leaseFrom(queue, 1)), "last")
	}, noWaits)
}

func TestAReplacedTokenChangesNothing(t *testing.T) {
	each(t, func(w *world) {
		w.send("evt_1", "ping", "")
		a := only(w.lease())
		w.advance(leaseTime)
		b := only(w.lease())
		allLost := func(by model.Actor, stale ...string) {
			w.Helper()
			is(w, "complete", must(w.CompleteWork(ctx, by, stale, "")), stale)
			is(w, "fail", must(w.FailWork(ctx, by, stale, model.Failure{Permanent: true})), stale)
			is(w, "extend", must(w.ExtendWork(ctx, by, stale, day)), stale)
			is(w, "hand back", must(w.HandBackWork(ctx, by, stale)), stale)
		}
		id, _, _ := strings.Cut(b.Token, ".")
		allLost(worker, a.Token, "", "nonsense", id+".0")
		allLost(model.Actor{Source: other}, b.Token)
		allLost(model.Actor{Queues: []string{"another"}}, b.Token)
		w.complete(b, b)
		w.complete(b)
		allLost(worker, a.Token)
		is(w, "failing what is done", must(w.FailWork(ctx, worker, tokens(b), model.Failure{})), tokens(b))
		is(w, "attempts", joined(w.item(a.ID).Attempts, func(a *model.Attempt) string { return a.Worker + ":" + a.Outcome }), "w1:expired w1:done")
	})
}

func TestALeaseCanBeExtendedAndCompletedLate(t *testing.T) {
	each(t, func(w *world) {
		w.send("evt_1", "ping", "")
		l := only(w.lease())
		must(w.ExtendWork(ctx, worker, tokens(l), 3*leaseTime))
		w.advance(2 * leaseTime)
		is(w, "extended", w.item(l.ID).State, model.Leased)
		w.advance(leaseTime)
		is(w, "run out", w.item(l.ID).State, model.Ready)
		w.complete(l)
		is(w, "left", labels(w.lease()), "")
	})
}

func TestAFailingItemDiesAfterTwentyAttemptsInAboutThreeDays(t *testing.T) {
	each(t, func(w *world) {
		w.send("evt_1", "ping", "")
		start, id := w.now(), w.itemOf("evt_1").ID
		for attempt := int64(1); attempt <= 20; attempt++ {
			must(w.HandBackWork(ctx, worker, tokens(only(w.lease()))))
			l := only(w.lease())
			is(w, "attempt", l.AttemptCount, attempt)
			w.fail(l, model.Failure{Error: fmt.Sprint("error ", attempt)})
			is(w, "leased early", labels(w.lease()), "")
			w.advance(max(0, w.until(w.item(id).DueAt)))
		}
		between(w, "time to die", -w.until(start), 64*time.Hour, 73*time.Hour)
		item := w.item(id)
		is(w, "item", []any{item.State, len(item.Attempts), item.Attempts[0].Error, item.LastError}, []any{model.Dead, 20, "error 1", "error 20"})
		w.act(model.Retry, id)
		l := only(w.lease())
		is(w, "attempt after a retry", l.AttemptCount, 1)
		refused(w, failure(w.ActOnItem(ctx, operator, store.Action{ItemAction: model.Retry}, id, "")), "WRONG_STATE")
		w.fail(l, model.Failure{Permanent: true})
		is(w, "after a permanent failure", w.item(id).State, model.Dead)
	})
}

func TestAnItemThatKillsItsWorkerDies(t *testing.T) {
	each(t, func(w *world) {
		w.send("evt_1", "ping", "")
		for range 20 {
			only(w.lease())
			w.advance(day)
		}
		is(w, "state", w.itemOf("evt_1").State, model.Dead)
	})
}

func TestAReplyStaysUnderWhatClientsAccept(t *testing.T) {
	each(t, func(w *world) {
		for _, id := range []string{"a", "b", "c", "d", "e"} {
			w.receive(withBody(delivery(id, "ping", ""), strings.Repeat(id, 1<<20)))
		}
		is(w, "first reply", labels(w.lease()), "a b c")
		is(w, "second reply", labels(w.lease()), "d e")
	})
}

func TestAPausedQueueStaysPausedOverARestart(t *testing.T) {
	each(t, func(w *world) {
		check(w.SetPaused(ctx, operator, queue, true, ""))
		refused(w, w.SetPaused(ctx, operator, "typo", true, ""), "QUEUE_NOT_FOUND")
		w.send("evt_1", "ping", "")
		w.restart()
		leases := must(w.LeaseWork(ctx, store.LeaseRequest{Queue: queue, MaxItems: 1}))
		is(w, "paused", []any{len(leases.Items), leases.Held != "", only(w.summary().Queues).Paused}, []any{0, true, true})
		check(w.SetPaused(ctx, operator, queue, false, ""))
		is(w, "resumed", labels(w.lease()), "evt_1")
	})
}

func TestRevivedItemsFollowTheirLicense(t *testing.T) {
	each(t, func(w *world) {
		w.purchase("evt_1", "lic_1")
		dead := only(w.lease())
		w.fail(dead, model.Failure{Permanent: true})
		w.purchase("evt_2", "lic_1")
		w.drain()
		w.refetch("lic_1", active)
		w.send("evt_3", "license.renewed", "lic_1")
		w.act(model.Retry, dead.ID)
		is(w, "a replay while stale", must(w.Replay(ctx, operator, key("evt_2"), queue, "")).WaitReason, model.WaitState)
		is(w, "while stale", labels(w.lease()), "")
		w.fetchAll()
		is(w, "once fetched", labels(w.drain()), "evt_1 evt_3 evt_2")
	})
}
