package server_test

import (
	"net/http"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/servertest"
	"github.com/licensehook/licensehook/server/simulator"
)

func attentionTo(kind string) string { return `attention.#(kind=="ATTENTION_KIND_` + kind + `")` }

// needs waits for an attention item, which has to explain itself.
func (r *rig) needs(kind string) reply {
	r.t.Helper()
	return r.await("GetStatus", nil, fields{attentionTo(kind): anything}).at(attentionTo(kind)).
		has(fields{"title": anything, "cause": anything, "next_step": anything})
}

func (r *rig) noLongerNeeds(kind string) {
	r.t.Helper()
	r.await("GetStatus", nil, fields{attentionTo(kind): nil})
}

func TestTroubleAtTheIngressNeedsAttentionUntilADeliveryIsGood(t *testing.T) {
	r := newRig(t)
	e := madeUp("evt_1", "order.paid", "")
	r.accept(e)
	r.answers(http.StatusNotFound, r.request(http.MethodPost, r.IngressURL()+"/login", nil))
	r.answers(http.StatusUnauthorized, r.request(http.MethodPost, r.IngressURL()+"/webhooks/default", e.Body))
	r.call("GetStatus", nil).has(fields{"attention.#": 0, "rejections.#": 2})

	stripped := r.signed(e)
	stripped.Header.Del("X-LMP-Signature")
	r.answers(http.StatusUnauthorized, stripped)
	r.needs("SIGNATURES_FAILING").has(fields{"subject": "default", "critical": true, "cause": containing("no X-LMP-Signature")})
	r.answers(http.StatusUnauthorized, r.delivery("/webhooks/default", "another secret", e))
	r.needs("SIGNATURES_FAILING").has(fields{"cause": containing("matched none")})

	r.answers(http.StatusNoContent, r.signedAt(e, time.Now().Add(2*time.Minute)))
	r.needs("CLOCK_OFFSET").has(fields{"critical": false, "cause": containing("ahead")})
	r.answers(http.StatusUnauthorized, r.signedAt(e, time.Now().Add(-time.Hour)))
	r.needs("CLOCK_OFFSET").has(fields{"critical": true, "cause": containing("behind")})

	r.answers(http.StatusNotFound, r.delivery("/hooks/default", servertest.Secret, e))
	r.needs("UNKNOWN_ENDPOINT").has(fields{"cause": containing("/hooks/default")})
	r.accept(e)
	r.call("GetStatus", nil).has(fields{"attention.#": 0})
}

func TestAStrangersPostDoesNotHideAMisdirectedVendor(t *testing.T) {
	r := newRig(t)
	r.answers(http.StatusNotFound, r.delivery("/hooks/default", servertest.Secret, madeUp("evt_1", "order.paid", "")))
	r.answers(http.StatusNotFound, r.request(http.MethodPost, r.IngressURL()+"/login", nil))
	r.call("GetStatus", nil).at(attentionTo("UNKNOWN_ENDPOINT")).has(fields{"cause": containing("/hooks/default"), "count": 1})
	r.call("GetStatus", nil).has(fields{"rejections.#": 1, "rejections.0.count": 2})
}

func TestRecordsNeedAttentionUntilSomeoneDealsWithThem(t *testing.T) {
	r := newRig(t, func(c *config.Config) { c.Attention.UnmappedAfter = time.Millisecond })
	r.accept(madeUp("evt_1", "order.paid", ""))
	item, entry, operation := r.kill("no such order"), r.quarantine(madeUp("evt_2", "order.paid", "")), r.doubt("renew")
	created := r.event(r.Sim.Create(simulator.License{}, simulator.Silent))
	r.accept(created)
	for _, c := range []struct {
		kind, cure string
		request    fields
	}{
		{"DEAD_WORK", "CancelWorkItem", fields{"id": item}},
		{"OPEN_QUARANTINE", "DismissQuarantine", fields{"id": entry}},
		{"UNCERTAIN_OPERATIONS", "ResolveOperation", fields{"id": operation, "outcome": "OUTCOME_SUCCEEDED", "note": "n"}},
		{"UNMAPPED_LICENSES", "PutMapping", fields{"license_id": created.License.ID, "note": "made by hand"}},
	} {
		r.needs(c.kind).has(fields{"count": 1, "critical": false})
		r.call(c.cure, c.request)
		r.noLongerNeeds(c.kind)
	}
	r.call("GetStatus", nil).has(fields{"attention.#": 0})
}

func TestAQueueThatNobodyLeasesFromNeedsAttention(t *testing.T) {
	r := newRig(t, func(c *config.Config) { c.Attention.IdleQueueAfter = time.Millisecond })
	r.accept(madeUp("evt_1", "order.paid", ""))
	r.needs("IDLE_QUEUE").has(fields{"subject": "default", "count": 1})
	r.call("PauseQueue", fields{"queue": "default"})
	r.needs("IDLE_QUEUE").has(fields{"cause": containing("paused")})
	r.call("ResumeQueue", fields{"queue": "default"})
	r.lease()
	r.noLongerNeeds("IDLE_QUEUE")
}

func TestASourceWithoutAnAPIKeyReceivesAndSaysWhyWorkWaits(t *testing.T) {
	r := newRig(t, func(c *config.Config) { c.Sources["default"].APIKey = "" })
	license := fields{"license_id": r.purchase(simulator.License{})}
	r.needs("NO_API_KEY").has(fields{"source": "default"})
	r.call("GetLicense", license).has(fields{"access": "ACCESS_UNKNOWN", "last_error": containing("API key")})
	r.call("ListWorkItems", nil).has(fields{"items.0.wait_detail": containing("API key")})
	r.try("Reconcile", license).fails(codes.FailedPrecondition, "NO_API_KEY")

	r.reload(func(c *config.Config) { c.Sources["default"].APIKey = config.Secret(r.Sim.APIKey()) })
	r.lease().has(fields{"license.access": "ACCESS_GRANTED"})
	r.noLongerNeeds("NO_API_KEY")
}
