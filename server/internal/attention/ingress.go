package attention

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/licensehook/licensehook/store/model"
)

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
	// recent is longer than the vendor goes on trying one event.
	recent = 24 * time.Hour
	// offsetWarning leaves room to fix a clock before deliveries are refused.
	offsetWarning = time.Minute
)

type advice struct{ cause, nextStep string }

var signatureAdvice = map[string]advice{
	VendorLike + SignatureMissing: {"The latest delivery had no X-LMP-Signature header.", "Check that your proxy passes that header on."},
	VendorLike + SignatureGarbled: {"The latest delivery's X-LMP-Signature header was unreadable.", "Check that your proxy passes that header on unchanged."},
	VendorLike + SignatureWrong: {"The latest delivery's signature matched none of the endpoint's secrets.",
		"Copy the endpoint's secret from the vendor again, and check that no proxy re-encodes the body. Then press Retry at the vendor."},
}

var refusalAdvice = map[string]advice{
	VendorLike + BodyIncomplete: {"The latest delivery's body was cut short, or came too slowly.", "Check your proxy's timeouts and limits."},
	VendorLike + NotPost:        {"The latest delivery was not a POST.", "Check that no proxy redirects the webhook's URL."},
	VendorLike + Unavailable:    {"The latest delivery could not be stored in time, and got 503.", "Look at the disk or the database, and at the server's log."},
}

func (f *finder) endpoints(source string) {
	for _, name := range slices.Sorted(maps.Keys(f.config.Endpoints)) {
		if f.config.Endpoints[name].Source != source {
			continue
		}
		verified := f.Tallies.Latest(model.TallySecret, name)
		f.rejections(Item{Kind: SignaturesFailing, Source: source, Subject: name, Title: "Signatures are failing on endpoint " + name}, signatureAdvice, verified)
		f.rejections(Item{Kind: DeliveriesRefused, Source: source, Subject: name, Title: "Deliveries are turned away on endpoint " + name}, refusalAdvice, verified)
		f.tooLarge(source, name)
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

// rejections need attention until a later delivery to the same endpoint passes. Silence may only mean that the vendor has given up.
func (f *finder) rejections(item Item, causes map[string]advice, verified model.Tally) {
	if rejected := f.Tallies.Latest(model.TallyRejection, item.Subject, slices.Collect(maps.Keys(causes))...); rejected.LastAt > verified.LastAt {
		item.Critical, item.Count, item.Cause, item.NextStep = true, rejected.N, causes[rejected.Detail].cause, causes[rejected.Detail].nextStep
		f.add(item)
	}
}

// tooLarge is not ended by other deliveries, which say nothing about that one. The tally's value is the limit at the time.
func (f *finder) tooLarge(source, endpoint string) {
	last := f.Tallies.Latest(model.TallyRejection, endpoint, VendorLike+TooLarge)
	if f.since(last.LastAt) < recent && last.LastValue >= f.config.Limits.BodyBytes {
		f.add(Item{Kind: DeliveryTooLarge, Source: source, Subject: endpoint, Critical: true, Count: last.N,
			Title:    "A delivery was too large for endpoint " + endpoint,
			Cause:    fmt.Sprintf("It was over the limit of %d bytes at %s, so its signature was not checked.", last.LastValue, stamp(last.LastAt)),
			NextStep: "If the vendor's history shows it, raise limits.body_bytes, and press Retry there."})
	}
}

// unknownEndpoint cannot tell which endpoint was meant, so every one has to take a delivery. A quiet one is let off after a day.
func (f *finder) unknownEndpoint() {
	last, passed := f.Tallies.Latest(model.TallyRejection, "", VendorLike+NoSuchEndpoint), 0
	for name := range f.config.Endpoints {
		if f.Tallies.Latest(model.TallySecret, name).LastAt > last.LastAt {
			passed++
		}
	}
	if last.LastAt == 0 || passed == len(f.config.Endpoints) || passed > 0 && f.since(last.LastAt) >= recent {
		return
	}
	f.add(Item{Kind: UnknownEndpoint, Critical: true, Count: last.N, Title: "Signed deliveries arrive at a path that is no endpoint",
		Cause:     fmt.Sprintf("The latest came at %s.", stamp(last.LastAt)),
		Untrusted: fmt.Sprintf("It was posted to %q.", last.LastText),
		NextStep:  "Set the webhook's URL at the vendor to /webhooks/ followed by an endpoint's name, or check your proxy's rewriting."})
}
