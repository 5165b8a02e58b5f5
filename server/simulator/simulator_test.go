package simulator_test

import (
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"github.com/licensehook/licensehook/server/simulator"
)

const secret = "whsec_test"

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// must stops the test binary on an error that no test expects.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func fails(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened:", what)
		}
	}
}

type request struct {
	header http.Header
	path   string
	body   string
}

// receiver records what it gets, and answers 204 unless given a handler.
type receiver struct {
	url      string
	mu       sync.Mutex
	requests []request
}

func (r *receiver) got() []request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

func (r *receiver) eventIDs() (ids []string) {
	for _, req := range r.got() {
		ids = append(ids, req.header.Get("X-LMP-Event-ID"))
	}
	return ids
}

func answering(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }
}

func hanging(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func start(t *testing.T, opts simulator.Options, handler http.HandlerFunc) (*simulator.Simulator, *receiver) {
	t.Helper()
	if handler == nil {
		handler = answering(http.StatusNoContent)
	}
	r := &receiver{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		r.mu.Lock()
		r.requests = append(r.requests, request{req.Header, req.URL.Path, string(body)})
		r.mu.Unlock()
		handler(w, req)
	}))
	t.Cleanup(server.Close)
	r.url = server.URL
	opts.Endpoints = []simulator.Endpoint{{URL: r.url + "/hook", Secret: secret}}
	sim := must(simulator.Start(opts))
	t.Cleanup(sim.Close)
	return sim, r
}

func settle(t *testing.T, sim *simulator.Simulator) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	check(t, sim.Settle(ctx))
}

type response struct {
	gjson.Result
	status int
	header http.Header
}

// call sends the API key, and then any header names and values given.
func call(sim *simulator.Simulator, method, path, body string, headers ...string) response {
	req := must(http.NewRequest(method, sim.URL()+path, strings.NewReader(body)))
	req.Header.Set("Authorization", "Bearer "+sim.APIKey())
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return response{}
	}
	defer resp.Body.Close()
	reply, _ := io.ReadAll(resp.Body)
	return response{gjson.ParseBytes(reply), resp.StatusCode, resp.Header}
}

func get(sim *simulator.Simulator, id string) response {
	return call(sim, http.MethodGet, "/api/v1/licenses/"+id, "")
}

func TestBadOptionsNameTheCause(t *testing.T) {
	endpoint := simulator.Endpoint{URL: "http://unused.invalid", Secret: secret}
	for cause, opts := range map[string]simulator.Options{
		"environment":   {Environment: "staging"},
		"shape":         {Shape: "round"},
		"speed":         {Speed: math.NaN()},
		"concurrency":   {Concurrency: -1},
		"lost replies":  {Switches: simulator.Switches{LostReplies: 20}},
		"lag":           {Switches: simulator.Switches{Lag: -1}},
		"rate limit":    {Switches: simulator.Switches{RateLimit: math.Inf(1)}},
		"URL":           {Endpoints: []simulator.Endpoint{{URL: "unused.invalid/hook", Secret: secret}}},
		"secret":        {Endpoints: []simulator.Endpoint{{URL: endpoint.URL}}},
		"two endpoints": {Endpoints: []simulator.Endpoint{endpoint, endpoint}},
	} {
		if _, err := simulator.New(opts); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v", cause, err)
		}
	}
}

// TestMain checks that no goroutine outlives this.
func TestCloseCutsOffWhatHangs(t *testing.T) {
	sim, r := start(t, simulator.Options{}, hanging)
	id := must(sim.Create(simulator.License{})).License.ID
	hold := sim.HoldNextGet(id)
	var calls sync.WaitGroup
	calls.Go(func() { get(sim, id) })
	calls.Go(func() { fails(t, sim.Settle(t.Context()), simulator.ErrClosed) })
	<-hold.Reached
	eventually(t, "an attempt", func() bool { return len(r.got()) == 1 })

	sim.Close()
	calls.Wait()
	_, err := sim.Send(t.Context(), must(sim.Revoke(id)))
	fails(t, err, simulator.ErrClosed)
	equal(t, "requests", len(r.got()), 1)
}

func TestManyEventsAndLicenses(t *testing.T) {
	const licenses, events, senders = 50_000, 5_000, 4
	slots := make(chan struct{}, senders)
	sim, r := start(t, simulator.Options{Concurrency: senders}, func(http.ResponseWriter, *http.Request) {
		select {
		case slots <- struct{}{}:
			time.Sleep(50 * time.Microsecond) // gives attempts the chance to overlap
			<-slots
		default:
			t.Error("more attempts in flight than Concurrency allows")
		}
	})
	ids := make([]string, licenses)
	for i := range ids {
		ids[i] = sim.Put(simulator.License{}).ID
	}
	var callers sync.WaitGroup
	for part := range slices.Chunk(ids[:events], 500) {
		callers.Go(func() {
			for _, id := range part {
				must(sim.Revoke(id))
			}
			equal(t, "status", get(sim, part[0]).Get("license.status").Str, "revoked")
		})
	}
	callers.Wait()
	settle(t, sim)
	equal(t, "distinct events", len(slices.Compact(slices.Sorted(slices.Values(r.eventIDs())))), events)
	equal(t, "deliveries", len(sim.Deliveries()), events)
	history := sim.History()
	equal(t, "history", len(history), 250)
	equal(t, "first line", history[0].ID, events)
}
