package client_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/client"
	"github.com/licensehook/licensehook/server/servertest"
)

const (
	succeeded    = pb.OperationState_OPERATION_STATE_SUCCEEDED
	notPerformed = pb.OperationState_OPERATION_STATE_NOT_PERFORMED
	uncertain    = pb.OperationState_OPERATION_STATE_UNCERTAIN
)

func onceFor(name string) client.Effect {
	return client.Effect{Name: name, Once: true, OrderID: "1001", LineID: "1"}
}

func returning(text string, err error) client.Perform {
	return func(context.Context) (client.Result, error) { return client.Result{Text: text}, err }
}

func TestWhatASecondTryFinds(t *testing.T) {
	t.Parallel()
	f := start(t)
	timeout := errors.New("timed out")
	for name, c := range map[string]struct {
		first      client.Perform
		idempotent bool
		second     client.Result
		err        error
	}{
		"success":       {first: returning("first", nil), second: client.Result{Text: "first", AlreadyDone: true}},
		"odd_result":    {first: returning("\xff", nil), second: client.Result{Text: "\uFFFD", AlreadyDone: true}},
		"not_performed": {first: returning("", client.NotPerformed(timeout)), second: client.Result{Text: "second"}},
		"idempotent":    {first: returning("", timeout), idempotent: true, second: client.Result{Text: "second"}},
		"error":         {first: returning("", timeout), err: client.ErrUncertain},
		"permanent":     {first: returning("", client.Permanent(timeout)), err: client.ErrUncertain},
		"panic":         {first: func(context.Context) (client.Result, error) { panic("boom") }, err: client.ErrUncertain},
	} {
		effect := onceFor(name)
		effect.Idempotent = c.idempotent
		if _, err := f.worker.Do(t.Context(), effect, c.first); (err == nil) != c.second.AlreadyDone {
			t.Errorf("%s: the first try returned %v", name, err)
		}
		if result, err := f.worker.Do(t.Context(), effect, returning("second", nil)); result != c.second || !errors.Is(err, c.err) {
			t.Errorf("%s: the second try returned %v, %v", name, result, err)
		}
	}
}

func TestLostRepliesOfTheLedgerPageNobody(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.inject("BeginOperation", firstReplyLost)
	f.inject("FinishOperation", firstReplyLost)
	effect, runs := onceFor("create_license"), 0
	effect.CustomerID = "cus_7"
	_, err := f.worker.Do(t.Context(), effect, func(context.Context) (client.Result, error) {
		runs++
		return client.Result{LicenseID: "lic_made"}, nil
	})
	if op := f.operation(effect.Name); err != nil || runs != 1 || op.State != succeeded {
		t.Errorf("ran %d times: %v, %v", runs, op, err)
	}
	if mapping := must(f.worker.Mappings.GetMapping(t.Context(), &pb.GetMappingRequest{LicenseId: "lic_made"})); mapping.OrderId != "1001" || mapping.CustomerId != "cus_7" {
		t.Errorf("got %v", mapping)
	}
}

func TestCancellationStillReports(t *testing.T) {
	t.Parallel()
	f := start(t)
	ctx, cancel := context.WithCancel(t.Context())
	_, err := f.worker.Do(ctx, onceFor("during"), func(context.Context) (client.Result, error) { cancel(); return client.Result{}, nil })
	if op := f.operation("during"); err != nil || op.State != succeeded {
		t.Errorf("cancelled during the effect: %v, %v", op, err)
	}

	ctx, cancel = context.WithCancel(t.Context())
	f.inject("BeginOperation", func(_ int, call func() error) error { cancel(); return call() })
	_, err = f.worker.Do(ctx, onceFor("before"), returning("must not run", nil))
	if op := f.operation("before"); !errors.Is(err, context.Canceled) || op.State != notPerformed {
		t.Errorf("cancelled while asking: %v, %v", op, err)
	}
}

func TestAHoldIsRenewedAndItsLossCancelsTheEffect(t *testing.T) {
	t.Parallel()
	f := start(t)
	effect := onceFor("renewal")
	effect.HoldDuration = 3 * time.Second
	ended := make(chan error, 1)
	go func() {
		_, err := f.worker.Do(t.Context(), effect, func(ctx context.Context) (client.Result, error) {
			<-ctx.Done()
			return client.Result{}, context.Cause(ctx)
		})
		ended <- err
	}()
	servertest.Eventually(t, "renewals past the first hold", func() bool { return f.callsOf("ExtendOperation") >= 5 })
	if _, err := f.admin.Do(t.Context(), effect, returning("", nil)); !errors.Is(err, client.ErrBusy) {
		t.Errorf("a second caller got %v", err)
	}
	f.inject("ExtendOperation", unreachable)
	if err := receive(t, ended); !errors.Is(err, client.ErrHoldLost) || f.operation(effect.Name).State != uncertain {
		t.Errorf("got %v, and %v", err, f.operation(effect.Name))
	}
}

func TestAnItemWaitsForItsOperation(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.sell("lic_1")
	effect := client.Effect{Name: "renewal", Reference: "inv_1", LicenseID: "lic_1"}
	if _, err := f.worker.Do(t.Context(), effect, returning("", errors.New("cut off"))); err == nil {
		t.Fatal("the effect's error was dropped")
	}
	var runs atomic.Int32
	answers := make(chan error, 10)
	f.run(client.Worker{}, func(ctx context.Context, item *client.Item) error {
		_, err := item.Do(ctx, client.Effect{Name: "renewal", Reference: "inv_1"}, func(context.Context) (client.Result, error) {
			runs.Add(1)
			return client.Result{}, nil
		})
		answers <- err
		return nil // even a handler that drops the error must not complete the item
	})
	if err := receive(t, answers); !errors.Is(err, client.ErrUncertain) {
		t.Fatalf("got %v", err)
	}
	op := f.operation("renewal")
	if item := f.awaitItems(1, waiting)[0]; item.OperationId != op.Id || op.Result != "cut off" || runs.Load() != 0 {
		t.Fatalf("after %d runs: %v, %v", runs.Load(), item, op)
	}

	must(f.admin.Operations.ResolveOperation(t.Context(), &pb.ResolveOperationRequest{Id: op.Id, Outcome: pb.Outcome_OUTCOME_NOT_PERFORMED, Note: "checked"}))
	f.awaitItems(1, done)
	if runs.Load() != 1 || f.callsOf("CompleteWork") != 1 || f.callsOf("FailWork") != 0 {
		t.Errorf("%d runs, %d completions, %d failures", runs.Load(), f.callsOf("CompleteWork"), f.callsOf("FailWork"))
	}
}

func TestNoEffectBeginsUnderALostLease(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.sell("lic_1")
	causes := make(chan error, 1)
	stop := f.run(client.Worker{}, func(ctx context.Context, item *client.Item) error {
		must(f.admin.Work.CancelWorkItem(ctx, &pb.CancelWorkItemRequest{Id: item.Id}))
		_, err := item.Do(ctx, client.Effect{Name: "email", Once: true}, returning("", errors.New("it ran")))
		causes <- context.Cause(ctx)
		return err
	})
	if cause := receive(t, causes); !errors.Is(cause, client.ErrLeaseLost) || stop() != nil || f.callsOf("FinishOperation")+f.callsOf("FailWork") != 0 {
		t.Errorf("cancelled by %v, after the calls %v", cause, f.calls)
	}
}
