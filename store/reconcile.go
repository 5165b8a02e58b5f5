package store

import (
	"context"
	"errors"
	"time"
)

// maxManualPause is the longest 429 pause that a manual call sits out.
const maxManualPause = 10 * time.Second

// Reconcile puts a license first in the line, and returns its view after a
// fetch that began after this call, on whichever replica made it. Closing stop ends the wait.
func (s *Store) Reconcile(ctx context.Context, by Actor, key Key, stop <-chan struct{}) (*License, error) {
	var pause, patience time.Duration
	asked, err := update(ctx, s, func(t *tx) (int64, error) {
		settings := t.settings.Sources[key.Source]
		if !settings.HasAPIKey {
			return 0, noAPIKey(key.Source)
		}
		pause = duration(t.source(key.Source).PausedUntil - t.now)
		// A fetch under way may have to run out first.
		patience = maxManualPause + 2*(settings.FetchTimeout+fetchGrace)
		l := t.licenseOrNew(key)
		t.want(l, manual, t.now)
		t.saveLicenses(l)
		t.audit(by, AuditEntry{Action: "license.reconcile", Source: key.Source, Target: key.ID})
		return t.newID(), nil
	})
	if err != nil {
		return nil, err
	}
	if pause > maxManualPause {
		return nil, fetchFailed("the vendor's rate limit pauses fetches for another %s", pause.Round(time.Second))
	}
	giveUp := time.After(patience)
	for {
		fetched := s.signals.watch(fetchedTopic(key.Source))
		l, err := s.GetLicense(ctx, key)
		switch {
		case errors.Is(err, ErrNotFound):
			return nil, refuse(ErrNotFound, "LICENSE_NOT_FOUND", "the vendor answered 404 for license %q: check the ID, and the source's api_url and get_license_path", key.ID)
		case err != nil:
			return nil, err
		case l.triedAt > asked && l.LastError == "":
			return l, nil
		case l.triedAt > asked:
			return nil, fetchFailed("%s", l.LastError)
		}
		select {
		case <-fetched:
		case <-time.After(missedWake):
		case <-giveUp:
			return nil, fetchFailed("no fetch has ended in %s", patience)
		case <-stop:
			return nil, fetchFailed("this server is shutting down")
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func fetchFailed(format string, args ...any) error {
	return refuse(ErrUnavailable, "FETCH_FAILED", "the license could not be fetched, and will be tried again: "+format, args...)
}

// staleUnrefreshed makes overdue views stale when a source has been unable to
// fetch for a day. A 429 or a missing key keeps most of them from even being tried.
func (t *tx) staleUnrefreshed() (more bool) {
	for name, settings := range t.settings.Sources {
		since := t.source(name).FailingSince
		if settings.HasAPIKey && (since == 0 || duration(t.now-since) < settings.StaleAfter) {
			continue
		}
		overdue := t.judge(licenses.all(t.session, "source = ? AND priority = ? AND due_at > 0 AND due_at < ? LIMIT ?",
			name, sweep, t.now-(settings.SweepInterval+settings.StaleAfter).Microseconds(), chunk))
		for _, l := range overdue {
			l.Stale = true
			t.want(l, lateRetry, t.now)
		}
		t.saveLicenses(overdue...)
		more = more || len(overdue) > 0
	}
	return more
}
