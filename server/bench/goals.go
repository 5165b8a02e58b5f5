package main

import (
	"fmt"
	"strings"
)

type goal struct{ measure, must, aim string }

var (
	goalDone         = &goal{"Delivery to done on SQLite, ten events a license; gRPC, and REST", "1.5x JetStream", "2x"}
	goalDoneApart    = &goal{"The same, most events with a license to themselves", "1x JetStream", "1.5x"}
	goalDonePostgres = &goal{"Delivery to done on PostgreSQL; near, and 1 ms away", "2x River", "3x"}
	goalDoneStored   = &goal{"Delivery to done with 5 million events stored and the console polling", "60% of the empty rate", "90%"}
	goalDoneLimited  = &goal{"3,000 events on 300 licenses at 5 calls a second", "5x a fetch per event", "10x"}
	goalOvertake     = &goal{"A purchase and a revocation behind 10,000 renewals", "2 s", "1 s"}
	goalPush         = &goal{"Pushes a second, from delivery to done", "3,000", "3,000"}
	goalCustomer     = &goal{"p99 of GetCustomer with a million licenses; idle, and during a burst", "2 and 10 ms", "1 and 5 ms"}
	goalBackfill     = &goal{"Backfill of a million licenses", "linear (within 1.5x)", "within 1.1x"}
	goalIntake       = &goal{"Deliveries a second on SQLite, 64 senders, 600 bytes", "2x JetStream", "3x"}
	goalP99          = &goal{"Their p99 latency", "no worse than JetStream", "half"}
	goalOne          = &goal{"One sender", "0.7x JetStream", "1x"}
	goalPostgres     = &goal{"Deliveries a second on PostgreSQL", "1.7x River", "3x"}
	goalLanes        = &goal{"Intake beside fetches with 300 unfinished items a license; against a new database, and one as large", "70% of that with one", "90%"}
	goalWork         = &goal{"Lease + complete over gRPC, batches of 100", "our own intake rate", "2x it"}
	goalWake         = &goal{"Commit to a waiting worker, idle, vendor time aside", "p99 under 10 ms", "2 ms"}
	goalStored       = &goal{"Intake with 5 million events stored", "60% of the empty rate", "90%"}
	goalReads        = &goal{"Any list, filter, search or overview call at 5 million", "p99 under 50 ms, and under 2x its time at 500,000", "10 ms"}
	goalBacklog      = &goal{"Lease with a million items waiting or paused", "under 2x the time with none", "the same (within 10%)"}
	goalMemory       = &goal{"Resident memory: idle, under load, with 3,000 waiting workers", "50, 200 and 300 MiB", "35, 120 and 150"}

	goals = []*goal{
		goalDone, goalDoneApart, goalDonePostgres, goalDoneStored, goalDoneLimited, goalOvertake, goalPush, goalCustomer, goalBackfill,
		goalIntake, goalP99, goalOne, goalPostgres, goalLanes, goalWork, goalWake, goalStored, goalReads, goalBacklog, goalMemory,
	}
)

// verdict runs from worst to best. A goal gets the worst of its findings.
type verdict int

const (
	fallsShort verdict = iota
	meetsMust
	meetsAim
	unjudged
)

func (v verdict) String() string {
	return [...]string{"**short**", "must reached", "aim reached", "not measured"}[v]
}

func atLeast(figure, must, aim float64) verdict { return atMost(-figure, -must, -aim) }

func atMost[T number](figure, must, aim T) verdict {
	switch {
	case figure <= aim:
		return meetsAim
	case figure <= must:
		return meetsMust
	}
	return fallsShort
}

type finding struct {
	goal    *goal
	verdict verdict
	figure  string
}

func (r *report) find(g *goal, v verdict, format string, args ...any) {
	r.findings = append(r.findings, finding{g, v, fmt.Sprintf(format, args...)})
}

func (r *report) goalTable() *table {
	t := &table{title: "Goals", note: r.caveat, head: []string{"Measure", "Figure", "Must reach", "Aim", "Verdict"}}
	if len(r.failed) > 0 {
		t.note = strings.TrimSpace(t.note + " **Scenarios that failed: " + strings.Join(r.failed, ", ") + ".**")
	}
	for _, g := range goals {
		worst, figures := unjudged, []string{}
		for _, f := range r.findings {
			if f.goal == g {
				worst, figures = min(worst, f.verdict), append(figures, f.figure)
			}
		}
		t.add(g.measure, strings.Join(figures, "; "), g.must, g.aim, worst.String())
	}
	return t
}
