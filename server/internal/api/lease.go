package api

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

func (a *API) LeaseWork(ctx context.Context, r *pb.LeaseWorkRequest) (*pb.LeaseWorkResponse, error) {
	c := a.call(ctx)
	request := store.LeaseRequest{
		By: c.Actor(), Queue: c.required("queue", r.Queue), Source: c.sources(r.Source), Worker: cmp.Or(r.Worker, c.Name),
		MaxItems: c.count("max_items", r.MaxItems, 1), Duration: c.leaseDuration(r.LeaseDuration), Wait: c.duration("wait", r.Wait, 0, 5*time.Minute),
		Stop: a.Draining.Done(),
		StillAllowed: func(ctx context.Context) error {
			_, err := a.check(ctx, pb.WorkService_LeaseWork_FullMethodName)
			return err
		},
	}
	if queues := c.Queues(); len(queues) > 0 && !slices.Contains(queues, r.Queue) {
		c.fail(forbidden("this token may lease only from: %s", strings.Join(queues, ", ")))
	}
	return answer(c, func() (store.Leases, error) { return a.leaseOrHandBack(ctx, request) }, func(leases store.Leases) *pb.LeaseWorkResponse {
		return &pb.LeaseWorkResponse{HeldReason: leases.Held, Items: each(leases.Items, func(l *store.Lease) *pb.LeasedItem {
			item := &pb.LeasedItem{
				Id: l.ID, LeaseToken: l.Token, Event: toEvent(l.Event), Body: l.Body, Mapping: c.toMapping(l.Mapping), License: c.toLicense(l.License),
				Attempt: int32(l.AttemptCount), LeaseExpiresAt: timestamp(l.DueAt), Queue: l.Queue, Source: l.Source,
			}
			a.Tracer.Leased(item)
			return item
		})}
	})
}

// leaseOrHandBack does not leave items with a worker that hung up while they were being committed.
func (a *API) leaseOrHandBack(ctx context.Context, r store.LeaseRequest) (store.Leases, error) {
	leases, err := a.Store.LeaseWork(ctx, r)
	if err != nil || ctx.Err() == nil || len(leases.Items) == 0 {
		return leases, err
	}
	_, err = a.Store.HandBackWork(context.WithoutCancel(ctx), r.By, each(leases.Items, func(l *store.Lease) string { return l.Token }))
	return store.Leases{}, cmp.Or(err, ctx.Err())
}

func (c *call) leaseTokens(tokens []string) []string {
	if len(tokens) == 0 {
		c.fail(invalid("lease_tokens", "is required"))
	}
	return tokens
}

func (a *API) ExtendWork(ctx context.Context, r *pb.ExtendWorkRequest) (*pb.ExtendWorkResponse, error) {
	c := a.call(ctx)
	tokens, d := c.leaseTokens(r.LeaseTokens), c.leaseDuration(r.LeaseDuration)
	return answer(c, func() ([]string, error) { return a.Store.ExtendWork(ctx, c.Actor(), tokens, d) },
		func(lost []string) *pb.ExtendWorkResponse { return &pb.ExtendWorkResponse{LostLeaseTokens: lost} })
}

func (a *API) CompleteWork(ctx context.Context, r *pb.CompleteWorkRequest) (*pb.CompleteWorkResponse, error) {
	c := a.call(ctx)
	tokens := c.leaseTokens(r.LeaseTokens)
	return answer(c, func() ([]string, error) { return a.Store.CompleteWork(ctx, c.Actor(), tokens, r.Note) },
		func(lost []string) *pb.CompleteWorkResponse { return &pb.CompleteWorkResponse{LostLeaseTokens: lost} })
}

func (a *API) FailWork(ctx context.Context, r *pb.FailWorkRequest) (*pb.FailWorkResponse, error) {
	c := a.call(ctx)
	tokens, failure := c.leaseTokens(r.LeaseTokens), model.Failure{Error: trimError(r.Error), Permanent: r.Permanent, Postpone: r.Postpone}
	if r.RetryAfter != nil {
		failure.RetryAfter = new(c.duration("retry_after", r.RetryAfter, 0, 7*24*time.Hour))
	}
	return answer(c, func() ([]string, error) { return a.Store.FailWork(ctx, c.Actor(), tokens, failure) },
		func(lost []string) *pb.FailWorkResponse { return &pb.FailWorkResponse{LostLeaseTokens: lost} })
}

func (a *API) HandBackWork(ctx context.Context, r *pb.HandBackWorkRequest) (*pb.HandBackWorkResponse, error) {
	c := a.call(ctx)
	tokens := c.leaseTokens(r.LeaseTokens)
	return answer(c, func() ([]string, error) { return a.Store.HandBackWork(ctx, c.Actor(), tokens) },
		func(lost []string) *pb.HandBackWorkResponse { return &pb.HandBackWorkResponse{LostLeaseTokens: lost} })
}
