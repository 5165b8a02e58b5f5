package api

import (
	"context"

	"google.golang.org/protobuf/proto"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

func (c *call) workFilter(f interface {
	GetSource() string
	GetQueue() string
	GetState() pb.WorkState
	GetLicenseId() string
	GetEventId() string
}) model.WorkFilter {
	return model.WorkFilter{
		Source: c.sources(f.GetSource()), Queue: f.GetQueue(), States: model.StatesOf(workStates.words[f.GetState()]),
		LicenseID: f.GetLicenseId(), EventID: f.GetEventId(),
	}
}

func (a *API) ListWorkItems(ctx context.Context, r *pb.ListWorkItemsRequest) (*pb.ListWorkItemsResponse, error) {
	c := a.call(ctx)
	filter, page := c.workFilter(r), c.page(r)
	return answer(c, func() (store.List[model.Item], error) { return a.Store.ListWork(ctx, filter, page) },
		func(list store.List[model.Item]) *pb.ListWorkItemsResponse {
			return &pb.ListWorkItemsResponse{
				Items: each(list.Records, c.toItem), NextPageToken: pageToken(list.Next),
				CanRetryAll: len(model.Retry.BulkStates(filter.States)) > 0, CanCancelAll: len(model.Cancel.BulkStates(filter.States)) > 0,
			}
		})
}

func (a *API) GetWorkItem(ctx context.Context, r *pb.GetWorkItemRequest) (*pb.WorkItem, error) {
	c := a.call(ctx)
	return answer(c, func() (*model.Item, error) { return a.Store.GetItem(ctx, c.Actor(), r.Id) }, c.toItem)
}

func (a *API) RetryWorkItem(ctx context.Context, r *pb.RetryWorkItemRequest) (*pb.WorkItem, error) {
	return a.actOnItem(ctx, store.Action{ItemAction: model.Retry}, r.Id, r.Note)
}

func (a *API) CancelWorkItem(ctx context.Context, r *pb.CancelWorkItemRequest) (*pb.WorkItem, error) {
	return a.actOnItem(ctx, store.Action{ItemAction: model.Cancel, DropChange: r.DropChange}, r.Id, r.Note)
}

func (a *API) actOnItem(ctx context.Context, action store.Action, id int64, note string) (*pb.WorkItem, error) {
	c := a.call(ctx)
	return answer(c, func() (*model.Item, error) { return a.Store.ActOnItem(ctx, c.Actor(), action, id, note) }, c.toItem)
}

func (a *API) BulkRetryWork(ctx context.Context, r *pb.BulkRetryWorkRequest) (*pb.BulkResult, error) {
	return a.actOnItems(ctx, store.Action{ItemAction: model.Retry}, r)
}

func (a *API) BulkCancelWork(ctx context.Context, r *pb.BulkCancelWorkRequest) (*pb.BulkResult, error) {
	return a.actOnItems(ctx, store.Action{ItemAction: model.Cancel, DropChange: r.DropChange}, r)
}

func (a *API) actOnItems(ctx context.Context, action store.Action, r interface {
	GetFilter() *pb.WorkFilter
	GetDryRun() bool
	GetNote() string
}) (*pb.BulkResult, error) {
	c := a.call(ctx)
	bulk, filter := c.bulk(proto.Size(r.GetFilter()) > 0, r), c.workFilter(r.GetFilter())
	return answer(c, func() (store.BulkResult, error) { return a.Store.ActOnItems(ctx, bulk, action, filter) }, toBulkResult)
}

func (a *API) ReplayEvent(ctx context.Context, r *pb.ReplayEventRequest) (*pb.WorkItem, error) {
	c := a.call(ctx)
	key, queue := c.event(r), c.required("queue", r.Queue)
	return answer(c, func() (*model.Item, error) { return a.Store.Replay(ctx, c.Actor(), key, queue, r.Note) }, c.toItem)
}
