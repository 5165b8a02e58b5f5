package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/licensehook/licensehook/store/internal/admin"
	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/model"
)

// Series are kept in two steps, so that a week is as quick to read as an hour.
const (
	fineStep   = time.Minute
	coarseStep = 30 * time.Minute
)

func trimSeries(now model.Time) []db.Statement {
	return []db.Statement{
		admin.TrimSeries(fineStep, now.Add(-2*time.Hour), now.Add(coarseStep)),
		admin.TrimSeries(coarseStep, now.Add(-8*24*time.Hour), now.Add(coarseStep)),
	}
}

// statsBuffer gathers statistics between writes, so that a stranger's request never costs a sync.
// A crash loses its last second.
type statsBuffer struct {
	sync.Mutex
	// samples are in fine steps.
	samples map[model.SampleKey]model.Sample
	tallies map[tallyKey]model.Tally
}

type tallyKey struct {
	kind            model.TallyKind
	subject, detail string
}

func (b *statsBuffer) addSample(key model.SampleKey, sample model.Sample) {
	b.Lock()
	defer b.Unlock()
	if b.samples == nil {
		b.samples = map[model.SampleKey]model.Sample{}
	}
	b.samples[key] = b.samples[key].Plus(sample)
}

func (b *statsBuffer) addTally(t model.Tally) {
	b.Lock()
	defer b.Unlock()
	if b.tallies == nil {
		b.tallies = map[tallyKey]model.Tally{}
	}
	key := tallyKey{t.Kind, t.Subject, t.Detail}
	b.tallies[key] = b.tallies[key].Plus(t)
}

// inStep returns a sample's key in the series of another step.
func inStep(key model.SampleKey, step time.Duration) model.SampleKey {
	key.Step, key.At = step.Microseconds(), key.At.Truncate(step)
	return key
}

// Observe adds a value to a source's chart.
func (s *Store) Observe(source string, metric model.Metric, value int64) {
	s.stats.addSample(inStep(model.SampleKey{At: s.Now(), Source: source, Metric: metric}, fineStep), model.Sample{N: 1, Total: value, Peak: value})
}

// Tally counts one occurrence, now.
func (s *Store) Tally(t model.Tally) {
	t.N, t.LastAt = 1, s.Now()
	s.stats.addTally(t)
}

func (s *Store) observeBacklog(ctx context.Context) error {
	q := s.read(ctx)
	counts, err := admin.Counts().All(q.Session)
	if err != nil {
		return err
	}
	for source := range q.settings.Sources {
		s.Observe(source, model.MetricBacklog, model.Counts(counts).Work(source, "", model.Unfinished...))
	}
	return nil
}

// saveStatistics writes the buffer, and keeps it if that fails.
func (s *Store) saveStatistics(ctx context.Context) error {
	s.stats.Lock()
	samples, tallies := s.stats.samples, s.stats.tallies
	s.stats.samples, s.stats.tallies = nil, nil
	s.stats.Unlock()
	if len(samples)+len(tallies) == 0 {
		return nil
	}
	rows := map[model.SampleKey]*model.SeriesRow{}
	for fine, sample := range samples {
		for _, key := range []model.SampleKey{fine, inStep(fine, coarseStep)} {
			row := cmp.Or(rows[key], &model.SeriesRow{SampleKey: key})
			row.Sample, rows[key] = row.Plus(sample), row
		}
	}
	var tallyRows []*model.Tally
	for _, t := range tallies {
		tallyRows = append(tallyRows, &t)
	}
	err := s.write(ctx, admin.AddSamples(slices.Collect(maps.Values(rows))), admin.AddTallies(tallyRows))
	if err != nil {
		for key, sample := range samples {
			s.stats.addSample(key, sample)
		}
		for _, t := range tallies {
			s.stats.addTally(t)
		}
	}
	return err
}

// Series returns n steps that end with the current one. The backlog's peak is summed over sources.
func (s *Store) Series(ctx context.Context, source string, step time.Duration, n int) ([]model.Point, error) {
	q := s.read(ctx)
	first, stored := q.now.Truncate(step).Add(-time.Duration(n-1)*step), fineStep
	if step >= coarseStep {
		stored = coarseStep
	}
	rows, err := admin.Series(stored, first).All(q.Session)
	if err != nil {
		return nil, err
	}
	s.stats.Lock()
	for key, sample := range s.stats.samples {
		rows = append(rows, &model.SeriesRow{SampleKey: key, Sample: sample})
	}
	s.stats.Unlock()

	bySource := map[model.SampleKey]model.Sample{}
	for _, row := range rows {
		if key := inStep(row.SampleKey, step); model.Matches(source, key.Source) && key.At >= first && key.At <= q.now {
			bySource[key] = bySource[key].Plus(row.Sample)
		}
	}
	points := make([]model.Point, n)
	for i := range points {
		points[i] = model.Point{At: first.Add(time.Duration(i) * step), Metrics: map[model.Metric]model.Sample{}}
	}
	for key, sample := range bySource {
		metrics := points[key.At.Sub(first)/step].Metrics
		if key.Metric == model.MetricBacklog {
			sample.Peak += metrics[key.Metric].Peak
		}
		metrics[key.Metric] = metrics[key.Metric].Plus(sample)
	}
	return points, nil
}

// Tallies returns the stored tallies together with this process's unwritten ones.
func (s *Store) Tallies(ctx context.Context, kinds ...model.TallyKind) (model.Tallies, error) {
	stored, err := admin.Tallies(each(kinds, func(k model.TallyKind) string { return string(k) })).All(s.read(ctx).Session)
	var merged statsBuffer
	for _, t := range stored {
		merged.addTally(*t)
	}
	s.stats.Lock()
	defer s.stats.Unlock()
	for _, t := range s.stats.tallies {
		if slices.Contains(kinds, t.Kind) {
			merged.addTally(t)
		}
	}
	return slices.Collect(maps.Values(merged.tallies)), err
}
