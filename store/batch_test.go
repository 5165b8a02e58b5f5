package store_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/model"
)

// tripsOf counts the round trips that calls makes under the write lock, apart from beginning and committing.
func (w *world) tripsOf(calls func()) int64 {
	before := w.db.trips.Load()
	calls()
	return w.db.trips.Load() - before
}

// Each of these keeps every replica waiting for as long as the database is away.
func TestRoundTripsFromDeliveryToDone(t *testing.T) {
	each(t, func(w *world) {
		w.known(1)
		w.drain()
		var fetch model.Fetch
		var lease *store.Lease
		is(w, "for a delivery, a fetch's start and end, a lease and a completion", []int64{
			w.tripsOf(func() { w.send("evt_1", "license.renewed", "lic_0") }),
			w.tripsOf(func() { fetch = only(w.claim(1)) }),
			w.tripsOf(func() { w.answer(fetch) }),
			w.tripsOf(func() { lease = only(w.lease()) }),
			w.tripsOf(func() { w.complete(lease) }),
		}, []int64{2, 2, 1, 4, 2})
	})
}

func TestWorkersInOneBatchShareQueriesButNoItem(t *testing.T) {
	each(t, func(w *world) {
		const workers, items = 40, 60
		for i := range items {
			d := from([]string{shop, other}[i%2], delivery(fmt.Sprint("evt_", i), "license.renewed", fmt.Sprint("lic_", i)))
			w.receive(withBody(d, d.EventID+strings.Repeat(" ", given(i/50, 0, 1<<20))))
		}
		var looks atomic.Int64
		release := w.stall(func(s db.Statement) error {
			if len(s.Args) > 2 && s.Args[2] == string(model.Ready) && s.Args[0] == shop {
				looks.Add(1)
			}
			return nil
		})
		requests, replies := make([]store.LeaseRequest, workers), make([][]*store.Lease, workers)
		trips := w.tripsOf(func() {
			together(workers+1, func(i int) {
				if i == workers {
					eventually(w, "all to ask", func() bool { return looks.Load() == workers && w.db.reading.Load() == 0 })
					release()
					return
				}
				requests[i] = store.LeaseRequest{
					Queue: queue, Source: given(i, 0, shop), Worker: fmt.Sprint("w", i), MaxItems: 1 + i%7, Duration: time.Duration(1+i) * time.Hour,
				}
				replies[i] = must(w.LeaseWork(ctx, requests[i])).Items
			})
		})
		is(w, "fewer round trips than workers", trips < workers, true)
		leased := map[int64]bool{}
		for i, r := range requests {
			bytes := 0
			for _, l := range replies[i] {
				stored := w.item(l.ID)
				is(w, "leased before", leased[l.ID], false)
				is(w, "worker, time and body", []any{stored.Worker, stored.DueAt.Sub(stored.LeasedAt), strings.TrimSpace(string(l.Body))}, []any{r.Worker, r.Duration, l.Event.EventID})
				is(w, "of the source asked for", model.Matches(r.Source, l.Source), true)
				leased[l.ID], bytes = true, bytes+len(l.Body)
			}
			is(w, "within its limits", len(replies[i]) <= r.MaxItems && bytes < 4<<20, true)
			w.complete(replies[i]...)
		}
		is(w, "items leased", len(leased), items)
	}, noWaits)
}

func TestReportsInOneBatchCountInTheirOrder(t *testing.T) {
	each(t, func(w *world) {
		for _, id := range []string{"a1", "b1", "c1", "a2", "b2", "c2"} {
			w.send(id, "license.renewed", id[:1])
		}
		held := tokens(w.lease()...)
		a, b, c := held[:1], held[1:2], held[2:]
		reports := []func(context.Context) ([]string, error){
			func(ctx context.Context) ([]string, error) { return w.CompleteWork(ctx, worker, a, "first") },
			func(ctx context.Context) ([]string, error) { return w.CompleteWork(ctx, worker, a, "second") },
			func(ctx context.Context) ([]string, error) { return w.ExtendWork(ctx, worker, held, day) },
			func(ctx context.Context) ([]string, error) {
				return w.FailWork(ctx, worker, b, model.Failure{Permanent: true})
			},
			func(ctx context.Context) ([]string, error) { return w.HandBackWork(ctx, worker, held) },
			func(ctx context.Context) ([]string, error) { return w.CompleteWork(ctx, worker, c, "") },
		}
		release := w.stall(func(db.Statement) error { return nil })
		lost := make([][]string, len(reports))
		var waiting atomic.Int64
		var all sync.WaitGroup
		for i, report := range reports {
			all.Go(func() { lost[i] = must(report(&queued{Context: ctx, waiting: &waiting})) })
			eventually(w, "a report to wait", func() bool { return waiting.Load() > int64(i) })
		}
		release()
		all.Wait()
		is(w, "lost", lost, [][]string{nil, nil, a, nil, held[:2], c})
		is(w, "the note, and what failed", []any{w.itemOf("a1").Note, w.itemOf("b1").State}, []any{"first", model.Dead})
		is(w, "next", labels(w.lease()), "c1 a2 b2")
	}, noWaits)
}

func TestAFailedBeginSparesTheRequestsThatCameMeanwhile(t *testing.T) {
	each(t, func(w *world) {
		entered, gate := make(chan struct{}), make(chan struct{})
		var failed atomic.Bool
		w.db.intercept(func(db.Statement) error {
			if failed.Swap(true) {
				return nil
			}
			close(entered)
			<-gate
			return fmt.Errorf("%w: the connection was dead", model.ErrUnavailable)
		})
		var first, second error
		var waiting atomic.Int64
		var all sync.WaitGroup
		all.Go(func() { first = failure(w.Receive(ctx, delivery("evt_1", "ping", ""))) })
		<-entered
		all.Go(func() {
			second = failure(w.Receive(&queued{Context: ctx, waiting: &waiting}, delivery("evt_2", "ping", "")))
		})
		eventually(w, "the second to wait", func() bool { return waiting.Load() == 1 })
		close(gate)
		all.Wait()
		failsWith(w, first, "the connection was dead")
		is(w, "the second", second, nil)
	})
}
