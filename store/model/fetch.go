package model

import (
	"cmp"
	"time"
)

// Fetch is the right to call the vendor about one license, for a time.
type Fetch struct {
	Key
	// LicenseRow is the ID of the license's record.
	LicenseRow int64
	// Token is an ID, so it also tells which events came before the fetch began.
	Token int64
	Began Time
	// Class, DueAt and SweepID are the license's from when the fetch began.
	Class   FetchClass
	DueAt   Time
	SweepID int64
	// EventRow is the ID of the newest event that the view has yet to catch up with, or 0.
	EventRow int64
}

// BeginFetch takes a due license out of the line. If the process dies, it falls due again when the token runs out.
func (l *License) BeginFetch(token int64, settings SourceSettings, now Time) Fetch {
	f := Fetch{Key: l.Key(), LicenseRow: l.ID, Token: token, Began: now, Class: l.Class, DueAt: l.DueAt, SweepID: l.SweepID}
	if l.OutdatedBy > l.FetchID {
		f.EventRow = l.OutdatedBy
	}
	l.FetchToken, l.Again, l.DueAt = token, "", now.Add(settings.TokenLife())
	return f
}

// endFetch plans the next fetch, unless one was wanted meanwhile.
func (l *License) endFetch(class FetchClass, at, now Time) {
	again := l.Again
	l.FetchToken, l.Again, l.Class, l.DueAt = 0, "", class, at
	if again != "" {
		l.Want(again, now)
	}
}

// HandBackFetch returns the license to its place in the line.
func (l *License) HandBackFetch(f Fetch, now Time) { l.endFetch(f.Class, f.DueAt, now) }

// busyFor is how long a view is used when events come faster than fetches.
const busyFor = 5 * time.Second

// FetchSucceeded takes the vendor's answer, and plans the next fetch.
func (l *License) FetchSucceeded(f Fetch, state VendorState, settings SourceSettings, now Time) {
	l.takeState(f, state, now)
	l.FetchID, l.TriedID, l.FetchedAt = f.Token, f.Token, f.Began
	l.Failures, l.FailingSince, l.Missing, l.LastError = 0, 0, false, ""

	// After a denying event, a granting answer is believed only once the vendor's API has had time to catch up.
	believedFrom := l.DeniedAt.Add(settings.SecondFetchDelay)
	if l.DeniedBy < f.Token && (!l.Granted || f.Began >= believedFrom) {
		l.DeniedBy, l.DeniedAt = 0, 0
	}
	// Waiting for a fetch that no event overtakes could take for ever, so the second in a row is used.
	overtaken := l.OutdatedBy > f.Token
	l.BusyUntil = 0
	if overtaken && l.Overtaken {
		l.BusyUntil = now.Add(busyFor)
	}
	l.Overtaken = overtaken

	switch secondLook := l.PromptedAt.Add(settings.SecondFetchDelay); {
	case l.DeniedBy != 0:
		pause := min(max(now.Sub(l.DeniedAt), time.Second), 5*time.Second)
		l.endFetch(ForDenial, min(now.Add(pause), believedFrom), now)
	case f.Began < secondLook:
		l.endFetch(ForSecondLook, secondLook, now)
	default:
		l.endFetch(ForSweep, f.Began.Add(settings.SweepInterval), now)
	}
	l.ApplyClock(settings, now)
}

// takeState stores a fetched state, under a new version if workers could tell it from the old one.
func (l *License) takeState(f Fetch, state VendorState, now Time) {
	old := l.VendorState
	l.setState(state)
	// Fields that we only now ask for are no change at the vendor.
	widened := old.EntitlementList != l.EntitlementList && old.Entitlements != l.Entitlements
	if widened {
		old.Entitlements = l.Entitlements
	}
	old.EntitlementList = l.EntitlementList
	// After a restore, workers may have seen versions that this database never knew.
	changed := old != l.VendorState || l.PredatesRestore || l.RetiredAt != 0
	quiet := l.Imported && !l.PredatesRestore || !changed && l.Version == l.ImportedVersion

	at := now
	if l.Granted && f.Began < l.ExpiresAt && l.ExpiresAt <= now {
		// The fetch began too early to confirm the expiry.
		at = f.Began
	}
	l.AskBeforeExpiry = l.ExpiresAt != 0 && (l.AskBeforeExpiry || l.ExpiresAt != old.ExpiresAt)
	switch accessChanged := l.setAccess(at); {
	case changed || widened:
		l.newVersion(now, CauseFetch)
		if quiet && l.Granted {
			l.ImportedVersion = l.Version
		}
	case accessChanged:
		l.newVersion(now, CauseTime)
	}
	l.Imported, l.PredatesRestore, l.RetiredAt = false, false, 0
}

// FetchError is a fetch that gave no state.
type FetchError struct {
	Message string
	// NotFound is the vendor's word that it has no such license.
	NotFound bool
	// SourceWide marks a failure that cannot be the license's own, such as a wrong key or a refused connection.
	SourceWide bool
	// RateLimited asks for a pause, and so does a RetryAfter.
	RateLimited bool
	RetryAfter  time.Duration
}

const (
	// quickRetries is how many failures in a row keep a license's class: about an hour's worth.
	quickRetries  = 15
	maxQuickDelay = 10 * time.Minute
	lateDelay     = 6 * time.Hour
)

// FetchFailed shows the error and plans another try, after any pause of the source. No error changes the license's state.
func (l *License) FetchFailed(f Fetch, failure FetchError, pausedUntil Time, settings SourceSettings, now Time) {
	l.TriedID, l.LastError = f.Token, failure.Message
	l.Failures++
	if l.RetiredAt == 0 {
		l.FailingSince, l.Missing = cmp.Or(l.FailingSince, now), failure.NotFound
	}
	// Counting from the pause's end lets the others go first, in case this license is the cause.
	retryAt := max(now, pausedUntil).Add(backoff(time.Second, maxQuickDelay, l.Failures))
	switch {
	case l.RetiredAt != 0 && l.SweepID == 0:
		l.endFetch(ForSweep, now.Add(settings.SweepInterval), now)
	case l.Failures > quickRetries:
		l.endFetch(ForSweep, now.Add(lateDelay), now)
	case f.Class == ForManual:
		l.endFetch(ForEvent, retryAt, now)
	default:
		l.endFetch(f.Class, retryAt, now)
	}
	l.updateConditions(settings, now)
}

// Mistyped reports whether the vendor does not know the license, and nothing but a manual fetch has named it.
func (l *License) Mistyped() bool {
	return l.Missing && l.Version == 0 && l.OutdatedBy == 0 && !l.Mapped && l.SweepID == 0 && l.Class != ForManual
}
