package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"

	"github.com/licensehook/licensehook/store/postgres/pgtest"
)

// contender is a receiver in a contest. One with no open is licensehook.
type contender struct {
	key, name string
	postgres  bool
	open      func(ctx context.Context, data string) (backEnd, error)
	// filled names a database that holds events already.
	filled string
	// copied gives each heat a copy of it.
	copied bool
}

var (
	ours          = &contender{key: "sqlite", name: "licensehook, SQLite"}
	oursREST      = &contender{key: "rest", name: "licensehook, REST workers"}
	oursPostgres  = &contender{key: "postgres", name: "licensehook, PostgreSQL", postgres: true}
	jetStreamOne  = &contender{key: "jetstream", name: "JetStream", open: openJetStream(1)}
	jetStreamMany = &contender{key: "jetstream8", name: "JetStream, 8 streams", open: openJetStream(8)}
	riverSQLite   = &contender{key: "river-sqlite", name: "River, SQLite", open: openRiverSQLite}
	riverPostgres = &contender{key: "river-postgres", name: "River, PostgreSQL", postgres: true, open: openRiverPostgres}
	ceiling       = &contender{key: "nothing", name: "Verify, store nothing", open: func(context.Context, string) (backEnd, error) { return nothing{}, nil }}

	contenders = []*contender{ours, oursREST, oursPostgres, jetStreamOne, jetStreamMany, riverSQLite, riverPostgres, ceiling}
)

func contenderKeys() string {
	return strings.Join(each(contenders, func(c *contender) string { return c.key }), ",")
}

// heat is one contender's part of one round.
type heat struct {
	outcome
	cpu  time.Duration
	peak float64
}

type heats []heat

func (h heats) rate() float64 { return median(h, heat.rate) }

func (h heats) p99() time.Duration {
	return median(h, func(h heat) time.Duration { return quantile(h.latencies, 0.99) })
}

func (h heats) spread() []string {
	return spread(each(h, func(h heat) latencies { return h.latencies })...)
}

func (h heats) peak() float64 { return quantile(each(h, func(h heat) float64 { return h.peak }), 1) }

// contest puts one load on each contender in turn, round after round, and reports it.
type contest struct {
	title   string
	load    load
	rounds  int
	env     []string
	charted bool
	// heat, if set, replaces runHeat.
	heat func(who *contender, l load, env ...string) (heat, error)
}

func (b *bench) hold(c contest, field ...*contender) (map[*contender]heats, error) {
	field = slices.DeleteFunc(field, func(who *contender) bool { return !chosen(b.with, who.key) })
	results, size := map[*contender]heats{}, c.load.length.String()
	if c.heat == nil {
		c.heat = b.runHeat
	} else {
		size = whole(c.load.count) + " events on " + whole(c.load.licenses) + " licenses"
	}
	for round := range c.rounds {
		c.load.seed = b.newSeries().seed
		for i := range field {
			// Each round starts with another contender, so that none always follows the same one.
			who := field[(i+round)%len(field)]
			h, err := c.heat(who, c.load, c.env...)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", who.name, err)
			}
			log.Printf("  round %d  %-28s %7s/s  p99 %s", round+1, who.name, whole(h.rate()), short(quantile(h.latencies, 0.99)))
			results[who] = append(results[who], h)
		}
	}
	t := b.report.table(c.title, fmt.Sprintf("Rounds: %d, of %s each.", c.rounds, size),
		slices.Concat([]string{"Receiver", "Events/s", "Range"}, spreadHead, []string{"CPU each", "Peak MiB", "503s"})...)
	drawn := panel{title: c.title}
	for _, who := range field {
		h, refused := results[who], 0
		for _, one := range h {
			refused += one.refused
		}
		rates := each(h, heat.rate)
		cpu := short(median(h, func(h heat) time.Duration { return h.cpu / time.Duration(len(h.latencies)) }))
		if who.postgres {
			cpu += " + database"
		}
		t.add(slices.Concat([]string{who.name, whole(h.rate()), whole(slices.Min(rates)) + " to " + whole(slices.Max(rates))},
			h.spread(), []string{cpu, whole(h.peak()), whole(refused)})...)
		drawn.bars = append(drawn.bars, bar{who, h.rate(), h.p99()})
	}
	if c.charted && len(field) > 0 {
		b.report.panels = append(b.report.panels, drawn)
	}
	return results, nil
}

// runHeat starts a receiver, loads it, kills it, and checks what a new process finds.
func (b *bench) runHeat(who *contender, l load, env ...string) (h heat, err error) {
	defer b.cleanUpTo(len(b.cleanups))
	data, err := b.dataFor(who, l.distant)
	if err != nil {
		return h, err
	}
	if who.open == nil {
		h, err = b.loadProduct(data, l, env)
	} else {
		h, err = b.loadPeer(who.key, data, l, env)
	}
	if err != nil || who == ceiling {
		return h, err
	}
	stored, err := b.takeStock(who, data, h.events)
	if err != nil {
		return h, err
	}
	return h, l.check(h.events, stored)
}

func (b *bench) dataFor(who *contender, distant bool) (string, error) {
	if who.copied {
		path, err := b.newPath("data")
		return path, cmp.Or(err, copyDatabase(who.filled, path))
	}
	if who.filled != "" {
		return who.filled, warm(who.filled)
	}
	if !who.postgres {
		return b.newPath("data")
	}
	// A cluster each, so that no vacuum or checkpoint of one heat falls in the next.
	cluster, err := pgtest.New()
	if err != nil {
		return "", err
	}
	b.cleanUp(cluster.Remove)
	url, err := cluster.CreateDatabase(b.ctx)
	if err != nil {
		return "", err
	}
	if err := b.describePostgres(url); err != nil || !distant {
		return url, err
	}
	proxy := toxiproxy.NewProxy(toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop()), "distance", "127.0.0.1:0", cluster.Addr)
	if err := proxy.Start(); err != nil {
		return "", err
	}
	b.cleanUp(proxy.Stop)
	_, err = proxy.Toxics.AddToxicJson(strings.NewReader(`{"type": "latency", "attributes": {"latency": 1}}`))
	return strings.Replace(url, cluster.Addr, proxy.Listen, 1), err
}

func (b *bench) loadProduct(data string, l load, env []string) (heat, error) {
	p, err := b.serve(data, env...)
	if err != nil {
		return heat{}, err
	}
	o, err := l.send(b.ctx, p.Ingress)
	return finish(p.process, o), err
}

func (b *bench) loadPeer(key, data string, l load, env []string) (heat, error) {
	p, err := b.startPeer(key, data, env...)
	if err != nil {
		return heat{}, err
	}
	o, err := l.send(b.ctx, p.Ingress)
	return finish(p, o), err
}

func finish(p *process, o outcome) heat {
	_, peak := p.memory()
	p.kill()
	return heat{o, p.cpu(), peak}
}

func (b *bench) takeStock(who *contender, data string, events int) (inventory, error) {
	if who.open != nil {
		p, err := b.startPeer(who.key, data)
		if err != nil {
			return inventory{}, err
		}
		return peerInventory(p, "/")
	}
	p, err := b.serve(data)
	if err != nil {
		return inventory{}, err
	}
	if who.filled == "" {
		// Asking for one more would show an event that was stored twice.
		events++
	}
	stored, err := p.newest(b.ctx, events)
	if err != nil {
		return stored, err
	}
	return stored, p.stop()
}
