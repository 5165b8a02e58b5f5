// Package attention works out what needs a person, each with its cause and next
// step. The console, the CLI, notifications and metrics all show this one list.
package attention

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/store"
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
)

// Kinds lists them, most pressing first.
var Kinds = []string{
	StoreFailing, RestoreUnconfirmed, SignaturesFailing, UnknownEndpoint, ClockOffset, NoAPIKey, VendorFailing,
	UncertainOperations, DeadWork, OpenQuarantine, IdleQueue, UnmappedLicenses, JobFailing,
}

// Why the ingress turns a delivery away.
const (
	SignatureMissing = "signature_missing"
	SignatureGarbled = "signature_garbled"
	SignatureWrong   = "signature_wrong"
	TooLarge         = "too_large"
	BodyIncomplete   = "body_incomplete"
	NotPost          = "not_post"
	Unavailable      = "unavailable"
	NoSuchEndpoint   = "unknown_endpoint"
)

// VendorLike prefixes the cause in a second count, of the rejections that had the
// vendor's headers. Only those need a person: a scanner must neither raise trouble nor hide it.
const VendorLike = "vendor_like:"

const (
	// recent is how long one rejection counts as trouble if nothing follows it.
	recent = 24 * time.Hour
	// offsetWarning leaves room to fix a clock before deliveries are refused.
	offsetWarning = time.Minute
	// vendorPatience rides out the vendor's lag behind its own webhook.
	vendorPatience = time.Minute
)

// Item is one thing that needs a person.
type Item struct {
	Kind, Source, Subject  string
	Title, Cause, NextStep string
	Count                  int64
	// Critical means that events may be lost, or all work is stopped, while it lasts.
	Critical bool
}

// Name is the same for as long as the trouble is.
func (i Item) Name() string { return i.Kind + "/" + i.Source + "/" + i.Subject }

// StoreFailure describes a store that cannot commit.
func StoreFailure(err error) Item {
	return Item{Kind: StoreFailing, Critical: true, Title: "The database refuses writes, so deliveries get 503", Cause: err.Error(),
		NextStep: "Free disk space or bring the database back. No restart is needed. The vendor gives up on an event after about 14 hours."}
}

type finder struct {
	*store.Summary
	config *config.Config
	items  []Item
}

// Find lists the trouble in a summary. notReady is the store's failure, if it has one.
func Find(cfg *config.Config, sum *store.Summary, notReady error) []Item {
	f := finder{Summary: sum, config: cfg}
	if notReady != nil {
		f.add(StoreFailure(notReady))
	}
	if sum.RestoredFrom != 0 {
		f.add(Item{Kind: RestoreUnconfirmed, Critical: true, Title: "A backup is being served, and all work is held",
			Cause:    fmt.Sprintf("The backup was taken at %s. Effects that ran after that are missing from its ledger, and would run again.", stamp(sum.RestoredFrom)),
			NextStep: "Record the effects that ran since then (licensehook operations record), then confirm the restore (licensehook restore confirm)."})
	}
	for _, source := range sum.Sources {
		f.endpoints(source.Name)
		f.fetches(source)
		f.records(source.Name)
	}
	f.unknownEndpoint()
	for _, queue := range sum.Queues {
		f.queue(queue)
	}
	for _, job := range sum.FailingJobs {
		f.add(Item{Kind: JobFailing, Subject: job.Name, Title: fmt.Sprintf("The %s job is failing", job.Name), Cause: job.LastError,
			NextStep: "Remove the cause. The job is tried again within five minutes."})
	}
	slices.SortStableFunc(f.items, func(a, b Item) int { return slices.Index(Kinds, a.Kind) - slices.Index(Kinds, b.Kind) })
	return f.items
}

func (f *finder) add(item Item) { f.items = append(f.items, item) }

func (f *finder) since(at store.Time) time.Duration {
	return time.Duration(f.Now-at) * time.Microsecond
}

func stamp(at store.Time) string { return time.UnixMicro(at).UTC().Format("2006-01-02 15:04:05 UTC") }

func counted(n int64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

var rejectionAdvice = map[string][2]string{
	VendorLike + SignatureMissing: {"The latest delivery had no X-LMP-Signature header.", "Check that your proxy passes that header on."},
	VendorLike + SignatureGarbled: {"The latest delivery's X-LMP-Signature header was unreadable.", "Check that your proxy passes that header on unchanged."},
	VendorLike + SignatureWrong: {"The latest delivery's signature matched none of the endpoint's secrets.",
		"Copy the endpoint's secret from the vendor again, and check that no proxy re-encodes the body. Then reload, and press Retry at the vendor."},
	VendorLike + TooLarge: {"The latest delivery was over the size limit, so its signature was not checked.", "If it is the vendor's, raise limits.body_bytes and reload."},
}

func (f *finder) endpoints(source string) {
	for _, name := range slices.Sorted(maps.Keys(f.config.Endpoints)) {
		if f.config.Endpoints[name].Source != source {
			continue
		}
		verified := f.Latest(store.TallySecret, name)
		rejected := f.Latest(store.TallyRejection, name, slices.Collect(maps.Keys(rejectionAdvice))...)
		if rejected.LastAt > verified.LastAt && f.since(rejected.LastAt) < recent {
			advice := rejectionAdvice[rejected.Detail]
			f.add(Item{Kind: SignaturesFailing, Source: source, Subject: name, Critical: true, Count: rejected.N,
				Title: fmt.Sprintf("Signatures are failing on endpoint %s", name), Cause: advice[0], NextStep: advice[1]})
		}
		offset, tolerance := time.Duration(verified.LastValue)*time.Second, f.config.Limits.TimestampTolerance
		if offset.Abs() > min(offsetWarning, tolerance) && f.since(verified.LastAt) < recent {
			f.add(Item{Kind: ClockOffset, Source: source, Subject: name, Critical: offset.Abs() > tolerance,
				Title: fmt.Sprintf("Our clock and the vendor's differ on endpoint %s", name),
				Cause: fmt.Sprintf("The latest delivery was signed %s %s our clock. Beyond %s, deliveries go to quarantine.",
					offset.Abs(), map[bool]string{true: "behind", false: "ahead of"}[offset > 0], tolerance),
				NextStep: "Synchronize this machine's clock, then release the entries with a stale timestamp. If the clock is right, an old request was replayed."})
		}
	}
}

func (f *finder) unknownEndpoint() {
	last := f.Tally(store.TallyRejection, "", VendorLike+NoSuchEndpoint)
	if f.since(last.LastAt) >= recent {
		return
	}
	for name := range f.config.Endpoints {
		if f.Latest(store.TallySecret, name).LastAt > last.LastAt {
			return
		}
	}
	f.add(Item{Kind: UnknownEndpoint, Critical: true, Count: last.N, Title: "Signed deliveries arrive at a path that is no endpoint",
		Cause:    fmt.Sprintf("The latest was posted to %q.", last.LastText),
		NextStep: "Set the webhook's URL at the vendor to /webhooks/ followed by an endpoint's name, or check your proxy's rewriting."})
}

func (f *finder) fetches(source *store.Source) {
	settings := f.config.Sources[source.Name]
	failing := f.Counts.Where(store.CountLicenses, source.Name, "", store.Failing).Sum()
	lasting := f.since(cmp.Or(f.OldestFailure[source.Name], f.Now)) > vendorPatience
	switch {
	case settings == nil:
	case settings.APIKey == "":
		f.add(Item{Kind: NoAPIKey, Source: source.Name, Title: fmt.Sprintf("Source %s has no API key", source.Name),
			Cause:    "Events are stored, but no license can be fetched, so work about licenses waits.",
			NextStep: "Set LICENSEHOOK_API_KEY, or the source's api_key, and reload."})
	case failing > 0 && (source.DownSince != 0 || source.Failures >= 3):
		f.add(Item{Kind: VendorFailing, Source: source.Name, Critical: source.DownSince != 0, Count: failing,
			Title: fmt.Sprintf("Licenses of source %s cannot be fetched", source.Name), Cause: source.LastError,
			NextStep: "Run licensehook doctor, which tries a failing license. Fetches are retried by themselves, and their work waits meanwhile."})
	case failing > 0 && lasting:
		f.add(Item{Kind: VendorFailing, Source: source.Name, Count: failing,
			Title:    counted(failing, "license", "licenses") + " cannot be fetched",
			Cause:    "The vendor gives no usable answer about them, though it does about others.",
			NextStep: "List the failing licenses (licensehook licenses list) and read each one's error. An ID that the vendor does not know may be mistyped, or from the other environment."})
	}
}

func (f *finder) records(source string) {
	if n := f.Counts.Where(store.CountOperations, source, "", store.Uncertain).Sum(); n > 0 {
		f.add(Item{Kind: UncertainOperations, Source: source, Count: n, Title: counted(n, "operation is", "operations are") + " uncertain",
			Cause:    "A worker began an effect and never said whether it happened. It will not be repeated unasked.",
			NextStep: "Look in the system that the effect touches, then resolve the operation as done or not done."})
	}
	if open := f.Counts.Where(store.CountQuarantine, source, "", store.EntryOpen); len(open) > 0 {
		var reasons []string
		for _, c := range open {
			reasons = append(reasons, fmt.Sprintf("%s (%d)", strings.NewReplacer("_id", " ID", "_", " ").Replace(c.Name), c.N))
		}
		f.add(Item{Kind: OpenQuarantine, Source: source, Count: open.Sum(), Title: counted(open.Sum(), "delivery is", "deliveries are") + " in quarantine",
			Cause:    "Authentic, but not admitted: " + strings.Join(reasons, ", ") + ".",
			NextStep: "Read each entry's reason, fix the cause, and release it. Dismiss conflicts after comparing the two bodies."})
	}
	if oldest := f.OldestUnmapped[source]; oldest != 0 && f.since(oldest) > f.config.Attention.UnmappedAfter {
		n := f.Counts.Where(store.CountLicenses, source, "", store.Unmapped).Sum()
		f.add(Item{Kind: UnmappedLicenses, Source: source, Count: n, Title: counted(n, "license has", "licenses have") + " no mapping",
			Cause:    fmt.Sprintf("Events came for them, the first at %s, but nobody has said whose they are. Their work waits.", stamp(oldest)),
			NextStep: "Check that your shop puts a mapping for each new license. Map these by hand, or import them."})
	}
}

func (f *finder) queue(queue *store.Queue) {
	if n := f.Counts.Where(store.CountWork, "", queue.Name, store.Dead).Sum(); n > 0 {
		f.add(Item{Kind: DeadWork, Subject: queue.Name, Count: n,
			Title:    fmt.Sprintf("%s dead in queue %s", counted(n, "work item is", "work items are"), queue.Name),
			Cause:    "They ran out of attempts, or a worker failed them for good.",
			NextStep: "Read their last errors, fix the worker, then retry them. Cancel those that no longer matter."})
	}
	if queue.OldestReadyAt == 0 || f.since(max(queue.OldestReadyAt, queue.LastLeaseAt)) <= f.config.Attention.IdleQueueAfter && !queue.Paused {
		return
	}
	n := f.Counts.Where(store.CountWork, "", queue.Name, store.StatesOf(store.Ready)...).Sum()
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
