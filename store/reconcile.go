package store

import (
	"context"
	"errors"
	"time"

	"github.com/licensehook/licensehook/store/internal/admin"
	"github.com/licensehook/licensehook/store/internal/license"
	"github.com/licensehook/licensehook/store/model"
)

const (
	// maxManualPause is the longest pause of the vendor's that a manual call sits out.
	maxManualPause = 10 * time.Second
	// missedSignal bounds a wait whose signal was lost on its way from another replica.
	missedSignal = 2 * time.Second
)

// Reconcile puts a license first in the line, and returns its view after a fetch
// that began after this call, on whichever replica made it. Closing stop ends the wait.
func (s *Store) Reconcile(ctx context.Context, by model.Actor, key model.Key, stop <-chan struct{}) (*model.License, error) {
	settings := s.settings.Load().Source(key.Source)
	if !settings.HasAPIKey {
		return nil, errNoAPIKey(key.Source)
	}
	var pause time.Duration
	asked, err := update(ctx, s, func(t *tx) (int64, error) {
		source, err := license.Source(key.Source).First(t.Session)
		if err != nil {
			return 0, err
		}
		pause = source.PausedUntil.Sub(t.now)
		l, err := t.licenseOrNew(key)
		if err != nil {
			return 0, err
		}
		l.WantNow(t.now)
		if err := t.saveLicenses(l); err != nil {
			return 0, err
		}
		return t.newID(), t.audit(by, model.AuditEntry{Action: "license.reconcile", Source: key.Source, Target: key.ID})
	})
	if err != nil {
		return nil, err
	}
	if pause > maxManualPause {
		return nil, errFetchFailed("the vendor's rate limit pauses fetches for another %s", pause.Round(time.Second))
	}
	// A fetch under way may have to run out first.
	return s.awaitFetch(ctx, key, asked, maxManualPause+2*settings.TokenLife(), stop)
}

// awaitFetch waits for the end of a fetch whose ID is above asked.
func (s *Store) awaitFetch(ctx context.Context, key model.Key, asked int64, patience time.Duration, stop <-chan struct{}) (*model.License, error) {
	giveUp := time.After(patience)
	for {
		fetched := s.signals.watch(fetchedTopic(key.Source))
		l, err := s.GetLicense(ctx, key)
		switch {
		case errors.Is(err, model.ErrNotFound):
			return nil, model.Refuse(model.ErrNotFound, "LICENSE_NOT_FOUND", "the vendor answered 404 for license %q: check the ID, and the source's api_url and get_license_path", key.ID)
		case err != nil:
			return nil, err
		case l.FetchID > asked:
			return l, nil
		case l.TriedID > asked:
			return nil, errFetchFailed("%s", l.LastError)
		}
		select {
		case <-fetched:
		case <-time.After(missedSignal):
		case <-giveUp:
			return nil, errFetchFailed("no fetch has ended in %s", patience)
		case <-stop:
			return nil, errFetchFailed("this server is shutting down")
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func errFetchFailed(format string, args ...any) error {
	return model.Refuse(model.ErrUnavailable, "FETCH_FAILED", "the license could not be fetched, and will be tried again: "+format, args...)
}

func errNoAPIKey(source string) error {
	return model.Refuse(model.ErrRefused, "NO_API_KEY", "%s: %s", source, model.NoAPIKey)
}

// ReconcileAll makes every license of a source due, and starts counting them off.
func (s *Store) ReconcileAll(ctx context.Context, by model.Actor, name, note string) (model.Sweep, error) {
	return update(ctx, s, func(t *tx) (model.Sweep, error) {
		if !t.settings.Source(name).HasAPIKey {
			return model.Sweep{}, errNoAPIKey(name)
		}
		if err := t.startSweep(name, "operator"); err != nil {
			return model.Sweep{}, err
		}
		source, err := license.Source(name).First(t.Session)
		if err != nil {
			return model.Sweep{}, err
		}
		return source.Sweep, t.audit(by, model.AuditEntry{Action: "license.reconcile_all", Source: name, Note: note})
	})
}

// sweepEverySource reconciles all licenses, for a cause that the status shows.
func (t *tx) sweepEverySource(cause string) error {
	for name := range t.settings.Sources {
		if err := t.startSweep(name, cause); err != nil {
			return err
		}
	}
	return nil
}

func (t *tx) startSweep(name, cause string) error {
	var sources []*model.Source
	var counts []*model.Count
	if err := t.Run(license.Source(name).Into(&sources), admin.Counts().Into(&counts)); err != nil {
		return err
	}
	sources[0].Sweep = model.Sweep{
		SweepID: t.newID(), Cause: cause, StartedAt: t.now, Joining: true, Total: model.Counts(counts).Licenses(name, model.AnyLicense),
	}
	if err := t.Run(license.SaveSources(sources...)); err != nil {
		return err
	}
	return t.startWalk(name, model.WalkSweep)
}
