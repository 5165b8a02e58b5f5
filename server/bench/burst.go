package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/simulator"
)

// overtake times urgent changes behind a burst of renewals, at the default rate of fetches.
func overtake(b *bench) error {
	renewals := min(b.events/3, b.licenses)
	database, err := b.newPath("licensehook.db")
	if err != nil {
		return err
	}
	config, err := b.configFile("queues: {" + ownQueue + ": {}}")
	if err != nil {
		return err
	}
	if err := b.makeKnown(database, config, true, renewals); err != nil {
		return err
	}
	p, err := b.serve(database, config)
	if err != nil {
		return err
	}
	w, err := b.newWorkers(p)
	if err != nil {
		return err
	}
	w.queue = ownQueue
	s := sender{load: load{series: b.newSeries()}, addr: p.Ingress}
	defer s.hangUp()
	for n := range renewals {
		if _, err := s.deliver(event{s.event(n).id, "license.renewed", licenseID(n)}); err != nil {
			return err
		}
	}
	var purchases, revocations latencies
	for n := range min(b.samples, 20) {
		id := b.vendor.Put(simulator.License{}).ID
		if _, err := p.Mappings.PutMapping(b.ctx, &pb.PutMappingRequest{LicenseId: id, OrderId: id}); err != nil {
			return err
		}
		err := inOrder(
			func() error {
				return purchases.time(func() error {
					return b.untilLeased(w, &s, event{fmt.Sprint("evt_sold_", n), "license.created", id}, true)
				})
			},
			func() error { _, err := b.vendor.Revoke(id, simulator.Silent); return err },
			func() error {
				return revocations.time(func() error {
					return b.untilLeased(w, &s, event{fmt.Sprint("evt_revoked_", n), "license.revoked", id}, false)
				})
			})
		if err != nil {
			return err
		}
	}
	t := b.report.table("Behind a burst", fmt.Sprintf("%s renewals wait for their fetches, at 5 a second. Times run from the delivery to the worker.", whole(renewals)),
		append([]string{"Event"}, spreadHead...)...)
	t.add(append([]string{"A purchase"}, spread(purchases)...)...)
	t.add(append([]string{"A revocation"}, spread(revocations)...)...)
	worst := slices.Max(slices.Concat(purchases, revocations))
	b.report.find(goalOvertake, atMost(worst, 2*time.Second, time.Second), "at worst %s", short(worst))
	return nil
}

// untilLeased delivers an event, and works until its item has come with the access that it should.
func (b *bench) untilLeased(w workers, s *sender, e event, granted bool) error {
	if _, err := s.deliver(e); err != nil {
		return err
	}
	for {
		reply, err := w.LeaseWork(b.ctx, w.request(batchSize, time.Minute))
		if err := errors.Join(err, w.complete(b.ctx, reply.GetItems())); err != nil {
			return err
		}
		for _, item := range reply.Items {
			if item.Event.EventId == e.id {
				return expect("granted", item.License.Access == pb.Access_ACCESS_GRANTED, granted)
			}
		}
	}
}

// deepLanes holds intake beside fetches against the number of unfinished items that each license has.
func deepLanes(b *bench) error {
	const fetchRate = "LICENSEHOOK_API_RATE=1000"
	licenses := min(b.licenses, b.backlog/1000+1)
	var field []*contender
	for _, size := range []struct {
		name               string
		stored, unfinished int
	}{{"one unfinished", 1, 1}, {"one unfinished of 300", 300, 1}, {"300 unfinished", 300, 300}} {
		path, err := b.fillOnce(fmt.Sprint("lanes-", size.unfinished), size.stored*licenses, nil, func(p *product) error {
			s := b.newSeries("license.renewed")
			s.licenses = licenses
			return inOrder(
				func() error { return b.mapLicenses(p, licenses) },
				func() error { return b.send(p, s, (size.stored-size.unfinished)*licenses) },
				func() error {
					_, err := p.Work.BulkCancelWork(b.ctx, &pb.BulkCancelWorkRequest{Filter: &pb.WorkFilter{Queue: "default"}, DropChange: true, Note: "benchmark"})
					return err
				},
				func() error { s.seed++; return b.send(p, s, size.unfinished*licenses) })
		})
		if err != nil {
			return err
		}
		field = append(field, &contender{key: ours.key, name: "licensehook, " + size.name, filled: path, copied: true})
	}
	c := b.sideContest(fmt.Sprintf("Intake beside 1,000 fetches a second, by the items that each of %s licenses has", whole(licenses)))
	c.load.names, c.load.licenses, c.env = []string{"license.renewed"}, licenses, []string{fetchRate}
	results, err := b.hold(c, field...)
	// The second has as many events stored, so it tells the cost of long lanes from that of larger indexes.
	b.compareRates(goalLanes, results, field[2], field[0], 0.7, 0.9)
	b.compareRates(goalLanes, results, field[2], field[1], 0.7, 0.9)
	return err
}
