package faulttest

import (
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/servertest"
	"github.com/licensehook/licensehook/server/simulator"
)

func TestConcurrentFirstStartsMakeOneAdminToken(t *testing.T) {
	t.Parallel()
	replicas, _ := startReplicas(t, newPostgres(t), "LICENSEHOOK_ADMIN_TOKEN=")
	var written []string
	for _, r := range replicas {
		if secret, err := os.ReadFile(filepath.Join(r.dir, "licensehook.admin-token")); err == nil {
			written = append(written, strings.TrimSpace(string(secret)))
		}
	}
	if len(written) != 1 {
		t.Fatalf("%d replicas wrote a token", len(written))
	}
	for _, r := range replicas {
		if tokens := must(r.dial(written[0]).Access.ListTokens(t.Context(), &pb.ListTokensRequest{}))(t).Tokens; len(tokens) != 1 {
			t.Errorf("%s lists %v", r.name, tokens)
		}
	}
}

func TestOneEventAtEveryReplicaAtOnce(t *testing.T) {
	t.Parallel()
	replicas, _ := startReplicas(t, newPostgres(t))
	const events = 20
	for range events {
		e := replicas[0].newEvent()
		var sending sync.WaitGroup
		statuses := make([]int, 6)
		for i := range statuses {
			sending.Go(func() { statuses[i] = replicas[i%3].post([]simulator.Event{e, e.Conflicting()}[i%2]) })
		}
		sending.Wait()
		if slices.Sort(statuses); !slices.Equal(statuses, []int{202, 202, 202, 204, 204, 204}) {
			t.Fatalf("three copies each of two bodies got %v", statuses)
		}
	}
	c := replicas[0].Client
	if stored, conflicts := checkStored(t, c, nil), statusOf(t, c).Sources[0].OpenQuarantine; stored != events || conflicts != events {
		t.Errorf("there are %d events and %d conflicts, want %d of each", stored, conflicts, events)
	}
}

// A waiting worker also looks every two seconds. A wait shorter than that, which
// returns an item before it is over, was ended by the other replica's commit.
func TestWorkerWakesForAnotherReplicasCommit(t *testing.T) {
	t.Parallel()
	replicas, _ := startReplicas(t, newPostgres(t))
	sender, worker := replicas[0], replicas[1]
	wakes := func() bool {
		const wait = 1900 * time.Millisecond
		e := sender.newEvent()
		var posting sync.WaitGroup
		defer posting.Wait()
		posting.Go(func() {
			time.Sleep(300 * time.Millisecond)
			sender.post(e)
		})
		began := time.Now()
		items := must(worker.Work.LeaseWork(t.Context(), &pb.LeaseWorkRequest{
			Queue: "default", MaxItems: 100, LeaseDuration: longHold, Wait: durationpb.New(wait),
		}))(t).Items
		return time.Since(began) < wait && len(items) == 1 && items[0].Event.EventId == e.ID
	}
	servertest.Eventually(t, "a worker to wake", wakes)
	worker.poison(`{"type": "timeout", "attributes": {"timeout": 0}}`)
	worker.cure()
	servertest.Eventually(t, "the replica to reconnect", func() bool {
		_, err := worker.Work.LeaseWork(t.Context(), &pb.LeaseWorkRequest{Queue: "default"})
		return err == nil
	})
	worker.awaitReady(true)
	servertest.Eventually(t, "a worker to wake after its replica lost every connection", wakes)
}

func TestTokensAndSignInsHoldOnEveryReplica(t *testing.T) {
	t.Parallel()
	replicas, _ := startReplicas(t, newPostgres(t))
	made := must(replicas[0].Access.CreateToken(t.Context(), &pb.CreateTokenRequest{Name: "on call", Role: pb.Role_ROLE_OPERATOR}))(t)
	// A cookie is sent to every port of its host, as it would be to a load balancer.
	browser := &http.Client{Jar: must(cookiejar.New(nil))(t)}
	defer browser.CloseIdleConnections()
	call := func(r *replica, method, path, token string) int {
		request := must(http.NewRequest(method, r.at.Load().Console+path, nil))(t)
		if token != "" {
			request.Header.Set("Authorization", "Bearer "+token)
		}
		return statusOfCall(browser.Do(request))
	}
	expect := func(after string, signIn int, token codes.Code) {
		t.Helper()
		for _, r := range replicas {
			_, err := r.dial(made.Secret).Access.GetCaller(t.Context(), &pb.GetCallerRequest{})
			if got := call(r, http.MethodGet, "/v1/caller", ""); got != signIn || status.Code(err) != token {
				t.Errorf("after %s, %s answers the browser with %d and the token with %v", after, r.name, got, err)
			}
		}
	}
	call(replicas[1], http.MethodPost, "/v1/caller:signIn", made.Secret)
	expect("signing in", http.StatusOK, codes.OK)
	console := must(url.Parse(replicas[1].at.Load().Console))(t)
	cookies := browser.Jar.Cookies(console)
	call(replicas[2], http.MethodPost, "/v1/caller:signOut", "")
	browser.Jar.SetCookies(console, cookies)
	expect("signing out", http.StatusUnauthorized, codes.OK)
	call(replicas[2], http.MethodPost, "/v1/caller:signIn", made.Secret)
	expect("signing in again", http.StatusOK, codes.OK)
	must(replicas[0].Access.RevokeToken(t.Context(), &pb.RevokeTokenRequest{Id: made.Token.Id, Note: "left"}))(t)
	expect("revoking", http.StatusUnauthorized, codes.Unauthenticated)
}

// announceToAll has each replica hear of its share of n new licenses.
func announceToAll(t *testing.T, replicas []*replica, n int) {
	for i := range n {
		r := replicas[i%len(replicas)]
		r.expect(http.StatusNoContent, must(r.sim.Create(simulator.License{}, simulator.Silent))(t))
	}
}

func TestReplicasShareTheVendorsRate(t *testing.T) {
	t.Parallel()
	const perSecond = 10
	replicas, _ := startReplicas(t, newPostgres(t), fmt.Sprint("LICENSEHOOK_API_RATE=", perSecond))
	sim, began := replicas[0].sim, time.Now()
	announceToAll(t, replicas, 30)
	servertest.Eventually(t, "30 fetches", func() bool {
		calls := sim.GetCalls()
		if elapsed := time.Since(began); float64(calls) > 1+perSecond*elapsed.Seconds() {
			t.Fatalf("the vendor got %d calls in %s", calls, elapsed)
		}
		return calls >= 30
	})
}

func TestReplicasShareThePauseAfter429(t *testing.T) {
	t.Parallel()
	replicas, _ := startReplicas(t, newPostgres(t))
	sim := replicas[0].sim
	check(t, sim.SetSwitches(simulator.Switches{RateLimited: true, RetryAfter: 5 * time.Minute}))
	announceToAll(t, replicas, 1)
	for _, r := range replicas {
		servertest.Eventually(t, r.name+" to show the pause", func() bool { return statusOf(t, r.Client).Sources[0].FetchesPausedUntil != nil })
	}
	announceToAll(t, replicas, 30)
	// A replica that starts now has never seen a 429.
	replicas[2].stop()
	replicas[2].start()
	for _, r := range replicas {
		if _, err := r.Licenses.Reconcile(t.Context(), &pb.ReconcileRequest{LicenseId: licenseID(0)}); !strings.Contains(fmt.Sprint(err), "rate limit") {
			t.Errorf("%s answers a manual fetch with %v", r.name, err)
		}
	}
	if calls := sim.GetCalls(); calls != 1 {
		t.Errorf("the vendor got %d calls", calls)
	}
}
