package simulator_test

import (
	"context"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/licensehook/licensehook/server/simulator"
)

func signedWith(req request, secret string) bool {
	header := req.header.Get("X-LMP-Signature")
	var seconds int64
	_, err := fmt.Sscanf(header, "t=%d,", &seconds)
	return err == nil && header == simulator.Sign(secret, time.Unix(seconds, 0), []byte(req.body))
}

func afterAttempts(t *testing.T, sim *simulator.Simulator, n int) simulator.Delivery {
	t.Helper()
	eventually(t, fmt.Sprint("attempt ", n), func() bool { return sim.History()[0].Attempts == n })
	return sim.History()[0]
}

func TestSignMatchesOpenSSL(t *testing.T) {
	// printf '1700000000.{"id":"evt_1"}' | openssl dgst -sha256 -hmac whsec_test
	equal(t, "signature", simulator.Sign(secret, time.Unix(1700000000, 0), []byte(`{"id":"evt_1"}`)),
		"t=1700000000,v1=c89214b5b5da833daed6f0b8c5bb6bd58cea9022bd80ccc78230f3942d632925")
}

func TestWebhookOnTheWire(t *testing.T) {
	sim, r := start(t, simulator.Options{}, nil)
	event := must(sim.Create(simulator.License{}))
	settle(t, sim)
	req := r.got()[0]
	for name, want := range map[string]string{
		"Content-Type": "application/json", "User-Agent": "LMP-Webhooks/1.0",
		"X-LMP-Event-ID": event.ID, "X-LMP-Event": "license.created",
	} {
		equal(t, name, req.header.Get(name), want)
	}
	for path, want := range map[string]string{
		"id": event.ID, "event": "license.created", "environment": "sandbox", "data.metadata": "[]",
		"data.license_id": event.License.ID, "data.customer.email": "customer1@example.com",
	} {
		equal(t, path, gjson.Get(req.body, path).String(), want)
	}
	equal(t, "signed", signedWith(req, secret), true)
	equal(t, fmt.Sprint("about 600 bytes: ", len(req.body)), len(req.body) > 500 && len(req.body) < 700, true)
	equal(t, "status", sim.History()[0].Status, simulator.Delivered)
	_, err := sim.Retry(t.Context(), 1)
	fails(t, err, simulator.ErrNoRetry)
}

func TestRetriesFollowTheVendorsSchedule(t *testing.T) {
	sim, _ := start(t, simulator.Options{}, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	began := time.Now()
	must(sim.Emit("ping", ""))
	for i, seconds := range []time.Duration{60, 300, 1800, 7200, 43200} {
		failedAt := afterAttempts(t, sim, i+1).NextAttemptAt.Add(-seconds * time.Second)
		if failedAt.Before(began) || failedAt.After(time.Now()) {
			t.Errorf("the wait after failure %d is not %d s", i+1, seconds)
		}
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		fails(t, sim.Settle(cancelled), context.Canceled)
		began = time.Now()
		sim.SkipWaits()
	}
	last := afterAttempts(t, sim, 6)
	equal(t, "status", last.Status, simulator.Failed)
	equal(t, "given up", last.NextAttemptAt.IsZero(), true)
}

func TestFailuresSpendSixAttempts(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"500": answering(http.StatusInternalServerError),
		"redirect": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		},
		"200 cut short": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "5000")
			_, _ = io.WriteString(w, strings.Repeat("x", 2000))
		},
	} {
		t.Run(name, func(t *testing.T) {
			sim, r := start(t, simulator.Options{Speed: 1e7}, handler)
			event := must(sim.Emit("ping", ""))
			settle(t, sim)
			equal(t, "status", sim.History()[0].Status, simulator.Failed)
			equal(t, "requests", len(r.got()), 6)
			for _, req := range r.got() {
				equal(t, "request", req.path+req.body, "/hook"+string(event.Body))
			}
		})
	}
}

func TestSlowReceiverTimesOut(t *testing.T) {
	sim, _ := start(t, simulator.Options{Timeout: 20 * time.Millisecond}, hanging)
	must(sim.Emit("ping", ""))
	d := afterAttempts(t, sim, 1)
	equal(t, "failed with an error", d.Status == simulator.Failed && d.Error != "", true)
}

func TestOnlyPartOfAReplyIsKept(t *testing.T) {
	sim, _ := start(t, simulator.Options{}, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Long", strings.Repeat("é", 600))
		_, _ = io.WriteString(w, strings.Repeat("x", 3000))
	})
	must(sim.Emit("ping", ""))
	reply := afterAttempts(t, sim, 1).Reply
	equal(t, "body", len(reply.Body), 1000)
	equal(t, "header", reply.Header.Get("X-Long"), strings.Repeat("é", 500))
}

func TestCertificatesAreVerified(t *testing.T) {
	server := httptest.NewUnstartedServer(answering(http.StatusNoContent))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	trusted := x509.NewCertPool()
	trusted.AddCert(server.Certificate())
	for roots, want := range map[*x509.CertPool]bool{trusted: true, x509.NewCertPool(): false} {
		sim := must(simulator.New(simulator.Options{RootCAs: roots, Endpoints: []simulator.Endpoint{{URL: server.URL, Secret: secret}}}))
		_, err := sim.Send(t.Context(), must(sim.NewEvent("ping", "")))
		equal(t, "delivered", err == nil, want)
		sim.Close()
	}
}

func TestManualRetrySpendsAttemptsWithTodaysSettings(t *testing.T) {
	sim, r := start(t, simulator.Options{}, answering(http.StatusServiceUnavailable))
	must(sim.Emit("ping", ""))
	afterAttempts(t, sim, 1)
	check(t, sim.SetEndpoint(simulator.Endpoint{URL: r.url + "/moved", Secret: "rotated"}))
	for want := 2; want <= 6; want++ {
		equal(t, "attempts", must(sim.Retry(t.Context(), 1)).Attempts, want)
	}
	_, err := sim.Retry(t.Context(), 1)
	fails(t, err, simulator.ErrNoRetry)
	settle(t, sim)
	last := r.got()[5]
	equal(t, "path", last.path, "/moved")
	equal(t, "signed anew", signedWith(last, "rotated"), true)
}

func TestNoRetryDuringAnAttempt(t *testing.T) {
	sim, r := start(t, simulator.Options{}, hanging)
	must(sim.Emit("ping", ""))
	eventually(t, "an attempt", func() bool { return len(r.got()) == 1 })
	d, err := sim.Retry(t.Context(), 1)
	fails(t, err, simulator.ErrNoRetry)
	equal(t, "status", d.Status, simulator.Pending)
}

func TestDisabledEndpointSpendsNoAttempts(t *testing.T) {
	sim, r := start(t, simulator.Options{}, nil)
	check(t, sim.SetEndpoint(simulator.Endpoint{Name: "second", URL: r.url, Secret: "other", Disabled: true}))
	event := must(sim.Emit("ping", ""))
	settle(t, sim)
	paused := sim.History()[0]
	equal(t, "paused", fmt.Sprintln(paused.Endpoint, paused.Status, paused.Attempts), "second PENDING 0\n")
	_, err := sim.Retry(t.Context(), paused.ID)
	fails(t, err, simulator.ErrNoRetry)

	check(t, sim.SetEnabled("second", true))
	settle(t, sim)
	equal(t, "received", slices.Equal(r.eventIDs(), []string{event.ID, event.ID}), true)
	equal(t, "its own secret", signedWith(r.got()[1], "other"), true)
}

func TestSendIsOutsideTheSchedule(t *testing.T) {
	sim, r := start(t, simulator.Options{}, answering(http.StatusUnauthorized))
	held := must(sim.Create(simulator.License{}, simulator.Silent))
	settle(t, sim)
	equal(t, "sent while silent", len(r.got()), 0)

	then := time.Unix(1700000000, 0)
	equal(t, "status", must(sim.Send(t.Context(), held, simulator.WithTimestamp(then))).Status, http.StatusUnauthorized)
	must(sim.Send(t.Context(), held, simulator.WithSecret("wrong")))
	must(sim.Send(t.Context(), held.Conflicting(), simulator.To("default")))
	must(sim.Send(t.Context(), simulator.Event{ID: held.ID, Name: held.Name, Body: []byte("\xff not JSON")}))
	got := r.got()
	equal(t, "timestamp", got[0].header.Get("X-LMP-Signature"), simulator.Sign(secret, then, held.Body))
	equal(t, "forged", signedWith(got[1], "wrong"), true)
	equal(t, "conflict", gjson.Valid(got[2].body) && got[2].body != got[0].body && gjson.Get(got[2].body, "id").Str == held.ID, true)
	equal(t, "any bytes", got[3].body == "\xff not JSON" && signedWith(got[3], secret), true)
	equal(t, "history", len(sim.History()), 0)
	_, err := sim.Send(t.Context(), held, simulator.To("nowhere"))
	fails(t, err, simulator.ErrNotFound)
}

func TestDeliverySwitches(t *testing.T) {
	for name, c := range map[string]struct {
		switches        simulator.Switches
		requests, lines int
	}{
		"duplicates":    {simulator.Switches{Duplicates: 1}, 2, 1},
		"lost replies":  {simulator.Switches{LostReplies: 1}, 6, 1},
		"lost webhooks": {simulator.Switches{LostWebhooks: 1}, 0, 0},
	} {
		sim, r := start(t, simulator.Options{Speed: 1e7, Switches: c.switches}, nil)
		must(sim.Emit("ping", ""))
		settle(t, sim)
		equal(t, name+": requests", len(r.got()), c.requests)
		equal(t, name+": history", len(sim.History()), c.lines)
	}
}

func TestReorderLetsLaterEventsPass(t *testing.T) {
	sim, r := start(t, simulator.Options{Concurrency: 1, Switches: simulator.Switches{Reorder: 1, ReorderDelay: time.Hour}}, nil)
	first := must(sim.Emit("ping", ""))
	check(t, sim.SetSwitches(simulator.Switches{}))
	second := must(sim.Emit("ping", ""))
	sim.SkipWaits()
	settle(t, sim)
	equal(t, "order", slices.Equal(r.eventIDs(), []string{second.ID, first.ID}), true)
}

func TestSeedRepeatsARun(t *testing.T) {
	run := func(seed uint64) []string {
		sim, r := start(t, simulator.Options{Seed: seed, Speed: 1e7, Switches: simulator.Switches{
			Duplicates: 0.3, LostReplies: 0.3, LostWebhooks: 0.3, Reorder: 0.3, ReorderDelay: time.Millisecond,
		}}, nil)
		for range 40 {
			must(sim.Create(simulator.License{}))
		}
		settle(t, sim)
		return slices.Sorted(slices.Values(r.eventIDs()))
	}
	equal(t, "same seed", slices.Equal(run(7), run(7)), true)
	equal(t, "no seed", slices.Equal(run(0), run(0)), false)
}
