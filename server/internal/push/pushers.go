package push

import (
	"context"
	"reflect"
	"sync"

	"github.com/licensehook/licensehook/server/client"
	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/internal/tracing"
	"github.com/licensehook/licensehook/store"
)

// Pushers keeps a pusher running for each queue that has a destination. Its methods must not be called at the same time.
type Pushers struct {
	byQueue map[string]running
	all     sync.WaitGroup
}

type running struct {
	settings config.Push
	stop     context.CancelFunc
}

// Configure replaces the pushers whose settings have changed. Requests under way finish under the old ones.
func (ps *Pushers) Configure(cfg *config.Config, api *client.Client, st *store.Store, tracer *tracing.Tracer) {
	next := map[string]running{}
	for name, old := range ps.byQueue {
		if queue := cfg.Queues[name]; queue != nil && reflect.DeepEqual(queue.Push, old.settings) {
			next[name] = old
		} else {
			old.stop()
		}
	}
	for name, queue := range cfg.Queues {
		if _, kept := next[name]; !kept && queue.Push.URL != "" {
			ctx, stop := context.WithCancel(context.Background())
			next[name] = running{queue.Push, stop}
			p := &pusher{Queue: name, Settings: queue.Push, Client: api, Store: st, Tracer: tracer, Drain: cfg.ShutdownTimeout}
			ps.all.Go(func() { p.Run(ctx) })
		}
	}
	ps.byQueue = next
}

// Drain has them take no more items.
func (ps *Pushers) Drain() {
	for _, p := range ps.byQueue {
		p.stop()
	}
}

// Stop also waits for the requests under way.
func (ps *Pushers) Stop() {
	ps.Drain()
	ps.all.Wait()
}
