// Package simulator stands in for KDPika Licensing: it holds licenses, answers
// get license, and posts signed webhooks by the vendor's delivery rules. It
// imports nothing else from licensehook, so that it can catch our mistakes.
//
// Changing a license announces the change in the background:
//
//	sim, err := simulator.Start(simulator.Options{
//		Endpoints: []simulator.Endpoint{{URL: url, Secret: secret}},
//	})
//	defer sim.Close()
//	created, err := sim.Create(simulator.License{})
//	err = sim.Settle(ctx)
//
// With [Silent], the event is returned and not sent. Drop it for a lost
// webhook, or pass it to [Simulator.Send] for a late or repeated one:
//
//	revoked, err := sim.Revoke(created.License.ID, simulator.Silent)
//	reply, err := sim.Send(ctx, revoked)
//
// Every method is safe for concurrent use.
package simulator

import (
	"cmp"
	"context"
	cryptorand "crypto/rand"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Errors that callers can tell apart with [errors.Is].
var (
	ErrNotFound = errors.New("not found")
	ErrExists   = errors.New("already exists")
	ErrNoRetry  = errors.New("cannot be retried")
	ErrClosed   = errors.New("the simulator is closed")
)

// Options configure a simulator. The zero value is a sandbox with no endpoints.
type Options struct {
	// Addr is where Start listens. Default: a free port on 127.0.0.1.
	Addr string
	// Environment is "sandbox" (the default) or "live".
	Environment string
	// APIKey is the bearer token that get license demands. Default: a random one.
	APIKey string
	// Seed fixes the generated IDs and which events the switches hit. Zero picks
	// a random seed, so that two simulators never hand out the same event ID.
	Seed uint64
	// Speed divides the waits between attempts, and nothing else. Default: 1.
	Speed float64
	// Shape selects the layout of events and of get license.
	Shape     Shape
	Endpoints []Endpoint
	Switches  Switches
	// Concurrency bounds the scheduled attempts in flight. Default: 16. With 1,
	// first attempts are made in the order of their events.
	Concurrency int
	// Timeout is the time allowed for one attempt. Default: the vendor's 12 s.
	Timeout time.Duration
	// RootCAs verifies HTTPS endpoints. Default: the system's roots.
	RootCAs *x509.CertPool
	// Logger gets a line per attempt. Default: none.
	Logger *slog.Logger
}

func (o Options) withDefaults() (Options, error) {
	o.Addr = cmp.Or(o.Addr, "127.0.0.1:0")
	o.Environment = strings.ToLower(cmp.Or(o.Environment, "sandbox"))
	o.APIKey = cmp.Or(o.APIKey, "lmp_"+cryptorand.Text())
	o.Seed = cmp.Or(o.Seed, rand.Uint64())
	o.Speed = cmp.Or(o.Speed, 1)
	o.Shape = cmp.Or(o.Shape, DefaultShape)
	o.Concurrency = cmp.Or(o.Concurrency, 16)
	o.Timeout = cmp.Or(o.Timeout, attemptTimeout)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	switch {
	case o.Environment != "sandbox" && o.Environment != "live":
		return o, fmt.Errorf("environment must be sandbox or live, not %q", o.Environment)
	case o.Shape != DefaultShape && o.Shape != AlternativeShape:
		return o, fmt.Errorf("shape must be %s or %s, not %q", DefaultShape, AlternativeShape, o.Shape)
	case !(o.Speed >= 1): // written so that NaN fails too
		return o, fmt.Errorf("speed must be 1 or more, not %v", o.Speed)
	case o.Concurrency < 0:
		return o, fmt.Errorf("concurrency must be 1 or more, not %d", o.Concurrency)
	case o.Timeout < 0:
		return o, fmt.Errorf("timeout must be positive, not %v", o.Timeout)
	}
	return o, nil
}

// Simulator is one KDPika organization in one environment, held in memory.
type Simulator struct {
	opts    Options
	client  *http.Client
	server  *http.Server // nil unless made by Start
	url     string
	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	ids      *rand.Rand
	dice     *rand.Rand // apart from ids, so that switches do not change the IDs
	switches Switches

	licenses  map[string]License
	outdated  map[string][]outdatedState
	limiter   *rate.Limiter
	getCalls  int
	callsByID map[string]int
	onGet     func(ctx context.Context, licenseID string)
	holds     map[string][]*Hold

	endpoints  []*endpoint
	deliveries []*delivery // a delivery's ID is its index plus one
	due        []turn
	senders    int
	unsettled  map[*delivery]struct{}
	settled    chan struct{} // closed when unsettled becomes empty
}

// New returns a simulator that does not listen: serve its Handler yourself.
func New(opts Options) (*Simulator, error) {
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	s := &Simulator{
		opts:      opts,
		client:    newClient(opts),
		ids:       rand.New(rand.NewPCG(opts.Seed, 1)),
		dice:      rand.New(rand.NewPCG(opts.Seed, 2)),
		licenses:  map[string]License{},
		outdated:  map[string][]outdatedState{},
		callsByID: map[string]int{},
		holds:     map[string][]*Hold{},
		unsettled: map[*delivery]struct{}{},
	}
	if err := s.SetSwitches(opts.Switches); err != nil {
		return nil, err
	}
	for i, e := range opts.Endpoints {
		if err := s.SetEndpoint(e); err != nil {
			return nil, err
		}
		if len(s.endpoints) == i {
			return nil, fmt.Errorf("two endpoints are named %q", cmp.Or(e.Name, DefaultEndpoint))
		}
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s, nil
}

// Start returns a simulator that serves its Handler on opts.Addr.
func Start(opts Options) (*Simulator, error) {
	s, err := New(opts)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", s.opts.Addr)
	if err != nil {
		s.Close()
		return nil, err
	}
	s.url = "http://" + listener.Addr().String()
	s.server = &http.Server{Handler: s.Handler(), ReadHeaderTimeout: time.Minute}
	s.running.Go(func() {
		if err := s.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.opts.Logger.Error("stopped listening", "error", err)
		}
	})
	return s, nil
}

// Close stops listening, cuts off attempts in flight and drops those to come.
// It may be called more than once.
func (s *Simulator) Close() {
	s.mu.Lock()
	s.cancel()
	for d := range s.unsettled {
		d.cancelTurn()
	}
	s.mu.Unlock()
	if s.server != nil {
		s.server.Close()
	}
	s.running.Wait()
}

// Handler serves the license API, and the control API under /control/.
func (s *Simulator) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/control/", s.controlHandler())
	mux.HandleFunc("GET "+s.opts.Shape.Route(), s.getLicense)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		failure(http.StatusNotFound, "NOT_FOUND", "No such route.").write(w)
	})
	return mux
}

// URL is the origin of a simulator made by Start, such as http://127.0.0.1:41234.
func (s *Simulator) URL() string { return s.url }

// APIKey is the bearer token that get license demands.
func (s *Simulator) APIKey() string { return s.opts.APIKey }

// Environment is "sandbox" or "live".
func (s *Simulator) Environment() string { return s.opts.Environment }

// Seed is the seed in use, for repeating a run that was given none.
func (s *Simulator) Seed() uint64 { return s.opts.Seed }

// newID needs s.mu.
func (s *Simulator) newID(prefix string) string {
	return fmt.Sprintf("%s_%016x%08x", prefix, s.ids.Uint64(), s.ids.Uint32())
}

// bound returns a context that also ends at Close.
func (s *Simulator) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(s.ctx, cancel)
	return ctx, func() { stop(); cancel() }
}
