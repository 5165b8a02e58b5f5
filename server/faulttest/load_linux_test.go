package faulttest

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"sync"
	"testing"
	"time"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/client"
	"github.com/licensehook/licensehook/server/servertest"
	"github.com/licensehook/licensehook/server/simulator"
)

const (
	senders      = 8
	loadLicenses = 100
	// withEffect is the one kind of event for which workers use the ledger.
	withEffect = "order.paid"
)

// load sends events to servers and remembers which were acknowledged. Like the
// vendor it repeats only the others, so no retry can hide a lost event.
type load struct {
	t       testing.TB
	servers []*process
	sending group
	working group

	mu           sync.Mutex
	acknowledged map[string]receipt
	// sample is some of the acknowledged events, to be sent again at the end.
	sample []simulator.Event
	// failures counts the other answers by status, with 0 for none.
	failures map[int]int
	// effects counts how often each event's effect ran.
	effects map[string]int
}

type receipt struct{ name, sha256 string }

// group is goroutines that end together.
type group struct {
	sync.WaitGroup
	ctx    context.Context
	cancel func()
}

func (g *group) open(t testing.TB) {
	g.ctx, g.cancel = context.WithCancel(t.Context())
	t.Cleanup(g.stop)
}

func (g *group) stop() {
	g.cancel()
	g.Wait()
}

func startLoad(t testing.TB, servers ...*process) *load {
	l := &load{t: t, servers: servers, acknowledged: map[string]receipt{}, failures: map[int]int{}, effects: map[string]int{}}
	l.sending.open(t)
	l.working.open(t)
	for i := range loadLicenses {
		servers[0].sim.Put(simulator.License{ID: licenseID(i)})
	}
	for i := range senders {
		l.sending.Go(func() { l.send(rand.New(rand.NewPCG(*seed, uint64(i))), servers[i%len(servers)]) })
	}
	return l
}

func (l *load) send(random *rand.Rand, to *process) {
	sender := &http.Client{Timeout: vendorHTTP.Timeout, Transport: &http.Transport{}}
	defer sender.CloseIdleConnections()
	for l.sending.ctx.Err() == nil {
		name, license := []string{withEffect, "license.renewed", "device.activated", "device.activated"}[random.IntN(4)], ""
		if name == "license.renewed" {
			license = licenseID(random.IntN(loadLicenses))
		}
		e, err := to.sim.NewEvent(name, license)
		if err != nil {
			l.t.Error(err)
			return
		}
		for !l.record(e, to.postWith(sender, servertest.Secret, e)) && l.t.Context().Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
		// Workers have to keep up.
		time.Sleep(time.Duration(random.IntN(20_000)) * time.Microsecond)
	}
}

func (l *load) record(e simulator.Event, status int) (acknowledged bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if status != http.StatusNoContent {
		l.failures[status]++
		return false
	}
	if len(l.acknowledged)%32 == 0 {
		l.sample = append(l.sample, e)
	}
	l.acknowledged[e.ID] = receipt{e.Name, fmt.Sprintf("%x", sha256.Sum256(e.Body))}
	return true
}

func (l *load) snapshot() map[string]receipt {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.acknowledged)
}

func (l *load) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.acknowledged)
}

// awaitMore waits for n more acknowledgements.
func (l *load) awaitMore(n int) {
	l.t.Helper()
	n += l.count()
	servertest.Eventually(l.t, "more deliveries to be acknowledged", func() bool { return l.count() >= n })
}

// startWorkers gives each server a worker that uses the ledger.
func (l *load) startWorkers() {
	for _, p := range l.servers {
		l.working.Go(func() {
			worker := client.Worker{Queue: "default", Concurrency: 32, LeaseDuration: 3 * time.Second, DrainTimeout: time.Second, Logger: slog.New(slog.DiscardHandler)}
			if err := p.Run(l.working.ctx, worker, l.handle); err != nil {
				l.t.Errorf("a worker gave up: %v", err)
			}
		})
	}
}

func (l *load) handle(ctx context.Context, item *client.Item) error {
	if item.Event.Type != withEffect {
		return nil
	}
	id := item.Event.EventId
	_, err := item.Do(ctx, client.Effect{Name: "receipt_email", Once: true, OrderID: id, LineID: "1", HoldDuration: 5 * time.Second},
		func(context.Context) (client.Result, error) {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.effects[id]++
			return client.Result{}, nil
		})
	return err
}

// finish lets every sender get its last event through, and checks the records.
func (l *load) finish() {
	l.t.Helper()
	l.sending.stop()
	for status := range l.failures {
		if status != 0 && status != http.StatusServiceUnavailable {
			l.t.Errorf("a valid delivery got %d", status)
		}
	}
	if stored := checkStored(l.t, l.servers[0].Client, l.acknowledged); stored != len(l.acknowledged) {
		l.t.Errorf("%d events are stored, and %d were sent", stored, len(l.acknowledged))
	}
	for i, e := range l.sample {
		l.servers[i%len(l.servers)].expect(http.StatusNoContent, e)
	}
	if added := statusOf(l.t, l.servers[0].Client).Sources[0].Events - int64(len(l.acknowledged)); added != 0 {
		l.t.Errorf("%d known events were taken for new ones", added)
	}
}

// finishWork is finish, once the workers have done everything. Each effect must have run exactly once.
func (l *load) finishWork() {
	l.t.Helper()
	l.sending.stop()
	c, resolved := l.servers[0].Client, 0
	for left := int64(math.MaxInt64); left > 0; {
		servertest.Eventually(l.t, fmt.Sprintf("the workers to get on with %d items", left), func() bool {
			time.Sleep(100 * time.Millisecond)
			resolved += resolveUncertain(l.t, c, func(op *pb.Operation) bool {
				l.mu.Lock()
				defer l.mu.Unlock()
				return l.effects[op.OrderId] > 0
			})
			before := left
			left = min(left, unfinished(l.t, c))
			return left < before
		})
	}
	l.working.stop()
	l.finish()
	for id, r := range l.acknowledged {
		if r.name == withEffect && l.effects[id] != 1 {
			l.t.Errorf("the effect for %s ran %d times", id, l.effects[id])
		}
	}
	l.t.Logf("%d events acknowledged, %d answers of 503, %d effects run, %d operations left to an operator",
		len(l.acknowledged), l.failures[http.StatusServiceUnavailable], len(l.effects), resolved)
}

// checkStored returns how many events a quiet server has. Those acknowledged must be
// among them, each event must have one work item, and the counters must match the lists.
func checkStored(t testing.TB, c *client.Client, acknowledged map[string]receipt) int {
	t.Helper()
	stored, itemsOf := map[string]receipt{}, map[string]int{}
	for _, e := range allEvents(t, c) {
		if _, twice := stored[e.EventId]; twice {
			t.Errorf("event %s is stored twice", e.EventId)
		}
		stored[e.EventId] = receipt{e.Type, e.BodySha256}
	}
	for id, want := range acknowledged {
		if stored[id] != want {
			t.Fatalf("event %s was acknowledged as %v, and is stored as %v", id, want, stored[id])
		}
	}
	// Fetches go on moving items, so the list counts only if the counters stood still around it.
	var items []*pb.WorkItem
	var status *pb.Status
	counters := func(s *pb.Status) [6]int64 {
		q := s.Queues[0]
		return [6]int64{q.Waiting, q.Ready, q.Leased, q.Done, q.Dead, q.Cancelled}
	}
	servertest.Eventually(t, "the queue to stand still", func() bool {
		status = statusOf(t, c)
		items = allItems(t, c)
		return counters(status) == counters(statusOf(t, c))
	})
	var listed [6]int64
	for _, item := range items {
		listed[item.State-pb.WorkState_WORK_STATE_WAITING]++
		itemsOf[item.Event.EventId]++
	}
	types := map[string]int64{}
	for id, r := range stored {
		if types[r.name]++; itemsOf[id] != 1 {
			t.Fatalf("event %s has %d work items", id, itemsOf[id])
		}
	}
	if listed != counters(status) {
		t.Errorf("the queue's counters are %v, and its items %v", counters(status), listed)
	}
	if source := status.Sources[0]; source.Events != int64(len(stored)) || !maps.Equal(source.EventTypes, types) {
		t.Errorf("the counters say %d events, %v, and the inbox has %d, %v", source.Events, source.EventTypes, len(stored), types)
	}
	return len(stored)
}
