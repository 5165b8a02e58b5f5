package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
)

// readCalls are REST paths. A word in braces stands for another record in each sample. Where
// a filter finds few records in the small database, the page is short enough to be full in both.
var readCalls = strings.Fields(`
	status queues statistics?span=SPAN_HOUR statistics?span=SPAN_DAY statistics?span=SPAN_WEEK tokens?page_size=1

	events events?source=default events?type=license.renewed events?type=license.revoked events?type=no.such.event
	events?license_id={license}&page_size=3 events?license_id={license}&type=license.renewed&page_size=1
	events?license_id={license}&type=no.such.event events?until={middle} events?since={middle} events?until={middle}&type=license.revoked
	events?page_token={page} events/{event}

	work work?queue=default work?state=WORK_STATE_WAITING work?state=WORK_STATE_READY work?state=WORK_STATE_LEASED
	work?state=WORK_STATE_DONE work?state=WORK_STATE_DEAD work?state=WORK_STATE_CANCELLED work?queue=default&state=WORK_STATE_DEAD
	work?license_id={license}&page_size=3 work?license_id={license}&state=WORK_STATE_DEAD work?event_id={event}
	work?license_id={license}&state=WORK_STATE_CANCELLED

	licenses licenses?condition=LICENSE_CONDITION_UNMAPPED licenses?condition=LICENSE_CONDITION_STALE
	licenses?condition=LICENSE_CONDITION_FAILING licenses/{license} licenses/{license}/timeline?page_size=5

	mappings mappings?order_id={order} mappings?customer_id={customer} mappings/{license}
	customers/{customer} customers/{customer}/timeline?page_size=5

	quarantine quarantine?reason=QUARANTINE_REASON_NO_LICENSE_ID quarantine?reason=QUARANTINE_REASON_CONFLICT
	quarantine?state=QUARANTINE_STATE_DISMISSED quarantine?event_id={event} quarantine?license_id={license}

	operations operations?state=OPERATION_STATE_UNCERTAIN operations?state=OPERATION_STATE_HELD operations?effect=renewal_email
	operations?effect=no_such_effect operations?license_id={license}&page_size=1 operations?order_id={order}&page_size=1

	audit audit?action=event.read_body audit?action=no.such.action audit?actor=nobody audit?target={event}

	search?query={event} search?query={license} search?query={order} search?query={customer} search?query={email} search?query=no_such_id
`)

// reader makes readCalls on one filled database.
type reader struct {
	*product
	size int
	// middle is a time halfway through the events, and page is a page token from there.
	middle, page string
}

func (b *bench) newReader(size int, database string) (*reader, error) {
	p, err := b.serve(database)
	if err != nil {
		return nil, err
	}
	e, err := p.Inbox.GetEvent(b.ctx, &pb.GetEventRequest{EventId: b.history().event(size / 2).id})
	if err != nil {
		return nil, err
	}
	page, err := p.Inbox.ListEvents(b.ctx, &pb.ListEventsRequest{Until: e.ReceivedAt})
	if err != nil {
		return nil, err
	}
	// Only a fetched license has an email address to search for.
	_, err = p.Licenses.Reconcile(b.ctx, &pb.ReconcileRequest{LicenseId: licenseID(0)})
	return &reader{p, size, e.ReceivedAt.AsTime().Format(time.RFC3339Nano), page.NextPageToken}, err
}

// read times one call, and counts the records in its reply.
func (b *bench) read(r *reader, call string, sample int, took *latencies) (records int, err error) {
	// These licenses have a mapping and an operation at both sizes.
	n := sample * 7919 % min(b.mapped(), b.small/100)
	path := "/v1/" + strings.NewReplacer("{license}", licenseID(n),
		"{order}", orderID(n), "{customer}", customerID(n), "{email}", email(0), "{middle}", r.middle, "{page}", r.page,
		"{event}", b.history().event((sample+1)*1_000_003%r.size).id).Replace(call)
	var text []byte
	if err := took.time(func() (err error) { text, err = r.get(b.ctx, path); return err }); err != nil {
		return 0, err
	}
	var reply map[string]any
	err = json.Unmarshal(text, &reply)
	for _, field := range reply {
		list, _ := field.([]any)
		records += len(list)
	}
	return records, err
}

func reads(b *bench) error { return b.readsOn("SQLite", b.filled) }

func readsPostgres(b *bench) error {
	t := b.report.table("`migrate` from SQLite to PostgreSQL", "", "Events", "Time", "Each")
	return b.readsOn("PostgreSQL", func(size int) (string, error) {
		url, took, err := b.filledPostgres(size)
		t.add(whole(size), short(took), short(took/time.Duration(size)))
		return url, err
	})
}

// readsOn times the calls on the databases that fill returns.
func (b *bench) readsOn(kind string, fill func(size int) (string, error)) (err error) {
	sizes := []int{b.small, b.large}
	var databases [2]string
	var readers [2]*reader
	// Both are filled before either is served.
	for i, size := range sizes {
		if databases[i], err = fill(size); err != nil {
			return err
		}
	}
	for i, size := range sizes {
		if readers[i], err = b.newReader(size, databases[i]); err != nil {
			return err
		}
	}
	type result struct {
		call   string
		p99    time.Duration
		growth float64
	}
	var results []result
	t := b.report.table("Reads on "+kind, fmt.Sprintf("Over REST, as the console calls them: %d of each, with the two servers taking turns. "+
		"Braces stand for records that vary. Most work is waiting for a fetch, and the files are in the system's cache.", b.samples),
		"GET /v1/", "Rows at "+whole(b.small), "p50", "p99", "Rows at "+whole(b.large), "p50", "p99", "max", "Ratio of p50", "of p99")
	for _, call := range readCalls {
		var took [2]latencies
		var records [2]int
		for n := range 2 * b.samples {
			got, err := b.read(readers[n%2], call, n/2, &took[n%2])
			if err != nil {
				return err
			}
			records[n%2] += got
		}
		r := result{call, quantile(took[1], 0.99), ratio(quantile(took[1], 0.5), quantile(took[0], 0.5))}
		small, large, growth := spread(took[0]), spread(took[1]), times(r.growth)
		if records[1]-records[0] > 5*b.samples {
			// A longer page is more work, whatever is stored.
			r.growth, growth = 0, growth+", unequal pages: not judged"
		}
		t.add("`"+call+"`", whole(ratio(records[0], b.samples)), small[0], small[1], whole(ratio(records[1], b.samples)), large[0], large[1], large[3],
			growth, times(ratio(r.p99, quantile(took[0], 0.99))))
		results = append(results, r)
	}
	slowest := slices.MaxFunc(results, func(a, b result) int { return cmp.Compare(a.p99, b.p99) })
	steepest := slices.MaxFunc(results, func(a, b result) int { return cmp.Compare(a.growth, b.growth) })
	b.report.find(goalReads, atMost(slowest.p99, 50*time.Millisecond, 10*time.Millisecond), "%s: worst p99 %s (`%s`)", kind, short(slowest.p99), slowest.call)
	b.report.find(goalReads, atMost(steepest.growth, 2, 2), "worst ratio of medians %s (`%s`)", times(steepest.growth), steepest.call)
	return inOrder(readers[0].stop, readers[1].stop)
}
