package main

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"
)

// The whole path: from the first delivery until the last event's work is done, with its license from the vendor.

// ownQueue keeps the backlog of a filled database, which is in the default queue, away from the workers.
const ownQueue = "measured"

// doneContest sends renewals, since a denying event that the vendor does not bear out has to wait for a second fetch.
func (b *bench) doneContest(title string, licenses int) contest {
	c := contest{title: "Delivery to done, " + title, rounds: min(b.rounds, 3), heat: b.doneHeat, env: []string{unlimitedFetches}}
	c.load = load{series: b.newSeries("license.renewed"), senders: b.senders, count: b.events}
	c.load.licenses = max(1, min(licenses, b.mapped()))
	return c
}

func deliveryToDone(b *bench) error {
	c := b.doneContest("ten events a license", b.events/10)
	c.charted = true
	results, err := b.hold(c, ours, oursREST, jetStreamOne)
	if err != nil {
		return err
	}
	b.compareRates(goalDone, results, ours, jetStreamOne, 1.5, 2)
	b.compareRates(goalDone, results, oursREST, jetStreamOne, 1.5, 2)
	if results[ours] != nil {
		b.findMemory(results[ours].peak(), 200, 120, "from delivery to done")
	}
	return nil
}

func doneApart(b *bench) error {
	results, err := b.hold(b.doneContest("most events with a license to themselves", b.licenses), ours, oursREST, jetStreamOne)
	b.compareRates(goalDoneApart, results, ours, jetStreamOne, 1, 1.5)
	b.compareRates(goalDoneApart, results, oursREST, jetStreamOne, 1, 1.5)
	return err
}

func donePostgres(b *bench) error {
	c := b.doneContest("PostgreSQL", b.events/10)
	c.charted = true
	return b.againstRiver(c)
}

func doneDistant(b *bench) error {
	c := b.doneContest("PostgreSQL 1 ms away", b.events/10)
	c.load.distant = true
	return b.againstRiver(c)
}

func (b *bench) againstRiver(c contest) error {
	results, err := b.hold(c, oursPostgres, riverPostgres)
	b.compareRates(goalDonePostgres, results, oursPostgres, riverPostgres, 2, 3)
	return err
}

func doneStored(b *bench) error {
	path, err := b.filled(b.large)
	if err != nil {
		return err
	}
	full := &contender{key: ours.key, name: "licensehook, " + whole(b.large) + " stored", filled: path}
	results, err := b.hold(b.doneContest("with events stored and the console polling", b.events/10), ours, full)
	b.compareRates(goalDoneStored, results, full, ours, 0.6, 0.9)
	return err
}

// doneAtTheVendorsRate needs no peer: a fetch for each event takes as long as the rate says.
func doneAtTheVendorsRate(b *bench) error {
	c := b.doneContest("at 5 calls a second", b.events/100)
	c.rounds, c.load.count, c.env = 1, b.events/10, nil
	results, err := b.hold(c, ours)
	if h := results[ours]; h != nil {
		perEvent := time.Duration(c.load.count) * time.Second / 5
		r := ratio(perEvent, h[0].took)
		b.report.find(goalDoneLimited, atLeast(r, 5, 10), "%s: %s against %s, which is calculated", times(r), short(h[0].took), short(perEvent))
	}
	return err
}

func (b *bench) doneHeat(who *contender, l load, env ...string) (heat, error) {
	defer b.cleanUpTo(len(b.cleanups))
	data, err := b.dataFor(who, l.distant)
	if err != nil {
		return heat{}, err
	}
	if who.open != nil {
		p, err := b.startPeer(who.key, data, peerVendorVariable+"="+b.vendorURL, peerKeyVariable+"="+b.vendor.APIKey())
		if err != nil {
			return heat{}, err
		}
		return b.untilDone(p, l, func(context.Context) (inventory, error) {
			return peerInventory(p, fmt.Sprint("/done?events=", l.count))
		})
	}
	config, err := b.configFile("queues: {" + ownQueue + ": {}}")
	if err != nil {
		return heat{}, err
	}
	if err := b.makeKnown(data, config, who.filled == "", l.licenses); err != nil {
		return heat{}, err
	}
	p, err := b.serve(data, append(env, config)...)
	if err != nil {
		return heat{}, err
	}
	w, err := b.newWorkers(p)
	if err != nil {
		return heat{}, err
	}
	if w.queue = ownQueue; who == oursREST {
		w.WorkServiceClient = restWork{product: p}
	}
	return b.untilDone(p.process, l, func(ctx context.Context) (inventory, error) {
		if who.filled != "" {
			defer b.pollConsole(ctx, p)()
		}
		return w.finish(ctx, b.workers, l.count)
	})
}

// makeKnown leaves a database whose licenses are mapped and fetched, with nothing to do.
func (b *bench) makeKnown(data, config string, empty bool, licenses int) error {
	p, err := b.serve(data, config, unlimitedFetches)
	if err != nil {
		return err
	}
	w, err := b.newWorkers(p)
	if w.queue = ownQueue; err == nil && empty {
		err = b.mapLicenses(p, licenses)
	}
	if err != nil {
		return err
	}
	return inOrder(func() error {
		return b.waitFor("the first fetches", func() (bool, error) {
			fetched := b.noneStale(p)
			n, err := w.turn(b.ctx, 1000, 0)
			return fetched && n == 0, err
		})
	}, p.stop)
}

// untilDone sends the load while work runs, and checks that work did every event exactly once.
func (b *bench) untilDone(p *process, l load, work func(context.Context) (inventory, error)) (h heat, err error) {
	var sent outcome
	var done inventory
	took, err := timed(func() error {
		return together(b.ctx, 2, func(ctx context.Context, i int) (err error) {
			if i == 0 {
				sent, err = l.send(ctx, p.Ingress)
			} else {
				done, err = work(ctx)
			}
			return err
		})
	})
	sent.took = took
	return finish(p, sent), cmp.Or(err, l.check(l.count, done))
}

// finish works until count events are done, and takes stock of them.
func (w workers) finish(ctx context.Context, goroutines, count int) (done inventory, err error) {
	working, stop := context.WithCancel(ctx)
	defer stop()
	var mu sync.Mutex
	err = together(working, goroutines, func(ctx context.Context, _ int) error {
		for {
			items, err := w.lease(ctx, batchSize, time.Minute)
			if err := cmp.Or(err, w.complete(ctx, items)); err != nil {
				return err
			}
			mu.Lock()
			for _, item := range items {
				if id := item.Event.EventId; id != "" {
					done.add(id, len(item.Body))
				}
			}
			if done.Events >= count {
				stop()
			}
			mu.Unlock()
		}
	})
	if done.Events >= count {
		return done, nil
	}
	return done, err
}

// pollConsole makes ten of the console's calls a second, until stop is called.
func (b *bench) pollConsole(ctx context.Context, p *product) (stop func()) {
	ctx, stop = context.WithCancel(ctx)
	go func() {
		for n := 0; ctx.Err() == nil; n++ {
			_, _ = p.get(ctx, consoleCalls[n%len(consoleCalls)]) // the scenario "reads" checks their answers
			b.sleep(100 * time.Millisecond)
		}
	}()
	return stop
}
