package store

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"
)

const (
	maxBatch      = 1024
	maxBatchBytes = 8 << 20
	// batchTimeout frees the writer from a database that has stopped answering.
	batchTimeout = 15 * time.Second
)

// request is one caller's share of a batch: a delivery, or a function.
type request struct {
	delivery *Delivery
	verdict  Verdict
	// run may be called again in a new transaction, after the first was rolled back.
	run  func(*tx) error
	err  error
	done chan struct{}
	// taken is set by the writer when it starts on the request, or by the caller when it gives up.
	taken atomic.Bool
}

// write runs fn in the next batch and returns once that is on disk. A caller
// that gives up never cancels a batch: it is either left out or waits for the end.
func (s *Store) write(ctx context.Context, fn func(*tx) error) error {
	return s.submit(ctx, &request{run: fn})
}

// update is write with a result.
func update[T any](ctx context.Context, s *Store, fn func(*tx) (T, error)) (T, error) {
	var result T
	err := s.write(ctx, func(t *tx) (err error) {
		result, err = fn(t)
		return err
	})
	if err != nil {
		return *new(T), err
	}
	return result, nil
}

func (s *Store) submit(ctx context.Context, r *request) error {
	r.done = make(chan struct{})
	select {
	case s.requests <- r:
	case <-ctx.Done():
		return ctx.Err()
	case <-s.stopped:
		return errClosed
	}
	select {
	case <-r.done:
		return r.err
	case <-s.stopped:
		if r.taken.CompareAndSwap(false, true) {
			return errClosed
		}
	case <-ctx.Done():
		// A delivery's sender cannot wait, and its retry is a harmless duplicate.
		if r.taken.CompareAndSwap(false, true) || r.delivery != nil {
			return ctx.Err()
		}
	}
	<-r.done
	return r.err
}

// writeBatches commits whatever is waiting, with no timer: a lone request pays
// one sync and no delay, and a crowd shares one.
func (s *Store) writeBatches() {
	defer close(s.stopped)
	var batch []*request
	for {
		select {
		case r := <-s.requests:
			batch = s.gather(batch[:0], r)
			s.commit(batch)
			clear(batch)
		case <-s.stopWriter:
			return
		}
	}
}

func (s *Store) gather(batch []*request, r *request) []*request {
	for size := 0; ; {
		if r.taken.CompareAndSwap(false, true) {
			batch = append(batch, r)
			if r.delivery != nil {
				size += len(r.delivery.Body)
			}
		}
		if len(batch) == maxBatch || size >= maxBatchBytes {
			return batch
		}
		select {
		case r = <-s.requests:
		default:
			return batch
		}
	}
}

// commit answers every request of the batch. If one of them spoils the
// transaction, the halves are run apart until it fails alone.
func (s *Store) commit(batch []*request) {
	if len(batch) == 0 {
		return
	}
	err := s.attempt(batch)
	unavailable := errors.Is(err, ErrUnavailable)
	if err != nil && !unavailable && len(batch) > 1 {
		s.commit(batch[:len(batch)/2])
		s.commit(batch[len(batch)/2:])
		return
	}
	if unavailable {
		s.fail(err)
	}
	for _, r := range batch {
		if err != nil {
			r.err = err
		}
		close(r.done)
	}
}

func (s *Store) fail(err error) {
	if s.failure.Swap(&err) == nil {
		s.log.Error("the store is failing", "error", err)
	}
}

func (s *Store) attempt(batch []*request) error {
	ctx, cancel := context.WithTimeout(context.Background(), batchTimeout)
	defer cancel()
	t, err := s.begin(ctx)
	if err != nil {
		return err
	}
	if err := t.runAll(batch); err != nil {
		t.handle.Rollback()
		return err
	}
	return t.commit()
}

// runAll admits the deliveries together, then runs the functions in order.
func (t *tx) runAll(batch []*request) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic in a transaction: %v\n%s", p, debug.Stack())
		}
		if t.err != nil {
			err = t.err
		}
	}()
	deliveries := make([]*Delivery, 0, len(batch))
	for _, r := range batch {
		if r.delivery != nil {
			deliveries = append(deliveries, r.delivery)
		}
	}
	verdicts := t.admit(deliveries)
	caughtUp := false
	for _, r := range batch {
		if r.delivery != nil {
			r.verdict, verdicts = verdicts[0], verdicts[1:]
			continue
		}
		// Both need the settings, which a tool that works beside the server does not have.
		if len(t.settings.Sources) > 0 {
			t.settle()
			if !caughtUp {
				t.passTime()
				caughtUp = true
			}
		}
		writes := t.writes
		// A refusal that wrote nothing leaves the transaction fit for the others.
		if r.err = r.run(t); t.err != nil || r.err != nil && (t.writes != writes || !isRefusal(r.err)) {
			return r.err
		}
	}
	return nil
}
