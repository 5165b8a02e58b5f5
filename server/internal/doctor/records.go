package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/licensehook/licensehook/server/internal/attention"
	"github.com/licensehook/licensehook/store"
)

const (
	// entriesListed is how far back in each kind of quarantine we look for event names, and how many failing licenses we count.
	entriesListed = 1000
	// bodiesRead bounds the bodies read of each kind, since every read is audited.
	bodiesRead = 20
)

var actor = store.Actor{Name: "doctor", Audited: true}

func timeText(at store.Time) string { return time.UnixMicro(at).UTC().Format(time.RFC3339) }

func (e *exam) checkRecords(ctx context.Context, db *store.Store) error {
	tallies, err := db.Tallies(ctx, store.TallySecret, store.TallyRejection)
	if err != nil {
		return err
	}
	latest, at, err := db.LatestDelivery(ctx, actor, e.name)
	if err != nil {
		return err
	}
	signed := e.checkEndpoints(&store.Summary{Tallies: tallies})
	// A sample is signed by our own clock.
	if signed.LastAt > 0 && (latest == nil || !isSample(latest.Body)) {
		e.checkClock(time.Duration(signed.LastValue)*time.Second, "the signature received at "+timeText(signed.LastAt))
	}
	if latest == nil {
		e.add(Warning, "delivery", "none is stored, so the layout of events is unchecked; change a license at the vendor and run doctor again")
	} else {
		e.checkLatest(latest, at)
	}
	for _, reason := range []string{store.EnvironmentMismatch, store.NoLicenseID, store.StaleTimestamp} {
		if err := e.checkQuarantine(ctx, db, reason); err != nil {
			return err
		}
	}
	return nil
}

// checkFailing counts the licenses that fail to fetch. With choose, one of them is the license to try.
func (e *exam) checkFailing(ctx context.Context, db *store.Store, choose bool) error {
	list, err := db.ListLicenses(ctx, e.name, store.Failing, store.Page{Size: entriesListed})
	if err != nil {
		return err
	}
	list.Records = slices.DeleteFunc(list.Records, func(l *store.License) bool { return l.LicenseID == SampleLicenseID })
	if len(list.Records) == 0 {
		return nil
	}
	first := list.Records[0]
	e.add(Warning, "licenses", "%s failing to fetch, such as %s: %s", countOf(list), first.LicenseID, first.LastError)
	if choose {
		e.licenseID = first.LicenseID
	}
	return nil
}

func countOf[T any](list store.List[T]) string {
	if list.Next != 0 {
		return "over " + strconv.Itoa(len(list.Records))
	}
	return strconv.Itoa(len(list.Records))
}

// checkEndpoints returns the tally of the newest verified signature.
func (e *exam) checkEndpoints(summary *store.Summary) (newest store.Tally) {
	for _, name := range slices.Sorted(maps.Keys(e.config.Endpoints)) {
		if e.config.Endpoints[name].Source != e.name {
			continue
		}
		verified := summary.Latest(store.TallySecret, name)
		rejected := summary.Latest(store.TallyRejection, name, attention.SignatureMissing, attention.SignatureGarbled, attention.SignatureWrong)
		// Anyone can cause a rejection, so it proves no fault of ours.
		if rejected.LastAt > verified.LastAt {
			e.add(Warning, "endpoint", "%s rejected its latest delivery (%s, at %s); if the vendor sent it, check endpoints.%[1]s.secret, and that no proxy alters bodies or drops headers",
				name, rejected.Detail, timeText(rejected.LastAt))
		}
		if verified.LastAt > newest.LastAt {
			newest = verified
		}
	}
	return newest
}

// checkQuarantine examines one held body for each event name, because the vendor
// need not lay them all out like the latest.
func (e *exam) checkQuarantine(ctx context.Context, db *store.Store, reason string) error {
	list, err := db.ListQuarantine(ctx, store.QuarantineFilter{Source: e.name, State: store.EntryOpen, Reason: reason}, store.Page{Size: entriesListed})
	if err != nil || len(list.Records) == 0 {
		return err
	}
	seen, releasable := map[string]bool{}, false
	for _, entry := range list.Records {
		if seen[entry.Type] || len(seen) == bodiesRead {
			continue
		}
		seen[entry.Type] = true
		body, err := db.EntryBody(ctx, actor, entry.ID)
		if errors.Is(err, store.ErrNotFound) {
			continue // its body has been purged or erased
		} else if err != nil {
			return err
		}
		releasable = e.checkHeld(body) || releasable
	}
	count := countOf(list)
	if !releasable {
		e.add(Warning, "quarantine", "%s open as %s, which no setting would admit; see licensehook quarantine list", count, reason)
		return nil
	}
	e.add(Warning, "quarantine", "%s open as %s, waiting to be released", count, reason)
	e.report.Commands = append(e.report.Commands,
		fmt.Sprintf(`licensehook quarantine release-all --source %s --reason %s --note "checked with doctor"`, e.name, reason))
	return nil
}
