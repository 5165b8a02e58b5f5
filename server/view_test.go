package server_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/servertest"
	"github.com/licensehook/licensehook/server/simulator"
)

func noSecondFetch(c *config.Config) { c.Sources["default"].SecondFetchDelay = time.Hour }

func TestTheVendorsStateWinsWhateverTheOrderOfEvents(t *testing.T) {
	r := newRig(t)
	for _, c := range []struct {
		happened, delivered []string
		want                string
	}{
		{[]string{"revoked", "restored"}, []string{"revoked", "restored"}, "ACCESS_GRANTED"},
		{[]string{"revoked", "restored"}, []string{"restored", "revoked"}, "ACCESS_GRANTED"},
		{[]string{"restored", "revoked"}, []string{"revoked", "created", "restored"}, "ACCESS_DENIED"},
	} {
		events := map[string]simulator.Event{"created": r.event(r.Sim.Create(simulator.License{}, simulator.Silent))}
		id := events["created"].License.ID
		changes := map[string]func(string, ...simulator.Mode) (simulator.Event, error){"revoked": r.Sim.Revoke, "restored": r.Sim.Restore}
		for _, name := range c.happened {
			events[name] = r.event(changes[name](id, simulator.Silent))
		}
		for _, name := range c.delivered {
			r.accept(events[name])
		}
		r.call("PutMapping", fields{"license_id": id, "order_id": id})
		for _, name := range c.delivered {
			r.complete(r.lease().has(fields{"event.event_id": events[name].ID, "license.access": c.want}))
		}
	}
	r.nothingToLease()
}

func TestAFetchThatBeganBeforeARevocationGrantsNothing(t *testing.T) {
	r := newRig(t, noSecondFetch)
	hold := r.Sim.HoldNextGet("lic_1")
	id := r.purchase(simulator.License{ID: "lic_1"})
	<-hold.Reached
	r.accept(r.event(r.Sim.Revoke(id, simulator.Silent)))
	r.nothingToLease()
	r.call("GetLicense", fields{"license_id": id}).has(fields{"access": "ACCESS_UNKNOWN", "stale": true})
	if n := r.Sim.GetCallsFor(id); n != 1 {
		t.Errorf("%d fetches of one license at once", n)
	}
	hold.Release()
	for range 2 {
		r.complete(r.lease().has(fields{"license.access": "ACCESS_DENIED"}))
	}
	if n := r.Sim.GetCallsFor(id); n != 2 {
		t.Errorf("%d fetches, want 2", n)
	}
}

func TestAVendorThatLagsItsWebhookConvergesUnaided(t *testing.T) {
	r := newRig(t)
	// The vendor catches up just after each lagging answer.
	r.Sim.OnGet(func(context.Context, string) { _ = r.Sim.SetSwitches(simulator.Switches{}) })
	r.flip(func(s *simulator.Switches) { s.Lag = time.Hour })
	id := r.purchase(simulator.License{})
	r.complete(r.lease().has(fields{"license.access": "ACCESS_GRANTED"}))
	if n := r.Sim.GetCallsFor(id); n < 2 {
		t.Errorf("granted after %d fetches, and the first was a 404", n)
	}

	r.reload(func(c *config.Config) { c.Sources["default"].SecondFetchDelay = 2 * time.Second })
	r.flip(func(s *simulator.Switches) { s.Lag = time.Hour })
	r.accept(r.event(r.Sim.Revoke(id, simulator.Silent)))
	r.lease().has(fields{"event.type": "license.revoked", "license.access": "ACCESS_DENIED"})
}

func TestAFailedFetchIsShownAndNeverReadAsAState(t *testing.T) {
	t.Parallel()
	for cause, spoil := range map[string]func(*rig){
		"api_key":    func(r *rig) { r.reload(func(c *config.Config) { c.Sources["default"].APIKey = "lmp_wrong" }) },
		"api_url":    func(r *rig) { r.reload(func(c *config.Config) { c.Sources["default"].APIURL += "/elsewhere" }) },
		"expires_at": func(r *rig) { r.flip(func(s *simulator.Switches) { s.OmitExpiresAt = true }) },
		"503":        func(r *rig) { r.flip(func(s *simulator.Switches) { s.Outage = true }) },
	} {
		t.Run(cause, func(t *testing.T) {
			r := newRig(t, noSecondFetch)
			known := fields{"license_id": r.purchase(simulator.License{ExpiresAt: time.Now().Add(time.Hour)})}
			before := r.complete(r.lease())
			good := r.Config.Clone()
			spoil(r)

			r.try("Reconcile", known).fails(codes.Unavailable, "FETCH_FAILED", cause)
			r.call("GetLicense", known).has(fields{
				"access": "ACCESS_GRANTED", "version": before.text("license.version"), "expires_at": before.text("license.expires_at"), "last_error": containing(cause),
			})
			fresh := fields{"license_id": r.purchase(simulator.License{})}
			r.await("GetLicense", fresh, fields{"access": "ACCESS_UNKNOWN", "version": 0, "last_error": containing(cause)})
			r.call("ListWorkItems", fresh).has(fields{"items.0.wait_reason": "WAIT_REASON_LICENSE_STATE", "items.0.wait_detail": containing(cause)})
			// It takes three licenses to show that the fault is the source's. A 404 never does.
			r.purchase(simulator.License{})
			if cause != "api_url" {
				r.needs("VENDOR_FAILING").has(fields{"cause": containing(cause), "critical": true})
			}
			r.nothingToLease()

			r.ok(r.Sim.SetSwitches(simulator.Switches{}))
			r.reload(func(c *config.Config) { *c = *good })
			r.lease().has(fields{"license.access": "ACCESS_GRANTED"})
			r.noLongerNeeds("VENDOR_FAILING")
		})
	}
}

func TestARateLimitPausesTheSourceOnceAndIntakeGoesOn(t *testing.T) {
	const events, licenses, senders = 5000, 50, 25
	r := newRig(t, noSecondFetch, func(c *config.Config) { c.Sources["default"].MaxPause = time.Hour })
	for i := range licenses {
		r.Sim.Put(simulator.License{ID: fmt.Sprint("lic_", i)})
	}
	r.flip(func(s *simulator.Switches) { s.RateLimited, s.RetryAfter = true, time.Second })
	started := time.Now()
	r.accept(madeUp("evt_first", "license.renewed", "lic_0"))
	r.await("GetStatus", nil, fields{"sources.0.fetches_paused_until": anything})
	var sending sync.WaitGroup
	for sender := range senders {
		sending.Go(func() {
			for i := sender; i < events; i += senders {
				r.accept(madeUp(fmt.Sprint("evt_", i), "license.renewed", fmt.Sprint("lic_", i%licenses)))
			}
		})
	}
	sending.Wait()
	r.flip(func(s *simulator.Switches) { s.RateLimited = false })
	// Each pause ends with no more calls than can be under way at once.
	refused := r.Sim.GetCalls()
	if pauses := int(time.Since(started).Seconds()); refused > 1+pauses*licenses {
		t.Errorf("%d calls in %d pauses", refused, pauses)
	}
	r.await("ListLicenses", fields{"page_size": 100}, fields{`licenses.#(access=="ACCESS_GRANTED")#|#`: licenses})
	if n := r.Sim.GetCalls() - refused; n > 2*licenses {
		t.Errorf("%d fetches for %d licenses", n, licenses)
	}
	r.call("GetStatus", nil).has(fields{"sources.0.events": events + 1, "sources.0.failing_licenses": 0})
}

// importLicenses makes licenses at the vendor and imports their mappings.
func (r *rig) importLicenses(from, to int, doneEffects ...string) {
	r.t.Helper()
	var rows []fields
	for i := from; i < to; i++ {
		id := r.Sim.Put(simulator.License{ID: fmt.Sprint("lic_", i)}).ID
		rows = append(rows, fields{"license_id": id, "order_id": fmt.Sprint("o-", i), "line_id": "1"})
	}
	r.call("ImportMappings", fields{"rows": rows, "done_effects": doneEffects}).has(fields{"created": to - from})
}

func TestASweepThatIsRateLimitedHalfwayStaysDueAcrossARestart(t *testing.T) {
	r := newRig(t, func(c *config.Config) { c.Sources["default"].APIRate = 50 })
	r.importLicenses(0, 20)
	r.await("ListLicenses", nil, fields{`licenses.#(access=="ACCESS_GRANTED")#|#`: 20})
	var calls atomic.Int32
	r.Sim.OnGet(func(context.Context, string) {
		if calls.Add(1) == 5 {
			_ = r.Sim.SetSwitches(simulator.Switches{RateLimited: true})
		}
	})
	r.event(r.Sim.Revoke("lic_19", simulator.Silent))
	r.call("ReconcileAll", nil).has(fields{"total": 20, "cause": "operator"})
	r.await("GetStatus", nil, fields{"sources.0.fetches_paused_until": anything})
	r.restart()
	if progress := r.call("GetStatus", nil).at("sources.0.reconcile").has(fields{"finished_at": nil}); progress.Get("done").Int() >= 20 {
		t.Error(progress)
	}

	r.flip(func(s *simulator.Switches) { s.RateLimited = false })
	r.await("GetStatus", nil, fields{"sources.0.reconcile.done": 20, "sources.0.reconcile.finished_at": anything})
	r.lease().has(fields{"event.type": "license.reconciled", "license.license_id": "lic_19", "license.access": "ACCESS_DENIED"})
}

func (r *rig) leaseLaterDenial(granted reply) {
	r.t.Helper()
	r.complete(r.lease().has(fields{"event.type": "license.reconciled", "event.event_id": nil, "body": nil, "license.access": "ACCESS_DENIED"}).newerThan(granted))
	r.nothingToLease()
}

func TestARevocationFoundDuringALeaseMakesAnotherItem(t *testing.T) {
	r := newRig(t)
	id := r.purchase(simulator.License{})
	granted := r.lease().has(fields{"license.access": "ACCESS_GRANTED"})
	r.event(r.Sim.Revoke(id, simulator.Silent))
	r.call("Reconcile", fields{"license_id": id}).has(fields{"access": "ACCESS_DENIED"})
	r.nothingToLease()
	r.leaseLaterDenial(r.complete(granted))
}

func TestExpiryMakesAnItemWhileTheVendorStillSaysActive(t *testing.T) {
	r := newRig(t, noSecondFetch)
	var granted reply
	// A busy machine may see a license only after its expiry, and then tries a longer one.
	for life := time.Second; granted.text("license.access") != "ACCESS_GRANTED"; life *= 2 {
		r.purchase(simulator.License{ExpiresAt: time.Now().Add(life)})
		granted = r.complete(r.lease())
	}
	r.leaseLaterDenial(granted)
	id := granted.text("license.license_id")
	r.call("GetLicense", fields{"license_id": id}).has(fields{"status": "active", "access": "ACCESS_DENIED"})
	if n := r.Sim.GetCallsFor(id); n > 2 {
		t.Errorf("the expiry took %d fetches", n)
	}
}

func TestTheSweepFindsARevocationWhoseWebhookWasLost(t *testing.T) {
	r := newRig(t, func(c *config.Config) { c.Sources["default"].SweepInterval = 200 * time.Millisecond })
	id := r.purchase(simulator.License{})
	granted := r.complete(r.lease())
	servertest.Eventually(t, "the sweep, which follows the second fetch", func() bool { return r.Sim.GetCallsFor(id) >= 3 })
	r.event(r.Sim.Revoke(id, simulator.Silent))
	r.leaseLaterDenial(granted)
}

func TestImportedLicensesSendNoPurchaseEmail(t *testing.T) {
	const licenses = 2000
	r := newRig(t, func(c *config.Config) { c.Sources["default"].APIRate = 5000 })
	for from := 0; from < licenses; from += 1000 {
		r.importLicenses(from, from+1000, "purchase_email")
	}
	r.call("ReconcileAll", nil)
	servertest.Eventually(t, "every fetch", func() bool { return r.call("GetStatus", nil).Get("sources.0.reconcile.done").Int() == licenses })
	r.holds(0, 0, 0)

	r.accept(r.event(r.Sim.Renew("lic_7", time.Hour, simulator.Silent)))
	r.lease().has(fields{"license.access": "ACCESS_GRANTED"})
	r.call("BeginOperation", fields{"license_id": "lic_7", "effect": "purchase_email", "once": true}).has(fields{"decision": "DECISION_DONE"})
}
