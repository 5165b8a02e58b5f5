package main

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"
)

// consoleCalls are what one console asks for, ten times a second.
var consoleCalls = []string{"/v1/status", "/v1/statistics", "/v1/events", "/v1/work", "/metrics"}

func mixed(b *bench) error {
	const fetchRate = 200
	t := b.report.table("Everything at once", fmt.Sprintf("%d senders, %d workers, fetches at a rate raised to %d a second, and ten console calls a second, "+
		"for %s. Workers take what is ready, the stored backlog included, and their times are per batch.", b.senders, b.workers, fetchRate, b.mixedLength()),
		append([]string{"Events stored", "What", "A second"}, spreadHead...)...)
	for _, size := range []int{b.small, b.large} {
		p, err := b.serveFilled(size, fmt.Sprint("LICENSEHOOK_API_RATE=", fetchRate))
		if err != nil {
			return err
		}
		if err := b.mixedOn(p, size, t); err != nil {
			return err
		}
		if _, peak := p.memory(); peak > 0 && size == b.large {
			b.report.find(goalMemory, unjudged, "%.0f MiB with everything at once", peak)
		}
		if err := p.stop(); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) mixedLength() time.Duration { return b.roundLength() * time.Duration(min(b.rounds, 3)) }

func (b *bench) mixedOn(p *product, size int, t *table) error {
	w, err := b.newWorkers(p)
	if err != nil {
		return err
	}
	l := b.usualLoad()
	l.length = b.mixedLength()
	var sent outcome
	var polls latencies
	var items atomic.Int64
	var over atomic.Bool
	batches := make([]latencies, b.workers)
	fetches, began := b.vendor.GetCalls(), time.Now()
	err = together(b.ctx, b.workers+2, func(ctx context.Context, i int) (err error) {
		if i == b.workers {
			defer over.Store(true)
			sent, err = l.send(ctx, p.Ingress)
			return err
		}
		for !over.Load() && err == nil {
			if i > b.workers {
				err = polls.time(func() error { _, err := p.get(ctx, consoleCalls[len(polls)%len(consoleCalls)]); return err })
				b.sleep(100 * time.Millisecond)
				continue
			}
			err = batches[i].time(func() error {
				n, err := w.turn(ctx, batchSize, 100*time.Millisecond)
				items.Add(int64(n))
				return err
			})
		}
		return err
	})
	if err != nil {
		return err
	}
	seconds := time.Since(began).Seconds()
	row := func(what string, rate float64, cells []string) {
		t.add(append([]string{whole(size), what, whole(rate)}, cells...)...)
	}
	row("Deliveries", sent.rate(), spread(sent.latencies))
	row("Items done", float64(items.Load())/seconds, spread(slices.Concat(batches...)))
	row("Fetches", float64(b.vendor.GetCalls()-fetches)/seconds, make([]string, len(spreadHead)))
	row("Console calls", float64(len(polls))/seconds, spread(polls))
	stored, err := p.newest(b.ctx, sent.events)
	if err != nil {
		return err
	}
	return l.check(sent.events, stored)
}
