package store

import (
	"context"
	"sync"
	"time"
)

// The metrics of the charts, beside the verdicts Accepted and Duplicate.
const (
	MetricQuarantined = "quarantined"
	MetricRejected    = "rejected"
	MetricUnavailable = "unavailable"
	MetricBacklog     = "backlog"
	// MetricDone's value is the time from receipt to done.
	MetricDone = "done"
)

// The kinds of tally.
const (
	TallyRejection = "rejection" // by endpoint and cause
	TallySecret    = "secret"    // by endpoint and fingerprint; the value is the clock offset in seconds
	TallyLease     = "lease"     // by queue
	TallyToken     = "token"     // by token ID
)

// Tally counts something, and remembers its last occurrence.
type Tally struct {
	Kind, Subject, Detail string
	N                     int64
	LastAt                Time
	LastValue             int64
	LastText              string
}

var tallies = newTable("tallies", 0, func(t *Tally) []field {
	return []field{
		{"kind", &t.Kind}, {"subject", &t.Subject}, {"detail", &t.Detail}, {"n", &t.N},
		{"last_at", &t.LastAt}, {"last_n", &t.LastValue}, {"last_text", &t.LastText},
	}
})

// Sample sums up the values that a metric took.
type Sample struct{ N, Total, Peak int64 }

func (a Sample) plus(b Sample) Sample {
	return Sample{a.N + b.N, a.Total + b.Total, max(a.Peak, b.Peak)}
}

type sampleKey struct {
	at             Time
	source, metric string
}

// Series are kept in two steps, so that a week is as quick to read as an hour.
const (
	fineStep   = time.Minute
	coarseStep = 30 * time.Minute
)

// statsBuffer gathers statistics between writes, so that a stranger's request never costs a sync.
// A crash loses its last second.
type statsBuffer struct {
	sync.Mutex
	samples map[sampleKey]Sample
	tallies map[[3]string]Tally
}

func (b *statsBuffer) addSample(key sampleKey, sample Sample) {
	b.Lock()
	defer b.Unlock()
	if b.samples == nil {
		b.samples = map[sampleKey]Sample{}
	}
	b.samples[key] = b.samples[key].plus(sample)
}

func (b *statsBuffer) addTally(t Tally) {
	b.Lock()
	defer b.Unlock()
	if b.tallies == nil {
		b.tallies = map[[3]string]Tally{}
	}
	key := [3]string{t.Kind, t.Subject, t.Detail}
	old := b.tallies[key]
	n := old.N + t.N
	if old.LastAt > t.LastAt {
		t = old
	}
	t.N = n
	b.tallies[key] = t
}

func truncate(at Time, step time.Duration) Time { return at - at%step.Microseconds() }

// Observe adds a value to a source's chart.
func (s *Store) Observe(source, metric string, value int64) {
	s.stats.addSample(sampleKey{truncate(s.Now(), fineStep), source, metric}, Sample{1, value, value})
}

// Tally counts one occurrence, now.
func (s *Store) Tally(t Tally) {
	t.N, t.LastAt = 1, s.Now()
	s.stats.addTally(t)
}

// flushStats writes the buffer, and keeps it if that fails.
func (s *Store) flushStats(ctx context.Context) error {
	s.stats.Lock()
	samples, counted := s.stats.samples, s.stats.tallies
	s.stats.samples, s.stats.tallies = nil, nil
	s.stats.Unlock()
	if len(samples)+len(counted) == 0 {
		return nil
	}
	err := s.write(ctx, func(t *tx) error {
		for key, sample := range samples {
			for _, step := range []time.Duration{fineStep, coarseStep} {
				t.exec(`INSERT INTO series (step, at, source, metric, n, total, peak) VALUES (?, ?, ?, ?, ?, ?, ?)
					ON CONFLICT (step, at, source, metric) DO UPDATE
					SET n = series.n + excluded.n, total = series.total + excluded.total, peak = GREATEST(series.peak, excluded.peak)`,
					step.Microseconds(), truncate(key.at, step), key.source, key.metric, sample.N, sample.Total, sample.Peak)
			}
		}
		for _, c := range counted {
			t.exec(`INSERT INTO tallies (kind, subject, detail, n, last_at, last_n, last_text) VALUES (?, ?, ?, ?, ?, ?, ?)
				ON CONFLICT (kind, subject, detail) DO UPDATE SET n = tallies.n + excluded.n,
				last_at = GREATEST(tallies.last_at, excluded.last_at), last_n = excluded.last_n, last_text = excluded.last_text`,
				c.Kind, c.Subject, c.Detail, c.N, c.LastAt, c.LastValue, c.LastText)
		}
		return nil
	})
	if err != nil {
		for key, sample := range samples {
			s.stats.addSample(key, sample)
		}
		for _, c := range counted {
			s.stats.addTally(c)
		}
	}
	return err
}

// Point is what happened in one step, by metric.
type Point struct {
	At      Time
	Metrics map[string]Sample
}

// Series returns n steps that end with the current one. The backlog's peak is summed over sources.
func (s *Store) Series(ctx context.Context, source string, step time.Duration, n int) ([]Point, error) {
	return read(ctx, s, func(q *session) ([]Point, error) {
		points := make([]Point, n)
		first := truncate(q.now, step) - int64(n-1)*step.Microseconds()
		for i := range points {
			points[i] = Point{first + int64(i)*step.Microseconds(), map[string]Sample{}}
		}
		bySource := map[sampleKey]Sample{}
		add := func(key sampleKey, sample Sample) {
			key.at = truncate(key.at, step)
			if matches(source, key.source) && key.at >= first && key.at <= points[n-1].At {
				bySource[key] = bySource[key].plus(sample)
			}
		}
		stored := fineStep
		if step >= coarseStep {
			stored = coarseStep
		}
		var key sampleKey
		var sample Sample
		q.query(Statement{"SELECT at, source, metric, n, total, peak FROM series WHERE step = ? AND at >= ?", []any{stored.Microseconds(), first},
			[]any{&key.at, &key.source, &key.metric, &sample.N, &sample.Total, &sample.Peak}, func() { add(key, sample) }})
		s.stats.Lock()
		for key, sample := range s.stats.samples {
			add(key, sample)
		}
		s.stats.Unlock()
		for key, sample := range bySource {
			metrics := points[(key.at-first)/step.Microseconds()].Metrics
			if key.metric == MetricBacklog {
				sample.Peak += metrics[key.metric].Peak
			}
			metrics[key.metric] = metrics[key.metric].plus(sample)
		}
		return points, nil
	})
}

// Tallies returns the stored tallies together with this process's unwritten ones.
func (s *Store) Tallies(ctx context.Context, kinds ...string) ([]Tally, error) {
	return read(ctx, s, func(q *session) (all []Tally, err error) {
		var merged statsBuffer
		for _, t := range tallies.all(q, "kind = ANY(?)", kinds) {
			merged.addTally(*t)
		}
		s.stats.Lock()
		for _, t := range s.stats.tallies {
			if among(kinds, t.Kind) {
				merged.addTally(t)
			}
		}
		s.stats.Unlock()
		for _, t := range merged.tallies {
			all = append(all, t)
		}
		return all, nil
	})
}
