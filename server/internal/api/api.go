// Package api is the gRPC API, and the gateway that serves it as REST.
package api

import (
	"context"
	"fmt"
	"log/slog"
	"path"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/internal/attention"
	"github.com/licensehook/licensehook/server/internal/auth"
	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/internal/metrics"
	"github.com/licensehook/licensehook/server/internal/tracing"
	"github.com/licensehook/licensehook/store"
)

// maxRequestBytes bounds a request over gRPC and over REST.
const maxRequestBytes = 4 << 20

// API implements every service.
type API struct {
	pb.UnsafeInboxServiceServer
	pb.UnsafeWorkServiceServer
	pb.UnsafeQuarantineServiceServer
	pb.UnsafeMappingServiceServer
	pb.UnsafeLicenseServiceServer
	pb.UnsafeOperationServiceServer
	pb.UnsafeStatusServiceServer
	pb.UnsafeAccessServiceServer
	pb.UnsafeCustomerServiceServer

	Store   *store.Store
	Config  func() *config.Config
	Guard   *auth.Guard
	Metrics *metrics.Metrics
	Tracer  *tracing.Tracer
	Log     *slog.Logger
	Version string
	// Replica is this server's own trouble.
	Replica func() attention.Replica
	// IngressURL and ConsoleURL are the listeners' own, for when the configuration names none.
	IngressURL, ConsoleURL string
	// Draining ends when the server shuts down, and long polls with it.
	Draining context.Context
}

// NewServer returns a gRPC server with every service and reflection.
func (a *API) NewServer() *grpc.Server {
	s := grpc.NewServer(
		grpc.UnaryInterceptor(a.intercept),
		grpc.StreamInterceptor(a.interceptStream),
		grpc.MaxRecvMsgSize(maxRequestBytes),
		grpc.MaxHeaderListSize(16<<10),
		grpc.ConnectionTimeout(10*time.Second),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute}),
	)
	pb.RegisterInboxServiceServer(s, a)
	pb.RegisterWorkServiceServer(s, a)
	pb.RegisterQuarantineServiceServer(s, a)
	pb.RegisterMappingServiceServer(s, a)
	pb.RegisterLicenseServiceServer(s, a)
	pb.RegisterOperationServiceServer(s, a)
	pb.RegisterStatusServiceServer(s, a)
	pb.RegisterAccessServiceServer(s, a)
	pb.RegisterCustomerServiceServer(s, a)
	reflection.Register(s)
	return s
}

type callerKey struct{}

func callerOf(ctx context.Context) *auth.Caller { return ctx.Value(callerKey{}).(*auth.Caller) }

func (a *API) check(ctx context.Context, method string) (*auth.Caller, error) {
	return a.Guard.Check(ctx, header(ctx, "authorization"), method)
}

// header is the first value that a call has under a name, or "".
func header(ctx context.Context, name string) string {
	return append(metadata.ValueFromIncomingContext(ctx, name), "")[0]
}

// intercept is what every call passes through: access, validation, and errors as statuses.
func (a *API) intercept(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (response any, err error) {
	if auth.Public(info.FullMethod) {
		return handle(ctx, request)
	}
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
		err = a.toStatus(info.FullMethod, err)
		a.Metrics.Calls.WithLabelValues(path.Base(info.FullMethod), status.Code(err).String()).Inc()
	}()
	caller, err := a.check(ctx, info.FullMethod)
	if err != nil {
		return nil, err
	}
	if err := a.checkTab(ctx, caller); err != nil {
		return nil, err
	}
	if err := validate(request.(proto.Message).ProtoReflect(), ""); err != nil {
		return nil, err
	}
	response, err = handle(context.WithValue(ctx, callerKey{}, caller), request)
	if err == nil && readsRecords(info.FullMethod) {
		err = a.Store.AwaitLasting(ctx)
	}
	return response, err
}

// readsRecords picks the calls that answer without a commit of their own. Those that show the server's health have to work while nothing commits.
func readsRecords(method string) bool {
	name := path.Base(method)
	return slices.ContainsFunc([]string{"Get", "List", "Search", "Export", "Reconcile"}, func(verb string) bool { return strings.HasPrefix(name, verb) }) &&
		!slices.Contains([]string{"GetStatus", "GetStatistics", "GetCaller", "ListQueues"}, name)
}

func (a *API) interceptStream(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	if !auth.Public(info.FullMethod) {
		if _, err := a.check(stream.Context(), info.FullMethod); err != nil {
			return a.toStatus(info.FullMethod, err)
		}
	}
	return handle(server, stream)
}
