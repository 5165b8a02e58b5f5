package api

import (
	"context"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

func (c *call) effect(r interface {
	GetSource() string
	GetEffect() string
	GetReference() string
	GetOnce() bool
	GetLicenseId() string
	GetOrderId() string
	GetLineId() string
}) model.Effect {
	e := model.Effect{
		Source: c.source(r.GetSource()), Name: c.required("effect", r.GetEffect()), Reference: r.GetReference(),
		LicenseID: r.GetLicenseId(), OrderID: r.GetOrderId(), LineID: r.GetLineId(),
	}
	if r.GetOnce() == (e.Reference != "") {
		c.fail(invalid("reference", "give either a reference, such as the invoice, or once: true. Without one, next year's renewal would look done"))
	}
	if e.LicenseID == "" && (e.OrderID == "" || e.LineID == "") {
		c.fail(invalid("license_id", "is required, unless both order_id and line_id are given"))
	}
	return e
}

var (
	decisions = map[model.OperationState]pb.Decision{
		model.Succeeded: pb.Decision_DECISION_DONE,
		model.Held:      pb.Decision_DECISION_BUSY,
		model.Uncertain: pb.Decision_DECISION_UNCERTAIN,
	}
	outcomes = map[pb.Outcome]model.OperationState{
		pb.Outcome_OUTCOME_SUCCEEDED:     model.Succeeded,
		pb.Outcome_OUTCOME_NOT_PERFORMED: model.NotPerformed,
		pb.Outcome_OUTCOME_UNKNOWN:       model.Uncertain,
	}
)

func (a *API) BeginOperation(ctx context.Context, r *pb.BeginOperationRequest) (*pb.BeginOperationResponse, error) {
	c := a.call(ctx)
	begin := model.Begin{
		Effect: c.effect(r), By: c.Actor(), Duration: c.leaseDuration(r.LeaseDuration),
		Idempotent: r.Idempotent, RequestID: r.RequestId, LeaseToken: r.LeaseToken,
	}
	begin.CustomerID = r.CustomerId
	return answer(c, func() (store.Begun, error) { return a.Store.BeginOperation(ctx, begin) }, func(b store.Begun) *pb.BeginOperationResponse {
		if b.NoOwner {
			return &pb.BeginOperationResponse{Decision: pb.Decision_DECISION_DONE}
		}
		response := &pb.BeginOperationResponse{Decision: decisions[b.State], Token: b.Token, Operation: c.toOperation(b.Operation)}
		if b.Token != "" {
			response.Decision = pb.Decision_DECISION_PROCEED
		} else if b.State == model.Succeeded {
			response.Result, response.FinishedAt = b.Result, timestamp(b.UpdatedAt)
		}
		return response
	})
}

func (a *API) ExtendOperation(ctx context.Context, r *pb.ExtendOperationRequest) (*pb.ExtendOperationResponse, error) {
	c := a.call(ctx)
	token, d := c.required("token", r.Token), c.leaseDuration(r.LeaseDuration)
	return answer(c, func() (bool, error) { return a.Store.ExtendOperation(ctx, c.Actor(), token, d) },
		func(lost bool) *pb.ExtendOperationResponse { return &pb.ExtendOperationResponse{Lost: lost} })
}

func (c *call) outcome(r interface {
	GetOutcome() pb.Outcome
	GetResult() string
	GetLicenseId() string
}) model.Outcome {
	o := model.Outcome{State: outcomes[r.GetOutcome()], Result: r.GetResult(), LicenseID: r.GetLicenseId()}
	c.required("outcome", string(o.State))
	if o.LicenseID != "" && o.State != model.Succeeded {
		c.fail(invalid("license_id", "goes only with OUTCOME_SUCCEEDED"))
	}
	return o
}

func (a *API) FinishOperation(ctx context.Context, r *pb.FinishOperationRequest) (*pb.FinishOperationResponse, error) {
	c := a.call(ctx)
	token, outcome := c.required("token", r.Token), c.outcome(r)
	var lost bool
	return answer(c, func() (op *model.Operation, err error) {
		op, lost, err = a.Store.FinishOperation(ctx, c.Actor(), token, outcome)
		return op, err
	}, func(op *model.Operation) *pb.FinishOperationResponse {
		return &pb.FinishOperationResponse{Lost: lost, Operation: c.toOperation(op)}
	})
}

func (a *API) ResolveOperation(ctx context.Context, r *pb.ResolveOperationRequest) (*pb.Operation, error) {
	c := a.call(ctx)
	outcome, note := c.outcome(r), c.required("note", r.Note)
	if outcome.State == model.Uncertain {
		c.fail(invalid("outcome", "must be OUTCOME_SUCCEEDED or OUTCOME_NOT_PERFORMED"))
	}
	return answer(c, func() (*model.Operation, error) { return a.Store.ResolveOperation(ctx, c.Actor(), r.Id, outcome, note) }, c.toOperation)
}

func (a *API) RecordOperation(ctx context.Context, r *pb.RecordOperationRequest) (*pb.Operation, error) {
	c := a.call(ctx)
	effect, note := c.effect(r), c.required("note", r.Note)
	return answer(c, func() (*model.Operation, error) { return a.Store.RecordOperation(ctx, c.Actor(), effect, note) }, c.toOperation)
}

func (a *API) DetachOperation(ctx context.Context, r *pb.DetachOperationRequest) (*pb.Operation, error) {
	c := a.call(ctx)
	licenseID, note := c.required("license_id", r.LicenseId), c.required("note", r.Note)
	return answer(c, func() (*model.Operation, error) {
		return a.Store.DetachOperation(ctx, c.Actor(), r.Id, licenseID, note)
	}, c.toOperation)
}

func (a *API) GetOperation(ctx context.Context, r *pb.GetOperationRequest) (*pb.Operation, error) {
	c := a.call(ctx)
	return answer(c, func() (*model.Operation, error) { return a.Store.GetOperation(ctx, c.Actor(), r.Id) }, c.toOperation)
}

func (a *API) ListOperations(ctx context.Context, r *pb.ListOperationsRequest) (*pb.ListOperationsResponse, error) {
	c := a.call(ctx)
	page := c.page(r)
	filter := model.OperationFilter{Source: c.sources(r.Source), State: operationStates.words[r.State], Effect: r.Effect, LicenseID: r.LicenseId, OrderID: r.OrderId}
	return answer(c, func() (store.List[model.Operation], error) { return a.Store.ListOperations(ctx, filter, page) },
		func(list store.List[model.Operation]) *pb.ListOperationsResponse {
			return &pb.ListOperationsResponse{Operations: each(list.Records, c.toOperation), NextPageToken: pageToken(list.Next)}
		})
}
