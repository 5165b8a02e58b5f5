package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/url"
	"time"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
)

// jobs are timings at one size.
type jobs []job

type job struct {
	name  string
	units int
	took  time.Duration
}

func (j job) perUnit() time.Duration { return j.took / time.Duration(max(1, j.units)) }

// step returns a function that runs f and records its time.
func (j *jobs) step(name string, units int, f func() error) func() error {
	return func() error {
		took, err := timed(f)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		log.Printf("  %s: %s in %s", name, whole(units), short(took))
		*j = append(*j, job{name, units, took})
		return nil
	}
}

// compareSizes reports the time per unit of the same jobs at two sizes.
func (b *bench) compareSizes(title, note string, small, large int, run func(size int, j *jobs) error) error {
	var at [2]jobs
	for i, size := range []int{small, large} {
		if err := b.scoped(func() error { return run(size, &at[i]) }); err != nil {
			return err
		}
	}
	t := b.report.table(title, note+" Each job is timed once. Growth above 1x means that it grows faster than its work.",
		"Job", "Units at "+whole(small), "Each", "Units at "+whole(large), "Each", "In all", "Growth")
	for i, j := range at[0] {
		k := at[1][i]
		t.add(j.name, whole(j.units), short(j.perUnit()), whole(k.units), short(k.perUnit()), short(k.took), times(ratio(k.perUnit(), j.perUnit())))
	}
	return nil
}

func chores(b *bench) error {
	return b.compareSizes("Chores", "Size is the events stored.", b.small/10, b.small, b.choresAt)
}

func (b *bench) choresAt(size int, j *jobs) error {
	p, database, err := b.serveNew()
	if err != nil {
		return err
	}
	rows, calls, entries := size/5, size/100, size/50
	all, cancelled := &pb.WorkFilter{Queue: "default"}, &pb.WorkFilter{Queue: "default", State: pb.WorkState_WORK_STATE_CANCELLED}
	cancel := func(dry bool) func() error {
		return func() error {
			return covered(size)(p.Work.BulkCancelWork(b.ctx, &pb.BulkCancelWorkRequest{Filter: all, DryRun: dry, DropChange: true, Note: "benchmark"}))
		}
	}
	return inOrder(
		j.step("Receive, per event", size, func() error { return b.send(p, b.newSeries(), size) }),
		j.step("Quarantine, per entry", entries, func() error { return b.quarantine(p, entries) }),
		func() error { return b.mapLicenses(p, rows) },
		j.step("Ledger: begin + finish, many callers", size/20, func() error { return b.operate(p, b.senders, size/20, rows) }),
		j.step("Ledger: begin + finish, one caller", b.samples, func() error { return b.operate(p, 1, b.samples, rows) }),
		j.step("REST: put a mapping, many callers", calls, func() error {
			return spreadOver(b.ctx, b.senders, calls, func(n int) error {
				_, err := p.rest(b.ctx, http.MethodPut, "/v1/mappings/"+licenseID(rows+n), fmt.Sprintf(`{"order_id":%q}`, orderID(rows+n)))
				return err
			})
		}),
		j.step("REST: get a license, many callers", calls, func() error {
			return spreadOver(b.ctx, b.senders, calls, func(n int) error { _, err := p.get(b.ctx, "/v1/licenses/"+licenseID(n)); return err })
		}),
		j.step("REST: page through events, per event", rows, func() error { return b.pageEvents(p, rows) }),
		j.step("`backup`, per event", size, func() error { return b.cli(p, "backup", "--database", database, database+".backup") }),
		j.step("Bulk cancel, dry run, per item", size, cancel(true)),
		j.step("Bulk cancel, per item", size, cancel(false)),
		j.step("Bulk retry, per item", size, func() error {
			return covered(size)(p.Work.BulkRetryWork(b.ctx, &pb.BulkRetryWorkRequest{Filter: cancelled, Note: "benchmark"}))
		}),
		j.step("Bulk dismiss, per entry", entries, func() error {
			filter := &pb.QuarantineFilter{Reason: pb.QuarantineReason_QUARANTINE_REASON_NO_LICENSE_ID}
			return covered(entries)(p.Quarantine.BulkDismissQuarantine(b.ctx, &pb.BulkDismissQuarantineRequest{Filter: filter, Note: "benchmark"}))
		}),
		cancel(false),
		p.stop,
		func() error { b.sleep(2 * purgeAge); return nil },
		j.step("Start and purge, per item with its body", size, func() error { return b.purge(database) }),
	)
}

// covered checks a bulk action's reply. Fetches may have added a few items of their own.
func covered(want int) func(*pb.BulkResult, error) error {
	return func(result *pb.BulkResult, err error) error {
		if err == nil && (result.Matched < int64(want) || len(result.Skipped) > 0) {
			err = fmt.Errorf("want %d records, got %v", want, result)
		}
		return err
	}
}

func (b *bench) cli(p *product, args ...string) error {
	return b.run([]string{"LICENSEHOOK_ADDR=" + p.GRPC, "LICENSEHOOK_TOKEN=" + adminToken}, args...)
}

func (b *bench) run(env []string, args ...string) error {
	out, err := b.command(env, b.binary, args...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return nil
}

func (b *bench) pageEvents(p *product, count int) error {
	var page struct {
		Events []struct{}
		Next   string `json:"next_page_token"`
	}
	for ; count > 0; count -= len(page.Events) {
		text, err := p.get(b.ctx, fmt.Sprintf("/v1/events?page_size=%d&page_token=%s", min(count, 1000), url.QueryEscape(page.Next)))
		if err != nil {
			return err
		}
		if err := json.Unmarshal(text, &page); err != nil || page.Next == "" {
			return errors.Join(err, errors.New("the pages ended early"))
		}
	}
	return nil
}

const purgeAge = 100 * time.Millisecond

// purge starts a server whose retention is so short that its first purge takes everything.
func (b *bench) purge(database string) error {
	p, err := b.serve(database, "LICENSEHOOK_RETENTION="+purgeAge.String())
	if err != nil {
		return err
	}
	err = b.waitFor("the purge", func() (bool, error) { _, done := p.logged.Load("purged old records"); return done, nil })
	if err != nil {
		return err
	}
	q, err := p.queue(b.ctx, "default")
	return errors.Join(err, expect("cancelled items left", q.GetCancelled(), 0))
}
