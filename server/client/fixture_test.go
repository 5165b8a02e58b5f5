package client_test

import (
	"context"
	"log/slog"
	"path"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/client"
	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/servertest"
	"github.com/licensehook/licensehook/server/simulator"
)

// fixture is a real server, and a worker's client whose calls can be made to fail on the way.
type fixture struct {
	t             testing.TB
	sim           *simulator.Simulator
	addr, token   string
	admin, worker *client.Client

	mu     sync.Mutex
	calls  map[string]int
	faults map[string]fault
}

// fault stands between the library and one method. n counts the method's calls, from 1.
type fault func(n int, call func() error) error

var errCut = status.Error(codes.Unavailable, "cut off by the test")

func unreachable(int, func() error) error { return errCut }

func firstReplyLost(n int, call func() error) error {
	if err := call(); n > 1 {
		return err
	}
	return errCut
}

func start(t testing.TB) *fixture {
	s := servertest.Start(t, func(c *config.Config) {
		// Nothing comes back by itself, so every attempt in a test is one that it caused.
		c.Queues["default"].RetryDelay = time.Hour
	})
	f := &fixture{t: t, sim: s.Sim, addr: s.GRPCAddr(), token: s.Token, calls: map[string]int{}, faults: map[string]fault{}}
	options := client.Options{Addr: f.addr, Token: f.token}
	f.admin = must(client.Dial(options))
	options.Token = must(f.admin.Access.CreateToken(t.Context(), &pb.CreateTokenRequest{Name: "worker", Role: pb.Role_ROLE_WORKER})).Secret
	f.worker = must(client.Dial(options, grpc.WithUnaryInterceptor(f.intercept)))
	t.Cleanup(func() { f.admin.Close(); f.worker.Close() })
	return f
}

func (f *fixture) intercept(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
	call := func() error { return invoke(ctx, method, request, reply, conn, opts...) }
	name := path.Base(method)
	f.mu.Lock()
	f.calls[name]++
	n, fault := f.calls[name], f.faults[name]
	f.mu.Unlock()
	if fault != nil {
		return fault(n, call)
	}
	return call()
}

func (f *fixture) inject(method string, with fault) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.faults[method] = with
}

func (f *fixture) callsOf(method string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.calls[method]
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// receive waits for a value, for long enough on any machine.
func receive[T any](t testing.TB, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(time.Minute):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

// background runs a worker until the returned function, or the test's end, stops it.
func background(t testing.TB, run func(context.Context) error) (stop func() error) {
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- run(ctx) }()
	stop = sync.OnceValue(func() error { cancel(); return <-done })
	t.Cleanup(func() { _ = stop() })
	return stop
}

func (f *fixture) run(worker client.Worker, handler client.Handler) (stop func() error) {
	worker.Queue, worker.Logger = "default", slog.New(slog.NewTextHandler(f.t.Output(), nil))
	return background(f.t, func(ctx context.Context) error { return f.worker.Run(ctx, worker, handler) })
}

func (f *fixture) deliver(event simulator.Event, err error) {
	must(f.sim.Send(f.t.Context(), must(event, err)))
}

// ping delivers events about no license, whose items are ready at once.
func (f *fixture) ping(names ...string) {
	for _, name := range names {
		f.deliver(f.sim.NewEvent(name, ""))
	}
}

func (f *fixture) pings(n int) {
	const senders = 32
	var sending sync.WaitGroup
	for sender := range senders {
		sending.Go(func() {
			for i := sender; i < n; i += senders {
				f.ping("test.ping")
			}
		})
	}
	sending.Wait()
}

// sell makes a granted license with one item.
func (f *fixture) sell(license string) {
	f.deliver(f.sim.Create(simulator.License{ID: license}, simulator.Silent))
	must(f.admin.Mappings.PutMapping(f.t.Context(), &pb.PutMappingRequest{
		LicenseId: license, OrderId: "order_" + license, LineId: "1", CustomerId: "cus_" + license,
	}))
}

func (f *fixture) items(state pb.WorkState) []*pb.WorkItem {
	return must(f.admin.Work.ListWorkItems(f.t.Context(), &pb.ListWorkItemsRequest{State: state, PageSize: 1000})).Items
}

func (f *fixture) awaitItems(n int, state pb.WorkState) (items []*pb.WorkItem) {
	f.t.Helper()
	servertest.Eventually(f.t, "items that are "+state.String(), func() bool { items = f.items(state); return len(items) == n })
	return items
}

func (f *fixture) operation(effect string) *pb.Operation {
	return must(f.admin.Operations.ListOperations(f.t.Context(), &pb.ListOperationsRequest{Effect: effect})).Operations[0]
}
