package store_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/model"
)

func TestEachQueueWaitsForWhatItAskedFor(t *testing.T) {
	each(t, func(w *world) {
		expect := func(when, eventID, want string) {
			w.Helper()
			var got []string
			for _, name := range []string{queue, "mapping", "state", "neither"} {
				item := only(everything(w.ListWork, model.WorkFilter{Queue: name, EventID: eventID}))
				got = append(got, fmt.Sprint(item.State, ":", item.WaitReason))
			}
			is(w, when, strings.Join(got, " "), want)
		}
		const unfetched = "waiting:license_state ready: waiting:license_state ready:"
		const unmapped = "waiting:mapping waiting:mapping ready: ready:"
		const ready = "ready: ready: ready: ready:"
		const inTurn = "waiting:license_state waiting:turn waiting:license_state waiting:turn"
		w.send("ping", "ping", "")
		expect("about no license", "ping", ready)
		w.send("evt_1", "license.created", "lic_1")
		expect("at first", "evt_1", "waiting:mapping waiting:mapping waiting:license_state ready:")
		is(w, "unmapped licenses", only(w.licenses(shop, model.Unmapped)).LicenseID, "lic_1")
		w.fetchAll()
		expect("fetched", "evt_1", unmapped)
		w.put("lic_1")
		expect("mapped", "evt_1", ready)
		for _, id := range []string{"evt_2", "evt_3"} {
			w.send(id, "license.renewed", "lic_1")
			expect("a new event", id, inTurn)
			expect("the one before it", "evt_1", unfetched)
		}
		w.fetchAll()
		expect("fetched again", "evt_1", ready)
		check(w.DeleteMapping(ctx, operator, key("lic_1"), store.MappingChange{}, ""))
		expect("unmapped", "evt_1", unmapped)
	}, withQueue("mapping", newQueue(true, false, "*")), withQueue("state", newQueue(false, true, "*")), withQueue("neither", newQueue(false, false, "*")))
}

func TestChangedWaitsApplyToStoredItems(t *testing.T) {
	each(t, func(w *world) {
		count := func(state model.ItemState) int64 { return w.summary().Counts.Work("", queue, state) }
		together(520, func(i int) { w.receive(delivery(fmt.Sprint("evt_", i), "license.created", fmt.Sprint("lic_", i%50))) })
		w.reopen()
		w.configure(withQueue(queue, newQueue(false, false, "*")))
		is(w, "ready without waits", count(model.Ready), 50)
		leases := w.lease()
		is(w, "leased", []any{len(leases), leases[0].License.Access(), leases[0].Mapping == nil}, []any{50, model.Unknown, true})
		w.configure(withQueue(queue, newQueue(true, true, "*")))
		is(w, "waiting again", count(model.Waiting), 470)
	})
}

func TestARemovedQueueTakesNothingNewButDrains(t *testing.T) {
	each(t, func(w *world) {
		w.send("evt_1", "license.created", "lic_1")
		w.reopen()
		w.configure(func(s *model.Settings) { delete(s.Queues, "old") })
		w.send("evt_2", "ping", "")
		w.fetchAll()
		is(w, "left over", labels(w.drainFrom("old")), "evt_1")
		w.refetch("lic_1", revoked)
		is(w, "afterwards", labels(w.drainFrom("old")), "")
		refused(w, failure(w.LeaseWork(ctx, store.LeaseRequest{Queue: "typo", MaxItems: 1})), "QUEUE_NOT_FOUND")
	}, withQueue("old", newQueue(false, true, "*")))
}

func TestWithoutAnAPIKeyItemsWaitAndSayWhy(t *testing.T) {
	each(t, func(w *world) {
		w.purchase("evt_1", "lic_1")
		is(w, "why", w.itemOf("evt_1").WaitDetail, model.NoAPIKey)
		refused(w, failure(w.Reconcile(ctx, operator, key("lic_1"), nil)), "NO_API_KEY")
		refused(w, failure(w.ReconcileAll(ctx, operator, shop, "")), "NO_API_KEY")
		w.configure(withSource(func(s *model.SourceSettings) { s.HasAPIKey = true }))
		w.fetchAll()
		is(w, "with a key", labels(w.drain()), "evt_1")
	}, withSource(func(s *model.SourceSettings) { s.HasAPIKey = false }))
}

func TestAWaitingWorkerGetsNewWorkUnlessItsTokenIsGone(t *testing.T) {
	each(t, func(w *world) {
		// wait leases with a long poll, and calls then once the first look has found nothing.
		wait := func(r store.LeaseRequest, then func()) (leases store.Leases, err error) {
			looked := make(chan struct{}, 100)
			w.db.intercept(func(s db.Statement) error {
				if strings.Contains(s.SQL, "FROM work_items") && len(looked) == 0 {
					looked <- struct{}{}
				}
				return nil
			})
			r.Queue, r.MaxItems, r.Duration, r.Wait = queue, 1, leaseTime, time.Minute
			together(2, func(i int) {
				if i == 0 {
					leases, err = w.LeaseWork(ctx, r)
					return
				}
				<-looked
				then()
			})
			return leases, err
		}
		is(w, "woken", labels(must(wait(store.LeaseRequest{}, func() { w.send("evt_1", "ping", "") })).Items), "evt_1")
		stop := make(chan struct{})
		is(w, "stopped", labels(must(wait(store.LeaseRequest{Stop: stop}, func() { close(stop) })).Items), "")
		forbidden := store.LeaseRequest{StillAllowed: func(context.Context) error { return model.ErrForbidden }}
		is(w, "revoked", failure(wait(forbidden, func() { w.send("evt_2", "ping", "") })), model.ErrForbidden)
		is(w, "its item", w.itemOf("evt_2").State, model.Ready)
	})
}
