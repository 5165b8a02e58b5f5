package faulttest

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/servertest"
)

func TestReloadDropsNoDelivery(t *testing.T) {
	t.Parallel()
	const rotated = "made-up-rotated-secret"
	p := newProcess(t, newVendor(t), newSQLite(t), "")
	p.write("previous", "made-up-older-secret")
	p.env = append(p.env, "LICENSEHOOK_PREVIOUS_SECRET_FILE=previous")
	p.start()
	l := startLoad(t, p)
	expect := func(secret string, want int) {
		t.Helper()
		e := p.newEvent()
		if got := p.postWith(vendorHTTP, secret, e); got != want {
			t.Fatalf("a delivery signed with %s got %d, want %d", secret, got, want)
		} else if got == http.StatusNoContent {
			l.record(e, got)
		}
		l.awaitMore(10)
	}
	expect(rotated, http.StatusUnauthorized)
	expect("made-up-older-secret", http.StatusNoContent)

	p.write("secret", rotated+"\n")
	p.write("previous", servertest.Secret)
	p.signal(syscall.SIGHUP)
	p.awaitLog("reloaded the configuration", 1)
	expect(rotated, http.StatusNoContent)
	expect("made-up-older-secret", http.StatusUnauthorized)

	for i, bad := range []struct{ secret, config, why string }{
		{"made-up-unused-secret", "limits: [", "licensehook.yaml"},
		{"made-up-unused-secret", "retension: 1d", "did you mean retention"},
		{"made-up-unused-secret", "limits: {connections: 99}", "only a restart can change limits.connections"},
		{"\n", "", "empty"},
	} {
		p.write("secret", bad.secret)
		p.write("licensehook.yaml", baseConfig+bad.config)
		p.signal(syscall.SIGHUP)
		p.awaitLog("the reload was refused", i+1)
		p.awaitLog(bad.why, 1)
		expect(rotated, http.StatusNoContent)
		expect("made-up-unused-secret", http.StatusUnauthorized)
	}
	if l.finish(); len(l.failures) > 0 {
		t.Errorf("deliveries failed: %v", l.failures)
	}
	if strings.Contains(p.log.String(), "made-up-") {
		t.Error("the log has a secret")
	}
}

func TestTerminationAnswersWhatIsUnderWay(t *testing.T) {
	t.Parallel()
	p := serve(t, newVendor(t), newSQLite(t), "")
	must(p.Work.PauseQueue(t.Context(), &pb.PauseQueueRequest{Queue: "default", Note: "keeps a lease waiting"}))(t)
	polled := make(chan error, 1)
	go func() {
		_, err := p.Work.LeaseWork(t.Context(), &pb.LeaseWorkRequest{Queue: "default", Wait: durationpb.New(time.Minute)})
		polled <- err
	}()
	servertest.Eventually(t, "the worker to wait", func() bool { return statusOf(t, p.Client).Queues[0].LastLeaseAt != nil })
	l := startLoad(t, p)
	l.awaitMore(50)

	// The interim answer shows that the request has reached its handler.
	e, conn := p.newEvent(), p.connect()
	must(conn.Write(bytes.Replace(bytes.TrimSuffix(rawRequest(servertest.Secret, e, false), e.Body), []byte("Host:"), []byte("Expect: 100-continue\r\nHost:"), 1)))(t)
	if got := readStatus(conn); got != http.StatusContinue {
		t.Fatalf("got %d before the body", got)
	}
	p.at.Store(nil)
	p.signal(syscall.SIGTERM)
	if err := <-polled; err != nil {
		t.Errorf("the waiting worker got %v", err)
	}
	must(conn.Write(e.Body))(t)
	if !l.record(e, readStatus(conn)) {
		t.Error("the delivery under way was not accepted")
	}
	if status := p.wait(); status != 0 {
		t.Errorf("the exit status is %d", status)
	}
	p.start()
	l.finish()
}

func TestSecondServerOnOneFileIsRefused(t *testing.T) {
	t.Parallel()
	file := newSQLite(t)
	first := serve(t, newVendor(t), file, "")
	check(t, os.Symlink(file, file+".link"))
	for _, name := range []string{file, file + ".link"} {
		newProcess(t, first.sim, name, "").refuses("another licensehook is using it", "serve")
	}
	first.expect(http.StatusNoContent, first.newEvent())
}

func TestRecoverTheAdminToken(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, newDatabase func(testing.TB) string) {
		p := newProcess(t, newVendor(t), newDatabase(t), "admin_token_path: first-token")
		p.env = append(p.env, "LICENSEHOOK_ADMIN_TOKEN=")
		p.start()
		path := filepath.Join(p.dir, "first-token")
		expectPrivate(t, path)
		lost := p.dial(strings.TrimSpace(string(must(os.ReadFile(path))(t))))
		id := must(lost.Access.GetCaller(t.Context(), &pb.GetCallerRequest{}))(t).Id

		admin := p.dial(p.run("tokens", "recover"))
		must(admin.Access.RevokeToken(t.Context(), &pb.RevokeTokenRequest{Id: id, Note: "lost"}))(t)
		if _, err := lost.Access.GetCaller(t.Context(), &pb.GetCallerRequest{}); err == nil {
			t.Error("the lost token still works")
		}
		if entries := must(admin.Access.ListAudit(t.Context(), &pb.ListAuditRequest{Actor: "tokens recover"}))(t).Entries; len(entries) != 1 {
			t.Errorf("the audit log has %v", entries)
		}
		p.refuses("mistyped.db", "tokens", "recover", "--database", "mistyped.db")
	})
}

func expectPrivate(t *testing.T, path string) {
	t.Helper()
	if mode := must(os.Stat(path))(t).Mode(); mode != 0o600 {
		t.Errorf("%s has mode %s", filepath.Base(path), mode)
	}
}
