package server

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/http"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/test/bufconn"

	"github.com/licensehook/licensehook/console"
	"github.com/licensehook/licensehook/server/client"
	"github.com/licensehook/licensehook/server/internal/api"
	"github.com/licensehook/licensehook/server/internal/auth"
	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/internal/ingress"
)

// serve starts the three servers. They stop in the reverse order, so that REST calls under way still reach gRPC.
func (s *Server) serve(cfg *config.Config) error {
	pushToken, pushHash := auth.NewSecret(auth.TokenPrefix)
	service := &api.API{
		Store: s.store, Config: s.config.Load, Guard: &auth.Guard{Store: s.store, Config: s.config.Load, PushHash: pushHash},
		Metrics: s.metrics, Tracer: s.tracer, Log: s.log, Version: Version(), IngressURL: s.IngressURL(), ConsoleURL: s.ConsoleURL(), Draining: s.draining, Replica: s.replica,
	}
	conn, err := s.serveGRPC(service.NewServer(), pushToken)
	if err != nil {
		return err
	}
	gateway, err := service.NewGateway(s.draining, conn, console.Handler())
	if err != nil {
		return err
	}
	// No write timeout: long polls and bulk actions take as long as they take.
	s.serveHTTP("console", s.listeners.console, cfg.Limits, &http.Server{Handler: gateway, ReadTimeout: time.Minute})
	s.serveHTTP("ingress", s.listeners.ingress, cfg.Limits, &http.Server{
		Handler:      ingress.New(s.store, s.config.Load, s.ready, s.metrics, s.tracer, s.log),
		ReadTimeout:  cfg.Limits.ReadTimeout,
		WriteTimeout: 2*cfg.Limits.ReadTimeout + cfg.Limits.CommitTimeout + time.Minute,
	})
	return nil
}

func (s *Server) run(name string, serve func() error) {
	go func() {
		if err := serve(); s.draining.Err() == nil {
			s.failed <- fmt.Errorf("the %s listener stopped: %w", name, err)
		}
	}()
}

func (s *Server) serveHTTP(name string, l listener, limits config.Limits, server *http.Server) {
	open := &connections{limit: limits.Connections, places: map[net.Conn]*list.Element{}}
	server.ConnState = open.track
	server.RegisterOnShutdown(open.closeSilent)
	server.ReadHeaderTimeout = min(5*time.Second, limits.ReadTimeout)
	// Longer than the usual proxies keep a connection, so that they never reuse one as we close it.
	server.IdleTimeout = 2 * time.Minute
	server.MaxHeaderBytes = int(limits.HeaderBytes)
	// Strangers' failed handshakes are no news.
	server.ErrorLog = slog.NewLogLogger(s.log.Handler(), slog.LevelDebug)
	s.run(name, func() error { return server.Serve(l) })
	s.listeners.stops = append(s.listeners.stops, func(ctx context.Context) {
		if err := server.Shutdown(ctx); errors.Is(err, context.DeadlineExceeded) {
			s.log.Warn("cutting off requests that outlast the shutdown timeout", "listener", name)
			server.Close()
		}
	})
}

// serveGRPC also makes the connections of push and, which it returns, of the gateway. They stay inside the process, so they need no certificate.
func (s *Server) serveGRPC(server *grpc.Server, pushToken string) (*grpc.ClientConn, error) {
	inside := bufconn.Listen(1 << 20)
	dial := grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return inside.DialContext(ctx) })
	conn, err := grpc.NewClient("passthrough:///licensehook", dial,
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)))
	if err != nil {
		return nil, err
	}
	if s.pushClient, err = client.Dial(client.Options{Token: pushToken}, dial, grpc.WithNoProxy()); err != nil {
		return nil, err
	}
	healthy := health.NewServer()
	grpc_health_v1.RegisterHealthServer(server, healthy)
	go s.reportHealth(server.GetServiceInfo(), healthy)
	s.run("gRPC", func() error { return server.Serve(s.listeners.grpc) })
	s.run("gateway", func() error { return server.Serve(inside) })
	s.listeners.stops = append(s.listeners.stops, func(ctx context.Context) {
		conn.Close()
		// Pushes under way still have to report their outcomes.
		s.pushers.Stop()
		s.pushClient.Close()
		// A health watch or a reflection stream never ends by itself, and our own calls are short.
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		defer context.AfterFunc(ctx, server.Stop)()
		server.GracefulStop()
	})
	return conn, nil
}

// reportHealth keeps the standard health service in step with /readyz.
func (s *Server) reportHealth(services map[string]grpc.ServiceInfo, healthy *health.Server) {
	defer healthy.Shutdown()
	for s.draining.Err() == nil {
		status := grpc_health_v1.HealthCheckResponse_SERVING
		if s.ready() != nil {
			status = grpc_health_v1.HealthCheckResponse_NOT_SERVING
		}
		healthy.SetServingStatus("", status)
		for name := range services {
			healthy.SetServingStatus(name, status)
		}
		select {
		case <-time.After(500 * time.Millisecond):
		case <-s.draining.Done():
		}
	}
}
