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
	"github.com/licensehook/licensehook/store/model"
)

const (
	// entriesListed is how far back in each kind of quarantine we look for event names, and how many failing licenses we count.
	entriesListed = 1000
	// bodiesRead bounds the bodies read of each kind, since every read is audited.
	bodiesRead = 20
)

var actor = model.Actor{Name: "doctor", Audited: true}

func timeText(at model.Time) string { return at.UTC().Format(time.RFC3339) }

func (e *exam) checkRecords(ctx context.Context, db *store.Store) error {
	tallies, err := db.Tallies(ctx, model.TallySecret, model.TallyRejection)
	if err != nil {
		return err
	}
	latest, at, err := db.LatestDelivery(ctx, actor, e.name)
	if err != nil {
		return err
	}
	signed := e.checkEndpoints(tallies)
	// A sample is signed by our own clock.
	if signed.LastAt > 0 && (latest == nil || !isSample(latest.Body)) {
		e.checkClock(time.Duration(signed.LastValue)*time.Second, "the signature received at "+timeText(signed.LastAt))
	}
	if latest == nil {
		e.add(Warning, "delivery", "none is stored, so the layout of events is unchecked; change a license at the vendor and run doctor again")
	} else {
		e.checkLatest(latest, at)
	}
	for _, reason := range []model.Verdict{model.EnvironmentMismatch, model.NoLicenseID, model.StaleTimestamp} {
		if err := e.checkQuarantine(ctx, db, reason); err != nil {
			return err
		}
	}
	return nil
}

// checkFailing counts the licenses that fail to fetch. With choose, one of them is the license to try.
func (e *exam) checkFailing(ctx context.Context, db *store.Store, choose bool) error {
	list, err := db.ListLicenses(ctx, e.name, model.Failing, store.Page{Size: entriesListed})
	if err != nil {
		return err
	}
	list.Records = slices.DeleteFunc(list.Records, func(l *model.License) bool { return l.LicenseID == SampleLicenseID })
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
func (e *exam) checkEndpoints(tallies model.Tallies) (newest model.Tally) {
	for _, name := range slices.Sorted(maps.Keys(e.config.Endpoints)) {
		if e.config.Endpoints[name].Source != e.name {
			continue
		}
		verified := tallies.Latest(model.TallySecret, name)
		rejected := tallies.Latest(model.TallyRejection, name, attention.SignatureMissing, attention.SignatureGarbled, attention.SignatureWrong)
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
func (e *exam) checkQuarantine(ctx context.Context, db *store.Store, reason model.Verdict) error {
	list, err := db.ListQuarantine(ctx, model.QuarantineFilter{Source: e.name, State: model.EntryOpen, Reason: reason}, store.Page{Size: entriesListed})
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
		if errors.Is(err, model.ErrNotFound) {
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
