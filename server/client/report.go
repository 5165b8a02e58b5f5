package client

import (
	"context"
	"errors"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
)

type verdictKind string

const (
	complete verdictKind = "complete"
	fail     verdictKind = "fail"
	handBack verdictKind = "hand back"
)

// verdict is what to tell the server about an item. Equal verdicts share a call.
type verdict struct {
	kind       verdictKind
	text       string
	permanent  bool
	postpone   bool
	retryAfter retryWait
}

type report struct {
	item    *Item
	verdict verdict
}

func failure(err error) verdict {
	v := verdict{kind: fail, text: clip(err.Error(), 4096), permanent: errors.Is(err, errPermanent), postpone: errors.Is(err, errPostponed)}
	if !v.permanent {
		errors.As(err, &v.retryAfter)
	}
	return v
}

// sendReports sends whatever is waiting, with no timer: a lone report goes at
// once, and those that arrive during its call go together in the next.
func (r *run) sendReports() {
	for first := range r.reports {
		batches := map[verdict][]*Item{first.verdict: {first.item}}
		for range min(len(r.reports), maxBatch-1) {
			next := <-r.reports
			batches[next.verdict] = append(batches[next.verdict], next.item)
		}
		var calls sync.WaitGroup
		for v, items := range batches {
			calls.Go(func() { r.sendBatch(v, items) })
		}
		calls.Wait()
	}
}

type lostLeases interface{ GetLostLeaseTokens() []string }

func (r *run) sendBatch(v verdict, items []*Item) {
	tokens := leaseTokens(items)
	// The limit keeps a report that always fails from holding up all later ones.
	ctx, cancel := context.WithTimeout(r.reporting, max(r.LeaseDuration, time.Minute))
	defer cancel()
	reply, err := retry(ctx, callTimeout, func(ctx context.Context) (lostLeases, error) {
		switch v.kind {
		case complete:
			return r.client.Work.CompleteWork(ctx, &pb.CompleteWorkRequest{LeaseTokens: tokens, Note: v.text})
		case handBack:
			return r.client.Work.HandBackWork(ctx, &pb.HandBackWorkRequest{LeaseTokens: tokens})
		}
		request := &pb.FailWorkRequest{LeaseTokens: tokens, Error: v.text, Permanent: v.permanent, Postpone: v.postpone}
		if v.retryAfter != 0 {
			request.RetryAfter = durationpb.New(time.Duration(v.retryAfter))
		}
		return r.client.Work.FailWork(ctx, request)
	})
	if err != nil {
		r.Logger.Error("cannot report on items; they come back when their leases end", "report", v.kind, "items", len(items), "error", err)
	} else if lost := len(reply.GetLostLeaseTokens()); lost > 0 {
		r.Logger.Warn("leases were lost before their report", "report", v.kind, "items", lost)
	}
	for _, item := range items {
		r.release(item)
	}
}
