package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/simulator"
)

// What a company's own services use: push, the check by customer, and a backfill.

func pushes(b *bench) error {
	var pushed atomic.Int64
	handler := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { pushed.Add(1) }))
	defer handler.Close()
	config, err := b.configFile(fmt.Sprintf("queues: {default: {push: {url: %q, secret: whsec_%s, concurrency: 64, rate: 1000000}}}", handler.URL, strings.Repeat("A", 44)))
	if err != nil {
		return err
	}
	p, _, err := b.serveNew(config, unlimitedFetches)
	if err != nil {
		return err
	}
	l := b.doneContest("", b.events/10).load
	done := func(n int) error {
		return b.waitFor("the pushes", func() (bool, error) {
			q, err := p.queue(b.ctx, "default")
			return q.GetDone() >= int64(n) && q.GetReady()+q.GetLeased()+q.GetWaiting() == 0, err
		})
	}
	if err := b.mapLicenses(p, l.licenses); err != nil {
		return err
	}
	took, err := timed(func() error {
		_, err := l.send(b.ctx, p.Ingress)
		return inOrder(func() error { return err }, func() error { return done(l.count) })
	})
	perSecond := float64(pushed.Load()) / took.Seconds()
	b.report.table("Push", "From the first delivery until the last item is done, with 64 requests at once to a handler that does nothing.", "Pushes", "A second").
		add(whole(pushed.Load()), whole(perSecond))
	b.report.find(goalPush, atLeast(perSecond, 3000, 3000), "%s", whole(perSecond))
	return err
}

func customers(b *bench) error {
	config, err := b.configFile("queues: {default: {}, " + ownQueue + ": {events: [order.paid]}}")
	if err != nil {
		return err
	}
	t := b.report.table("By customer, and backfill", "Each customer has one fetched license. The burst is 64 senders.", "Licenses", "Call", "p50", "p99", "p99.9", "max")
	backfills := b.report.table("Backfill", "", "Licenses", "Time", "Each")
	var perLicense []time.Duration
	for _, size := range []int{b.backlog / 10, b.backlog} {
		took, err := b.customersAt(size, config, t)
		if err != nil {
			return err
		}
		perLicense = append(perLicense, took/time.Duration(size))
		backfills.add(whole(size), short(took), perLicense[len(perLicense)-1].String())
	}
	growth := ratio(perLicense[1], perLicense[0])
	b.report.find(goalBackfill, atMost(growth, 1.5, 1.1), "%s the time for each license, at ten times as many", times(growth))
	return nil
}

// customersAt times the check by customer, and returns the time of a backfill.
func (b *bench) customersAt(size int, config string, t *table) (backfill time.Duration, err error) {
	defer b.cleanUpTo(len(b.cleanups))
	for n := b.licenses; n < size; n++ {
		b.vendor.Put(simulator.License{ID: licenseID(n)})
		b.cleanUp(func() { b.vendor.Remove(licenseID(n)) })
	}
	p, _, err := b.serveNew(config, unlimitedFetches)
	if err == nil {
		err = b.mapLicenses(p, size)
	}
	if err == nil {
		err = b.waitFor("the first fetches", func() (bool, error) { return b.noneStale(p), nil })
	}
	if err != nil {
		return 0, err
	}
	byGRPC := func(id string) error {
		customer, err := p.Customers.GetCustomer(b.ctx, &pb.GetCustomerRequest{CustomerId: id})
		return inOrder(func() error { return err }, func() error { return expect("licenses", len(customer.Licenses), 1) })
	}
	byREST := func(id string) error { return b.call(p, overREST, b.getCustomer(p, id)) }
	measure := func(name string, limit time.Duration, call func(string) error) error {
		var took latencies
		for range 10 * b.samples {
			if err := took.time(func() error { return call(customerID(rand.IntN(size))) }); err != nil {
				return err
			}
		}
		t.add(append([]string{whole(size), name}, spread(took)...)...)
		if p99 := quantile(took, 0.99); size == b.backlog && limit > 0 {
			b.report.find(goalCustomer, atMost(p99, limit, limit/2), "%s %s", short(p99), name)
		}
		return nil
	}
	err = inOrder(func() error { return measure("over gRPC", 2*time.Millisecond, byGRPC) }, func() error { return measure("over REST", 0, byREST) })
	if err != nil {
		return 0, err
	}
	backfill, err = timed(func() error {
		result, err := p.Work.BackfillQueue(b.ctx, &pb.BackfillQueueRequest{Queue: ownQueue, Note: "benchmark"})
		return inOrder(func() error { return err }, func() error { return expect("items", result.Changed, int64(size)) })
	})
	if err != nil {
		return 0, err
	}
	burst, stop := context.WithCancel(b.ctx)
	defer stop()
	l := b.usualLoad()
	l.length = time.Hour
	go func() { _, _ = l.send(burst, p.Ingress) }() // it ends by being cancelled
	b.sleep(time.Second)
	return backfill, measure("during a burst", 10*time.Millisecond, byGRPC)
}
