package main

import (
	"context"
	"errors"
	"slices"
	"time"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
)

// wakeLicenses are few, because they are first fetched at the default rate.
const wakeLicenses = 2

func wake(b *bench) error {
	p, _, err := b.serveNew()
	if err != nil {
		return err
	}
	w, err := b.newWorkers(p)
	if err != nil {
		return err
	}
	if err := b.mapLicenses(p, wakeLicenses); err != nil {
		return err
	}
	for n := range wakeLicenses {
		if _, err := p.Licenses.Reconcile(b.ctx, &pb.ReconcileRequest{LicenseId: licenseID(n)}); err != nil {
			return err
		}
	}
	t := b.report.table("Commit to a waiting worker", "A commit cannot be seen from outside. The sender's 204 follows it closely and is what is judged; "+
		"the time from the request, which includes the delivery's own sync, is an upper bound. The simulator's handler time is subtracted.",
		append([]string{"Event", "From", "Samples"}, spreadHead...)...)
	for _, kind := range []struct {
		name, event string
		samples     int
		gap         time.Duration
	}{
		{"about no license", plainEvent, b.samples * 2, 10 * time.Millisecond},
		// The default rate is a fetch in 200 ms, and an event may cause two.
		{"about a license", "license.renewed", max(1, b.samples/2), 450 * time.Millisecond},
	} {
		s := sender{load: load{series: b.newSeries(kind.event)}, addr: p.Ingress}
		s.licenses = wakeLicenses
		var fromAnswer, fromRequest latencies
		for n := range kind.samples {
			total, answer, err := b.wakeOnce(w, &s, s.event(n), kind.gap)
			if err != nil {
				return err
			}
			fromAnswer, fromRequest = append(fromAnswer, max(0, total-answer)), append(fromRequest, total)
		}
		s.hangUp()
		t.add(append([]string{kind.name, "the 204", whole(kind.samples)}, spread(fromAnswer)...)...)
		t.add(append([]string{kind.name, "the request", whole(kind.samples)}, spread(fromRequest)...)...)
		p99 := quantile(fromAnswer, 0.99)
		b.report.find(goalWake, atMost(p99, 10*time.Millisecond, 2*time.Millisecond), "p99 %s %s", short(p99), kind.name)
	}
	return nil
}

// wakeOnce lets a worker wait for gap, and sends the event. It returns the times
// from the request to the worker and to the answer.
func (b *bench) wakeOnce(w workers, s *sender, e event, gap time.Duration) (total, answer time.Duration, err error) {
	var sent, woke time.Time
	var items []*pb.LeasedItem
	var vendor time.Duration
	err = together(b.ctx, 2, func(ctx context.Context, i int) (err error) {
		if i == 0 {
			b.sleep(gap)
			b.vendorTime.Store(0)
			sent = time.Now()
			answer, err = s.deliver(e)
			return err
		}
		for !slices.ContainsFunc(items, func(item *pb.LeasedItem) bool { return item.Event.GetEventId() == e.id }) {
			if err := w.complete(ctx, items); err != nil {
				return err
			}
			if items, err = w.lease(ctx, 1, time.Minute); len(items) == 0 {
				return errors.Join(err, errors.New("the worker was not woken"))
			}
		}
		if woke = time.Now(); e.license != "" {
			vendor = time.Duration(b.vendorTime.Load())
		}
		return nil
	})
	if err != nil {
		return 0, 0, err
	}
	return woke.Sub(sent) - vendor, answer, w.complete(b.ctx, items)
}
