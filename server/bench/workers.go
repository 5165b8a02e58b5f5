package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
)

const batchSize = 100

// workers take work from a queue, by default over gRPC with a worker's token.
type workers struct {
	pb.WorkServiceClient
	queue string
}

func (b *bench) newWorkers(p *product) (workers, error) {
	token, err := p.Access.CreateToken(b.ctx, &pb.CreateTokenRequest{Name: fmt.Sprint("worker-", time.Now().UnixNano()), Role: pb.Role_ROLE_WORKER})
	if err != nil {
		return workers{}, err
	}
	c, err := b.dial(p.process, token.Secret)
	if err != nil {
		return workers{}, err
	}
	return workers{c.Work, "default"}, nil
}

func (w workers) request(most int, wait time.Duration) *pb.LeaseWorkRequest {
	return &pb.LeaseWorkRequest{Queue: w.queue, MaxItems: int32(most), Wait: durationpb.New(wait)}
}

// lease checks that every item has all that a worker needs.
func (w workers) lease(ctx context.Context, most int, wait time.Duration) ([]*pb.LeasedItem, error) {
	reply, err := w.LeaseWork(ctx, w.request(most, wait))
	for _, item := range reply.GetItems() {
		noBody := item.Event.GetEventId() != "" && len(item.Body) != usualSize
		noLicense := item.Event.GetLicenseId() != "" && (item.Mapping == nil || item.License.GetAccess() != pb.Access_ACCESS_GRANTED)
		if noBody || noLicense {
			return nil, fmt.Errorf("item %d came without its body, its mapping or its granted license", item.Id)
		}
	}
	return reply.GetItems(), err
}

func (w workers) complete(ctx context.Context, items []*pb.LeasedItem) error {
	if len(items) == 0 {
		return nil
	}
	reply, err := w.CompleteWork(ctx, &pb.CompleteWorkRequest{LeaseTokens: each(items, (*pb.LeasedItem).GetLeaseToken)})
	return errors.Join(err, expect("leases lost", len(reply.GetLostLeaseTokens()), 0))
}

// turn leases and completes one batch, and returns its size.
func (w workers) turn(ctx context.Context, most int, wait time.Duration) (int, error) {
	items, err := w.lease(ctx, most, wait)
	if err != nil {
		return 0, err
	}
	return len(items), w.complete(ctx, items)
}

// drained is finished work, with the time of each batch.
type drained struct {
	items   int
	took    time.Duration
	batches latencies
}

func (d drained) rate() float64 { return float64(d.items) / d.took.Seconds() }

// drain completes exactly count items.
func (w workers) drain(ctx context.Context, goroutines, count int) (drained, error) {
	var claimed atomic.Int64
	batches := make([]latencies, goroutines)
	took, err := timed(func() error {
		return together(ctx, goroutines, func(ctx context.Context, i int) error {
			for {
				owed := min(batchSize, count+batchSize-int(claimed.Add(batchSize)))
				if owed <= 0 {
					return nil
				}
				for owed > 0 {
					began := time.Now()
					n, err := w.turn(ctx, owed, time.Minute)
					if err != nil || n == 0 {
						return errors.Join(err, errors.New("a worker got no work"))
					}
					owed, batches[i] = owed-n, append(batches[i], time.Since(began))
				}
			}
		})
	})
	return drained{count, took, slices.Concat(batches...)}, err
}

// bury makes up to count items dead.
func (w workers) bury(ctx context.Context, count int) error {
	items, err := w.lease(ctx, count, time.Minute)
	if err != nil {
		return err
	}
	_, err = w.FailWork(ctx, &pb.FailWorkRequest{LeaseTokens: each(items, (*pb.LeasedItem).GetLeaseToken), Error: "made-up failure", Permanent: true})
	return err
}
