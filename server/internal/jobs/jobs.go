// Package jobs is the scheduled work: retention, backups, notifications and the
// heartbeat. Every replica runs these loops, and the store lets one at a time do each job.
package jobs

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/licensehook/licensehook/server/internal/attention"
	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

// Jobs runs under one configuration. A reload stops Run and starts it again.
type Jobs struct {
	Store    *store.Store
	Database store.Database
	Log      *slog.Logger
	// Replica is this server's own trouble.
	Replica func() attention.Replica
	// ConsoleURL is the listener's own, for when the configuration names none.
	ConsoleURL string

	// told is what has been announced of that trouble. It is kept in memory, because a failing store cannot keep it.
	told []*model.Notice
}

// purgeInterval is a day by default, because a purge may end by rewriting the file.
func purgeInterval(retention time.Duration) time.Duration {
	return min(max(retention/30, time.Second), 24*time.Hour)
}

// Run returns when ctx ends.
func (j *Jobs) Run(ctx context.Context, cfg *config.Config) {
	var loops sync.WaitGroup
	defer loops.Wait()
	start := func(name string, wanted bool, every time.Duration, job func(context.Context) error) {
		loops.Go(func() {
			if !wanted {
				j.Store.Report(name, nil)
				j.report(ctx, name, j.Store.ForgetJob(ctx, name))
				return
			}
			for ctx.Err() == nil {
				j.report(ctx, name, job(ctx))
				select {
				case <-time.After(every):
				case <-ctx.Done():
				}
			}
		})
	}
	shared := func(name string, wanted bool, interval time.Duration, job func(context.Context) error) {
		start(name, wanted, min(interval, time.Minute), func(ctx context.Context) error { return j.Store.RunJob(ctx, name, interval, job) })
	}
	shared("retention", true, purgeInterval(cfg.Retention), func(ctx context.Context) error { return j.purge(ctx, cfg.Retention) })
	shared("backup", cfg.Backup.Directory != "", cfg.Backup.Interval, func(ctx context.Context) error { return j.backUp(ctx, cfg.Backup) })
	start("notify", cfg.NotifyURL != "", cfg.Attention.CheckInterval, func(ctx context.Context) error { return j.notify(ctx, cfg) })
	start("heartbeat", cfg.HeartbeatURL != "", cfg.HeartbeatInterval, func(ctx context.Context) error { return j.beat(ctx, cfg.HeartbeatURL) })
}

func (j *Jobs) report(ctx context.Context, name string, err error) {
	// The store logs its own failure, once.
	if err != nil && ctx.Err() == nil && !errors.Is(err, model.ErrUnavailable) {
		j.Log.Warn("a job failed", "job", name, "error", err)
	}
}

func (j *Jobs) purge(ctx context.Context, retention time.Duration) error {
	purged, err := j.Store.Purge(ctx, retention)
	if purged != (store.Purged{}) {
		j.Log.Info("purged old records", "work_items", purged.Items, "quarantine_entries", purged.Entries, "bodies", purged.Bodies)
	}
	return err
}

// beat pings while this replica can take deliveries, so that silence means trouble.
func (j *Jobs) beat(ctx context.Context, to config.Secret) error {
	if slices.ContainsFunc(j.Replica().Items(), func(i attention.Item) bool { return i.Critical }) {
		return nil
	}
	err := call(ctx, "heartbeat_url", http.MethodGet, to, nil)
	if ctx.Err() == nil {
		j.Store.Report("heartbeat", err)
	}
	return nil
}
