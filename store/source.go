package store

import (
	"context"
	"time"
)

// Source is how a source's fetches are going, shared by all replicas.
type Source struct {
	Name        string
	Environment string
	nextFetchAt Time
	PausedUntil Time
	LastFetchAt Time
	// LastError, Failures and FailingSince describe the failures since the last success.
	LastError    string
	Failures     int64
	FailingSince Time
	// DownSince is since when the failures have been ones that any license would have met, or 0.
	DownSince Time
	Sweep     Sweep
}

// Sweep is the progress of the latest "reconcile everything".
type Sweep struct {
	Cause                 string
	StartedAt, FinishedAt Time
	Total, Done, NotFound int64
}

var sources = newTable("sources", 0, func(s *Source) []field {
	return []field{
		{"name", &s.Name}, {"environment", &s.Environment}, {"next_fetch_at", &s.nextFetchAt},
		{"paused_until", &s.PausedUntil}, {"last_fetch_at", &s.LastFetchAt}, {"last_error", &s.LastError},
		{"failures", &s.Failures}, {"failing_since", &s.FailingSince}, {"down_since", &s.DownSince},
		{"sweep_cause", &s.Sweep.Cause}, {"sweep_started", &s.Sweep.StartedAt},
		{"sweep_finished", &s.Sweep.FinishedAt}, {"sweep_total", &s.Sweep.Total},
		{"sweep_done", &s.Sweep.Done}, {"sweep_not_found", &s.Sweep.NotFound},
	}
})

func (q *session) source(name string) *Source {
	if s := sources.one(q, "name = ?", name); s != nil {
		return s
	}
	return &Source{Name: name}
}

// sourceNames is the one source asked for, or all that were ever configured.
func (q *session) sourceNames(only string) []string {
	if only != "" {
		return []string{only}
	}
	return column[string](q, "SELECT name FROM sources ORDER BY name")
}

// CheckSources returns the error that serving these sources would give.
func (s *Store) CheckSources(ctx context.Context, configured map[string]SourceSettings) error {
	_, err := read(ctx, s, func(q *session) (map[string]*Source, error) { return q.checkSources(configured) })
	return err
}

func (q *session) checkSources(configured map[string]SourceSettings) (map[string]*Source, error) {
	stored := index(sources.all(q, "TRUE"), func(s *Source) string { return s.Name })
	for name, settings := range configured {
		if old := stored[name]; old != nil && old.Environment != settings.Environment {
			return nil, refuse(ErrRefused, "ENVIRONMENT_CHANGED",
				"source %q holds %s records in this database and cannot be served as %s: set its environment back to %[2]s, or give %[3]s its own database (LICENSEHOOK_DATABASE) or a source of another name",
				name, old.Environment, settings.Environment)
		}
	}
	return stored, nil
}

func (t *tx) registerSources(configured map[string]SourceSettings) error {
	stored, err := t.checkSources(configured)
	if err != nil {
		return err
	}
	for name, settings := range configured {
		if stored[name] == nil {
			sources.insert(t.session, &Source{Name: name, Environment: settings.Environment})
		}
		// The new settings may be the cure.
		t.retryFailedFetches(name)
	}
	return nil
}

// retryFailedFetches ends the backoff of every license whose last fetch failed.
func (t *tx) retryFailedFetches(source string) {
	t.exec("UPDATE licenses SET due_at = GREATEST(?, fetch_until) WHERE source = ? AND "+isFailing+" AND due_at > ?", t.now, source, t.now)
	t.wake(fetchTopic(source))
}

// answered notes that the vendor can be reached. After a real outage, long backoffs are over too.
func (t *tx) answered(source *Source) {
	if source.DownSince != 0 && duration(t.now-source.DownSince) >= time.Minute {
		t.retryFailedFetches(source.Name)
	}
	source.DownSince = 0
}

// ReconcileAll makes every license of a source due, and starts counting them off.
func (s *Store) ReconcileAll(ctx context.Context, by Actor, source, note string) (Sweep, error) {
	return update(ctx, s, func(t *tx) (Sweep, error) {
		if !t.settings.Sources[source].HasAPIKey {
			return Sweep{}, noAPIKey(source)
		}
		t.audit(by, AuditEntry{Action: "license.reconcile_all", Source: source, Note: note})
		return t.startSweep(source, "operator"), nil
	})
}

func (t *tx) startSweep(name, cause string) Sweep {
	source := t.source(name)
	sources.change(t.session, source, func() {
		total := t.counted(CountLicenses).Where(CountLicenses, name, "", AnyLicense).Sum()
		// An id is later than the mark on any license that this batch has made.
		source.Sweep = Sweep{Cause: cause, StartedAt: t.newID(), Total: total}
		if total == 0 {
			source.Sweep.FinishedAt = t.now
		}
	})
	// A second fetch that comes early is planned again, so none need hold up the sweep.
	t.exec("UPDATE licenses SET due_at = GREATEST(?, fetch_until) WHERE source = ? AND priority = ? AND due_at > ?", t.now, name, followUp, t.now)
	t.retryFailedFetches(name)
	return source.Sweep
}

// countOff records the vendor's answer about a license, if the sweep was waiting for it.
func (w *Sweep) countOff(l *License, f Fetch, found bool, now Time) {
	if w.FinishedAt == 0 && l.sweptAt < w.StartedAt && f.id >= w.StartedAt {
		w.Done++
		if !found {
			w.NotFound++
		}
		if w.Done >= w.Total {
			w.FinishedAt = now
		}
	}
	l.sweptAt = max(l.sweptAt, f.id)
}

// noticeOutage reconciles everything after a gap in which the vendor may have given up on events.
func (t *tx) noticeOutage() {
	if gap := duration(t.now - t.state.aliveAt); t.state.aliveAt > 0 && gap > t.settings.OutageThreshold {
		for _, source := range t.settings.sourceNames {
			t.startSweep(source, "outage")
		}
		t.onCommit(func() {
			t.store.log.Warn("reconciling everything after an outage", "outage", gap.Round(time.Second).String())
		})
	}
	t.state.aliveAt = t.now
}

// NoAPIKey says why a source's licenses are not fetched.
const NoAPIKey = "the source has no API key, so its licenses cannot be fetched: set LICENSEHOOK_API_KEY, or the source's api_key"

func noAPIKey(source string) error {
	return refuse(ErrRefused, "NO_API_KEY", "%s: %s", source, NoAPIKey)
}
