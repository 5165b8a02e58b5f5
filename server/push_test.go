package server_test

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/tidwall/gjson"

	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/internal/doctor"
	"github.com/licensehook/licensehook/server/servertest"
	"github.com/licensehook/licensehook/server/simulator"
	"github.com/licensehook/licensehook/store"
)

const pushSecret = "whsec_bWFkZS11cC1wdXNoLXNlY3JldC1vZi0zMi1ieXRlcyE="

// destination is a user's handler, which verifies each request and keeps it.
type destination struct {
	*httptest.Server
	mu     sync.Mutex
	answer http.HandlerFunc
	pushes []pushed
}

type pushed struct {
	gjson.Result
	header http.Header
}

func newDestination(t *testing.T) *destination {
	d := &destination{answer: answering(http.StatusNoContent)}
	verifier, _ := standardwebhooks.NewWebhook(pushSecret)
	d.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if verifier.Verify(body, r.Header) != nil {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		d.mu.Lock()
		d.pushes = append(d.pushes, pushed{gjson.ParseBytes(body), r.Header})
		answer := d.answer
		d.mu.Unlock()
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		answer(w, r)
	}))
	t.Cleanup(d.Close)
	return d
}

func answering(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }
}

func (d *destination) answers(answer http.HandlerFunc) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.answer = answer
}

func (d *destination) got() []pushed {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.pushes
}

func (d *destination) of(queue string, changes ...func(*config.Queue)) func(*config.Config) {
	return func(c *config.Config) {
		q := config.DefaultQueue()
		q.Push.URL, q.Push.Secret, q.RetryDelay, q.Push.Rate = config.Secret(d.URL), pushSecret, 20*time.Millisecond, 1000
		for _, change := range changes {
			change(q)
		}
		c.Queues[queue] = q
	}
}

func asEffect(q *config.Queue) { q.Push.Effect, q.Push.Once = "welcome", true }

func TestAPushIsSignedFreshAndShowsOnItsItem(t *testing.T) {
	d := newDestination(t)
	r := newRig(t, d.of("default", func(q *config.Queue) { q.Push.Headers = map[string]*config.Secret{"X-Shop": new(config.Secret("one"))} }))
	id := r.purchase(simulator.License{})
	item := r.await("ListWorkItems", nil, fields{"items.0.state": "WORK_STATE_DONE"}).text("items.0.id")
	r.call("GetWorkItem", fields{"id": item}).has(fields{"attempts.0.worker": "push", "attempts.0.note": "the destination answered 204", "attempts.0.ended_at": anything})
	got := d.got()[0]
	if got.Get("license.access").Str != "ACCESS_GRANTED" || got.Get("mapping.order_id").Str != "order of "+id || !got.Get("payload.id").Exists() ||
		got.Get("lease_token").Exists() || got.header.Get("X-Shop") != "one" {
		t.Errorf("got %s with %v", got.Raw, got.header)
	}
	r.call("ListQueues", nil).has(fields{"queues.0.push.down": false, "queues.0.push.last_taken_at": anything})
}

func TestEachAnswerHasItsOutcomeForTheItemAndTheEffect(t *testing.T) {
	t.Parallel()
	var followed atomic.Bool
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { followed.Store(true) }))
	t.Cleanup(elsewhere.Close)
	for name, c := range map[string]struct {
		answer          http.HandlerFunc
		item, operation string
	}{
		"422":               {answering(422), "DEAD", "NOT_PERFORMED"},
		"404":               {answering(404), "WAITING", "NOT_PERFORMED"},
		"503":               {answering(503), "WAITING", "NOT_PERFORMED"},
		"500":               {answering(500), "WAITING", "UNCERTAIN"},
		"redirects":         {http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP, "WAITING", "NOT_PERFORMED"},
		"hangs":             {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, "WAITING", "UNCERTAIN"},
		"dies after acting": {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "WAITING", "UNCERTAIN"},
		"answers without end": {func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = w.Write([]byte(strings.Repeat("x", 4096)))
			}
		}, "DONE", "SUCCEEDED"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDestination(t)
			d.answers(c.answer)
			r := newRig(t, d.of("default", asEffect, func(q *config.Queue) { q.RetryDelay, q.Push.Timeout = time.Hour, 2*time.Second }))
			r.purchase(simulator.License{})
			r.await("ListOperations", nil, fields{"operations.0.state": "OPERATION_STATE_" + c.operation})
			r.await("ListWorkItems", nil, fields{"items.0.state": "WORK_STATE_" + c.item})
			if len(d.got()) != 1 || followed.Load() {
				t.Errorf("%d pushes; a redirect was followed: %v", len(d.got()), followed.Load())
			}
		})
	}
}

func TestARetryKeepsItsIDUnlessTheLicenseHasChanged(t *testing.T) {
	d := newDestination(t)
	d.answers(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	r := newRig(t, d.of("default"))
	id := r.purchase(simulator.License{})
	waiting := func(attempts int) fields {
		return fields{"id": r.await("ListWorkItems", fields{"event_id": r.call("ListEvents", nil).text("events.0.event_id")},
			fields{"items.0.wait_reason": "WAIT_REASON_RETRY_TIME", "items.0.attempt_count": attempts}).text("items.0.id")}
	}
	r.call("RetryWorkItem", waiting(1))
	item := waiting(2)
	d.answers(answering(http.StatusOK))
	r.event(r.Sim.Revoke(id, simulator.Silent))
	r.call("Reconcile", fields{"license_id": id})
	r.call("RetryWorkItem", item)
	r.await("GetWorkItem", item, fields{"state": "WORK_STATE_DONE"})
	var ids []string
	for _, p := range d.got() {
		if p.Get("id").Str == item["id"] {
			ids = append(ids, p.header.Get("Webhook-Id"))
		}
	}
	if len(ids) != 3 || ids[0] != ids[1] || ids[1] == ids[2] {
		t.Errorf("the IDs were %v", ids)
	}
}

func TestAnOutageSpendsNoAttemptsNeedsAttentionAndDelaysNoOtherQueue(t *testing.T) {
	t.Parallel()
	for _, outage := range []string{"refuses connections", "answers 502"} {
		t.Run(outage, func(t *testing.T) {
			d, other := newDestination(t), newDestination(t)
			if d.answers(answering(http.StatusBadGateway)); outage == "refuses connections" {
				d.Listener.Close()
			}
			r := newRig(t, other.of("other"), d.of("default", func(q *config.Queue) { q.MaxAttempts, q.RetryDelay = 2, time.Second }))
			for range 12 {
				r.purchase(simulator.License{})
			}
			r.await("GetStatus", nil, fields{`attention.#(kind=="ATTENTION_KIND_PUSH_FAILING").critical`: true})
			r.await("ListQueues", nil, fields{"queues.1.done": 12, "queues.0.push.down": true})
			time.Sleep(3 * time.Second)
			r.call("ListQueues", nil).has(fields{"queues.0.dead": 0})
			if d.answers(answering(http.StatusOK)); outage == "refuses connections" {
				again, err := net.Listen("tcp", d.Listener.Addr().String())
				r.ok(err)
				t.Cleanup(func() { again.Close() })
				go func() { _ = d.Config.Serve(again) }()
			}
			r.await("ListQueues", nil, fields{"queues.0.done": 12, "queues.0.push.down": false})
			r.await("GetStatus", nil, fields{`attention.#(kind=="ATTENTION_KIND_PUSH_FAILING")#|#`: 0})
		})
	}
}

func TestOneBadItemDiesAndStopsNoOther(t *testing.T) {
	d := newDestination(t)
	d.answers(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "lic_bad") {
			http.Error(w, "PRIVATE stack trace", http.StatusInternalServerError)
		}
	})
	r := newRig(t, d.of("default", func(q *config.Queue) { q.MaxAttempts = 5 }))
	r.purchase(simulator.License{ID: "lic_bad"})
	r.await("ListWorkItems", nil, fields{"items.0.state": "WORK_STATE_DEAD", "items.0.last_error": containing("answered 500: PRIVATE stack")})
	r.purchase(simulator.License{})
	r.await("ListQueues", nil, fields{"queues.0.done": 1, "queues.0.push.last_down_at": nil})
	for _, line := range []string{"accepted an event", "an attempt failed", "an item ended"} {
		if !strings.Contains(r.Log(), line) || strings.Contains(r.Log(), "PRIVATE") {
			t.Errorf("the log lacks %q, or has the destination's words", line)
		}
	}
}

func TestAnEffectUnderWayOutlastsAReloadAndARestart(t *testing.T) {
	d := newDestination(t)
	d.answers(func(http.ResponseWriter, *http.Request) { time.Sleep(300 * time.Millisecond) })
	r := newRig(t, d.of("default", asEffect))
	for i, interrupt := range []func(){func() { r.reload(func(c *config.Config) { c.Queues["default"].Push.Concurrency++ }) }, r.restart} {
		r.purchase(simulator.License{})
		servertest.Eventually(t, "the push", func() bool { return len(d.got()) > i })
		interrupt()
		r.await("ListQueues", nil, fields{"queues.0.done": i + 1})
		r.call("ListOperations", nil).has(fields{"operations.0.state": "OPERATION_STATE_SUCCEEDED"})
	}
	if len(d.got()) != 2 {
		t.Errorf("%d pushes for 2 effects", len(d.got()))
	}
}

func TestReplicasPushEachItemOnce(t *testing.T) {
	if cluster == nil {
		t.Skip("replicas need PostgreSQL")
	}
	d := newDestination(t)
	r := newRig(t, d.of("default", asEffect))
	other := startRig(t, servertest.StartWith(t, r.Sim, d.of("default", asEffect), func(c *config.Config) { c.Database = r.Config.Database }))
	for range 20 {
		r.purchase(simulator.License{})
	}
	r.ok(r.Close())
	for range 20 {
		other.purchase(simulator.License{})
	}
	other.await("ListQueues", nil, fields{"queues.0.ready": 0, "queues.0.leased": 0, "queues.0.waiting": 0})
	if len(d.got()) != 40 {
		t.Errorf("%d pushes for 40 effects", len(d.got()))
	}
}

func TestDoctorTriesEachDestinationAndCausesNoEffect(t *testing.T) {
	d := newDestination(t)
	r := newRig(t, d.of("default"), d.of("effect", asEffect),
		d.of("mistyped", func(q *config.Queue) { q.Push.Secret = config.Secret(strings.Replace(pushSecret, "bWF", "xxx", 1)) }))
	report, err := doctor.Run(t.Context(), doctor.Options{Load: func() (*config.Config, error) { return r.Config, nil }, OpenStore: noStore})
	r.ok(err)
	var verdicts []doctor.Verdict
	for _, f := range report.Findings {
		if f.Check == "push" {
			verdicts = append(verdicts, f.Verdict)
		}
	}
	if fmt.Sprint(verdicts) != "[ok ok problem]" || len(d.got()) != 1 {
		t.Errorf("%v, after %d pushes", report.Findings, len(d.got()))
	}
}

func noStore(context.Context, *config.Config) (*store.Store, error) { return nil, fs.ErrNotExist }
