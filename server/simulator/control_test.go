package simulator_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/licensehook/licensehook/server/simulator"
)

func control(sim *simulator.Simulator, route, body string) response {
	method, path, _ := strings.Cut(route, " ")
	return call(sim, method, "/control/"+path, body)
}

func TestControlChangesLicenses(t *testing.T) {
	sim, r := start(t, simulator.Options{Concurrency: 1}, nil)
	control(sim, "POST licenses", `{"license_id":"lic_1","expires_at":"2100-01-01T00:00:00Z"}`)
	for _, step := range [][2]string{
		{"suspend", "suspended"}, {"revoke", "revoked"}, {"restore", "active"},
		{"cancel", "cancelled"}, {"expire", "expired"}, {"renew", "active"},
	} {
		control(sim, "POST licenses/lic_1/"+step[0], "")
		equal(t, step[0], get(sim, "lic_1").Get("license.status").Str, step[1])
	}
	silent := control(sim, "POST licenses/lic_1/renew", `{"days":2,"silent":true}`)
	equal(t, "event of a silent change", silent.Get("event_id").Exists(), false)
	equal(t, "expiry", control(sim, "GET licenses/lic_1", "").Get("license.expires_at").Str, "2101-01-03T00:00:00Z")
	control(sim, "POST events", `{"event":"invoice.paid"}`)
	settle(t, sim)
	var names []string
	for _, req := range r.got() {
		names = append(names, strings.TrimPrefix(req.header.Get("X-LMP-Event"), "license."))
	}
	equal(t, "events", strings.Join(names, " "), "created suspended revoked restored cancelled expired renewed invoice.paid")
}

func TestControlDeliveriesAndSwitches(t *testing.T) {
	sim, _ := start(t, simulator.Options{}, nil)
	control(sim, "PATCH switches", `{"lost_replies":1,"lag":"5s"}`)
	control(sim, "POST endpoints/default/disable", "")
	control(sim, "POST licenses", "")
	settle(t, sim)
	equal(t, "paused", control(sim, "GET deliveries", "").Get("deliveries.0.status").Str, "PENDING")
	control(sim, "POST endpoints/default/enable", "")
	afterAttempts(t, sim, 1)
	control(sim, "PATCH switches", `{"lost_replies":0}`)
	equal(t, "switches", sim.Switches(), simulator.Switches{Lag: 5 * time.Second})
	equal(t, "lag", control(sim, "GET switches", "").Get("lag").Str, "5s")
	equal(t, "retried", control(sim, "POST deliveries/1/retry", "").Get("delivery.status").Str, "DELIVERED")
	equal(t, "retried again", control(sim, "POST deliveries/1/retry", "").status, 409)
	endpoints := control(sim, "GET endpoints", "")
	equal(t, "endpoint", endpoints.Get("endpoints.0.name").Str, "default")
	equal(t, "secret shown", strings.Contains(endpoints.Raw, secret), false)
}

func TestControlRefusesBadInput(t *testing.T) {
	sim, _ := start(t, simulator.Options{}, nil)
	before := sim.Put(simulator.License{ID: "lic_1"})
	for _, c := range []struct {
		route, body string
		status      int
		cause       string
	}{
		{"POST licenses", `{"license_id":"lic_1"}`, 409, "already exists"},
		{"POST licenses", `{"expires_at":"tomorrow"}`, 400, "tomorrow"},
		{"POST licenses", `{"expires_at":"2100-01-01T00:00:00+24:00"}`, 400, "timezone"},
		{"POST licenses", `{} {}`, 400, "more than one"},
		{"POST licenses", strings.Repeat(" ", 70_000), 400, "too large"},
		{"POST licenses/lic_2/revoke", "", 404, "lic_2"},
		{"POST licenses/lic_1/revoke", `{"silnt":true}`, 400, "silnt"},
		{"POST licenses/lic_1/renew", `{"days":0}`, 400, "days"},
		{"POST events", `{"event":"two\nlines"}`, 400, "event name"},
		{"POST events", `{"event":"ping","license_id":"lic_2"}`, 404, "lic_2"},
		{"POST deliveries/evt_1/retry", "", 400, "number"},
		{"POST deliveries/0/retry", "", 404, "delivery 0"},
		{"POST endpoints/other/disable", "", 404, "other"},
		{"PATCH switches", `{"outage":true,"duplicates":2}`, 400, "duplicates"},
		{"PATCH switches", `{"outage":true,"lag":"soon"}`, 400, "soon"},
	} {
		if got := control(sim, c.route, c.body); got.status != c.status || !strings.Contains(got.Get("error").Str, c.cause) {
			t.Errorf("%s: got %d %s, want %d naming %q", c.route, got.status, got.Raw, c.status, c.cause)
		}
	}
	crossSite := call(sim, http.MethodPost, "/control/licenses/lic_1/revoke", "", "Sec-Fetch-Site", "cross-site")
	equal(t, "from another site's page", crossSite.status, 403)
	equal(t, "license", must(sim.License("lic_1")), before)
	equal(t, "switches", sim.Switches(), simulator.Switches{})
	equal(t, "deliveries", len(sim.Deliveries()), 0)
}
