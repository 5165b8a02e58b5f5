package store

import (
	"context"
)

// Summary is the store at a glance. It comes from counters and a few index probes, never from a scan.
type Summary struct {
	Now Time
	// RestoredFrom is the time of the backup whose restore is unconfirmed, or 0.
	RestoredFrom Time
	Counts       Counts
	Sources      []*Source
	Queues       []*Queue
	// OldestUnmapped is when we first heard of each source's oldest unmapped license.
	OldestUnmapped map[string]Time
	// OldestFailure is since when the oldest of its failing licenses has been failing.
	OldestFailure map[string]Time
	Tallies       []Tally
	FailingJobs   []*Job
}

// Queue is a queue's settings and how it stands.
type Queue struct {
	Name string
	QueueSettings
	Paused                     bool
	LastLeaseAt, OldestReadyAt Time
}

// Summarize describes one source, or with "" all of them. It works while the store cannot write.
func (s *Store) Summarize(ctx context.Context, source string) (*Summary, error) {
	run := readSettled[*Summary]
	if s.Ready() != nil {
		run = read
	}
	return run(ctx, s, func(q *session) (sum *Summary, err error) {
		sum = &Summary{Now: q.now, OldestUnmapped: map[string]Time{}, OldestFailure: map[string]Time{}}
		if sum.Tallies, err = s.Tallies(ctx, TallyRejection, TallySecret, TallyLease); err != nil {
			return nil, err
		}
		sum.RestoredFrom = value[int64](q, "SELECT backup_at FROM state WHERE id = 1")
		sum.FailingJobs = jobs.all(q, "last_error <> '' ORDER BY name")
		for _, c := range counts.all(q, "n > 0") {
			if matches(source, c.Source) {
				sum.Counts = append(sum.Counts, c)
			}
		}
		oldest := func(table string, streams ...stream) Time {
			return append(q.ids(table, streams, everything, "ASC", 1), 0)[0]
		}
		for _, row := range sources.all(q, "TRUE ORDER BY name") {
			if _, configured := q.settings.Sources[row.Name]; configured && matches(source, row.Name) {
				sum.Sources = append(sum.Sources, row)
				sum.OldestUnmapped[row.Name] = oldest(licenses.name, licenseStream(row.Name, Unmapped))
				sum.OldestFailure[row.Name] = value[int64](q, "SELECT failing_since FROM licenses WHERE id = ?", oldest(licenses.name, licenseStream(row.Name, Failing)))
			}
		}
		for _, row := range queues.all(q, "TRUE ORDER BY name") {
			queue := &Queue{Name: row.name, QueueSettings: q.settings.Queues[row.name], Paused: row.paused}
			if len(queue.Events) == 0 && len(sum.Counts.Where(CountWork, "", row.name)) == 0 {
				continue
			}
			queue.OldestReadyAt = oldest(items.name, collect(sum.Counts.Where(CountWork, "", row.name, Ready), inState)...)
			queue.LastLeaseAt = sum.Tally(TallyLease, row.name, "").LastAt
			sum.Queues = append(sum.Queues, queue)
		}
		return sum, nil
	})
}

// Tally returns one tally, or a zero one.
func (s *Summary) Tally(kind, subject, detail string) Tally {
	for _, t := range s.Tallies {
		if t.Kind == kind && t.Subject == subject && t.Detail == detail {
			return t
		}
	}
	return Tally{}
}

// Latest returns the subject's tally that was counted last, among the details if any are given.
func (s *Summary) Latest(kind, subject string, details ...string) (latest Tally) {
	for _, t := range s.Tallies {
		if t.Kind == kind && t.Subject == subject && among(details, t.Detail) && t.LastAt > latest.LastAt {
			latest = t
		}
	}
	return latest
}
