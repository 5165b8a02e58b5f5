// Package server wires licensehook together: the store, three listeners, the
// background loops, reloading and shutdown.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/licensehook/licensehook/server/client"
	"github.com/licensehook/licensehook/server/internal/attention"
	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/internal/jobs"
	"github.com/licensehook/licensehook/server/internal/metrics"
	"github.com/licensehook/licensehook/server/internal/push"
	"github.com/licensehook/licensehook/server/internal/reconcile"
	"github.com/licensehook/licensehook/server/internal/tracing"
	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/sqlite"
)

// Server is a running licensehook.
type Server struct {
	log        *slog.Logger
	config     atomic.Pointer[config.Config]
	store      *store.Store
	metrics    *metrics.Metrics
	tracer     *tracing.Tracer
	jobs       *jobs.Jobs
	pushers    push.Pushers
	pushClient *client.Client
	listeners  listeners
	adminToken string
	// reloadFailure is why the last reload was refused, if it was.
	reloadFailure atomic.Pointer[error]

	// draining ends when the shutdown begins.
	draining context.Context
	drain    context.CancelFunc
	failed   chan error

	// changing is held by Reload and Close.
	changing  sync.Mutex
	stopLoops func()
	close     func() error
}

// Start opens the database and returns once every listener accepts. ctx bounds only the start.
func Start(ctx context.Context, cfg *config.Config, log *slog.Logger) (*Server, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	s := &Server{log: log, failed: make(chan error, 4), stopLoops: func() {}}
	s.draining, s.drain = context.WithCancel(context.Background())
	s.close = sync.OnceValue(s.shutDown)
	s.config.Store(cfg)
	if err := s.start(ctx, cfg); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	log.Info("serving", "version", Version(), "database", cfg.DatabaseName(), "ingress", s.IngressURL(), "console", s.ConsoleURL(), "grpc", s.GRPCAddr())
	return s, nil
}

func (s *Server) start(ctx context.Context, cfg *config.Config) error {
	db, err := openDatabase(ctx, string(cfg.Database), sqlite.Serve, s.log)
	if err != nil {
		return err
	}
	if err := store.Upgrade(ctx, db, s.log); err != nil {
		return errors.Join(fmt.Errorf("database %s: %w", cfg.DatabaseName(), err), db.Close())
	}
	if s.store, err = store.Open(ctx, db, s.log); err != nil {
		return fmt.Errorf("database %s: %w", cfg.DatabaseName(), err)
	}
	// Before the store records a source's environment or a first token for a server that never ran.
	if err := s.listeners.open(cfg, s.log); err != nil {
		return err
	}
	if err := s.store.Serve(ctx, cfg.StoreSettings()); err != nil {
		return err
	}
	if err := s.ensureAdminToken(ctx, cfg); err != nil {
		return err
	}
	if s.tracer, err = tracing.Start(ctx, Version()); err != nil {
		return fmt.Errorf("tracing: %w", err)
	}
	s.metrics = metrics.New(s.store, s.config.Load, s.replica, Version())
	s.jobs = &jobs.Jobs{Store: s.store, Database: db, Log: s.log, Replica: s.replica, ConsoleURL: s.ConsoleURL()}
	if err := s.serve(cfg); err != nil {
		return err
	}
	s.startLoops(cfg)
	return nil
}

// startLoops starts the background work that depends on the configuration.
func (s *Server) startLoops(cfg *config.Config) {
	ctx, cancel := context.WithCancel(context.Background())
	var loops sync.WaitGroup
	for name, source := range cfg.Sources {
		if source.APIKey == "" {
			s.log.Warn("a source has no API key, so work about its licenses will wait", "source", name)
			continue
		}
		loops.Go(func() { reconcile.Run(ctx, s.store, name, source, s.metrics, s.tracer, s.log) })
	}
	loops.Go(func() { s.jobs.Run(ctx, cfg) })
	s.pushers.Configure(cfg, s.pushClient, s.store, s.tracer)
	s.stopLoops = func() {
		cancel()
		loops.Wait()
	}
}

// ready returns why this replica should get no deliveries, or nil.
func (s *Server) ready() error {
	if s.draining.Err() != nil {
		return errors.New("the server is shutting down")
	}
	return s.store.Ready()
}

// replica is this server's own trouble.
func (s *Server) replica() attention.Replica {
	r := attention.Replica{StoreFailure: s.store.Ready(), FailingWork: s.store.Troubles(), UsesTLS: s.listeners.ingress.secure}
	if r.UsesTLS {
		r.Certificate = s.listeners.certificate()
	}
	if failure := s.reloadFailure.Load(); failure != nil {
		r.ReloadFailure = *failure
	}
	return r
}

// Reload applies a new configuration while deliveries go on. If it is refused, the old one stays.
func (s *Server) Reload(ctx context.Context, cfg *config.Config) error {
	return s.ReloadFrom(ctx, func() (*config.Config, error) { return cfg, nil })
}

// ReloadFrom is Reload for a configuration that may fail to load. A refusal needs attention until a later reload succeeds.
func (s *Server) ReloadFrom(ctx context.Context, load func() (*config.Config, error)) error {
	cfg, err := load()
	if err == nil {
		err = s.apply(ctx, cfg)
	}
	if s.reloadFailure.Store(&err); err != nil {
		s.log.Error("the reload was refused, and the old settings stay", "error", err)
	}
	return err
}

func (s *Server) apply(ctx context.Context, cfg *config.Config) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	if err := errors.Join(s.draining.Err(), cfg.Validate()); err != nil {
		return err
	}
	old := s.config.Load()
	if keys := config.RestartNeeded(old, cfg); len(keys) > 0 {
		return fmt.Errorf("only a restart can change %s", strings.Join(keys, ", "))
	}
	// The store learns of a new source or queue before any delivery can name it.
	if err := s.store.Configure(ctx, cfg.StoreSettings()); err != nil {
		return err
	}
	s.config.Store(cfg)
	s.stopLoops()
	s.startLoops(cfg)
	s.log.Info("reloaded the configuration")
	return nil
}

// Failed gets an error if a listener stops by itself.
func (s *Server) Failed() <-chan error { return s.failed }

// Close answers the requests under way, within the shutdown timeout, and closes the database.
func (s *Server) Close() error { return s.close() }

func (s *Server) shutDown() error {
	s.changing.Lock()
	defer s.changing.Unlock()
	s.drain()
	s.pushers.Drain()
	ctx, cancel := context.WithTimeout(context.Background(), max(s.config.Load().ShutdownTimeout, time.Millisecond))
	defer cancel()
	s.listeners.shutDown(ctx)
	s.stopLoops()
	if err := s.tracer.Close(ctx); err != nil {
		s.log.Warn("the last spans were not sent", "error", err)
	}
	if s.store == nil {
		return nil
	}
	return s.store.Close()
}

// IngressURL is where the ingress listens, without a path.
func (s *Server) IngressURL() string { return s.listeners.ingress.url() }

// ConsoleURL is where the console, REST and metrics are.
func (s *Server) ConsoleURL() string { return s.listeners.console.url() }

// GRPCAddr is the gRPC listener's host and port.
func (s *Server) GRPCAddr() string { return s.listeners.grpc.addr() }

// AdminToken is the configured admin token, or the one that this start made, or "".
func (s *Server) AdminToken() string { return s.adminToken }
