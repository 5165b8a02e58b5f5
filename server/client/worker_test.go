package client_test

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/client"
	"github.com/licensehook/licensehook/server/servertest"
)

const (
	waiting = pb.WorkState_WORK_STATE_WAITING
	ready   = pb.WorkState_WORK_STATE_READY
	done    = pb.WorkState_WORK_STATE_DONE
	dead    = pb.WorkState_WORK_STATE_DEAD
)

func succeed(context.Context, *client.Item) error { return nil }

func TestHandlerOutcomes(t *testing.T) {
	t.Parallel()
	f := start(t)
	cases := map[string]struct {
		handle func() error
		state  pb.WorkState
		text   string
	}{
		"succeeds":  {func() error { return client.Permanent(nil) }, done, ""},
		"fails":     {func() error { return errors.New("no luck") }, waiting, "no luck"},
		"odd.text":  {func() error { return errors.New("bad \xff\x00" + strings.Repeat("ü", 5000)) }, waiting, "bad \uFFFD\uFFFDü"},
		"panics":    {func() error { panic("boom") }, waiting, "panic: boom"},
		"exits":     {func() error { runtime.Goexit(); return nil }, waiting, "the goroutine exited"},
		"permanent": {func() error { return client.Permanent(errors.New("never")) }, dead, "never"},
		"later":     {func() error { return client.RetryAfter(30*24*time.Hour, errors.New("later")) }, waiting, "later"},
	}
	for name := range cases {
		f.ping(name)
	}
	f.run(client.Worker{}, func(_ context.Context, item *client.Item) error { return cases[item.Event.Type].handle() })
	f.awaitItems(1, done)
	f.awaitItems(1, dead)
	f.awaitItems(5, waiting)
	for _, item := range f.items(0) {
		if want := cases[item.Event.Type]; item.State != want.state || !strings.HasPrefix(item.LastError, want.text) || item.AttemptCount != 1 {
			t.Errorf("%s: %.200s", item.Event.Type, item)
		}
		if wait := time.Until(item.DueAt.AsTime()); item.Event.Type == "later" && wait.Round(24*time.Hour) != 7*24*time.Hour {
			t.Errorf("the retry is due in %s, want the limit of 7 days", wait)
		}
	}
}

func TestConcurrencyIsBoundedAndReportsShareCalls(t *testing.T) {
	t.Parallel()
	f := start(t)
	const items, concurrency = 200, 4
	f.pings(items)
	var running, handled atomic.Int32
	full, finished := make(chan struct{}), make(chan struct{})
	// While the first report is under way, the others pile up.
	f.inject("CompleteWork", func(_ int, call func() error) error {
		select {
		case <-finished:
		case <-time.After(2 * time.Second): // on a stalled machine, a hand-back may be queued behind it
		}
		return call()
	})
	var entered atomic.Int32
	f.run(client.Worker{Concurrency: concurrency}, func(context.Context, *client.Item) error {
		if now := running.Add(1); now > concurrency {
			t.Errorf("%d handlers at once", now)
		}
		defer running.Add(-1)
		if entered.Add(1) == concurrency {
			close(full)
		}
		<-full
		if handled.Add(1) == items {
			close(finished)
		}
		return nil
	})
	f.awaitItems(items, done)
	if calls := f.callsOf("CompleteWork"); handled.Load() != items || calls > items/10 {
		t.Errorf("%d items handled, and completed in %d calls", handled.Load(), calls)
	}
}

func TestALeaseOutlastsItsDurationWhileTheHandlerRuns(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.ping("slow")
	finish := make(chan struct{})
	f.run(client.Worker{LeaseDuration: 3 * time.Second}, func(ctx context.Context, _ *client.Item) error {
		select {
		case <-finish:
		case <-ctx.Done():
		}
		return ctx.Err()
	})
	servertest.Eventually(t, "renewals past the first lease", func() bool { return f.callsOf("ExtendWork") >= 5 })
	close(finish)
	if item := f.awaitItems(1, done)[0]; item.AttemptCount != 1 {
		t.Errorf("took %d attempts", item.AttemptCount)
	}
}

func TestALostLeaseCancelsTheHandler(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*fixture, int64){
		"an operator cancels the item": func(f *fixture, id int64) {
			must(f.admin.Work.CancelWorkItem(f.t.Context(), &pb.CancelWorkItemRequest{Id: id}))
		},
		"renewals do not get through": func(f *fixture, _ int64) { f.inject("ExtendWork", unreachable) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := start(t)
			f.ping("slow")
			started, causes := make(chan int64, 1), make(chan error, 1)
			stop := f.run(client.Worker{LeaseDuration: 2 * time.Second}, func(ctx context.Context, item *client.Item) error {
				if item.Attempt > 1 {
					return nil
				}
				started <- item.Id
				<-ctx.Done()
				causes <- context.Cause(ctx)
				return ctx.Err()
			})
			lose(f, receive(t, started))
			if cause := receive(t, causes); !errors.Is(cause, client.ErrLeaseLost) {
				t.Errorf("cancelled by %v", cause)
			}
			if err := stop(); err != nil || f.callsOf("FailWork") != 0 {
				t.Errorf("Run returned %v after %d reports of failure", err, f.callsOf("FailWork"))
			}
		})
	}
}

func TestAnOutageLosesNothing(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.ping("one")
	f.inject("LeaseWork", unreachable)
	f.inject("CompleteWork", firstReplyLost)
	f.run(client.Worker{}, succeed)
	servertest.Eventually(t, "several tries", func() bool { return f.callsOf("LeaseWork") >= 3 })
	f.inject("LeaseWork", nil)
	servertest.Eventually(t, "the report to be repeated", func() bool { return f.callsOf("CompleteWork") == 2 })
	if item := f.awaitItems(1, done)[0]; item.AttemptCount != 1 {
		t.Errorf("took %d attempts", item.AttemptCount)
	}
}

func TestShutdownLetsHandlersFinishAndHandsBackTheRest(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.ping("running")
	ctx, shutDown := context.WithCancel(t.Context())
	started, finish, ended := make(chan string, 3), make(chan struct{}), make(chan error, 1)
	// The second poll's reply, with an item in it, arrives just after the shutdown begins.
	f.inject("LeaseWork", func(n int, call func() error) error {
		if n == 2 {
			defer shutDown()
		}
		return call()
	})
	go func() {
		ended <- f.worker.Run(ctx, client.Worker{Queue: "default"}, func(ctx context.Context, item *client.Item) error {
			started <- item.Event.Type
			<-finish
			return ctx.Err()
		})
	}()
	receive(t, started)
	f.ping("unstarted")
	servertest.Eventually(t, "the hand-back", func() bool { return f.callsOf("HandBackWork") == 1 })
	close(finish)
	if err := receive(t, ended); err != nil {
		t.Fatal(err)
	}
	if left := f.items(ready); len(left) != 1 || left[0].AttemptCount != 0 || len(f.items(done)) != 1 || len(started) != 0 {
		t.Errorf("after the shutdown: %v", f.items(0))
	}
}

func TestShutdownCancelsHandlersAfterTheDrainTimeout(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.ping("stuck")
	started := make(chan struct{})
	stop := f.run(client.Worker{DrainTimeout: time.Millisecond}, func(ctx context.Context, _ *client.Item) error {
		close(started)
		<-ctx.Done()
		return context.Cause(ctx)
	})
	receive(t, started)
	if err := stop(); err != nil {
		t.Fatal(err)
	}
	if item := f.awaitItems(1, ready)[0]; !strings.Contains(item.LastError, client.ErrShutdown.Error()) {
		t.Errorf("got %v", item)
	}
}

func TestARefusalEndsRun(t *testing.T) {
	t.Parallel()
	f := start(t)
	err := f.worker.Run(t.Context(), client.Worker{Queue: "mistyped"}, succeed)
	if status.Code(err) != codes.NotFound || !strings.Contains(err.Error(), "mistyped") {
		t.Errorf("an unknown queue: %v", err)
	}
	stranger := must(client.Dial(client.Options{Addr: f.addr, Token: "wrong"}))
	defer stranger.Close()
	if err := stranger.Run(t.Context(), client.Worker{Queue: "default"}, succeed); status.Code(err) != codes.Unauthenticated {
		t.Errorf("a wrong token: %v", err)
	}
	for cause, worker := range map[string]client.Worker{
		"no queue":       {},
		"concurrency":    {Queue: "default", Concurrency: -1},
		"lease duration": {Queue: "default", LeaseDuration: 60},
	} {
		if err := f.worker.Run(t.Context(), worker, succeed); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("want %q, got %v", cause, err)
		}
	}
}

// BenchmarkRun drains a backlog with a handler that does nothing. Give it -benchtime 20000x.
func BenchmarkRun(b *testing.B) {
	f := start(b)
	f.pings(b.N)
	b.ResetTimer()
	f.run(client.Worker{}, succeed)
	for must(f.admin.Work.ListQueues(b.Context(), &pb.ListQueuesRequest{})).Queues[0].Done < int64(b.N) {
		time.Sleep(20 * time.Millisecond)
	}
	b.StopTimer()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "items/s")
	b.ReportMetric(float64(b.N)/float64(f.callsOf("LeaseWork")+f.callsOf("CompleteWork")), "items/call")
}
