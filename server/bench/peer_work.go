package main

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/licensehook/licensehook/server/internal/kdpika"
)

const (
	peerVendorVariable = "BENCH_PEER_VENDOR"
	peerKeyVariable    = "BENCH_PEER_KEY"
	// peerWorkers is how many events a peer works on at once. licensehook makes as many fetches at once.
	peerWorkers = 32
)

// consumer is a back end that can also hand out its events. It acknowledges each for which work returns nil.
type consumer interface {
	consume(ctx context.Context, work func(ctx context.Context, body []byte) error) error
}

// peerWork is a peer's worker, inside its own process: it gets each event's license from the vendor.
type peerWork struct {
	vendor      *kdpika.Client
	assumptions kdpika.Assumptions
	mu          sync.Mutex
	done        inventory
}

func newPeerWork(url, key string) *peerWork {
	assumptions := kdpika.DefaultAssumptions()
	return &peerWork{assumptions: assumptions, vendor: kdpika.NewClient(kdpika.ClientOptions{URL: url, APIKey: key, Environment: kdpika.Sandbox, Assumptions: assumptions})}
}

func (p *peerWork) work(ctx context.Context, body []byte) error {
	e, err := kdpika.ParseEnvelope(body, p.assumptions, 64)
	if err != nil {
		return err
	}
	if _, err := p.vendor.Get(ctx, e.LicenseID); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done.add(e.ID, len(body))
	return nil
}

// ServeHTTP answers with what is done, once that is as many events as were asked for.
func (p *peerWork) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	want, _ := strconv.Atoi(r.FormValue("events"))
	for ; r.Context().Err() == nil; time.Sleep(2 * time.Millisecond) {
		p.mu.Lock()
		done := p.done
		p.mu.Unlock()
		if done.Events >= want {
			_ = json.NewEncoder(w).Encode(done)
			return
		}
	}
}
