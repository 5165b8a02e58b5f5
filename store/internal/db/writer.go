package db

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/licensehook/licensehook/store/model"
)

// Limits of one batch.
const (
	MaxBatch      = 1024
	MaxBatchBytes = 8 << 20
	// BatchTimeout frees the writer from a database that has stopped answering.
	BatchTimeout = 15 * time.Second
)

var errClosed = fmt.Errorf("%w: it is closed", model.ErrUnavailable)

// Tx is the transaction that a batch's requests share.
type Tx interface {
	// Written changes whenever something is written.
	Written() int
	Commit() error
	Rollback()
}

// Writer makes all of a process's writes. It commits whatever is waiting as one
// batch, with no timer: a lone request pays one sync and no delay, and a crowd shares one.
type Writer[T Tx] struct {
	begin    func(context.Context) (T, error)
	failed   func(error)
	requests chan *request[T]
	stop     chan struct{}
	stopped  chan struct{}
}

// StartWriter starts a writer. It calls failed when a batch finds the database unavailable.
func StartWriter[T Tx](begin func(context.Context) (T, error), failed func(error)) *Writer[T] {
	w := &Writer[T]{begin, failed, make(chan *request[T], 4*MaxBatch), make(chan struct{}), make(chan struct{})}
	go w.writeBatches()
	return w
}

// Stop finishes the batch under way. Later requests are refused.
func (w *Writer[T]) Stop() {
	close(w.stop)
	<-w.stopped
}

// request is one caller's share of a batch.
type request[T Tx] struct {
	// run gets the values of all the batch's requests of the same kind. It may be
	// called again in a new transaction, after the first was rolled back.
	run func(T, []any) error
	// kind is nil for a request that runs by itself.
	kind  any
	value any
	bytes int
	// impatient means that the caller may leave while its request is being written.
	impatient bool

	err  error
	done chan struct{}
	// taken is set by the writer when it starts on the request, or by the caller when it gives up.
	taken atomic.Bool
}

// take reports whether the request was still free.
func (r *request[T]) take() bool { return r.taken.CompareAndSwap(false, true) }

// Do runs fn in the next batch and returns once that is on disk. A caller that
// gives up never cancels a batch: it is either left out or waits for the end.
func (w *Writer[T]) Do(ctx context.Context, fn func(T) error) error {
	return w.submit(ctx, &request[T]{run: func(t T, _ []any) error { return fn(t) }})
}

// Joint is a kind of request, such as a delivery. One call of Run gets all that a batch has of that kind, so they share their statements.
type Joint[T Tx, V any] struct {
	// Run leaves each request's result in its value, and refuses none.
	Run func(T, []V) error
	// Impatient lets a caller leave while its request is being written, and so not learn what became of it.
	Impatient bool
}

// Do is Writer.Do for one value. bytes is how much of the batch's memory it takes.
func (j *Joint[T, V]) Do(ctx context.Context, w *Writer[T], value V, bytes int) error {
	return w.submit(ctx, &request[T]{run: j.run, kind: j, value: value, bytes: bytes, impatient: j.Impatient})
}

func (j *Joint[T, V]) run(t T, values []any) error {
	typed := make([]V, len(values))
	for i, value := range values {
		typed[i] = value.(V)
	}
	return j.Run(t, typed)
}

func (w *Writer[T]) submit(ctx context.Context, r *request[T]) error {
	r.done = make(chan struct{})
	select {
	case w.requests <- r:
	case <-ctx.Done():
		return ctx.Err()
	case <-w.stopped:
		return errClosed
	}
	select {
	case <-r.done:
		return r.err
	case <-w.stopped:
		if r.take() {
			return errClosed
		}
	case <-ctx.Done():
		if r.take() || r.impatient {
			return ctx.Err()
		}
	}
	<-r.done
	return r.err
}

func (w *Writer[T]) writeBatches() {
	defer close(w.stopped)
	for {
		select {
		case first := <-w.requests:
			if first.take() {
				w.answer(w.gather([]*request[T]{first}), true)
			}
		case <-w.stop:
			return
		}
	}
}

// gather adds the requests that are waiting to a batch, as far as it has room.
func (w *Writer[T]) gather(batch []*request[T]) []*request[T] {
	bytes := 0
	for _, r := range batch {
		bytes += r.bytes
	}
	for len(batch) < MaxBatch && bytes < MaxBatchBytes {
		select {
		case r := <-w.requests:
			if r.take() {
				batch, bytes = append(batch, r), bytes+r.bytes
			}
		default:
			return batch
		}
	}
	return batch
}

// answer commits a batch and tells its callers. If one request spoils the
// transaction, the halves are run apart until that request fails alone.
func (w *Writer[T]) answer(batch []*request[T], mayGrow bool) {
	batch, err := w.commit(batch, mayGrow)
	if errors.Is(err, model.ErrUnavailable) {
		w.failed(err)
	} else if err != nil && len(batch) > 1 {
		w.answer(batch[:len(batch)/2], false)
		w.answer(batch[len(batch)/2:], false)
		return
	}
	for _, r := range batch {
		if err != nil {
			r.err = err
		}
		close(r.done)
	}
}

// commit also returns the batch, with the requests that have joined it.
func (w *Writer[T]) commit(batch []*request[T], mayGrow bool) ([]*request[T], error) {
	ctx, cancel := context.WithTimeout(context.Background(), BatchTimeout)
	defer cancel()
	t, err := w.begin(ctx)
	if err != nil {
		return batch, err
	}
	if mayGrow {
		// The lock has taken a round trip, or another replica's turn.
		batch = w.gather(batch)
	}
	if err := runBatch(t, batch); err != nil {
		t.Rollback()
		return batch, err
	}
	return batch, t.Commit()
}

// runBatch runs the requests in order, and those of one kind where the first of them stands.
func runBatch[T Tx](t T, batch []*request[T]) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic in a transaction: %v\n%s", p, debug.Stack())
		}
	}()
	values := map[any][]any{}
	for _, r := range batch {
		if r.kind != nil {
			values[r.kind] = append(values[r.kind], r.value)
		}
	}
	for _, r := range batch {
		joined, first := values[r.kind]
		if r.kind != nil && !first {
			continue
		}
		delete(values, r.kind)
		written := t.Written()
		r.err = r.run(t, joined)
		// A refusal that wrote nothing leaves the transaction fit for the others.
		harmless := r.kind == nil && model.IsRefusal(r.err) && t.Written() == written
		if r.err != nil && !harmless {
			return r.err
		}
	}
	return nil
}
