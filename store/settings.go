package store

import (
	"context"
	"slices"

	"github.com/licensehook/licensehook/store/internal/admin"
	"github.com/licensehook/licensehook/store/internal/license"
	"github.com/licensehook/licensehook/store/internal/work"
	"github.com/licensehook/licensehook/store/model"
)

// settings are the configuration, and the sources that the database had when it was applied.
type settings struct {
	model.Settings
	// knownSources includes those that are no longer configured, whose work can still be leased.
	knownSources []string
}

// Configure applies settings, at the start or on a reload. Settings that would change a source's
// environment or leave its records behind are refused, and then nothing changes.
func (s *Store) Configure(ctx context.Context, configured model.Settings) error {
	return s.writer.Do(ctx, func(t *tx) error {
		stored, err := t.checkSources(configured)
		if err != nil {
			return err
		}
		next := &settings{Settings: configured}
		t.settings = next
		waitsChanged, err := t.saveQueues()
		if err != nil {
			return err
		}
		for name, source := range configured.Sources {
			if err := t.configureSource(name, source, stored[name], waitsChanged); err != nil {
				return err
			}
		}
		if next.knownSources, err = t.sourceNames(""); err != nil {
			return err
		}
		t.onCommit(func() { s.settings.Store(next) })
		t.signal(everyTopic)
		return nil
	})
}

// CheckSources returns the error that serving these sources would give.
func (s *Store) CheckSources(ctx context.Context, configured model.Settings) error {
	_, err := s.read(ctx).checkSources(configured)
	return err
}

// checkSources also returns the stored sources.
func (q *session) checkSources(configured model.Settings) (map[string]*model.Source, error) {
	var all []*model.Source
	var counts []*model.Count
	if err := q.Run(license.Sources().Into(&all), admin.Counts().Into(&counts)); err != nil {
		return nil, err
	}
	for _, old := range all {
		source, ok := configured.Sources[old.Name]
		if !ok && model.Counts(counts).HasRecords(old.Name) && !slices.Contains(configured.DroppedSources, old.Name) {
			return nil, model.Refuse(model.ErrRefused, "SOURCE_LEFT_BEHIND",
				"source %q has records in this database and is not in the configuration; under another name it would start with an empty ledger and repeat effects: "+
					"if it was renamed, stop the server and run \"licensehook sources rename %[1]s NEW\"; if it is no longer used, add it to dropped_sources", old.Name)
		}
		if ok && source.Environment != old.Environment {
			return nil, model.Refuse(model.ErrRefused, "ENVIRONMENT_CHANGED",
				"source %q holds %s records in this database and cannot be served as %s: set its environment back to %[2]s, or give %[3]s its own database (LICENSEHOOK_DATABASE) or a source of another name",
				old.Name, old.Environment, source.Environment)
		}
	}
	return index(all, func(s *model.Source) string { return s.Name }), nil
}

// configureSource fits a source's records to its settings. stored is nil for a new source.
func (t *tx) configureSource(name string, source model.SourceSettings, stored *model.Source, waitsChanged bool) error {
	if stored == nil {
		return t.Run(license.AddSource(&model.Source{Name: name, Environment: source.Environment, SweepInterval: source.SweepInterval}))
	}
	if waitsChanged || stored.SweepInterval != source.SweepInterval {
		stored.SweepInterval = source.SweepInterval
		if err := t.Run(license.SaveSources(stored)); err != nil {
			return err
		}
		if err := t.startWalk(name, model.WalkReplan); err != nil {
			return err
		}
	}
	// The new settings may be the cure for failing fetches.
	return t.startWalk(name, model.WalkRetry)
}

// saveQueues stores the configured queues, and reports whether any now waits for other things than before.
func (t *tx) saveQueues() (waitsChanged bool, err error) {
	var queues []*model.Queue
	for name, queue := range t.settings.Queues {
		queues = append(queues, &model.Queue{Name: name, WaitForMapping: queue.WaitForMapping, WaitForState: queue.WaitForState})
		if old := t.storedQueue(name); old != nil && (old.WaitForMapping != queue.WaitForMapping || old.WaitForState != queue.WaitForState) {
			waitsChanged = true
		}
	}
	t.queues = nil
	return waitsChanged, t.Run(work.SaveQueues(queues), work.Queues().Into(&t.queues))
}

func (q *session) loadQueues() (err error) {
	if q.queues == nil {
		q.queues, err = work.Queues().All(q.Session)
	}
	return err
}

// storedQueue returns a queue that is or was configured, or nil.
func (q *session) storedQueue(name string) *model.Queue {
	for _, queue := range q.queues {
		if queue.Name == name {
			return queue
		}
	}
	return nil
}

// queue returns a queue's settings. Its waits are the stored ones, so
// that replicas agree about its lanes even while they are being reloaded.
func (q *session) queue(name string) model.QueueSettings {
	queue := q.settings.Queue(name)
	if stored := q.storedQueue(name); stored != nil {
		queue.WaitForMapping, queue.WaitForState = stored.WaitForMapping, stored.WaitForState
	}
	return queue
}

func errNoQueue(name string) error {
	return model.Refuse(model.ErrNotFound, "QUEUE_NOT_FOUND", "there is no queue %q: queues are named in the server's configuration", name)
}

// SetPaused stops or resumes new leases from a queue.
func (s *Store) SetPaused(ctx context.Context, by model.Actor, name string, paused bool, note string) error {
	return s.writer.Do(ctx, func(t *tx) error {
		queue := t.storedQueue(name)
		if queue == nil {
			return errNoQueue(name)
		}
		if queue.Paused == paused && by.AtConsole {
			return by.AlreadySo("someone else has just done that")
		}
		queue.Paused = paused
		action := "queue.pause"
		if !paused {
			action = "queue.resume"
			t.signal(everyTopic)
		}
		if err := t.Run(work.SetPaused(name, paused)); err != nil {
			return err
		}
		return t.audit(by, model.AuditEntry{Action: action, Target: name, Note: note})
	})
}
