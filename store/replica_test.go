package store_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/licensehook/licensehook/store/model"
)

// replicas runs a test on two stores that share one PostgreSQL.
func replicas(t *testing.T, test func(a, b *world), tune ...func(*model.Settings)) {
	t.Parallel()
	on(t, onPostgres, func(t *testing.T) {
		a := newWorld(t, onPostgres, tune...)
		b := a.beside()
		test(a, b)
		b.checkCounts()
	})
}

func TestReplicasDeduplicate(t *testing.T) { replicas(t, func(a, b *world) { race(a, b) }) }

func TestReplicasShareTheLedger(t *testing.T) { replicas(t, func(a, b *world) { raceToBegin(a, b) }) }

func TestReplicasShareJobs(t *testing.T) { replicas(t, shareJob) }

func TestReplicasShareTheRateAndThePause(t *testing.T) {
	replicas(t, func(a, b *world) {
		shareRate(a, b)
		a.advance(time.Second)
		check(a.FailFetch(ctx, only(a.claim(1)), rateLimited))
		a.advance(time.Second)
		is(a, "fetches in the pause", len(b.claim(1)), 0)
	}, twoASecond)
}

func TestReplicasMeetAMappingWithItsEventAndFetchOnce(t *testing.T) {
	replicas(t, func(a, b *world) {
		const n = 40
		together(2, func(side int) {
			for i := range n {
				if id := fmt.Sprint("lic_", i); side == 0 {
					a.put(id)
				} else {
					b.receive(delivery("evt_"+id, "license.created", id))
				}
			}
		})
		var fetches atomic.Int64
		together(4, func(i int) {
			w := []*world{a, b}[i%2]
			for due := w.claim(1); len(due) > 0; due = w.claim(1) {
				fetches.Add(1)
				w.answer(due[0])
			}
		})
		is(a, "fetches", fetches.Load(), n)
		is(a, "work", len(b.drain()), n)
	})
}

func TestReplicasLeaseOneItemOfALicenseAtATime(t *testing.T) {
	replicas(t, func(a, b *world) {
		a.sendMany(40, "lic_1")
		var holders, done, overlaps atomic.Int64
		together(4, func(i int) {
			w := []*world{a, b}[i%2]
			eventually(w, "the work to be done", func() bool {
				for _, l := range w.lease() {
					overlaps.Add(holders.Add(1) - 1)
					must(w.ExtendWork(ctx, worker, tokens(l), leaseTime))
					holders.Add(-1)
					w.complete(l)
					done.Add(1)
				}
				return done.Load() >= 40
			})
		})
		is(a, "done and overlaps", []int64{done.Load(), overlaps.Load()}, []int64{40, 0})
	}, noWaits)
}

func TestACommitWakesOtherReplicas(t *testing.T) {
	replicas(t, func(a, b *world) {
		heard := make(chan string, 100)
		b.db.heard.Store(new(func(topic string) { heard <- topic }))
		hear := func(want string) {
			eventually(a, "the topic "+want, func() bool { return len(heard) > 0 && <-heard == want })
		}
		b.serve()
		hear("")
		idle := must(b.ClaimFetches(ctx, shop, 1))
		a.put("lic_1")
		a.send("evt_1", "license.created", "lic_1")
		hear("fetch " + shop)
		select {
		case <-idle.Wake:
		default:
			a.Fatalf("the other replica's fetcher sleeps on")
		}
		a.fetchAll()
		hear("ready " + queue + " " + shop + " 1")
		is(a, "work", labels(b.lease()), "evt_1")
	})
}
