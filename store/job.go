package store

import (
	"context"
	"sync"
	"time"
)

// Job is background work that one replica at a time runs.
type Job struct {
	Name string
	// heldUntil is when a running job is taken to have died with its replica.
	heldUntil Time
	ranAt     Time
	token     int64
	LastError string
}

var jobs = newTable("jobs", 0, func(j *Job) []field {
	return []field{{"name", &j.Name}, {"held_until", &j.heldUntil}, {"ran_at", &j.ranAt}, {"token", &j.token}, {"last_error", &j.LastError}}
})

const (
	jobHold = 15 * time.Second
	// jobRetry is the longest that a failed job waits.
	jobRetry = 5 * time.Minute
)

// RunJob runs fn if no replica is running the job or has in the last interval.
// There is no leader: the hold is renewed while fn runs, and lapses if its replica dies.
func (s *Store) RunJob(ctx context.Context, name string, interval time.Duration, fn func(context.Context) error) error {
	token := newToken()
	mine, err := update(ctx, s, func(t *tx) (bool, error) {
		job := jobs.one(t.session, "name = ?", name)
		if job == nil {
			job = &Job{Name: name}
			jobs.insert(t.session, job)
		}
		wait := interval
		if job.LastError != "" {
			wait = min(wait, jobRetry)
		}
		// Times too far ahead are from a clock that has since been put back.
		held := t.now < job.heldUntil && job.heldUntil <= t.now+jobHold.Microseconds()
		if held || job.ranAt <= t.now && t.now < job.ranAt+wait.Microseconds() {
			return false, nil
		}
		jobs.change(t.session, job, func() { job.token, job.heldUntil = token, t.now+jobHold.Microseconds() })
		return true, nil
	})
	if err != nil || !mine {
		return err
	}
	// change reports whether the job is still ours.
	change := func(ctx context.Context, fn func(*Job, Time)) (bool, error) {
		return update(ctx, s, func(t *tx) (bool, error) {
			job := jobs.one(t.session, "name = ? AND token = ?", name, token)
			if job != nil {
				jobs.change(t.session, job, func() { fn(job, t.now) })
			}
			return job != nil, nil
		})
	}
	running, stop := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for running.Err() == nil {
			select {
			case <-running.Done():
			case <-time.After(jobHold / 3):
				if ours, err := change(running, func(job *Job, now Time) { job.heldUntil = now + jobHold.Microseconds() }); err == nil && !ours {
					stop()
				}
			}
		}
	})
	failure := fn(running)
	cutShort := running.Err() != nil
	stop()
	renewing.Wait()

	ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_, err = change(ending, func(job *Job, now Time) {
		if job.heldUntil = 0; !cutShort {
			if job.ranAt, job.LastError = now, ""; failure != nil {
				job.LastError = failure.Error()
			}
		}
	})
	if failure != nil {
		return failure
	}
	return err
}

// ForgetJob drops a job that is no longer configured, and with it its last error.
func (s *Store) ForgetJob(ctx context.Context, name string) error {
	return s.write(ctx, func(t *tx) error {
		if jobs.one(t.session, "name = ? AND last_error <> ''", name) != nil {
			t.exec("DELETE FROM jobs WHERE name = ?", name)
		}
		return nil
	})
}

// Notice is trouble that was announced, and whose end will be.
type Notice struct {
	Name, Title string
	// GoneSince is when the trouble was first found gone, or 0.
	GoneSince Time
}

var notices = newTable("notices", 0, func(n *Notice) []field {
	return []field{{"name", &n.Name}, {"title", &n.Title}, {"gone_since", &n.GoneSince}}
})

// Notices returns the announced trouble.
func (s *Store) Notices(ctx context.Context) ([]*Notice, error) {
	return read(ctx, s, func(q *session) ([]*Notice, error) { return notices.all(q, "TRUE ORDER BY name"), nil })
}

// PutNotice stores a notice, or with an empty title removes it.
func (s *Store) PutNotice(ctx context.Context, n Notice) error {
	return s.write(ctx, func(t *tx) error {
		t.exec("DELETE FROM notices WHERE name = ?", n.Name)
		if n.Title != "" {
			notices.insert(t.session, &n)
		}
		return nil
	})
}
