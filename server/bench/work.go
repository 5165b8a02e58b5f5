package main

import (
	"fmt"
	"log"
	"slices"
	"time"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
)

const unlimitedFetches = "LICENSEHOOK_API_RATE=100000"

// fetchSettings applies -second-fetch, and returns words for the report if it did.
func (b *bench) fetchSettings() (env []string, note string, err error) {
	if b.secondFetch == 0 {
		return nil, "", nil
	}
	config, err := b.configFile(fmt.Sprintf("sources: {default: {second_fetch_delay: %s}}", b.secondFetch))
	return []string{config}, fmt.Sprintf(" The second fetch came after %s.", b.secondFetch), err
}

func work(b *bench) error {
	env, note, err := b.fetchSettings()
	if err != nil {
		return err
	}
	p, err := b.serveReadyWork(b.rounds*b.items, env)
	if err != nil {
		return err
	}
	w, err := b.newWorkers(p)
	if err != nil {
		return err
	}
	var drains []drained
	var intakes heats
	for round := range b.rounds {
		h, err := b.runHeat(ours, b.usualLoad())
		if err != nil {
			return err
		}
		d, err := w.drain(b.ctx, b.workers, b.items)
		if err != nil {
			return err
		}
		log.Printf("  round %d  intake %s/s, work %s/s", round+1, whole(h.rate()), whole(d.rate()))
		drains, intakes = append(drains, d), append(intakes, h)
	}
	q, err := p.queue(b.ctx, "default")
	if err != nil {
		return err
	}
	if err := expect("items done", int(q.Done), b.rounds*b.items); err != nil {
		return err
	}
	rate := median(drains, drained.rate)
	t := b.report.table("Lease + complete", "Mapped and fetched licenses, 600-byte bodies, a worker's token. The API rate was raised to make "+
		"the work ready, and fetching had ended before the first lease. Times are for a batch's two calls, or for one delivery."+note,
		append([]string{"What", "A second"}, spreadHead...)...)
	t.add(append([]string{fmt.Sprintf("Items, %d workers, batches of %d", b.workers, batchSize), whole(rate)},
		spread(each(drains, func(d drained) latencies { return d.batches })...)...)...)
	t.add(append([]string{"Deliveries to a new server, between those rounds", whole(intakes.rate())}, intakes.spread()...)...)
	r := rate / intakes.rate()
	b.report.find(goalWork, atLeast(r, 1, 2), "%s: %s/s against %s/s", times(r), whole(rate), whole(intakes.rate()))
	return nil
}

// serveReadyWork returns a server with count ready items and no fetch to make.
func (b *bench) serveReadyWork(count int, env []string) (*product, error) {
	p, database, err := b.serveNew(env...)
	if err != nil {
		return nil, err
	}
	// The rate is raised only afterwards, so that a license is not fetched for each of its events.
	err = inOrder(
		func() error { return b.mapLicenses(p, b.licenses) },
		func() error { return b.send(p, b.newSeries(), count) },
		p.stop,
	)
	if err != nil {
		return nil, err
	}
	if p, err = b.serve(database, slices.Concat(env, []string{unlimitedFetches})...); err != nil {
		return nil, err
	}
	log.Printf("  waiting for %s licenses to be fetched, and fetched again", whole(b.licenses))
	before := b.vendor.GetCalls()
	calls, changed := before, time.Now()
	err = b.waitFor("the fetches", func() (bool, error) {
		if now := b.vendor.GetCalls(); now != calls {
			calls, changed = now, time.Now()
		}
		q, err := p.queue(b.ctx, "default")
		return q.GetReady() > 0 && b.noneStale(p) && time.Since(changed) > b.roundLength()/2, err
	})
	log.Printf("  %s fetches", whole(calls-before))
	return p, err
}

func (b *bench) noneStale(p *product) bool {
	stale, err := p.Licenses.ListLicenses(b.ctx, &pb.ListLicensesRequest{Condition: pb.LicenseCondition_LICENSE_CONDITION_STALE, PageSize: 1})
	return err == nil && len(stale.Licenses) == 0
}
