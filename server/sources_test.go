package server_test

import (
	"net/http"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/servertest"
	"github.com/licensehook/licensehook/server/simulator"
)

const shopSecret = "made-up-secret-of-the-shop"

// addShop adds a live source and an endpoint, both named shop, and returns their vendor.
func (r *rig) addShop() *simulator.Simulator {
	r.t.Helper()
	vendor := servertest.NewSimulator(r.t, simulator.Options{Environment: "live"})
	r.reload(func(c *config.Config) {
		source := *c.Sources["default"]
		source.Environment, source.APIURL, source.APIKey = "live", vendor.URL(), config.Secret(vendor.APIKey())
		c.Sources["shop"], c.Endpoints["shop"] = &source, &config.Endpoint{Source: "shop", Secrets: []config.Secret{shopSecret}}
		for _, queue := range c.Queues {
			queue.Sources = []string{"default", "shop"}
		}
	})
	return vendor
}

func (r *rig) toShop(e simulator.Event) *http.Request {
	return r.delivery("/webhooks/shop", shopSecret, e)
}

func TestSourcesKeepEqualIDsApartAndAskTheirOwnVendor(t *testing.T) {
	r := newRig(t)
	shop := r.addShop()
	r.Sim.Put(simulator.License{ID: "lic_1"})
	shop.Put(simulator.License{ID: "lic_1", Status: simulator.StatusRevoked})
	e := madeUp("evt_1", "license.created", "lic_1")
	r.accept(e)
	r.answers(http.StatusNoContent, r.toShop(withBody(e, "sandbox", "live")))
	r.holds(2, 2, 0)

	for source, access := range map[string]string{"default": "ACCESS_GRANTED", "shop": "ACCESS_DENIED"} {
		r.call("PutMapping", fields{"source": source, "license_id": "lic_1", "order_id": source})
		r.call("LeaseWork", fields{"queue": "default", "source": source, "wait": "30s"}).at("items.0").
			has(fields{"source": source, "mapping.order_id": source, "license.access": access})
		r.call("BeginOperation", fields{"source": source, "license_id": "lic_1", "effect": "email", "once": true}).has(fields{"decision": "DECISION_PROCEED"})
	}
	r.try("GetEvent", fields{"event_id": e.ID}).fails(codes.InvalidArgument, "INVALID_FIELD", "source", "default, shop")
	r.try("ListEvents", fields{"source": "shpo"}).fails(codes.NotFound, "SOURCE_NOT_FOUND", "shpo")
}

func TestASandboxEventAtALiveEndpointMakesNoWork(t *testing.T) {
	r := newRig(t)
	shop := r.addShop()
	e := r.event(r.Sim.Create(simulator.License{}, simulator.Silent))
	r.answers(http.StatusUnauthorized, r.delivery("/webhooks/shop", servertest.Secret, e))
	r.answers(http.StatusBadRequest, r.toShop(e))
	entry := r.call("ListQuarantine", nil).at("entries.0").has(fields{"source": "shop", "reason": "QUARANTINE_REASON_ENVIRONMENT_MISMATCH"})
	r.try("ReleaseQuarantine", fields{"id": entry.text("id")}).fails(codes.FailedPrecondition, "STILL_QUARANTINED", "sandbox")
	r.holds(0, 0, 1)
	if n := shop.GetCalls(); n != 0 {
		t.Errorf("the live vendor got %d calls", n)
	}
}

func TestEndpointsOfOneSourceShareAnEvent(t *testing.T) {
	r := newRig(t, func(c *config.Config) {
		c.PublicURL = "https://hooks.example.com/"
		c.Endpoints["spare"] = &config.Endpoint{Source: "default", Secrets: []config.Secret{"the spare secret"}}
	})
	e := madeUp("evt_1", "order.paid", "")
	r.accept(e)
	r.answers(http.StatusNoContent, r.delivery("/webhooks/spare", "the spare secret", e))
	r.holds(1, 1, 0)
	r.call("GetEvent", fields{"event_id": e.ID}).has(fields{"receipts.#.endpoint": `["default","spare"]`})
	r.call("GetStatus", nil).has(fields{"endpoints.1.url": "https://hooks.example.com/webhooks/spare"})
}

func TestRotationShowsWhenEachSecretWasLastUsed(t *testing.T) {
	r := newRig(t)
	e := madeUp("evt_1", "order.paid", "")
	r.accept(e)
	old := r.call("GetStatus", nil).has(fields{"endpoints.0.secrets.0.last_verified_at": anything}).text("endpoints.0.secrets.0.last_verified_at")

	r.reload(func(c *config.Config) {
		c.Endpoints["default"].Secrets = []config.Secret{"the new secret", servertest.Secret}
	})
	r.call("GetStatus", nil).at("endpoints.0.secrets").has(fields{"0.last_verified_at": nil, "1.last_verified_at": old})
	r.answers(http.StatusNoContent, r.delivery("/webhooks/default", "the new secret", e))
	r.restart()
	r.call("GetStatus", nil).at("endpoints.0.secrets").has(fields{"0.last_verified_at": anything, "1.last_verified_at": old})
	r.accept(e)

	r.reload(func(c *config.Config) { c.Endpoints["default"].Secrets = []config.Secret{"the new secret"} })
	r.answers(http.StatusUnauthorized, r.signed(e))
	r.call("GetEvent", fields{"event_id": e.ID}).has(fields{"receipt_count": 3})
	r.holds(1, 1, 0)
}
