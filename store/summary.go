package store

import (
	"context"
	"slices"
	"time"

	"github.com/licensehook/licensehook/store/internal/admin"
	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/license"
	"github.com/licensehook/licensehook/store/internal/work"
	"github.com/licensehook/licensehook/store/model"
)

// Summary is the store at a glance. It comes from counters and a few index probes, never from a scan.
type Summary struct {
	Now model.Time
	// RestoredFrom is the time of the backup whose restore is unconfirmed, or 0.
	RestoredFrom model.Time
	// RestoreSign is State.RestoreSign.
	RestoreSign string
	// CompactDue means that erased bytes may linger in a file which is too large for the daily purge to compact.
	CompactDue bool
	// LogSize is the size of SQLite's log in bytes.
	LogSize     int64
	Counts      model.Counts
	Sources     []*SourceSummary
	Queues      []*QueueSummary
	Tallies     model.Tallies
	FailingJobs []*model.Job
}

// SourceSummary is how a configured source stands.
type SourceSummary struct {
	*model.Source
	// The oldest license that is unmapped, that fails to fetch though the vendor may know it,
	// and that the vendor does not know. Each is nil if there is none.
	OldestUnmapped, OldestFailing, OldestMissing *model.License
	// LongestHoldingBack is the license whose stale view has been holding work back for longest, or nil.
	LongestHoldingBack *model.License
	// NewestUncertain is its latest operations that wait for a person.
	NewestUncertain []*model.Operation
	// AwaitedFetches is how many licenses wait for a fetch, and FetchWait about how long until the last has had it.
	AwaitedFetches int64
	FetchWait      time.Duration
}

// QueueSummary is a queue's settings and how it stands.
type QueueSummary struct {
	Name string
	model.QueueSettings
	Paused                     bool
	LastLeaseAt, OldestReadyAt model.Time
	// PushTaken and PushDown are the last times that its destination took an item, and was found to take nothing.
	PushTaken, PushDown model.Tally
}

// PushIsDown reports whether the queue's destination has taken nothing since it was found down.
func (q *QueueSummary) PushIsDown() bool { return q.PushDown.LastAt > q.PushTaken.LastAt }

// Summarize describes one source, or with "" all of them. It works while the store cannot write.
func (s *Store) Summarize(ctx context.Context, source string) (sum *Summary, err error) {
	q := s.read(ctx)
	sum = &Summary{Now: q.now}
	var states []*model.State
	var counts []*model.Count
	var sources []*model.Source
	err = q.Run(admin.State().Into(&states), admin.Counts().Into(&counts), admin.FailingJobs().Into(&sum.FailingJobs),
		license.Sources().Into(&sources), work.Queues().Into(&q.queues))
	if err != nil {
		return nil, err
	}
	if sum.Tallies, err = s.Tallies(ctx, model.TallyRejection, model.TallySecret, model.TallyLease, model.TallyPush); err != nil {
		return nil, err
	}
	files, err := s.db.Files()
	if err != nil {
		return nil, err
	}
	sum.RestoredFrom, sum.RestoreSign, sum.LogSize = states[0].BackupAt, states[0].RestoreSign, files.LogSize
	sum.CompactDue = states[0].ErasedBy != 0 && files.Size > quickToCompact
	sum.Counts = slices.DeleteFunc(counts, func(c *model.Count) bool { return !model.Matches(source, c.Source) })

	for _, stored := range sources {
		if _, configured := q.settings.Sources[stored.Name]; configured && model.Matches(source, stored.Name) {
			if err := q.summarizeSource(sum, stored); err != nil {
				return nil, err
			}
		}
	}
	for _, stored := range q.queues {
		if err := q.summarizeQueue(sum, stored, source); err != nil {
			return nil, err
		}
	}
	return sum, nil
}

func (q *session) summarizeSource(sum *Summary, stored *model.Source) error {
	source := &SourceSummary{Source: stored, AwaitedFetches: sum.Counts.AwaitedFetches(stored.Name)}
	if source.AwaitedFetches > 0 {
		source.FetchWait = max(stored.PausedUntil, q.now).Sub(q.now) + q.settings.Source(stored.Name).TimeFor(source.AwaitedFetches)
	}
	sum.Sources = append(sum.Sources, source)
	if sum.Counts.UncertainOperations(stored.Name) > 0 {
		uncertain, err := q.listOperations(model.OperationFilter{Source: stored.Name, State: model.Uncertain}, Page{Size: 3})
		if source.NewestUncertain = uncertain.Records; err != nil {
			return err
		}
	}
	for first, stretch := range map[**model.License]db.Stretch{
		&source.OldestUnmapped:     license.InCondition(stored.Name, model.Unmapped),
		&source.OldestFailing:      license.InCondition(stored.Name, model.Failing).Where("NOT missing"),
		&source.OldestMissing:      license.InCondition(stored.Name, model.Missing),
		&source.LongestHoldingBack: license.HoldingWorkBack(stored.Name),
	} {
		ids, err := q.oldest(1, stretch)
		if err != nil {
			return err
		}
		if *first, err = license.Licenses(ids).First(q.Session); err != nil {
			return err
		}
	}
	return nil
}

func (q *session) summarizeQueue(sum *Summary, stored *model.Queue, source string) error {
	if _, configured := q.settings.Queues[stored.Name]; !configured && sum.Counts.Work("", stored.Name) == 0 {
		return nil
	}
	queue := &QueueSummary{
		Name: stored.Name, QueueSettings: q.queue(stored.Name), Paused: stored.Paused,
		LastLeaseAt: sum.Tallies.Latest(model.TallyLease, stored.Name).LastAt,
		PushTaken:   sum.Tallies.Latest(model.TallyPush, stored.Name, model.PushTaken),
		PushDown:    sum.Tallies.Latest(model.TallyPush, stored.Name, model.PushDown),
	}
	sum.Queues = append(sum.Queues, queue)
	ids, err := q.readyItems(feed{stored.Name, source}, 1)
	if err != nil {
		return err
	}
	oldest, err := work.Items(ids).First(q.Session)
	if oldest != nil {
		queue.OldestReadyAt = oldest.CreatedAt
	}
	return err
}
