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

func toQueues(sum *store.Summary) []*pb.Queue {
	return each(sum.Queues, func(q *store.QueueSummary) *pb.Queue {
		count := func(state model.ItemState) int64 { return sum.Counts.Work("", q.Name, model.StatesOf(state)...) }
		return &pb.Queue{
			Name: q.Name, Events: q.Events, Paused: q.Paused, WaitForMapping: q.WaitForMapping, WaitForState: q.WaitForState,
			MaxAttempts: int32(q.MaxAttempts), LastLeaseAt: timestamp(q.LastLeaseAt), OldestReadyAt: timestamp(q.OldestReadyAt),
			Waiting: count(model.Waiting), Ready: count(model.Ready), Leased: count(model.Leased),
			Done: count(model.Done), Dead: count(model.Dead), Cancelled: count(model.Cancelled),
		}
	})
}

func (a *API) ListQueues(ctx context.Context, r *pb.ListQueuesRequest) (*pb.ListQueuesResponse, error) {
	c := a.call(ctx)
	source := c.sources(r.Source)
	return answer(c, func() (*store.Summary, error) { return a.Store.Summarize(ctx, source) },
		func(sum *store.Summary) *pb.ListQueuesResponse { return &pb.ListQueuesResponse{Queues: toQueues(sum)} })
}

func (a *API) PauseQueue(ctx context.Context, r *pb.PauseQueueRequest) (*pb.Queue, error) {
	return a.setPaused(ctx, r.Queue, true, r.Note)
}

func (a *API) ResumeQueue(ctx context.Context, r *pb.ResumeQueueRequest) (*pb.Queue, error) {
	return a.setPaused(ctx, r.Queue, false, r.Note)
}

func (a *API) setPaused(ctx context.Context, name string, paused bool, note string) (*pb.Queue, error) {
	c := a.call(ctx)
	c.required("queue", name)
	return answer(c, func() (*store.Summary, error) {
		if err := a.Store.SetPaused(ctx, c.Actor(), name, paused, note); err != nil {
			return nil, err
		}
		return a.Store.Summarize(ctx, "")
	}, func(sum *store.Summary) *pb.Queue {
		for _, queue := range toQueues(sum) {
			if queue.Name == name {
				return queue
			}
		}
		return &pb.Queue{Name: name, Paused: paused}
	})
}
