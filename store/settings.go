package store

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"
)

// Settings are the parts of the configuration that transactions need.
type Settings struct {
	Sources map[string]SourceSettings
	Queues  map[string]QueueSettings
	// OutageThreshold is how long a gap in service must be to start reconciling everything.
	OutageThreshold time.Duration

	sourceNames, queueNames []string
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

// spacing is how long the rate takes to allow n fetches.
func (s SourceSettings) spacing(n int) time.Duration {
	return time.Duration(float64(n) / s.Rate * float64(time.Second))
}

// QueueSettings say what a queue takes and when it hands it out.
type QueueSettings struct {
	// Events holds exact names, and prefixes that end in "*".
	Events []string
	// Sources is empty for all of them.
	Sources        []string
	WaitForMapping bool
	WaitForState   bool
	MaxAttempts    int64
	RetryDelay     time.Duration
	MaxRetryDelay  time.Duration
}

// queue is cautious about a queue that only another replica's configuration has, or that is gone.
func (s *Settings) queue(name string) QueueSettings {
	if queue, ok := s.Queues[name]; ok {
		return queue
	}
	return QueueSettings{WaitForMapping: true, WaitForState: true, MaxAttempts: 20, RetryDelay: time.Second, MaxRetryDelay: 18 * time.Hour}
}

// source is the same for a source.
func (s *Settings) source(name string) SourceSettings {
	if source, ok := s.Sources[name]; ok {
		return source
	}
	return SourceSettings{SecondFetchDelay: 30 * time.Second, StaleAfter: 24 * time.Hour}
}

func (q QueueSettings) takesSource(source string) bool {
	return len(q.Sources) == 0 || slices.Contains(q.Sources, source)
}

func (q QueueSettings) takes(source, event string) bool {
	return q.takesSource(source) && slices.ContainsFunc(q.Events, func(pattern string) bool {
		prefix, wild := strings.CutSuffix(pattern, "*")
		return pattern == event || wild && strings.HasPrefix(event, prefix)
	})
}

func (q QueueSettings) takesLicenses(source string) bool {
	return q.takesSource(source) && slices.ContainsFunc(q.Events, func(pattern string) bool {
		return pattern == "*" || strings.HasPrefix(pattern, "license.")
	})
}

// Configure applies settings, at the start or on a reload. A source that
// changes its environment is refused, and then nothing changes.
func (s *Store) Configure(ctx context.Context, settings Settings) error {
	changed, err := update(ctx, s, func(t *tx) ([]string, error) {
		if err := t.registerSources(settings.Sources); err != nil {
			return nil, err
		}
		next := settings
		var changed []string
		next.Queues, changed = t.registerQueues(settings.Queues)
		next.sourceNames = slices.Sorted(maps.Keys(next.Sources))
		next.queueNames = slices.Sorted(maps.Keys(next.Queues))
		t.onCommit(func() { s.settings.Store(&next) })
		return changed, nil
	})
	if err != nil {
		return err
	}
	for _, queue := range changed {
		if err := s.applyNewWaits(ctx, queue); err != nil {
			return err
		}
	}
	s.signals.wake("")
	return nil
}
