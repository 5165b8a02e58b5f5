package server_test

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/servertest"
	"github.com/licensehook/licensehook/server/simulator"
)

// rig is a running server as one caller sees it.
type rig struct {
	*servertest.Server
	t        *testing.T
	token    string
	overREST bool
	conn     *grpc.ClientConn
	web      *http.Client
}

// newRig makes the test parallel, and gives it a server of its own with the admin as caller.
func newRig(t *testing.T, options ...func(*config.Config)) *rig {
	t.Helper()
	t.Parallel()
	return startRig(t, servertest.Start(t, withDatabase(t, options...)...))
}

func startRig(t *testing.T, s *servertest.Server) *rig {
	r := &rig{Server: s, t: t, token: s.Token, web: &http.Client{
		Transport:     &http.Transport{MaxIdleConnsPerHost: 64},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	t.Cleanup(r.web.CloseIdleConnections)
	r.dial()
	return r
}

// overBoth runs a test over gRPC and over REST, each on its own server.
func overBoth(t *testing.T, test func(*testing.T, *rig), options ...func(*config.Config)) {
	t.Parallel()
	for _, transport := range []string{"gRPC", "REST"} {
		t.Run(transport, func(t *testing.T) {
			r := newRig(t, options...)
			r.overREST = transport == "REST"
			test(t, r)
		})
	}
}

func (r *rig) dial() {
	conn, err := grpc.NewClient("passthrough:///"+r.GRPCAddr(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	r.ok(err)
	r.conn = conn
	r.t.Cleanup(func() { conn.Close() })
}

func (r *rig) ok(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) restart() {
	r.t.Helper()
	r.Restart(r.t)
	r.dial()
}

func (r *rig) reload(change func(*config.Config)) {
	r.t.Helper()
	change(r.Config)
	r.ok(r.Reload(r.t.Context(), r.Config.Clone()))
}

// as is the same server for another caller.
func (r *rig) as(token string) *rig {
	other := *r
	other.token = token
	return &other
}

// asNew makes a token, and returns its caller and its ID.
func (r *rig) asNew(role string, more fields) (*rig, string) {
	r.t.Helper()
	request := fields{"name": "a " + role, "role": "ROLE_" + strings.ToUpper(role)}
	for name, value := range more {
		request[name] = value
	}
	made := r.call("CreateToken", request)
	return r.as(made.text("secret")), made.text("token.id")
}

type response struct {
	status int
	body   string
	header http.Header
}

// do may be called from any goroutine.
func (r *rig) do(request *http.Request) response {
	r.t.Helper()
	got, err := r.web.Do(request)
	if err != nil {
		r.t.Error(err)
		return response{}
	}
	defer got.Body.Close()
	body, err := io.ReadAll(got.Body)
	if err != nil {
		r.t.Error(err)
	}
	return response{got.StatusCode, string(body), got.Header}
}

// madeUp is a sandbox event, about no license if licenseID is empty.
func madeUp(id, name, licenseID string) simulator.Event {
	data := "{}"
	if licenseID != "" {
		data = fmt.Sprintf(`{"license_id":%q}`, licenseID)
	}
	return simulator.Event{ID: id, Name: name, Body: fmt.Appendf(nil, `{"id":%q,"event":%q,"environment":"sandbox","data":%s}`, id, name, data)}
}

// delivery is the vendor's request for an event, for a test to alter.
func (r *rig) delivery(path, secret string, e simulator.Event) *http.Request {
	request := r.request(http.MethodPost, r.IngressURL()+path, e.Body)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-LMP-Event-ID", e.ID)
	request.Header.Set("X-LMP-Event", e.Name)
	request.Header.Set("X-LMP-Signature", simulator.Sign(secret, time.Now(), e.Body))
	return request
}

func (r *rig) signed(e simulator.Event) *http.Request {
	return r.delivery("/webhooks/default", servertest.Secret, e)
}

func (r *rig) signedAt(e simulator.Event, at time.Time) *http.Request {
	request := r.signed(e)
	request.Header.Set("X-LMP-Signature", simulator.Sign(servertest.Secret, at, e.Body))
	return request
}

// answers also checks that the ingress says no more than its status.
func (r *rig) answers(want int, request *http.Request) {
	r.t.Helper()
	if got := r.do(request); got.status != want || got.body != "" && got.body != http.StatusText(want)+"\n" {
		r.t.Errorf("%s %s (%s) got %d %q, want %d", request.Method, request.URL.Path, request.Header.Get("X-LMP-Event-ID"), got.status, got.body, want)
	}
}

func (r *rig) accept(events ...simulator.Event) {
	r.t.Helper()
	for _, e := range events {
		r.answers(http.StatusNoContent, r.signed(e))
	}
}

// event takes what the simulator's changes return.
func (r *rig) event(e simulator.Event, err error) simulator.Event {
	r.t.Helper()
	r.ok(err)
	return e
}

func (r *rig) flip(change func(*simulator.Switches)) { r.ok(r.Sim.Flip(change)) }

// purchase creates a license at the vendor, delivers its event and maps it to line 1 of its own order.
func (r *rig) purchase(l simulator.License) string {
	r.t.Helper()
	created := r.event(r.Sim.Create(l, simulator.Silent))
	r.accept(created)
	r.call("PutMapping", fields{"source": "default", "license_id": created.License.ID, "order_id": "order of " + created.License.ID, "line_id": "1"})
	return created.License.ID
}

// lease waits for the default queue's next item.
func (r *rig) lease() reply {
	r.t.Helper()
	return r.call("LeaseWork", fields{"queue": "default", "wait": "30s"}).has(fields{"items.#": 1}).at("items.0")
}

func (r *rig) complete(item reply) reply {
	r.t.Helper()
	r.call("CompleteWork", item.lease()).has(fields{"lost_lease_tokens.#": 0})
	return item
}

func (r *rig) nothingToLease() {
	r.t.Helper()
	r.call("LeaseWork", fields{"queue": "default"}).has(fields{"items.#": 0})
}

// lease is a request that names a leased item.
func (a reply) lease() fields { return fields{"lease_tokens": []string{a.text("lease_token")}} }

// quarantine delivers an event with a wrong header, and returns its entry's ID.
func (r *rig) quarantine(e simulator.Event) string {
	r.t.Helper()
	request := r.signed(e)
	request.Header.Set("X-LMP-Event", "another.name")
	r.answers(http.StatusBadRequest, request)
	return r.call("ListQuarantine", fields{"event_id": e.ID}).text("entries.0.id")
}

// kill fails the next item for good, and returns its ID.
func (r *rig) kill(why string) string {
	r.t.Helper()
	item := r.lease()
	r.call("FailWork", fields{"lease_tokens": []string{item.text("lease_token")}, "error": why, "permanent": true})
	return item.text("id")
}

// doubt leaves an operation uncertain, and returns its ID.
func (r *rig) doubt(effect string) string {
	r.t.Helper()
	begun := r.call("BeginOperation", fields{"source": "default", "order_id": "o-1", "line_id": "1", "effect": effect, "once": true})
	return r.call("FinishOperation", fields{"token": begun.text("token"), "outcome": "OUTCOME_UNKNOWN"}).text("operation.id")
}

func containing(text string) *regexp.Regexp { return regexp.MustCompile(regexp.QuoteMeta(text)) }

var anything = regexp.MustCompile(`.`)
