// Package attention works out what needs a person, each with its cause and next
// step. The console, the CLI, notifications and metrics all show this one list.
package attention

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

// The kinds of trouble.
const (
	StoreFailing        = "store_failing"
	RestoreUnconfirmed  = "restore_unconfirmed"
	SignaturesFailing   = "signatures_failing"
	UnknownEndpoint     = "unknown_endpoint"
	ClockOffset         = "clock_offset"
	NoAPIKey            = "no_api_key"
	VendorFailing       = "vendor_failing"
	UncertainOperations = "uncertain_operations"
	DeadWork            = "dead_work"
	OpenQuarantine      = "open_quarantine"
	IdleQueue           = "idle_queue"
	UnmappedLicenses    = "unmapped_licenses"
	JobFailing          = "job_failing"
	LogGrowing          = "log_growing"
	CompactDue          = "compact_due"
	LicensesMissing     = "licenses_missing"
	WorkWaiting         = "work_waiting"
	Certificate         = "certificate"
	ReloadRefused       = "reload_refused"
	DeliveriesRefused   = "deliveries_refused"
	DeliveryTooLarge    = "delivery_too_large"
	PushFailing         = "push_failing"
)

// Kinds lists them, most pressing first.
var Kinds = []string{
	StoreFailing, RestoreUnconfirmed, Certificate, SignaturesFailing, UnknownEndpoint, DeliveriesRefused, DeliveryTooLarge,
	ClockOffset, ReloadRefused, LogGrowing, NoAPIKey, VendorFailing, PushFailing,
	LicensesMissing, WorkWaiting, UncertainOperations, DeadWork, OpenQuarantine, IdleQueue, UnmappedLicenses, JobFailing, CompactDue,
}

// largeLog is several times the size at which SQLite's log is copied into the file and starts over.
const largeLog = 512 << 20

// Item is one thing that needs a person.
type Item struct {
	Kind, Source, Subject  string
	Title, Cause, NextStep string
	// Untrusted goes on from Cause with a stranger's words. It never reaches chat.
	Untrusted string
	Count     int64
	// Critical means that events may be lost, or all work is stopped, while it lasts.
	Critical bool
}

// Name is the same for as long as the trouble is.
func (i Item) Name() string { return i.Kind + "/" + i.Source + "/" + i.Subject }

// Link is the console's page for dealing with it.
func (i Item) Link() string {
	page, filter, _ := strings.Cut(pages[i.Kind], "?")
	query, _ := url.ParseQuery(strings.ReplaceAll(filter, "SUBJECT", i.Subject))
	if page != "" && i.Source != "" {
		query.Set("source", i.Source)
	}
	return (&url.URL{Path: "/" + page, RawQuery: query.Encode()}).String()
}

// pages leaves out the kinds that are dealt with outside the console.
var pages = map[string]string{
	SignaturesFailing: "quarantine", DeliveriesRefused: "quarantine", DeliveryTooLarge: "quarantine", UnknownEndpoint: "quarantine",
	ClockOffset: "quarantine?reason=stale_timestamp", OpenQuarantine: "quarantine",
	NoAPIKey: "work?state=waiting", DeadWork: "work?queue=SUBJECT&state=dead", IdleQueue: "work?queue=SUBJECT&state=ready",
	VendorFailing: "licenses?condition=failing", LicensesMissing: "licenses?condition=missing",
	WorkWaiting: "licenses?condition=stale", UnmappedLicenses: "licenses?condition=unmapped",
	PushFailing: "work?queue=SUBJECT", UncertainOperations: "operations?state=uncertain",
}

type finder struct {
	*store.Summary
	config *config.Config
	items  []Item
}

// Find lists the trouble in a summary, and that of a replica.
func Find(cfg *config.Config, sum *store.Summary, replica Replica) []Item {
	f := finder{Summary: sum, config: cfg, items: replica.Items()}
	if sum.RestoredFrom != 0 {
		f.add(Item{Kind: RestoreUnconfirmed, Critical: true, Title: "The database was restored, and all work is held",
			Cause: fmt.Sprintf("We know because %s. It is complete until %s. Effects that ran after that may be missing from its ledger, and would run again.",
				cmp.Or(sum.RestoreSign, "it is a backup"), stamp(sum.RestoredFrom)),
			NextStep: "Record the effects that ran since then (licensehook operations record), then confirm the restore (licensehook restore confirm). If it was only moved, just confirm."})
	}
	for _, source := range sum.Sources {
		f.endpoints(source.Name)
		f.fetches(source)
		f.licenses(source)
		f.records(source)
	}
	f.unknownEndpoint()
	f.files()
	for _, queue := range sum.Queues {
		f.queue(queue)
	}
	for _, job := range sum.FailingJobs {
		f.add(failingJob(job))
	}
	slices.SortStableFunc(f.items, func(a, b Item) int { return slices.Index(Kinds, a.Kind) - slices.Index(Kinds, b.Kind) })
	return f.items
}

func (f *finder) add(item Item) { f.items = append(f.items, item) }

func (f *finder) since(at model.Time) time.Duration { return f.Now.Sub(at) }

func stamp(at model.Time) string { return at.UTC().Format("2006-01-02 15:04:05 UTC") }

func counted(n int64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

func (f *finder) files() {
	if f.LogSize > largeLog {
		f.add(Item{Kind: LogGrowing, Title: "The database's log keeps growing",
			Cause:    fmt.Sprintf("Its -wal file has %s. It cannot start over while another program keeps a read transaction open, and deleted data stays in it.", humanize.IBytes(uint64(f.LogSize))),
			NextStep: "End that program's transaction or restart it, before the disk fills. The log then shrinks by itself."})
	}
	if f.CompactDue {
		f.add(Item{Kind: CompactDue, Title: "licensehook compact is due",
			Cause:    "Personal data was erased, and stray copies of it may linger in the database's file, which is too large for the daily purge to rewrite.",
			NextStep: "Run licensehook compact at a quiet time. Deliveries get 503 while it runs, and the vendor repeats them."})
	}
}

// fetches looks at the source as a whole.
func (f *finder) fetches(source *store.SourceSummary) {
	switch settings := f.config.Sources[source.Name]; {
	case settings == nil:
	case settings.APIKey == "":
		f.add(Item{Kind: NoAPIKey, Source: source.Name, Title: fmt.Sprintf("Source %s has no API key", source.Name),
			Cause:    "Events are stored, but no license can be fetched, so work about licenses waits.",
			NextStep: "Set LICENSEHOOK_API_KEY, and restart, or set the source's api_key in the configuration file, which the server reads again by itself."})
	case source.Failing():
		f.add(Item{Kind: VendorFailing, Source: source.Name, Critical: source.DownSince != 0, Count: f.Counts.Licenses(source.Name, model.Failing),
			Title: fmt.Sprintf("Licenses of source %s cannot be fetched", source.Name), Cause: source.LastError,
			NextStep: "Run licensehook doctor, which tries a failing license. Fetches are retried by themselves, and their work waits meanwhile."})
	}
}

// licenses looks at the trouble of single licenses, which says little while the whole source fails.
func (f *finder) licenses(source *store.SourceSummary) {
	settings := f.config.StoreSettings().Sources[source.Name]
	// A failure may only be the vendor's API lagging its own webhook.
	lasting := func(l *model.License) bool {
		return l != nil && !source.Failing() && f.since(l.FailingSince) > min(2*settings.SecondFetchDelay, time.Minute)
	}
	missing := f.Counts.Licenses(source.Name, model.Missing)
	if l := source.OldestMissing; lasting(l) {
		f.add(Item{Kind: LicensesMissing, Source: source.Name, Count: missing,
			Title: "The vendor does not know " + counted(missing, "license", "licenses"),
			Cause: fmt.Sprintf("It has answered 404 for %s since %s. No error is read as a state, so workers have not been told.", l.LicenseID, stamp(l.FailingSince)),
			NextStep: "List them (licensehook licenses list --condition missing). Retire each that the vendor has deleted (licensehook licenses retire). " +
				"Any other ID may be mistyped, or from the other environment. If all are missing, check api_url."})
	}
	if l := source.OldestFailing; lasting(l) {
		n := f.Counts.Licenses(source.Name, model.Failing) - missing
		f.add(Item{Kind: VendorFailing, Source: source.Name, Subject: "licenses", Count: n,
			Title:    counted(n, "license", "licenses") + " cannot be fetched",
			Cause:    fmt.Sprintf("For %s, %s.", l.LicenseID, l.LastError),
			NextStep: "List the failing licenses (licensehook licenses list --condition failing) and read each one's error."})
	}
	if l := source.LongestHoldingBack; l != nil && f.since(l.WorkWaitsSince) > f.config.Attention.WaitingAfter {
		cause := fmt.Sprintf("Work about %s has waited since %s: %s.", l.LicenseID, stamp(l.WorkWaitsSince), l.WhyStale(settings))
		if source.AwaitedFetches > 1 {
			cause += fmt.Sprintf(" %d licenses wait for a fetch, which will take about %s.", source.AwaitedFetches, source.FetchWait.Round(time.Second))
		}
		f.add(Item{Kind: WorkWaiting, Source: source.Name, Title: "Work has long waited for a license's state", Cause: cause,
			NextStep: "If a fetch fails, mend that. If many licenses wait, the burst will pass; raise api_rate if the vendor allows it."})
	}
}

func (f *finder) records(summary *store.SourceSummary) {
	source := summary.Name
	if n := f.Counts.UncertainOperations(source); n > 0 {
		var newest []string
		for _, op := range summary.NewestUncertain {
			newest = append(newest, op.Effect+" for "+cmp.Or(op.LicenseID, "order "+op.OrderID))
		}
		f.add(Item{Kind: UncertainOperations, Source: source, Count: n, Title: counted(n, "operation is", "operations are") + " uncertain",
			Cause:    "Nobody has said whether an effect happened, so it is not repeated unasked. The latest: " + strings.Join(newest, "; ") + ".",
			NextStep: "Look in the system that the effect touches, then resolve the operation as done or not done."})
	}
	if open := f.Counts.OpenEntries(source); len(open) > 0 {
		var reasons []string
		for _, c := range open {
			reasons = append(reasons, fmt.Sprintf("%s (%d)", strings.NewReplacer("_id", " ID", "_", " ").Replace(c.Name), c.N))
		}
		f.add(Item{Kind: OpenQuarantine, Source: source, Count: open.Sum(), Title: counted(open.Sum(), "delivery is", "deliveries are") + " in quarantine",
			Cause:    "Authentic, but not admitted: " + strings.Join(reasons, ", ") + ".",
			NextStep: "Read each entry's reason, fix the cause, and release it. Dismiss conflicts after comparing the two bodies."})
	}
	if oldest := summary.OldestUnmapped; oldest != nil && f.since(oldest.CreatedAt) > f.config.Attention.UnmappedAfter {
		n := f.Counts.Licenses(source, model.Unmapped)
		f.add(Item{Kind: UnmappedLicenses, Source: source, Count: n, Title: counted(n, "license has", "licenses have") + " no mapping",
			Cause:    fmt.Sprintf("We heard of the first at %s, but nobody has said whose they are. Their work waits.", stamp(oldest.CreatedAt)),
			NextStep: "Check that your shop puts a mapping for each new license. Map these by hand, or import them."})
	}
}

func (f *finder) queue(queue *store.QueueSummary) {
	if n := f.Counts.Work("", queue.Name, model.Dead); n > 0 {
		f.add(Item{Kind: DeadWork, Subject: queue.Name, Count: n,
			Title:    fmt.Sprintf("%s dead in queue %s", counted(n, "work item is", "work items are"), queue.Name),
			Cause:    "They ran out of attempts, or a worker failed them for good.",
			NextStep: "Read their last errors, fix the worker, then retry them. Cancel those that no longer matter."})
	}
	unfinished := f.Counts.Work("", queue.Name, model.Unfinished...)
	if settings := f.config.Queues[queue.Name]; settings != nil && settings.Push.URL != "" && queue.PushIsDown() && unfinished > 0 {
		f.add(Item{Kind: PushFailing, Subject: queue.Name, Count: unfinished, Critical: true, Title: "The destination of queue " + queue.Name + " takes nothing",
			Cause:    fmt.Sprintf("At %s, %s. Its work waits, and spends no attempts.", stamp(queue.PushDown.LastAt), queue.PushDown.LastText),
			NextStep: "Check the handler at " + settings.Push.Host() + " and its secret; licensehook doctor tries it. Pushing resumes by itself."})
		return
	}
	if queue.OldestReadyAt == 0 || f.since(max(queue.OldestReadyAt, queue.LastLeaseAt)) <= f.config.Attention.IdleQueueAfter && !queue.Paused {
		return
	}
	n := f.Counts.Work("", queue.Name, model.Ready)
	item := Item{Kind: IdleQueue, Subject: queue.Name, Count: n, Title: "Nobody leases from queue " + queue.Name,
		Cause: counted(n, "item is", "items are") + " ready, and no worker has ever asked for any.", NextStep: "Start its worker, and check the worker's token and queue name."}
	switch {
	case queue.Paused && f.since(queue.OldestReadyAt) <= f.config.Attention.IdleQueueAfter:
		return
	case queue.Paused:
		item.Cause, item.NextStep = counted(n, "item is", "items are")+" ready, and the queue is paused.", "Resume the queue."
	case queue.LastLeaseAt != 0:
		item.Cause = fmt.Sprintf("%s ready, and no worker has asked since %s.", counted(n, "item is", "items are"), stamp(queue.LastLeaseAt))
	}
	f.add(item)
}
