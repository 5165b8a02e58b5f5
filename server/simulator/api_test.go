package simulator_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/licensehook/licensehook/server/simulator"
)

func TestGetLicense(t *testing.T) {
	sim, _ := start(t, simulator.Options{Environment: "LIVE"}, nil)
	sim.Put(simulator.License{ID: "lic_1", StartsAt: time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC), Customer: simulator.Customer{ID: "cus_1"}})
	reply := get(sim, "lic_1")
	for path, want := range map[string]string{
		"success": "true", "license.license_id": `"lic_1"`, "license.status": `"active"`, "license.environment": `"LIVE"`,
		"license.starts_at": `"2020-01-02T03:04:05+00:00"`, "license.expires_at": "null", "license.customer.id": `"cus_1"`,
	} {
		equal(t, path, reply.Get(path).Raw, want)
	}
	equal(t, "wrong key", call(sim, http.MethodGet, "/api/v1/licenses/lic_1", "", "Authorization", "Bearer no").status, 401)
	equal(t, "unknown", get(sim, "lic_2").Get("error.code").Str, "LICENSE_NOT_FOUND")
	sim.Remove("lic_1")
	equal(t, "removed", get(sim, "lic_1").status, 404)
	equal(t, "calls", sim.GetCalls(), 4)
	equal(t, "calls for one", sim.GetCallsFor("lic_1"), 3)
}

func TestRenewAddsTimeOnEveryCall(t *testing.T) {
	sim, _ := start(t, simulator.Options{}, nil)
	end := time.Now().Add(time.Hour)
	id := sim.Put(simulator.License{ExpiresAt: end}).ID
	first, second := must(sim.Renew(id, time.Hour)), must(sim.Renew(id, time.Hour))
	equal(t, "new event ID", first.ID != second.ID, true)
	equal(t, "added", second.License.ExpiresAt.Sub(end), 2*time.Hour)
	equal(t, "renewals", must(sim.License(id)).Renewals, 2)
	equal(t, "grants at its expiry", second.License.Grants(second.License.ExpiresAt), false)

	lapsed := sim.Put(simulator.License{Status: simulator.StatusExpired, ExpiresAt: end.AddDate(-1, 0, 0)})
	equal(t, "lapsed grants again", must(sim.Renew(lapsed.ID, time.Hour)).License.Grants(time.Now()), true)
	lifetime := sim.Put(simulator.License{})
	equal(t, "still lifetime", must(sim.Renew(lifetime.ID, time.Hour)).License.ExpiresAt.IsZero(), true)
	distant := sim.Put(simulator.License{ExpiresAt: time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)})
	equal(t, "last year", must(sim.Renew(distant.ID, 48*time.Hour)).License.ExpiresAt.Year(), 9999)
}

func TestAPISwitches(t *testing.T) {
	sim, _ := start(t, simulator.Options{}, nil)
	id := sim.Put(simulator.License{}).ID
	with := func(sw simulator.Switches) response {
		check(t, sim.SetSwitches(sw))
		return get(sim, id)
	}
	equal(t, "outage", with(simulator.Switches{Outage: true}).status, 503)
	reply := with(simulator.Switches{OmitExpiresAt: true})
	equal(t, "no expires_at", reply.status == 200 && !reply.Get("license.expires_at").Exists(), true)

	reply = with(simulator.Switches{RateLimited: true, RetryAfter: 2500 * time.Millisecond})
	equal(t, "code", reply.Get("error.code").Str, "RATE_LIMITED")
	equal(t, "Retry-After", reply.header.Get("Retry-After"), "3")
	earliest := time.Now().Add(time.Second)
	reply = with(simulator.Switches{RateLimited: true, RetryAfterAsDate: true})
	equal(t, "date too early", must(http.ParseTime(reply.header.Get("Retry-After"))).Before(earliest), false)

	equal(t, "within the rate", with(simulator.Switches{RateLimit: 0.001}).status, 200)
	check(t, sim.Flip(func(sw *simulator.Switches) { sw.Duplicates = 1 }))
	equal(t, "past the rate", get(sim, id).status, 429)
	equal(t, "recovered", with(simulator.Switches{}).status, 200)
}

func TestLag(t *testing.T) {
	sim, _ := start(t, simulator.Options{}, nil)
	old := sim.Put(simulator.License{}).ID
	check(t, sim.SetSwitches(simulator.Switches{Lag: time.Hour}))
	must(sim.Suspend(old))
	must(sim.Revoke(old))
	fresh := must(sim.Create(simulator.License{})).License.ID
	equal(t, "old state", get(sim, old).Get("license.status").Str, "active")
	equal(t, "new license", get(sim, fresh).status, 404)

	check(t, sim.SetSwitches(simulator.Switches{}))
	equal(t, "caught up", get(sim, old).Get("license.status").Str, "revoked")
	check(t, sim.SetSwitches(simulator.Switches{Lag: 10 * time.Millisecond}))
	must(sim.Cancel(old))
	eventually(t, "the lag ending", func() bool { return get(sim, old).Get("license.status").Str == "cancelled" })
}

func TestHeldGetAnswersWithTheOldState(t *testing.T) {
	sim, _ := start(t, simulator.Options{}, nil)
	id := sim.Put(simulator.License{}).ID
	hold := sim.HoldNextGet(id)
	held := make(chan response, 1)
	go func() { held <- get(sim, id) }()
	<-hold.Reached
	must(sim.Revoke(id))
	equal(t, "later call", get(sim, id).Get("license.status").Str, "revoked")
	equal(t, "answered early", len(held), 0)
	hold.Release()
	equal(t, "held call", (<-held).Get("license.status").Str, "active")

	sim.OnGet(func(_ context.Context, id string) { must(sim.Restore(id)) })
	equal(t, "read before the hook", get(sim, id).Get("license.status").Str, "revoked")
	equal(t, "after the hook", must(sim.License(id)).Status, "active")
}

func TestAlternativeShapeMeetsNoAssumption(t *testing.T) {
	sim, _ := start(t, simulator.Options{Shape: simulator.AlternativeShape}, nil)
	event := gjson.ParseBytes(must(sim.Create(simulator.License{ID: "lic_1"})).Body)
	for _, assumed := range []string{"environment", "data.environment", "data.license_id", "data.license", "license_id"} {
		equal(t, assumed, event.Get(assumed).Exists(), false)
	}
	equal(t, "environment", event.Get("meta.environment").Str, "sandbox")
	equal(t, "license ID", event.Get("data.object.license_id").Str, "lic_1")
	equal(t, "assumed route", get(sim, "lic_1").status, 404)
	reply := call(sim, http.MethodGet, "/api/v1/developer/licenses/lic_1", "")
	equal(t, "assumed object", reply.Get("license").Exists(), false)
	equal(t, "license object", reply.Get("data.license.license_id").Str, "lic_1")
}
