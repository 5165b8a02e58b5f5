package store

import (
	"context"
	"time"

	"github.com/licensehook/licensehook/store/internal/admin"
	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/work"
	"github.com/licensehook/licensehook/store/model"
)

// LeaseRequest asks for a queue's work.
type LeaseRequest struct {
	By model.Actor
	// Source is empty for every source.
	Queue, Source, Worker string
	MaxItems              int
	Duration, Wait        time.Duration
	// Stop, when closed, ends the wait early.
	Stop <-chan struct{}
	// StillAllowed, if set, is asked after each wait, since a token can be revoked meanwhile.
	StillAllowed func(context.Context) error
}

// Lease is a work item in a worker's hands, with everything as it was at lease time.
type Lease struct {
	*model.Item
	Token   string
	Body    []byte
	Mapping *model.Mapping
	License *model.License
}

// Leases is the answer to LeaseWork.
type Leases struct {
	Items []*Lease
	// Held says why the queue hands out nothing, if it is paused or a restore is unconfirmed.
	Held string
}

// LeaseWork leases the oldest ready items, waiting for a commit that brings some.
func (s *Store) LeaseWork(ctx context.Context, r LeaseRequest) (Leases, error) {
	waitOver := time.NewTimer(r.Wait)
	defer waitOver.Stop()
	for {
		w := s.waiters.join(feed{r.Queue, r.Source})
		leases, err := s.leaseNow(ctx, r)
		again := false
		if err == nil && len(leases.Items) == 0 && r.Wait > 0 {
			again, err = awaitWork(ctx, r, w, waitOver.C)
		}
		s.waiters.leave(w)
		if !again {
			return leases, err
		}
	}
}

// awaitWork reports whether there may be work now.
func awaitWork(ctx context.Context, r LeaseRequest, w *waiter, waitOver <-chan time.Time) (bool, error) {
	select {
	case <-waitOver:
		return false, nil
	case <-r.Stop:
		return false, nil
	case <-ctx.Done():
		return false, ctx.Err()
	case ready := <-w.woken:
		if r.StillAllowed != nil {
			if err := r.StillAllowed(ctx); err != nil {
				// Leaving passes it on to another waiter.
				w.woken <- ready
				return false, err
			}
		}
		return true, nil
	}
}

// leaseNow looks with a read first, so that workers with nothing to do stay out of the writer.
func (s *Store) leaseNow(ctx context.Context, r LeaseRequest) (Leases, error) {
	for {
		ready, held, err := s.read(ctx).lookForWork(feed{r.Queue, r.Source}, 1)
		if err != nil {
			return Leases{}, err
		}
		s.Tally(model.Tally{Kind: model.TallyLease, Subject: r.Queue})
		if ready == 0 {
			return Leases{Held: held}, nil
		}
		// If another worker was first, or the items may not go after all, there may be others.
		answer := &reply{LeaseRequest: r}
		if err := leasing.Do(ctx, s.writer, answer, 0); err != nil {
			return Leases{}, err
		}
		if len(answer.leases) > 0 {
			return Leases{Items: answer.leases}, nil
		}
	}
}

// lookForWork counts up to limit items that could be leased from a feed, or says why none can.
func (q *session) lookForWork(f feed, limit int) (ready int, held string, err error) {
	var states []*model.State
	q.queues = nil
	ids, err := q.readyItems(f, limit, admin.State().Into(&states), work.Queues().Into(&q.queues))
	if err != nil {
		return 0, "", err
	}
	if q.storedQueue(f.queue) == nil {
		return 0, "", errNoQueue(f.queue)
	}
	if held = q.whyHeld(f.queue, states[0]); held != "" {
		return 0, held, nil
	}
	return len(ids), "", nil
}

func (q *session) whyHeld(queue string, state *model.State) string {
	switch {
	case state.BackupAt != 0:
		return "the database was restored, and an operator has to confirm that"
	case q.storedQueue(queue).Paused:
		return "an operator has paused the queue"
	}
	return ""
}

// readyItems returns the IDs of a feed's oldest ready items. It runs more statements on the way.
func (q *session) readyItems(f feed, limit int, more ...db.Statement) ([]int64, error) {
	sources := q.settings.knownSources
	if f.source != "" {
		sources = []string{f.source}
	}
	ready := each(sources, func(source string) db.Stretch { return work.InState(source, f.queue, model.Ready) })
	return db.IDs(q.Session, ready, db.Window{Limit: limit}, more...)
}

// wakeMissedWaiters finds work whose wake-up was lost on its way from another replica.
func (s *Store) wakeMissedWaiters(ctx context.Context) error {
	for f, waiting := range s.waiters.count() {
		ready, _, err := s.read(ctx).lookForWork(f, waiting)
		if err != nil && !model.IsRefusal(err) {
			return err
		}
		s.waiters.wake(f, ready)
	}
	return nil
}
