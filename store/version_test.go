package store_test

import (
	"testing"
	"time"

	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

func (w *world) expectChange(after *store.Lease, access model.Access) *store.Lease {
	w.Helper()
	l := only(w.drain())
	is(w, "item", []any{label(l.Item), l.License.Access(), l.License.Version > after.License.Version}, []any{"reconciled:" + after.Event.LicenseID, access, true})
	return l
}

func TestAChangeDuringALeaseBringsAnotherItem(t *testing.T) {
	each(t, func(w *world) {
		w.purchase("evt_1", "lic_1")
		granted := only(w.lease())
		w.refetch("lic_1", revoked)
		is(w, "during the lease", labels(w.lease()), "")
		w.complete(granted)
		w.expectChange(granted, model.Denied)
		w.refetch("lic_1", revoked)
		is(w, "the same version again", labels(w.drain()), "")
		is(w, "a queue that takes no license events", labels(w.drainFrom("orders")), "")
		is(w, "a queue that takes only some", only(w.drainFrom("revocations")).License.Access(), model.Denied)
	}, withQueue("orders", newQueue(true, true, "order.*")), withQueue("revocations", newQueue(true, true, "license.revoked")))
}

func TestStartingAndExpiringAreChanges(t *testing.T) {
	each(t, func(w *world) {
		w.vendor["lic_1"] = model.VendorState{Status: "active", StartsAt: w.in(time.Hour), ExpiresAt: w.in(3 * time.Hour)}
		w.purchase("evt_1", "lic_1")
		l := only(w.drain())
		is(w, "before its start", l.License.Access(), model.Denied)
		for _, access := range []model.Access{model.Granted, model.Denied} {
			w.advance(2 * time.Hour)
			w.fetchAll()
			l = w.expectChange(l, access)
			w.refetch("lic_1", w.vendor["lic_1"])
			is(w, "version after a fetch", w.license("lic_1").Version, l.License.Version)
		}
	})
}

func TestVersionsRiseWhenTheClockGoesBack(t *testing.T) {
	each(t, func(w *world) {
		w.purchase("evt_1", "lic_1")
		before := only(w.drain())
		w.send("evt_2", "license.updated", "lic_1")
		f := only(w.claim(1))
		w.advance(-time.Hour)
		check(w.FinishFetch(ctx, f, revoked))
		is(w, "version", only(w.drain()).License.Version, before.License.Version+1)
	})
}

func TestAPendingItemCarriesChangesButARetryingOneDoesNot(t *testing.T) {
	each(t, func(w *world) {
		w.purchase("evt_1", "lic_1")
		w.refetch("lic_1", revoked)
		l := only(w.lease())
		is(w, "item", []any{label(l.Item), l.License.Access()}, []any{"evt_1", model.Denied})
		w.fail(l, model.Failure{RetryAfter: new(day)})
		is(w, "nothing new", labels(w.lease()), "")
		w.refetch("lic_1", model.VendorState{Status: "suspended"})
		w.refetch("lic_1", active)
		w.expectChange(l, model.Granted)
	})
}

func TestACancelledItemStaysCancelled(t *testing.T) {
	each(t, func(w *world) {
		cancel := func(id int64) error {
			return failure(w.ActOnItem(ctx, operator, store.Action{ItemAction: model.Cancel}, id, ""))
		}
		w.purchase("evt_1", "lic_1")
		w.purchase("evt_2", "lic_1")
		check(cancel(w.itemOf("evt_1").ID))
		check(cancel(w.itemOf("evt_2").ID))
		w.refetch("lic_1", active)
		is(w, "work after cancelling a purchase", labels(w.drain()), "")

		w.vendor["lic_1"] = revoked
		w.send("evt_3", "license.revoked", "lic_1")
		w.send("evt_4", "license.updated", "lic_1")
		w.fetchAll()
		is(w, "while another item would bring the change", w.item(w.itemOf("evt_3").ID).CarriesChange, false)
		check(cancel(w.itemOf("evt_3").ID))
		last := w.item(w.itemOf("evt_4").ID)
		is(w, "the last item that would", last.CarriesChange, true)
		refused(w, cancel(last.ID), "CARRIES_CHANGE")
		bulk := must(w.ActOnItems(ctx, store.Bulk{By: operator}, store.Action{ItemAction: model.Cancel}, model.WorkFilter{}))
		is(w, "changed and skipped in bulk", []any{bulk.Changed, len(bulk.Skipped)}, []any{0, 1})
		w.act(model.Cancel, last.ID)
		w.refetch("lic_1", revoked)
		is(w, "work after dropping the change", labels(w.drain()), "")

		w.refetch("lic_1", active)
		is(w, "the next change", labels(w.drain()), "reconciled:lic_1")
	})
}

func TestALateCompletionDoesNotSwallowAChange(t *testing.T) {
	each(t, func(w *world) {
		w.purchase("evt_1", "lic_1")
		granted := only(w.lease())
		w.advance(leaseTime)
		w.refetch("lic_1", revoked)
		w.complete(granted)
		w.expectChange(granted, model.Denied)
	})
}

func TestAQueueThatDoesNotWaitStillGetsTheView(t *testing.T) {
	each(t, func(w *world) {
		w.purchase("evt_1", "lic_1")
		w.send("evt_2", "license.renewed", "lic_1")
		is(w, "access while stale", joined(w.drain(), func(l *store.Lease) model.Access { return l.License.Access() }), "unknown unknown")
		w.fetchAll()
		l := only(w.drain())
		is(w, "once fetched", []any{label(l.Item), l.License.Access()}, []any{"reconciled:lic_1", model.Granted})
	}, noWaits)
}
