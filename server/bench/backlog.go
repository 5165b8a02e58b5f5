package main

import (
	"fmt"
	"slices"
	"time"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
)

// With these queues, an event about an unmapped license makes one waiting item and one ready item in audit.
const twoQueues = `
queues:
  default: {events: ["*"]}
  audit: {events: [license.*], wait_for_mapping: false, wait_for_state: false}
`

func backlog(b *bench) error {
	config, err := b.configFile(twoQueues)
	if err != nil {
		return err
	}
	path, err := b.fillOnce("backlog", b.backlog, []string{config}, func(p *product) error {
		if _, err := p.Work.PauseQueue(b.ctx, &pb.PauseQueueRequest{Queue: "audit", Note: "benchmark"}); err != nil {
			return err
		}
		return b.send(p, b.newSeries("license.renewed"), b.backlog)
	})
	if err != nil {
		return err
	}
	none, _, err := b.serveNew(config)
	if err != nil {
		return err
	}
	full, err := b.serve(path, config)
	if err != nil {
		return err
	}
	waiting, err := full.queue(b.ctx, "default")
	if err != nil {
		return err
	}
	if err := expect("items waiting", int(waiting.Waiting), b.backlog); err != nil {
		return err
	}
	var crews [2]workers
	for i, p := range []*product{none, full} {
		if crews[i], err = b.newWorkers(p); err != nil {
			return err
		}
	}
	t := b.report.table("Lease beside a backlog", fmt.Sprintf("%s items wait for a mapping in the same queue, and as many are in a paused one. "+
		"All are older than the work that is leased. The two servers take turns, call by call.", whole(b.backlog)),
		"Lease", "None: p50", "p99", "Backlog: p50", "p99", "Ratio of p50")
	for _, size := range []int{batchSize, 1, 0} {
		for _, p := range []*product{none, full} {
			if err := b.send(p, b.newSeries(plainEvent), size*b.samples); err != nil {
				return err
			}
		}
		var took [2]latencies
		for n := range 2 * b.samples {
			if err := b.timeLease(crews[n%2], size, &took[n%2]); err != nil {
				return err
			}
		}
		name, r := fmt.Sprint("of ", size), ratio(quantile(took[1], 0.5), quantile(took[0], 0.5))
		if size == 0 {
			name = "finding nothing"
		}
		t.add(slices.Concat([]string{name}, spread(took[0])[:2], spread(took[1])[:2], []string{times(r)})...)
		b.report.find(goalBacklog, atMost(r, 2, 1.1), "%s %s", times(r), name)
	}
	return nil
}

// timeLease times a lease that must bring exactly want items, and then completes them.
func (b *bench) timeLease(w workers, want int, took *latencies) error {
	var items []*pb.LeasedItem
	err := took.time(func() (err error) {
		items, err = w.lease(b.ctx, max(1, want), 0)
		return err
	})
	if err != nil {
		return err
	}
	return inOrder(func() error { return expect("items leased", len(items), want) }, func() error { return w.complete(b.ctx, items) })
}

func hotLicense(b *bench) error {
	c := b.sideContest(fmt.Sprintf("%d senders, one license", b.senders))
	c.load.licenses = 1
	if _, err := b.hold(c, ours, jetStreamOne); err != nil {
		return err
	}
	return b.compareSizes("Work on one license", "Its items are leased one at a time. Size is how many it has.", b.items/10+b.samples, b.items+b.samples, b.hotWork)
}

func (b *bench) hotWork(size int, jobs *jobs) error {
	p, _, err := b.serveNew()
	if err != nil {
		return err
	}
	w, err := b.newWorkers(p)
	if err != nil {
		return err
	}
	s := b.newSeries("license.renewed")
	s.licenses = 1
	var held []*pb.LeasedItem
	return inOrder(
		jobs.step("Receive, per event", size, func() error { return b.send(p, s, size) }),
		func() error {
			_, err := p.Licenses.Reconcile(b.ctx, &pb.ReconcileRequest{LicenseId: licenseID(0)})
			return err
		},
		jobs.step("Map it and get the first item, per waiting item", size, func() (err error) {
			if err = b.mapLicenses(p, 1); err == nil {
				held, err = w.lease(b.ctx, 1, time.Minute)
			}
			return err
		}),
		jobs.step("Lease while it is held, finding nothing", b.samples, func() error {
			return spreadOver(b.ctx, 1, b.samples, func(int) error { return b.timeLease(w, 0, new(latencies)) })
		}),
		func() error { return w.complete(b.ctx, held) },
		jobs.step("Lease + complete, per item", b.samples-1, func() error { _, err := w.drain(b.ctx, 1, b.samples-1); return err }),
	)
}
