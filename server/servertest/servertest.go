// Package servertest runs the real server and the simulator inside a test.
package servertest

import (
	"bytes"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/licensehook/licensehook/server"
	"github.com/licensehook/licensehook/server/client"
	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/simulator"
)

// Secret signs the default endpoint's deliveries, and Token is the admin token.
const (
	Secret = "made-up-signing-secret"
	Token  = "made-up-admin-token"
)

// Server is a running server, with an admin's client for each service.
type Server struct {
	*server.Server
	*client.Client
	Sim    *simulator.Simulator
	Config *config.Config
	Token  string
	log    logBuffer
}

// Start serves a new SQLite file, with a new simulator as its vendor. Fetches are
// not slowed by a rate, and the second fetch comes after 300 ms. Options change the rest.
func Start(t testing.TB, options ...func(*config.Config)) *Server {
	t.Helper()
	return StartWith(t, NewSimulator(t, simulator.Options{}), options...)
}

// NewSimulator starts a simulator that stops with the test.
func NewSimulator(t testing.TB, options simulator.Options) *simulator.Simulator {
	t.Helper()
	sim, err := simulator.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(sim.Close)
	return sim
}

// StartWith is Start with a given simulator, whose default endpoint it points at the server.
func StartWith(t testing.TB, sim *simulator.Simulator, options ...func(*config.Config)) *Server {
	t.Helper()
	source := config.DefaultSource()
	source.Environment, source.APIURL, source.APIKey = sim.Environment(), sim.URL(), config.Secret(sim.APIKey())
	source.APIRate, source.SecondFetchDelay = 1000, 300*time.Millisecond
	cfg := config.Default()
	cfg.Database, cfg.AdminToken = config.Secret(filepath.Join(t.TempDir(), "licensehook.db")), Token
	cfg.IngressAddr, cfg.ConsoleAddr, cfg.GRPCAddr = "127.0.0.1:0", "127.0.0.1:0", "127.0.0.1:0"
	cfg.Sources = map[string]*config.Source{config.DefaultName: source}
	cfg.Endpoints = map[string]*config.Endpoint{config.DefaultName: {Source: config.DefaultName, Secrets: []config.Secret{Secret}}}
	for _, option := range options {
		option(cfg)
	}
	s := &Server{Sim: sim, Config: cfg}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Errorf("closing the server: %v", err)
		}
		if log := s.Log(); t.Failed() {
			t.Logf("the end of the server's log:\n%s", log[max(0, len(log)-4000):])
		}
	})
	s.start(t)
	return s
}

func (s *Server) start(t testing.TB) {
	t.Helper()
	var err error
	log := slog.New(slog.NewJSONHandler(&s.log, &slog.HandlerOptions{Level: s.Config.LogLevel}))
	if s.Server, err = server.Start(t.Context(), s.Config.Clone(), log); err != nil {
		t.Fatalf("starting the server: %v", err)
	}
	if s.Token == "" {
		s.Token = s.AdminToken()
	}
	s.Client = s.Dial(t, s.Token)
	if err := s.Sim.SetEndpoint(simulator.Endpoint{URL: s.IngressURL() + "/webhooks/default", Secret: Secret}); err != nil {
		t.Fatal(err)
	}
}

// Dial returns a client with another token.
func (s *Server) Dial(t testing.TB, token string) *client.Client {
	t.Helper()
	c, err := client.Dial(client.Options{Addr: s.GRPCAddr(), Token: token})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

// Restart stops the server and starts it again, under Config as it is now and on new ports.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	s.start(t)
}

// Close stops the server.
func (s *Server) Close() error {
	if s.Server == nil {
		return nil
	}
	return s.Server.Close()
}

// Log is everything that the server has logged.
func (s *Server) Log() string {
	s.log.Lock()
	defer s.log.Unlock()
	return s.log.text.String()
}

type logBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(p)
}

// Eventually waits until done returns true, and fails the test after a minute.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
