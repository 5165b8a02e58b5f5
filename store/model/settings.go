package model

import (
	"slices"
	"strings"
	"time"
)

const day = 24 * time.Hour

// Settings are the parts of the configuration that the store needs.
type Settings struct {
	Sources map[string]SourceSettings
	Queues  map[string]QueueSettings
	// DroppedSources may have records although they are not among Sources.
	DroppedSources []string
	// MarkPaths are files outside the database, by which an older copy of it is noticed.
	MarkPaths []string
	// OutageThreshold is how long a gap in service must be to start reconciling everything.
	OutageThreshold time.Duration
	// ClockPatience is how long a jump of the database's clock must last to be believed.
	ClockPatience time.Duration
}

// SourceSettings say how a source's licenses are fetched.
type SourceSettings struct {
	Environment string
	HasAPIKey   bool
	// Rate is in fetches a second.
	Rate             float64
	FetchTimeout     time.Duration
	SecondFetchDelay time.Duration
	SweepInterval    time.Duration
	// StaleAfter is how long a refresh may keep failing before the view is stale.
	StaleAfter time.Duration
	MaxPause   time.Duration
}

// QueueSettings say what a queue takes and when it hands it out.
type QueueSettings struct {
	// Events holds exact names, and prefixes that end in "*".
	Events []string
	// Sources is empty for all of them.
	Sources []string
	// OnlyDenials names the sources in which every event that the queue takes is a denying one.
	OnlyDenials    []string
	WaitForMapping bool
	WaitForState   bool
	MaxAttempts    int64
	RetryDelay     time.Duration
	MaxRetryDelay  time.Duration
}

// The defaults, of the configuration and of a source or queue that it no longer names.
var (
	DefaultSource = SourceSettings{
		Rate: 5, FetchTimeout: 15 * time.Second, SecondFetchDelay: 30 * time.Second,
		SweepInterval: day, StaleAfter: day, MaxPause: 5 * time.Minute,
	}
	DefaultQueue = QueueSettings{
		WaitForMapping: true, WaitForState: true, MaxAttempts: 20, RetryDelay: time.Second, MaxRetryDelay: 18 * time.Hour,
	}
)

// Source returns a source's settings, or the defaults.
func (s *Settings) Source(name string) SourceSettings {
	if source, ok := s.Sources[name]; ok {
		return source
	}
	return DefaultSource
}

// Queue returns a queue's settings, or the defaults, under which it takes nothing new.
func (s *Settings) Queue(name string) QueueSettings {
	if queue, ok := s.Queues[name]; ok {
		return queue
	}
	return DefaultQueue
}

// TimeFor is how long the rate takes to allow n fetches.
func (s SourceSettings) TimeFor(n int64) time.Duration {
	return time.Duration(float64(n) / s.Rate * float64(time.Second))
}

// TakesSource reports whether the queue is for a source at all.
func (q QueueSettings) TakesSource(source string) bool { return Among(q.Sources, source) }

// Takes reports whether an event gets an item in the queue.
func (q QueueSettings) Takes(source, event string) bool {
	return q.TakesSource(source) && slices.ContainsFunc(q.Events, func(pattern string) bool {
		prefix, wild := strings.CutSuffix(pattern, "*")
		return pattern == event || wild && strings.HasPrefix(event, prefix)
	})
}

// followsLicenses reports whether the queue is told of changes that no event announced.
func (q QueueSettings) followsLicenses(source string) bool {
	return q.TakesSource(source) && slices.ContainsFunc(q.Events, func(pattern string) bool {
		return pattern == "*" || strings.HasPrefix(pattern, "license.")
	})
}

// LeavesOut reports whether the queue must not be given the license as it is now.
// A queue of denying events has a worker that takes access away, whatever it is sent.
func (q QueueSettings) LeavesOut(l *License) bool {
	return l.Access() == Granted && slices.Contains(q.OnlyDenials, l.Source)
}
