package client

import (
	"context"
	"errors"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
)

// trusted is how much of a lease or hold we count on. It is timed on our own
// clock, and the rest covers the reply's trip and the time a handler needs to stop.
func trusted(d time.Duration) time.Duration { return d - d/10 }

// renewEvery leaves room for two renewals to fail before a lease or hold runs out.
func renewEvery(d time.Duration) time.Duration { return d / 4 }

// hold starts to look after a lease.
func (r *run) hold(leased *pb.LeasedItem) *Item {
	item := &Item{LeasedItem: leased, run: r, token: leased.LeaseToken}
	item.ctx, item.cancel = context.WithCancelCause(r.handling)
	item.expiry = time.AfterFunc(trusted(r.LeaseDuration), func() { item.cancel(ErrLeaseLost) })
	r.held.Store(item.token, item)
	return item
}

// release stops looking after a lease.
func (r *run) release(item *Item) {
	r.held.Delete(item.token)
	item.expiry.Stop()
	item.cancel(nil)
}

// renewLeases extends every held lease, together, for as long as the worker runs.
func (r *run) renewLeases() {
	for sleep(r.reporting, renewEvery(r.LeaseDuration)) {
		_, err := retry(r.reporting, min(r.LeaseDuration/2, callTimeout), func(ctx context.Context) (any, error) {
			return nil, r.renew(ctx)
		})
		if err != nil && r.reporting.Err() == nil {
			r.Logger.Warn("cannot renew leases", "error", err)
		}
	}
}

func (r *run) renew(ctx context.Context) error {
	var items []*Item
	for _, value := range r.held.Range {
		if item := value.(*Item); !errors.Is(context.Cause(item.ctx), ErrLeaseLost) {
			items = append(items, item)
		}
	}
	for batch := range slices.Chunk(items, maxBatch) {
		sent := time.Now()
		reply, err := r.client.Work.ExtendWork(ctx, &pb.ExtendWorkRequest{
			LeaseTokens: leaseTokens(batch), LeaseDuration: durationpb.New(r.LeaseDuration),
		})
		if err != nil {
			return err
		}
		for _, item := range batch {
			if slices.Contains(reply.LostLeaseTokens, item.token) {
				item.cancel(ErrLeaseLost)
			} else if item.expiry.Stop() {
				item.expiry.Reset(trusted(r.LeaseDuration) - time.Since(sent))
			}
		}
	}
	return nil
}

func leaseTokens(items []*Item) []string {
	tokens := make([]string, len(items))
	for i, item := range items {
		tokens[i] = item.token
	}
	return tokens
}
