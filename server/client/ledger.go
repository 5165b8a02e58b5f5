package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
)

// MaxResultSize is how many bytes of a result's text the ledger keeps.
const MaxResultSize = 16 << 10

// Effect names one business effect. It needs a Name, and Once or a Reference.
type Effect struct {
	// Name is the kind of effect, such as "purchase_email".
	Name string
	// Once says that it happens once in the life of the license or order line.
	Once bool
	// Reference tells this occurrence from others, such as an invoice number.
	Reference string
	// Idempotent says that repeating it is harmless, so an unknown outcome needs no operator.
	Idempotent bool

	// Source and LicenseID say whose effect it is. Item.Do takes them from the item.
	Source, LicenseID string
	// OrderID and LineID stand in for LicenseID where the effect precedes a license.
	// CustomerID then goes into the mapping of the license that it creates.
	OrderID, LineID, CustomerID string

	// HoldDuration is how soon after a crash the operation counts as uncertain.
	// It does not limit the effect, since the hold is renewed. Default: a minute.
	HoldDuration time.Duration
	// RetryFor is how long a call to the ledger is repeated while the server is away. Default: 5 minutes.
	RetryFor time.Duration
}

// Result is what an effect leaves in the ledger.
type Result struct {
	// Text is kept, up to MaxResultSize, and later callers get it back: a message ID, say.
	Text string
	// LicenseID is a license that the effect created, to be mapped to its order and line.
	// Later callers get the operation's license.
	LicenseID string
	// AlreadyDone is set by Do when the effect had happened before, and so did not run.
	AlreadyDone bool
}

// Perform carries out an effect. Its context is cancelled if the hold is lost.
type Perform func(ctx context.Context) (Result, error)

// Do performs an effect unless the ledger says that it has happened. A nil error
// means that it has, now or before.
//
// An error or a panic in perform is recorded as an unknown outcome, unless it is
// marked with NotPerformed. The outcome is reported even if ctx is cancelled.
// With ErrBusy and ErrUncertain, perform did not run.
func (c *Client) Do(ctx context.Context, effect Effect, perform Perform) (Result, error) {
	return (&operation{Effect: effect, ledger: c.Operations, reporting: context.WithoutCancel(ctx)}).do(ctx, perform)
}

// Do is [Client.Do] for the item's license, under its lease. On ErrBusy and
// ErrUncertain the item is neither completed nor failed, whatever the handler
// returns: it comes back when the operation is settled.
func (item *Item) Do(ctx context.Context, effect Effect, perform Perform) (Result, error) {
	if item.run == nil {
		return Result{}, errors.New("this item did not come from Run, so it has no ledger")
	}
	effect.Source = cmp.Or(effect.Source, item.Source)
	if effect.LicenseID == "" && effect.OrderID == "" {
		effect.LicenseID = item.GetEvent().GetLicenseId()
	}
	// The effect stops with the lease even if ctx does not come from the handler's.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(item.ctx, func() { cancel(context.Cause(item.ctx)) })()
	if item.ctx.Err() != nil {
		cancel(context.Cause(item.ctx))
	}
	op := &operation{Effect: effect, ledger: item.run.client.Operations, reporting: item.run.reporting, leaseToken: item.token}
	result, err := op.do(ctx, perform)
	if op.turnedAway {
		item.parked.Store(true)
	}
	if op.turnedAway || op.token == "" && errors.Is(err, ErrLeaseLost) {
		item.cancel(err)
	}
	return result, err
}

// operation is one try of an effect.
type operation struct {
	Effect
	ledger     pb.OperationServiceClient
	reporting  context.Context // outlives the caller's context
	leaseToken string

	token      string
	turnedAway bool // the ledger said busy or uncertain
}

func (op *operation) do(ctx context.Context, perform Perform) (result Result, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("effect %s: %w", op.Name, err)
		}
	}()
	op.HoldDuration = cmp.Or(op.HoldDuration, time.Minute)
	op.RetryFor = cmp.Or(op.RetryFor, 5*time.Minute)
	if err := checkHoldTime("the hold duration", op.HoldDuration); err != nil {
		return Result{}, err
	}
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}
	asked := time.Now()
	reply, err := op.begin(ctx)
	if reasonOf(err) == "LEASE_LOST" {
		return Result{}, ErrLeaseLost
	}
	if err != nil {
		return Result{}, fmt.Errorf("asking the ledger: %w", err)
	}
	switch reply.Decision {
	case pb.Decision_DECISION_PROCEED:
		op.token = reply.Token
		result, err = op.performHeld(ctx, asked, perform)
		return result, errors.Join(err, op.finish(result, err))
	case pb.Decision_DECISION_DONE:
		return Result{Text: reply.Result, LicenseID: reply.Operation.GetLicenseId(), AlreadyDone: true}, nil
	case pb.Decision_DECISION_BUSY:
		err = ErrBusy
	case pb.Decision_DECISION_UNCERTAIN:
		err = ErrUncertain
	default:
		return Result{}, fmt.Errorf("the ledger answered %s, which this library does not know", reply.Decision)
	}
	op.turnedAway = true
	return Result{}, fmt.Errorf("%w (operation %d)", err, reply.Operation.GetId())
}

func (op *operation) begin(ctx context.Context) (*pb.BeginOperationResponse, error) {
	request := &pb.BeginOperationRequest{
		Source: op.Source, LicenseId: op.LicenseID, OrderId: op.OrderID, LineId: op.LineID, CustomerId: op.CustomerID,
		Effect: op.Name, Reference: op.Reference, Once: op.Once, Idempotent: op.Idempotent,
		LeaseDuration: durationpb.New(op.HoldDuration), LeaseToken: op.leaseToken,
		RequestId: rand.Text(), // the same in every repeat, so that a lost reply is given again
	}
	ctx, cancel := context.WithTimeout(ctx, op.RetryFor)
	defer cancel()
	return retry(ctx, callTimeout, func(context.Context) (*pb.BeginOperationResponse, error) {
		// A call cut short could leave a hold that nobody knows of, and so an uncertain operation.
		try, cancel := context.WithTimeout(op.reporting, callTimeout)
		defer cancel()
		return op.ledger.BeginOperation(try, request)
	})
}

// performHeld runs the effect while it keeps the hold, which began no earlier than since.
func (op *operation) performHeld(ctx context.Context, since time.Time, perform Perform) (result Result, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if time.Since(since) > renewEvery(op.HoldDuration) {
		// The answer was slow, so we cannot tell how much of the hold is left.
		if since, err = op.extend(ctx, time.Now()); err != nil {
			return Result{}, NotPerformed(err)
		}
	}
	if ctx.Err() != nil {
		return Result{}, NotPerformed(context.Cause(ctx))
	}

	// The hold is kept until perform returns, even if it has been told to stop.
	holding, stopHolding := context.WithCancel(context.WithoutCancel(ctx))
	defer stopHolding()
	go func() {
		var err error
		for err == nil && sleep(holding, renewEvery(op.HoldDuration)) {
			since, err = op.extend(holding, since)
		}
		cancel(err)
	}()
	err = protect(func() (err error) {
		result, err = perform(ctx)
		return err
	})
	return result, err
}

// extend renews a hold that was last renewed at since, and returns when the new one began.
func (op *operation) extend(ctx context.Context, since time.Time) (sent time.Time, err error) {
	ctx, cancel := context.WithDeadline(ctx, since.Add(trusted(op.HoldDuration)))
	defer cancel()
	reply, err := retry(ctx, callTimeout, func(ctx context.Context) (*pb.ExtendOperationResponse, error) {
		sent = time.Now()
		return op.ledger.ExtendOperation(ctx, &pb.ExtendOperationRequest{Token: op.token, LeaseDuration: durationpb.New(op.HoldDuration)})
	})
	switch {
	case err != nil:
		return sent, fmt.Errorf("%w: %w", ErrHoldLost, err)
	case reply.Lost:
		return sent, ErrHoldLost
	}
	return sent, nil
}

func (op *operation) finish(result Result, failure error) error {
	request := &pb.FinishOperationRequest{Token: op.token, Result: clip(result.Text, MaxResultSize)}
	switch {
	case failure == nil:
		request.Outcome, request.LicenseId = pb.Outcome_OUTCOME_SUCCEEDED, result.LicenseID
	case errors.Is(failure, errNotPerformed):
		request.Outcome = pb.Outcome_OUTCOME_NOT_PERFORMED
	default:
		// The error is what an operator has to go on.
		request.Outcome, request.Result = pb.Outcome_OUTCOME_UNKNOWN, clip(cmp.Or(result.Text, failure.Error()), MaxResultSize)
	}
	ctx, cancel := context.WithTimeout(op.reporting, op.RetryFor)
	defer cancel()
	reply, err := retry(ctx, callTimeout, func(ctx context.Context) (*pb.FinishOperationResponse, error) {
		return op.ledger.FinishOperation(ctx, request)
	})
	switch {
	case err != nil:
		return fmt.Errorf("reporting %s to the ledger: %w", request.Outcome, err)
	case reply.Lost && failure == nil && reply.Operation.GetState() != pb.OperationState_OPERATION_STATE_SUCCEEDED:
		return fmt.Errorf("it happened, but %w: see operation %d", ErrHoldLost, reply.Operation.GetId())
	}
	return nil
}
