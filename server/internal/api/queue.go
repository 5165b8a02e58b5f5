package api

import (
	"context"

	"google.golang.org/protobuf/proto"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

func (c *call) toPush(q *store.QueueSummary) *pb.PushStatus {
	settings := c.config.Queues[q.Name]
	if settings == nil || settings.Push.URL == "" {
		return nil
	}
	return &pb.PushStatus{
		Host: settings.Push.Host(), Down: q.PushIsDown(),
		LastTakenAt: timestamp(q.PushTaken.LastAt), LastDownAt: timestamp(q.PushDown.LastAt), LastError: q.PushDown.LastText,
	}
}

func (c *call) toQueues(sum *store.Summary) []*pb.Queue {
	return each(sum.Queues, func(q *store.QueueSummary) *pb.Queue {
		count := func(state model.ItemState) int64 { return sum.Counts.Work("", q.Name, model.StatesOf(state)...) }
		return &pb.Queue{
			Name: q.Name, Events: q.Events, Paused: q.Paused, WaitForMapping: q.WaitForMapping, WaitForState: q.WaitForState,
			MaxAttempts: int32(q.MaxAttempts), LastLeaseAt: timestamp(q.LastLeaseAt), OldestReadyAt: timestamp(q.OldestReadyAt),
			Waiting: count(model.Waiting), Ready: count(model.Ready), Leased: count(model.Leased),
			Done: count(model.Done), Dead: count(model.Dead), Cancelled: count(model.Cancelled),
			Push: c.toPush(q), Configured: c.config.Queues[q.Name] != nil,
		}
	})
}

func (a *API) ListQueues(ctx context.Context, r *pb.ListQueuesRequest) (*pb.ListQueuesResponse, error) {
	c := a.call(ctx)
	source := c.sources(r.Source)
	return answer(c, func() (*store.Summary, error) { return a.Store.Summarize(ctx, source) },
		func(sum *store.Summary) *pb.ListQueuesResponse {
			return &pb.ListQueuesResponse{Queues: c.toQueues(sum)}
		})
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
		for _, queue := range c.toQueues(sum) {
			if queue.Name == name {
				return queue
			}
		}
		return &pb.Queue{Name: name, Paused: paused}
	})
}

const backfillWarning = "Workers get granted items for old licenses too. An effect that is to happen once, such as a welcome email, " +
	"will happen for each license that the ledger has no record of it for, as is so for most imported ones. Record those effects first."

func (c *call) part(r interface {
	GetSteps() int32
	GetResumeToken() string
}) store.Part {
	return store.Part{Steps: c.count("steps", r.GetSteps(), 0), After: c.position("resume_token", r.GetResumeToken())}
}

func (a *API) BackfillQueue(ctx context.Context, r *pb.BackfillQueueRequest) (*pb.BulkResult, error) {
	c := a.call(ctx)
	queue, source, bulk, part := c.required("queue", r.Queue), c.sources(r.Source), c.bulk(true, r), c.part(r)
	return answer(c, func() (store.BulkResult, error) { return a.Store.Backfill(ctx, bulk, queue, source, part) }, func(done store.BulkResult) *pb.BulkResult {
		result := toBulkResult(done)
		if r.DryRun {
			result.Warning = backfillWarning
		}
		return result
	})
}

func (a *API) BulkReplayEvents(ctx context.Context, r *pb.BulkReplayEventsRequest) (*pb.BulkResult, error) {
	c := a.call(ctx)
	queue, filter, bulk, part := c.required("queue", r.Queue), c.eventFilter(r.Filter), c.bulk(proto.Size(r.Filter) > 0, r), c.part(r)
	return answer(c, func() (store.BulkResult, error) { return a.Store.ReplayAll(ctx, bulk, queue, filter, part) }, toBulkResult)
}

func (a *API) DeleteQueue(ctx context.Context, r *pb.DeleteQueueRequest) (*pb.BulkResult, error) {
	c := a.call(ctx)
	queue, bulk := c.required("queue", r.Queue), c.bulk(true, r)
	return answer(c, func() (store.BulkResult, error) { return a.Store.DeleteQueue(ctx, bulk, queue) }, toBulkResult)
}
