package client_test

import (
	"context"
	"testing"
	"time"

	"google.golang.org/grpc"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/client"
)

func TestOnlyTheFirstPollDoesNotWait(t *testing.T) {
	t.Parallel()
	f := start(t)
	must(f.admin.Work.PauseQueue(t.Context(), &pb.PauseQueueRequest{Queue: "default"}))
	waits, reasons := make(chan time.Duration, 100), make(chan string, 100)
	c := must(client.Dial(client.Options{Addr: f.addr, Token: f.token}, grpc.WithUnaryInterceptor(
		func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
			if poll, ok := request.(*pb.LeaseWorkRequest); ok {
				waits <- poll.Wait.AsDuration()
			}
			err := invoke(ctx, method, request, reply, conn, opts...)
			if answer, ok := reply.(*pb.LeaseWorkResponse); ok {
				reasons <- answer.HeldReason
			}
			return err
		})))
	t.Cleanup(func() { c.Close() })
	background(t, func(ctx context.Context) error { return c.Run(ctx, client.Worker{Queue: "default"}, succeed) })
	if first, reason, second := receive(t, waits), receive(t, reasons), receive(t, waits); first != 0 || reason == "" || second == 0 {
		t.Errorf("waited %s, was told %q, then waited %s", first, reason, second)
	}
}
