package server_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/simulator"
)

// granted sells a license, and returns it as the worker has completed it.
func (r *rig) granted(l simulator.License) (id string, item reply) {
	r.t.Helper()
	id = r.purchase(l)
	return id, r.complete(r.lease().has(fields{"license.license_id": id, "license.access": "ACCESS_GRANTED"}))
}

// newerThan requires the item's license to have a higher version than an earlier item's.
func (a reply) newerThan(earlier reply) reply {
	a.t.Helper()
	if a.Get("license.version").Int() <= earlier.Get("license.version").Int() {
		a.t.Errorf("the version did not rise:\n%v\n%v", earlier, a)
	}
	return a
}

// failVendor answers the calls that fail takes, and passes the others to the simulator.
func (r *rig) failVendor(fail func(w http.ResponseWriter, licenseID string) bool) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if !fail(w, request.URL.Path[strings.LastIndex(request.URL.Path, "/")+1:]) {
			r.Sim.Handler().ServeHTTP(w, request)
		}
	}))
	r.t.Cleanup(proxy.Close)
	r.reload(func(c *config.Config) { c.Sources["default"].APIURL = proxy.URL })
}

func TestARevocationAndAPurchaseOvertakeABurstOfRenewals(t *testing.T) {
	r := newRig(t, noSecondFetch, func(c *config.Config) {
		c.Sources["default"].APIRate, c.Attention.WaitingAfter = config.DefaultSource().APIRate, time.Millisecond
	})
	id, _ := r.granted(simulator.License{})
	for i := range 300 {
		r.accept(madeUp(fmt.Sprint("evt_", i), "license.renewed", r.Sim.Put(simulator.License{}).ID))
	}
	if source := r.call("GetStatus", nil).at("sources.0"); source.Get("awaited_fetches").Int() < 200 || source.text("fetch_wait") == "" {
		t.Errorf("the wait is not shown: %v", source)
	}
	r.needs("WORK_WAITING").has(fields{"cause": containing("licenses wait for a fetch")})

	r.accept(r.event(r.Sim.Revoke(id, simulator.Silent)))
	before := r.Sim.GetCalls()
	r.complete(r.lease().has(fields{"event.type": "license.revoked", "license.access": "ACCESS_DENIED"}))
	r.granted(simulator.License{})
	// Ten fetches take two seconds at this rate.
	if n := r.Sim.GetCalls() - before; n > 10 {
		t.Errorf("the two took %d fetches", n)
	}
}

func TestALastMomentRenewalWithNoWebhookLocksNobodyOut(t *testing.T) {
	r := newRig(t, noSecondFetch)
	id, before := r.granted(simulator.License{ExpiresAt: time.Now().Add(3 * time.Second)})
	r.event(r.Sim.Renew(id, time.Hour, simulator.Silent))
	r.lease().has(fields{"event.type": "license.reconciled", "license.access": "ACCESS_GRANTED"}).newerThan(before)
	r.call("GetTimeline", fields{"license_id": id}).has(fields{`entries.#(change.access=="ACCESS_DENIED")#|#`: 0})
}

func TestALicenseWhoseEventsOutrunItsFetchesStillHandsOutItsRevocation(t *testing.T) {
	r := newRig(t, noSecondFetch)
	id, _ := r.granted(simulator.License{})
	// An event comes during every fetch.
	var events atomic.Int64
	r.Sim.OnGet(func(ctx context.Context, _ string) {
		_, _ = r.Sim.Send(ctx, madeUp(fmt.Sprint("evt_", events.Add(1)), "license.updated", id))
	})
	defer r.Sim.OnGet(nil)
	r.accept(r.event(r.Sim.Revoke(id, simulator.Silent)))
	r.lease().has(fields{"event.type": "license.revoked", "license.access": "ACCESS_DENIED"})
}

func TestAManualFetchThatTheVendorLagsGetsASecond(t *testing.T) {
	r := newRig(t, noSecondFetch)
	id, before := r.granted(simulator.License{})
	r.reload(func(c *config.Config) { c.Sources["default"].SecondFetchDelay = 2 * time.Second })
	r.flip(func(s *simulator.Switches) { s.Lag = time.Hour })
	r.event(r.Sim.Revoke(id, simulator.Silent))
	r.call("Reconcile", fields{"license_id": id}).has(fields{"access": "ACCESS_GRANTED"})
	r.flip(func(s *simulator.Switches) { s.Lag = 0 })
	r.leaseLaterDenial(before)
}

func TestWorkersHearOfANewOwnerAndOfNone(t *testing.T) {
	overBoth(t, func(_ *testing.T, r *rig) {
		id, first := r.granted(simulator.License{})
		r.call("PutMapping", fields{"license_id": id, "order_id": "o-2", "customer_id": "another", "replace": true})
		second := r.complete(r.lease().has(fields{"mapping.customer_id": "another", "license.access": "ACCESS_GRANTED"}).newerThan(first))
		r.call("PutMapping", fields{"license_id": id, "order_id": "o-2", "customer_id": "another", "note": "only a note", "replace": true})
		r.nothingToLease()

		r.call("DeleteMapping", fields{"license_id": id})
		removal := r.lease().has(fields{"mapping.removed": true, "mapping.customer_id": nil, "license.mapped": false}).newerThan(second)
		// A handler that asks the ledger on every granted item gets through.
		r.call("BeginOperation", fields{"license_id": id, "effect": "email", "once": true, "lease_token": removal.text("lease_token")}).
			has(fields{"decision": "DECISION_DONE"})
		r.complete(removal)
		r.accept(r.event(r.Sim.Revoke(id, simulator.Silent)))
		r.lease().has(fields{"mapping.removed": true, "license.access": "ACCESS_DENIED"}).newerThan(removal)
	}, noSecondFetch)
}

func TestAMistakenMappingIsUndoneLedgerIncluded(t *testing.T) {
	overBoth(t, func(_ *testing.T, r *rig) {
		email := func(name fields) reply {
			name["effect"], name["once"] = "email", true
			return r.call("BeginOperation", name)
		}
		done := r.call("FinishOperation", fields{
			"token": email(fields{"order_id": "A", "line_id": "1"}).text("token"), "outcome": "OUTCOME_SUCCEEDED", "result": "sent to A",
		}).text("operation.id")
		for _, id := range []string{"kept", "left"} {
			r.call("PutMapping", fields{"license_id": id, "order_id": "A", "line_id": "1"})
			r.call("ListOperations", fields{"license_id": id}).has(fields{"operations.0.id": done})
			r.call("PutMapping", fields{"license_id": id, "order_id": "B" + id, "line_id": "1", "replace": true, "leave_operations": id == "left"})
		}
		email(fields{"license_id": "left"}).has(fields{"decision": "DECISION_PROCEED"})
		email(fields{"license_id": "kept"}).has(fields{"decision": "DECISION_DONE"})
		r.call("DetachOperation", fields{"id": done, "license_id": "kept", "note": "a mistake"})
		email(fields{"license_id": "kept"}).has(fields{"decision": "DECISION_PROCEED"})

		for _, id := range []string{"kept", "left"} {
			r.call("EraseLicense", fields{"license_id": id, "note": "asked"})
		}
		email(fields{"order_id": "A", "line_id": "1"}).has(fields{"decision": "DECISION_DONE", "result": "sent to A"})
	})
}

func TestALicenseThatTheVendorDeletedIsRetiredByAPerson(t *testing.T) {
	overBoth(t, func(_ *testing.T, r *rig) {
		id, before := r.granted(simulator.License{})
		license, retire := fields{"license_id": id}, fields{"license_id": id, "note": "deleted at the vendor"}
		r.try("RetireLicense", retire).fails(codes.FailedPrecondition, "LICENSE_NOT_FAILING")
		r.Sim.Remove(id)
		r.accept(madeUp("evt_deleted", "license.deleted", id))
		r.needs("LICENSES_MISSING").has(fields{"count": 1, "critical": false, "cause": containing(id)})
		r.noLongerNeeds("VENDOR_FAILING")
		r.call("GetLicense", license).has(fields{"access": "ACCESS_UNKNOWN", "last_known_access": "ACCESS_GRANTED", "can_retire": true})

		r.call("RetireLicense", retire).has(fields{"access": "ACCESS_DENIED", "retired_at": anything})
		denied := r.complete(r.lease().has(fields{"event.event_id": "evt_deleted", "license.access": "ACCESS_DENIED"}).newerThan(before))
		r.call("GetStatus", nil).has(fields{"attention.#": 0})

		r.Sim.Put(simulator.License{ID: id})
		r.call("Reconcile", license).has(fields{"retired_at": nil})
		r.lease().has(fields{"license.access": "ACCESS_GRANTED"}).newerThan(denied)
	})
}

func TestLiveAndSandboxNeverMixUnasked(t *testing.T) {
	r := newRig(t)
	r.addShop()
	unasked := r.Config.Clone()
	unasked.Queues["default"].Sources = nil
	if err := r.Reload(t.Context(), unasked); err == nil || !strings.Contains(err.Error(), "queues.default.sources is required") {
		t.Errorf("a queue that names no sources: got %v", err)
	}
	r.reload(func(c *config.Config) { c.Queues["default"].Sources = []string{"shop"} })
	r.accept(madeUp("evt_1", "order.paid", ""))
	r.try("ReplayEvent", fields{"source": "default", "event_id": "evt_1", "queue": "default"}).
		fails(codes.FailedPrecondition, "SOURCE_NOT_IN_QUEUE", "queues.default.sources")
}

func TestAQueueOfDenyingEventsGetsOnlyDenials(t *testing.T) {
	r := newRig(t, func(c *config.Config) { c.Queues["default"].Events = []string{"license.revoked"} })
	id := r.purchase(simulator.License{})
	r.accept(madeUp("evt_untrue", "license.revoked", id))
	r.await("GetLicense", fields{"license_id": id}, fields{"access": "ACCESS_GRANTED"})
	r.nothingToLease()
	r.event(r.Sim.Suspend(id, simulator.Silent))
	r.call("Reconcile", fields{"license_id": id})
	r.lease().has(fields{"license.access": "ACCESS_DENIED"})
}

func TestARetryAfterOnAnyAnswerPausesTheSource(t *testing.T) {
	r := newRig(t)
	var calls atomic.Int64
	r.failVendor(func(w http.ResponseWriter, _ string) bool {
		calls.Add(1)
		w.Header().Set("Retry-After", "120")
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	r.purchase(simulator.License{})
	r.await("GetStatus", nil, fields{"sources.0.fetches_paused_until": anything})
	second := r.purchase(simulator.License{})
	r.try("Reconcile", fields{"license_id": second}).fails(codes.Unavailable, "FETCH_FAILED")
	if calls.Load() != 1 {
		t.Errorf("%d calls", calls.Load())
	}
}

func TestOneLicenseThatAlwaysFailsHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusTooManyRequests, http.StatusInternalServerError} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			r := newRig(t)
			r.failVendor(func(w http.ResponseWriter, id string) bool {
				if id == "lic_0" {
					w.WriteHeader(status)
				}
				return id == "lic_0"
			})
			r.importLicenses(0, 20)
			r.call("ReconcileAll", nil)
			r.await("GetStatus", nil, fields{"sources.0.reconcile.done": 20, "sources.0.reconcile.failed": 1, "sources.0.reconcile.finished_at": anything})
			r.needs("VENDOR_FAILING").has(fields{"subject": "licenses", "count": 1, "critical": false})
			r.granted(simulator.License{})
		})
	}
}

func TestAChangeOfFloatingSeatsReachesTheWorker(t *testing.T) {
	r := newRig(t, noSecondFetch)
	id, before := r.granted(simulator.License{FloatingSeats: 5})
	before.has(fields{"license.entitlements_json": `{"floating.max_concurrent_sessions":5}`})
	r.event(r.Sim.Update(id, "license.updated", func(l *simulator.License) { l.FloatingSeats = 2 }, simulator.Silent))
	r.call("Reconcile", fields{"license_id": id})
	r.lease().has(fields{"license.entitlements_json": `{"floating.max_concurrent_sessions":2}`}).newerThan(before)
}

func TestALicenseThatOnlyTheVendorKnewCountsAsUnmapped(t *testing.T) {
	r := newRig(t)
	id := r.Sim.Put(simulator.License{}).ID
	r.call("Reconcile", fields{"license_id": id})
	r.call("ListLicenses", fields{"condition": "LICENSE_CONDITION_UNMAPPED"}).has(fields{"licenses.0.license_id": id})
	r.call("GetStatus", nil).has(fields{"sources.0.unmapped_licenses": 1})
}

func TestAnIDThatNoCallWouldTakeIsQuarantined(t *testing.T) {
	r := newRig(t)
	r.answers(http.StatusAccepted, r.signed(madeUp("evt_1", "license.created", "lic_1 ")))
	r.call("ListQuarantine", nil).has(fields{"entries.0.reason": "QUARANTINE_REASON_NO_LICENSE_ID", "entries.0.detail": containing("ends with a space")})
	r.try("PutMapping", fields{"license_id": "lic_1 ", "order_id": "1"}).fails(codes.InvalidArgument, "INVALID_FIELD", "ends with a space")
}
