package faulttest

import (
	"context"
	"flag"
	"net/http"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/servertest"
	"github.com/licensehook/licensehook/store/postgres/pgtest"
)

var failovers = flag.Int("failovers", 2, "how often PostgreSQL fails over to its synchronous standby")

// pair is a primary and its standby. The URL names both, in the same order throughout.
type pair struct {
	t                *testing.T
	primary, standby *pgtest.Cluster
	url              string
}

func newPair(t *testing.T, synchronous bool) *pair {
	p := &pair{t: t, primary: pgtest.Start(t), standby: pgtest.Start(t)}
	p.url = strings.Replace(p.primary.Database(t), p.primary.Addr, p.primary.Addr+","+p.standby.Addr, 1)
	if synchronous {
		// With this default, only a transaction that asks for it waits.
		check(t, p.primary.Set(t.Context(), "synchronous_commit", "local"))
		check(t, p.primary.Set(t.Context(), "synchronous_standby_names", "*"))
	}
	check(t, p.standby.Follow(p.primary))
	return p
}

// failOver loses the primary, and brings it back as the standby.
func (p *pair) failOver(meanwhile ...func() error) {
	check(p.t, p.primary.Crash())
	for _, step := range meanwhile {
		check(p.t, step())
	}
	check(p.t, p.standby.Promote())
	p.primary, p.standby = p.standby, p.primary
	check(p.t, p.standby.Follow(p.primary))
}

func TestFailoversToASynchronousStandbyLoseAndHoldNothing(t *testing.T) {
	t.Parallel()
	databases, sim := newPair(t, true), newVendor(t)
	replicas := []*process{serve(t, sim, databases.url, ""), serve(t, sim, databases.url, "")}
	l := startLoad(t, replicas...)
	l.startWorkers()
	for range *failovers {
		l.awaitMore(100)
		databases.failOver()
	}
	l.awaitMore(100)
	for _, r := range replicas {
		r.awaitReady(true)
		r.expectHeld(false)
	}
	l.finishWork()
}

func TestAFailoverToALaggingStandbyHoldsWork(t *testing.T) {
	t.Parallel()
	databases, sim := newPair(t, false), newVendor(t)
	replicas := []*process{serve(t, sim, databases.url, ""), serve(t, sim, databases.url, "")}
	l := startLoad(t, replicas...)
	l.startWorkers()
	l.awaitMore(100)
	check(t, databases.standby.Crash())
	replicas[1].perform("email")
	l.awaitMore(100)
	databases.failOver(databases.standby.Up)
	l.awaitMore(100)
	for _, r := range replicas {
		r.awaitReady(true)
		r.expectHeld(true)
	}
	l.expectNoRepeats()

	must(replicas[0].Status.ConfirmRestore(t.Context(), &pb.ConfirmRestoreRequest{Note: "checked"}))(t)
	replicas[1].stop()
	replicas[1].start()
	replicas[1].expectHeld(false)
}

func TestAFailoverThatNoServerSawIsAskedAbout(t *testing.T) {
	t.Parallel()
	databases := newPair(t, true)
	p := serve(t, newVendor(t), databases.url, "")
	p.stop()
	databases.failOver()
	p.start()
	p.expectHeld(true)
}

func TestNoAnswerRestsOnACommitThatTheStandbyLacks(t *testing.T) {
	t.Parallel()
	databases := newPair(t, true)
	p := serve(t, newVendor(t), databases.url, "")
	check(t, databases.standby.Crash())
	// Cancelling a commit that waits for the standby leaves it standing on the primary alone, as a timeout would.
	admin := connect(t, databases.primary.URL())
	unanswered := func(call func(context.Context) error) {
		t.Helper()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := call(ctx); status.Code(err) != codes.DeadlineExceeded && status.Code(err) != codes.Unavailable {
			t.Fatalf("got %v, want no answer", err)
		}
	}
	giveUp := func() {
		must(admin.Exec(t.Context(), "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'"))(t)
	}
	begin := beginning("renewal")
	begin.RequestId = "one"
	records := connect(t, databases.url)
	servertest.Eventually(t, "the hold to stand on the primary alone", func() (stands bool) {
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		defer cancel()
		if reply, err := p.Operations.BeginOperation(ctx, begin); err == nil {
			t.Fatalf("with no standby, got %v", reply)
		}
		giveUp()
		check(t, records.QueryRow(t.Context(), "SELECT count(*) > 0 FROM operations").Scan(&stands))
		return stands
	})
	for _, call := range []func(context.Context) error{
		func(ctx context.Context) error { _, err := p.Operations.BeginOperation(ctx, begin); return err },
		func(ctx context.Context) error {
			_, err := p.Operations.ListOperations(ctx, &pb.ListOperationsRequest{})
			return err
		},
	} {
		giveUp()
		unanswered(call)
	}
	statusOf(t, p.Client)

	databases.failOver(databases.standby.Up)
	p.awaitReady(true)
	p.expectHeld(false)
	p.perform("renewal")
}

func TestTheMetricsAndANoticeGetThroughWhilePostgresIsDown(t *testing.T) {
	t.Parallel()
	cluster, chat := pgtest.Start(t), servertest.NewChat(t)
	p := serve(t, newVendor(t), cluster.Database(t), "attention: {check_interval: 50ms}\nnotify_url: "+chat.URL)
	token := must(p.Access.CreateToken(t.Context(), &pb.CreateTokenRequest{Name: "prometheus", Role: pb.Role_ROLE_VIEWER}))(t).Secret
	scrape := func(token string) int {
		request := must(http.NewRequest(http.MethodGet, p.at.Load().Console+"/metrics", nil))(t)
		request.Header.Set("Authorization", "Bearer "+token)
		return statusOfCall(vendorHTTP.Do(request))
	}
	scrape(token)
	check(t, cluster.Crash())
	chat.Await(t, "The database refuses writes")
	if seen, stranger := scrape(token), scrape("lht_unseen"); seen != http.StatusOK || stranger != http.StatusServiceUnavailable {
		t.Errorf("a token that was seen gets %d, and another %d", seen, stranger)
	}
	check(t, cluster.Up())
	chat.Await(t, "has recovered from: The database refuses writes")
}
