package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
)

// Handler does one item's work. Nil completes the item; an error or a panic fails the attempt.
type Handler func(ctx context.Context, item *Item) error

// Worker says what to work on, and how. Only Queue is required.
type Worker struct {
	// Queue is the queue's name.
	Queue string
	// Source limits the work to one source. Default: all that the token may see.
	Source string
	// Name is kept with each attempt. Default: the host's name and the process ID.
	Name string
	// Concurrency is how many handlers run at once. Default: 8.
	Concurrency int
	// LeaseDuration is how long the items of a crashed worker stay away from others.
	// It does not limit a handler, since leases are renewed. Default: a minute.
	LeaseDuration time.Duration
	// DrainTimeout is how long running handlers get at shutdown before they are cancelled. Default: 20 s.
	DrainTimeout time.Duration
	// Logger gets failures and reconnections. Default: slog.Default.
	Logger *slog.Logger
}

const (
	maxBatch = 1000 // the server's limit on items or tokens in a call
	pollWait = 30 * time.Second

	// A worker leases ahead of its handlers only what they get through in about
	// batchTime, so quick ones share a call and slow ones hoard nothing.
	batchTime = 100 * time.Millisecond
	maxAhead  = 500
	// An item that no handler takes within startTimeout is handed back, before its view grows old.
	startTimeout = time.Second

	// pollGrace is how long a poll runs before a shutdown may cut it. A younger one
	// is likely to be bringing items, which would sit out their leases.
	pollGrace = 500 * time.Millisecond
	// reportGrace is how long a shutdown waits for an absent server to take the last reports.
	reportGrace = 5 * time.Second
)

// run is the state of one call of Run.
type run struct {
	Worker
	client  *Client
	handler Handler
	slots   chan struct{} // holds a value for each running handler
	reports chan report
	held    sync.Map // the items not yet reported, by lease token

	handling  context.Context // ends when handlers must stop
	reporting context.Context // ends when reports are given up
}

// Run leases items and gives each to the handler, until ctx ends. It then drains,
// and returns nil once every handler has returned.
//
// Run outlasts an unreachable server. It ends with an error, which carries the
// gRPC status, when the server refuses it: a bad token, say, or an unknown queue.
func (c *Client) Run(ctx context.Context, worker Worker, handler Handler) error {
	if err := worker.complete(); err != nil {
		return err
	}
	handling, stopHandlers := context.WithCancelCause(context.WithoutCancel(ctx))
	reporting, stopReports := outlive(handling, func() time.Duration { return reportGrace })
	r := &run{
		Worker: worker, client: c, handler: handler, handling: handling, reporting: reporting,
		slots: make(chan struct{}, worker.Concurrency), reports: make(chan report, maxBatch),
	}
	var renewer, reporter sync.WaitGroup
	renewer.Go(r.renewLeases)
	reporter.Go(r.sendReports)

	err := r.leaseAndDispatch(ctx)

	impatience := time.AfterFunc(r.DrainTimeout, func() { stopHandlers(ErrShutdown) })
	for range r.Concurrency {
		r.slots <- struct{}{}
	}
	impatience.Stop()
	stopHandlers(ErrShutdown)
	close(r.reports)
	reporter.Wait()
	stopReports()
	renewer.Wait()
	return err
}

// Check returns the error that Run would give for these settings, without calling the server.
func (w Worker) Check() error { return w.complete() }

// complete fills in the defaults and checks the rest.
func (w *Worker) complete() error {
	if w.Name == "" {
		host, _ := os.Hostname() // the process ID will do alone
		w.Name = fmt.Sprintf("%.64s:%d", host, os.Getpid())
	}
	w.Concurrency = cmp.Or(w.Concurrency, 8)
	w.LeaseDuration = cmp.Or(w.LeaseDuration, time.Minute)
	w.DrainTimeout = cmp.Or(w.DrainTimeout, 20*time.Second)
	w.Logger = cmp.Or(w.Logger, slog.Default()).With("queue", w.Queue)
	switch {
	case w.Queue == "":
		return errors.New(`the worker names no queue; with none configured, it is "default"`)
	case w.Concurrency < 1 || w.Concurrency > 10_000:
		return fmt.Errorf("concurrency must be from 1 to 10,000, not %d", w.Concurrency)
	}
	return checkHoldTime("the lease duration", w.LeaseDuration)
}

func checkHoldTime(what string, d time.Duration) error {
	if d < time.Second || d > 24*time.Hour {
		return fmt.Errorf("%s must be from 1 s to 24 h, not %s", what, d)
	}
	return nil
}

func (r *run) leaseAndDispatch(ctx context.Context) error {
	var heldReason string
	// The first poll does not wait, so that a held queue shows in the log at once.
	for ahead, wait := 0, false; ctx.Err() == nil; wait = true {
		want := min(cap(r.slots)-len(r.slots)+ahead, maxBatch)
		reply, err := r.poll(ctx, want, wait)
		if err != nil {
			if ctx.Err() != nil {
				break
			}
			return fmt.Errorf("leasing from queue %q: %w", r.Queue, err)
		}
		if reply.HeldReason != "" && reply.HeldReason != heldReason {
			r.Logger.Warn("the server hands out no work", "reason", reply.HeldReason)
		}
		heldReason = reply.HeldReason
		if len(reply.Items) == 0 {
			sleep(ctx, batchTime) // never spin on a server that answers without waiting
			continue
		}

		began := time.Now()
		r.dispatch(ctx, reply.Items)
		if r.takeSlot(ctx) {
			<-r.slots
		}
		perBatchTime := int64(len(reply.Items)) * int64(batchTime) / max(int64(time.Since(began)), 1)
		ahead = int(min(perBatchTime, int64(2*ahead+1), int64(2*len(reply.Items)), maxAhead))
	}
	return nil
}

// poll asks for up to n items, through any outage.
func (r *run) poll(ctx context.Context, n int, wait bool) (*pb.LeaseWorkResponse, error) {
	var failing bool
	return retry(ctx, pollWait+callTimeout, func(try context.Context) (*pb.LeaseWorkResponse, error) {
		began := time.Now()
		try, cancel := outlive(try, func() time.Duration { return pollGrace - time.Since(began) })
		defer cancel()
		try, cancel = context.WithTimeout(try, pollWait+callTimeout-time.Second)
		defer cancel()
		request := &pb.LeaseWorkRequest{
			Queue: r.Queue, Source: r.Source, Worker: r.Name,
			MaxItems: int32(n), LeaseDuration: durationpb.New(r.LeaseDuration),
		}
		if wait && !failing { // else answer at once, so that the recovery shows in the log
			request.Wait = durationpb.New(pollWait)
		}
		reply, err := r.client.Work.LeaseWork(try, request)
		switch {
		case err == nil && failing:
			r.Logger.Info("the server answers again")
		case err != nil && transient(err) && !failing && ctx.Err() == nil:
			r.Logger.Warn("cannot lease work; trying until the server answers", "error", err)
		}
		failing = err != nil
		return reply, err
	})
}

// dispatch starts a handler for each item, or hands the item back.
func (r *run) dispatch(ctx context.Context, leased []*pb.LeasedItem) {
	items := make([]*Item, len(leased))
	for i, each := range leased {
		items[i] = r.hold(each)
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for _, item := range items {
		if !r.takeSlot(ctx) {
			r.reports <- report{item, verdict{kind: handBack}}
			continue
		}
		go func() {
			defer func() { <-r.slots }()
			r.work(item)
		}()
	}
}

func (r *run) takeSlot(ctx context.Context) bool {
	if ctx.Err() != nil {
		return false
	}
	select {
	case r.slots <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// work runs the handler and queues its report.
func (r *run) work(item *Item) {
	if item.ctx.Err() != nil {
		r.reports <- report{item, verdict{kind: handBack}}
		return
	}
	err := protect(func() error { return r.handler(item.ctx, item) })
	cause := context.Cause(item.ctx)
	switch {
	case item.parked.Load():
		r.Logger.Info("the item waits for an operation", "item", item.Id, "reason", cause)
		r.release(item)
	case err == nil:
		r.reports <- report{item, verdict{kind: complete, text: clip(item.Note, 1000)}}
	case errors.Is(err, ErrHandBack):
		r.reports <- report{item, verdict{kind: handBack}}
	case errors.Is(cause, ErrLeaseLost):
		r.Logger.Warn("the handler stopped because its lease was lost", "item", item.Id, "error", err)
		r.release(item)
	default:
		if errors.Is(cause, ErrShutdown) {
			err = RetryAfter(time.Second, fmt.Errorf("stopped at shutdown: %w", err))
		}
		r.Logger.Warn("the handler failed", "item", item.Id, "attempt", item.Attempt, "error", err)
		r.reports <- report{item, failure(err)}
	}
}
