package store_test

import (
	"testing"
	"time"

	"github.com/licensehook/licensehook/store"
)

func (w *world) expectChange(after *store.Lease, access string) *store.Lease {
	w.Helper()
	l := only(w.drain())
	is(w, "item", []any{label(l.Item), l.License.Access, l.License.Version > after.License.Version}, []any{"reconciled:" + after.LicenseID, access, true})
	return l
}

func TestAChangeDuringALeaseBringsAnotherItem(t *testing.T) {
	each(t, func(w *world) {
		w.purchase("evt_1", "lic_1")
		granted := only(w.lease())
		w.refetch("lic_1", revoked)
		is(w, "during the lease", labels(w.lease()), "")
		w.complete(granted)
		w.expectChange(granted, store.Denied)
		w.refetch("lic_1", revoked)
		is(w, "the same version again", labels(w.drain()), "")
		is(w, "a queue that takes no license events", labels(w.drainFrom("orders")), "")
		is(w, "a queue that takes only some", only(w.drainFrom("revocations")).License.Access, store.Denied)
	}, withQueue("orders", newQueue(true, true, "order.*")), withQueue("revocations", newQueue(true, true, "license.revoked")))
}

func TestStartingAndExpiringAreChanges(t *testing.T) {
	each(t, func(w *world) {
		w.vendor["lic_1"] = store.VendorState{Status: "active", StartsAt: w.in(time.Hour), ExpiresAt: w.in(3 * time.Hour)}
		w.purchase("evt_1", "lic_1")
		l := only(w.drain())
		is(w, "before its start", l.License.Access, store.Denied)
		for _, access := range []string{store.Granted, store.Denied} {
			w.advance(2 * time.Hour)
			l = w.expectChange(l, access)
			w.fetchAll()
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
		is(w, "item", []string{label(l.Item), l.License.Access}, []string{"evt_1", store.Denied})
		w.fail(l, store.Failure{RetryAfter: new(day)})
		is(w, "nothing new", labels(w.lease()), "")
		w.refetch("lic_1", store.VendorState{Status: "suspended"})
		w.refetch("lic_1", active)
		w.expectChange(l, store.Granted)
	})
}

func TestACancelledCarrierIsReplacedOncePerVersion(t *testing.T) {
	each(t, func(w *world) {
		w.purchase("evt_1", "lic_1")
		w.purchase("evt_2", "lic_1")
		first, second := w.itemOf("evt_1").ID, w.itemOf("evt_2").ID
		w.act(store.Cancel, first)
		is(w, "items while another can carry it", len(everything(w.ListWork, store.WorkFilter{})), 2)
		w.act(store.Cancel, second)
		is(w, "replacement", labels(w.drain()), "reconciled:lic_1")
		w.act(store.Retry, first)
		w.act(store.Cancel, first)
		is(w, "after cancelling it again", labels(w.drain()), "")

		w.refetch("lic_1", revoked)
		w.act(store.Cancel, only(everything(w.ListWork, store.WorkFilter{States: []string{store.Ready}})).ID)
		w.refetch("lic_1", revoked)
		is(w, "after cancelling the change itself", labels(w.drain()), "")
	})
}

func TestALateCompletionDoesNotSwallowAChange(t *testing.T) {
	each(t, func(w *world) {
		w.purchase("evt_1", "lic_1")
		granted := only(w.lease())
		w.advance(leaseTime)
		w.refetch("lic_1", revoked)
		w.complete(granted)
		w.expectChange(granted, store.Denied)
	})
}

func TestAQueueThatDoesNotWaitStillGetsTheView(t *testing.T) {
	each(t, func(w *world) {
		w.purchase("evt_1", "lic_1")
		w.send("evt_2", "license.renewed", "lic_1")
		is(w, "access while stale", joined(w.drain(), func(l *store.Lease) string { return l.License.Access }), "unknown unknown")
		w.fetchAll()
		l := only(w.drain())
		is(w, "once fetched", []string{label(l.Item), l.License.Access}, []string{"reconciled:lic_1", store.Granted})
	}, noWaits)
}
