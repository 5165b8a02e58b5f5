package store

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/licensehook/licensehook/store/internal/admin"
	"github.com/licensehook/licensehook/store/model"
)

// RunJob runs fn if no replica is running the job or has in the last interval.
// There is no leader: the hold is renewed while fn runs, and lapses if its replica dies.
func (s *Store) RunJob(ctx context.Context, name string, interval time.Duration, fn func(context.Context) error) error {
	secret := newSecret()
	ours, err := update(ctx, s, func(t *tx) (bool, error) {
		job, err := admin.Job(name).First(t.Session)
		if job = cmp.Or(job, &model.Job{Name: name}); err != nil || !job.Due(interval, t.now) {
			return false, err
		}
		job.Secret, job.HeldUntil = secret, t.now.Add(model.JobHold)
		return true, t.Run(admin.SaveJob(job))
	})
	if err != nil || !ours {
		return err
	}
	running, stop := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		s.renewJob(running, name, secret)
		stop()
	})
	failure := fn(running)
	cutShort := running.Err() != nil
	stop()
	renewing.Wait()

	ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_, err = s.changeJob(ending, name, secret, func(job *model.Job, now model.Time) {
		job.HeldUntil = 0
		if cutShort {
			return
		}
		job.RanAt, job.LastError = now, ""
		if failure != nil {
			job.LastError = failure.Error()
		}
	})
	return cmp.Or(failure, err)
}

// renewJob returns when ctx ends or another replica has taken the job.
func (s *Store) renewJob(ctx context.Context, name string, secret int64) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(model.JobHold / 3):
		}
		// A renewal that fails is tried again, and the store reports why it failed.
		ours, err := s.changeJob(ctx, name, secret, func(job *model.Job, now model.Time) { job.HeldUntil = now.Add(model.JobHold) })
		if err == nil && !ours {
			return
		}
	}
}

// changeJob reports whether the job is still ours, and changes it if so.
func (s *Store) changeJob(ctx context.Context, name string, secret int64, change func(*model.Job, model.Time)) (bool, error) {
	return update(ctx, s, func(t *tx) (bool, error) {
		job, err := admin.Job(name).First(t.Session)
		if err != nil || job == nil || job.Secret != secret {
			return false, err
		}
		change(job, t.now)
		return true, t.Run(admin.SaveJob(job))
	})
}

// ForgetJob drops the last error of a job that is no longer configured.
func (s *Store) ForgetJob(ctx context.Context, name string) error {
	return s.write(ctx, admin.RemoveFailingJob(name))
}

// Notices returns the announced trouble.
func (s *Store) Notices(ctx context.Context) ([]*model.Notice, error) {
	return admin.Notices().All(s.read(ctx).Session)
}

// PutNotice stores a notice, or with an empty title removes it.
func (s *Store) PutNotice(ctx context.Context, n model.Notice) error {
	if n.Title == "" {
		return s.write(ctx, admin.RemoveNotice(n.Name))
	}
	return s.write(ctx, admin.RemoveNotice(n.Name), admin.AddNotice(&n))
}
