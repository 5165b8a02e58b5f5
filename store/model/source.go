package model

import (
	"cmp"
	"time"
)

// NoAPIKey says why a source's licenses are not fetched.
const NoAPIKey = "the source has no API key, so its licenses cannot be fetched: set LICENSEHOOK_API_KEY, or the source's api_key"

// Source is how a source's fetches are going, shared by all replicas.
type Source struct {
	Name        string `db:"name"`
	Environment string `db:"environment"`
	// SweepInterval is the setting that its licenses were planned by, in nanoseconds.
	SweepInterval time.Duration `db:"sweep_interval"`
	// Turn counts its fetches, for TakeTurns.
	Turn int64 `db:"turn"`
	// NextFetchAt is when the rate allows another fetch, and PausedUntil when the vendor does.
	NextFetchAt Time `db:"next_fetch_at"`
	PausedUntil Time `db:"paused_until"`
	LastFetchAt Time `db:"last_fetch_at"`

	// These describe the failures since the last success.
	LastError    string `db:"last_error"`
	Failures     int64  `db:"failures"`
	FailingSince Time   `db:"failing_since"`
	// NewlyFailing counts the licenses that began to fail with them.
	NewlyFailing int64 `db:"newly_failing"`
	// DownSince is since when it has been clear that the fault is not any one license's, or 0.
	DownSince Time `db:"down_since"`

	Sweep
}

// enoughEvidence is how many licenses failing in a row show a fault of the
// source, and how many failures of one license show a fault of its own.
const enoughEvidence = 3

// Failing reports whether the source as a whole gives no answers.
func (s *Source) Failing() bool { return s.DownSince != 0 || s.NewlyFailing >= enoughEvidence }

// Pause returns how long the rate or the vendor forbids another fetch. burst is how many may start together.
func (s *Source) Pause(burst int64, settings SourceSettings, now Time) time.Duration {
	// A longer wait was set under other settings, or by a clock that has since been put back.
	if s.NextFetchAt.Sub(now) > settings.TimeFor(burst) {
		s.NextFetchAt = now
	}
	s.PausedUntil = min(s.PausedUntil, now.Add(settings.MaxPause))
	return max(s.NextFetchAt, s.PausedUntil, now).Sub(now)
}

// FetchSucceeded applies an answer to the source and the license. It reports
// whether that ends an outage, after which no license should sit out its backoff.
func (s *Source) FetchSucceeded(l *License, f Fetch, state VendorState, settings SourceSettings, now Time) (recovered bool) {
	recovered = s.DownSince != 0 && now.Sub(s.DownSince) >= time.Minute
	s.LastFetchAt, s.LastError, s.Failures, s.FailingSince, s.NewlyFailing, s.DownSince = now, "", 0, 0, 0, 0
	s.countOff(l, f, now)
	l.FetchSucceeded(f, state, settings, now)
	return recovered
}

// FetchFailed applies a failure to the source and the license, and judges whose fault it is.
func (s *Source) FetchFailed(l *License, f Fetch, failure FetchError, settings SourceSettings, now Time) {
	// A 404 is about the license, unless we have never had an answer: then the URL may be wrong.
	missing := failure.NotFound && s.LastFetchAt != 0
	othersAnswered := l.Failures > 0 && s.LastFetchAt > l.FailingSince
	itsOwn := !failure.SourceWide && (missing || othersAnswered)

	s.LastError = failure.Message
	if !itsOwn {
		s.noteFailure(failure, l.Failures == 0, settings, now)
	}
	// A sweep does not wait for ever for a license that alone keeps failing.
	givenUp := !s.Failing() && (itsOwn || l.Failures+1 >= enoughEvidence)
	if (failure.NotFound || givenUp) && s.countOff(l, f, now) {
		if failure.NotFound {
			s.NotFound++
		} else {
			s.Failed++
		}
	}
	if failure.RateLimited && !itsOwn {
		// The source's pause is the wait. A backoff of its own would keep a revocation waiting long after that.
		l.Failures = 0
	}
	l.FetchFailed(f, failure, s.PausedUntil, settings, now)
}

func (s *Source) noteFailure(failure FetchError, licensesFirst bool, settings SourceSettings, now Time) {
	s.Failures++
	s.FailingSince = cmp.Or(s.FailingSince, now)
	if licensesFirst {
		s.NewlyFailing++
	}
	if failure.SourceWide || s.Failing() && !failure.RateLimited {
		s.DownSince = cmp.Or(s.DownSince, now)
	}
	if failure.RateLimited || failure.RetryAfter > 0 {
		pause := cmp.Or(failure.RetryAfter, backoff(time.Second, time.Hour, s.Failures))
		s.PausedUntil = max(s.PausedUntil, now.Add(min(pause, settings.MaxPause)))
	}
}

// Sweep is the progress of the latest "reconcile everything".
type Sweep struct {
	SweepID    int64  `db:"sweep_id"`
	Cause      string `db:"sweep_cause"`
	StartedAt  Time   `db:"sweep_started_at"`
	FinishedAt Time   `db:"sweep_finished_at"`
	// Joining is set while a walk has licenses join, and Joined counts them. Total is an estimate until then.
	Joining bool  `db:"sweep_joining"`
	Joined  int64 `db:"sweep_joined"`
	Total   int64 `db:"sweep_total"`
	// Done includes the licenses that were NotFound, and those that Failed for another reason of their own.
	Done     int64 `db:"sweep_done"`
	NotFound int64 `db:"sweep_not_found"`
	Failed   int64 `db:"sweep_failed"`
}

// Join counts licenses that have joined. all means that none are left to.
func (w *Sweep) Join(n int, all bool, now Time) {
	w.Joined += int64(n)
	if all {
		w.Joining, w.Total = false, w.Joined
		w.finishIfDone(now)
	}
}

// countOff reports whether the sweep was waiting for this fetch, and counts it if so.
func (w *Sweep) countOff(l *License, f Fetch, now Time) bool {
	if l.SweepID != f.SweepID {
		// The license joined after the fetch began.
		return false
	}
	l.SweepID = 0
	if f.SweepID == 0 || f.SweepID != w.SweepID {
		return false
	}
	w.Done++
	w.finishIfDone(now)
	return true
}

func (w *Sweep) finishIfDone(now Time) {
	if !w.Joining && w.Done >= w.Total {
		w.FinishedAt = now
	}
}

// WalkKind is what a walk does to each license.
type WalkKind string

// The kinds of walk.
const (
	// WalkSweep has every license join the source's sweep.
	WalkSweep WalkKind = "sweep"
	// WalkReplan fits every license and its lanes to new settings.
	WalkReplan WalkKind = "replan"
	// WalkRetry ends the backoff of the failing licenses.
	WalkRetry WalkKind = "retry"
)

// Walk is a job that visits a source's licenses, a few in each transaction. Its row lets it go on after a restart.
type Walk struct {
	Source string   `db:"source"`
	Kind   WalkKind `db:"kind"`
	// The licenses that are left have IDs above After and below Before.
	After  int64 `db:"after_id"`
	Before int64 `db:"before_id"`
}
