package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
)

func storedIntake(b *bench) error {
	path, err := b.filled(b.large)
	if err != nil {
		return err
	}
	full := &contender{key: ours.key, name: "licensehook, " + whole(b.large) + " stored", filled: path}
	results, err := b.hold(contest{title: "Intake with events stored", load: b.usualLoad(), rounds: b.rounds}, ours, full)
	if err != nil || results[full] == nil {
		return err
	}
	b.compareRates(goalStored, results, full, ours, 0.6, 0.9)
	b.findMemory(results[full].peak(), 200, 120, "under load with "+whole(b.large)+" stored")
	return nil
}

func (b *bench) findMemory(mib, must, aim float64, when string) {
	if mib > 0 {
		b.report.find(goalMemory, atMost(mib, must, aim), "%.0f MiB %s", mib, when)
	}
}

func memory(b *bench) error {
	p, _, err := b.serveNew()
	if err != nil {
		return err
	}
	b.sleep(b.roundLength())
	idle, _ := p.memory()
	if idle == 0 {
		return errors.New("resident memory is read from /proc, which this system lacks")
	}
	l := b.usualLoad()
	l.length *= time.Duration(b.rounds)
	o, err := l.send(b.ctx, p.Ingress)
	if err != nil {
		return err
	}
	b.sleep(b.roundLength())
	after, peak := p.memory()
	t := b.report.table("Resident memory", "It includes the pages of the binary itself.", "When", "MiB")
	t.add("Idle, on a new database", whole(idle))
	t.add(fmt.Sprintf("Peak, under %d senders for %s (%s events)", b.senders, l.length, whole(o.events)), whole(peak))
	t.add(fmt.Sprintf("%s after that", b.roundLength()), whole(after))
	waiting, err := b.memoryWithWaitingWorkers()
	t.add(fmt.Sprintf("With %s workers waiting, each on a connection of its own", whole(b.events/10)), whole(waiting))
	b.findMemory(idle, 50, 35, "idle")
	b.findMemory(peak, 200, 120, "under load")
	b.findMemory(waiting, 300, 150, "with waiting workers")
	return err
}

func (b *bench) memoryWithWaitingWorkers() (float64, error) {
	p, _, err := b.serveNew()
	if err != nil {
		return 0, err
	}
	for range b.events / 10 {
		c, err := b.dial(p.process, adminToken)
		if err != nil {
			return 0, err
		}
		// The call ends when its connection is closed.
		go func() { _, _ = workers{c.Work, "default"}.lease(b.ctx, 1, time.Minute) }()
	}
	b.sleep(2 * b.roundLength())
	_, peak := p.memory()
	return peak, nil
}

func startUp(b *bench) error {
	t := b.report.table("Start-up", "From starting the process to the first answer of the overview.",
		"Events stored", "File MiB", "Start", "Shutdown", "Resident MiB")
	for _, size := range []int{0, b.small, b.large} {
		path, err := b.pathOf(size)
		if err != nil {
			return err
		}
		var starts, stops latencies
		var p *product
		var resident float64
		start := func() (err error) {
			if p, err = b.serve(path); err == nil {
				_, err = p.Status.GetStatus(b.ctx, &pb.GetStatusRequest{})
			}
			return err
		}
		for range b.rounds {
			if err := starts.time(start); err != nil {
				return err
			}
			resident, _ = p.memory()
			if err := stops.time(p.stop); err != nil {
				return err
			}
		}
		if size == b.large {
			b.findMemory(resident, 50, 35, "just started with "+whole(size)+" stored")
		}
		file, err := os.Stat(path)
		if err != nil {
			return err
		}
		t.add(whole(size), whole(file.Size()>>20), short(quantile(starts, 0.5)), short(quantile(stops, 0.5)), whole(resident))
	}
	return nil
}
