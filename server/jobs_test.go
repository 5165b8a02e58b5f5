package server_test

import (
	"database/sql"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/servertest"
	"github.com/licensehook/licensehook/server/simulator"
)

func TestAPurgedEventIsStillKnown(t *testing.T) {
	r := newRig(t, func(c *config.Config) { c.Retention = 50 * time.Millisecond })
	e := madeUp("evt_1", "order.paid", "")
	r.accept(e)
	r.complete(r.lease())
	r.await("GetEvent", fields{"event_id": e.ID}, fields{"body_purged": true})
	r.await("ListWorkItems", nil, fields{"items.#": 0})
	r.accept(e)
	r.answers(http.StatusAccepted, r.signed(e.Conflicting()))
	r.holds(1, 0, 1)
}

func TestAScheduledBackupIsServedWithWorkHeldAndVersionsRising(t *testing.T) {
	r := newRig(t)
	license := fields{"license_id": r.purchase(simulator.License{ID: "lic_1"})}
	r.await("GetLicense", license, fields{"access": "ACCESS_GRANTED"})
	folder := filepath.Join(t.TempDir(), "backups")
	r.ok(os.WriteFile(folder, nil, 0o600))
	r.reload(func(c *config.Config) {
		c.Backup = config.Backup{Directory: folder, Interval: 50 * time.Millisecond, Keep: 1}
	})
	r.needs("JOB_FAILING").has(fields{"subject": "backup"})
	r.ok(os.Remove(folder))
	r.noLongerNeeds("JOB_FAILING")
	servertest.Eventually(t, "four backups", func() bool { return strings.Count(r.Log(), "wrote a backup") >= 4 })
	r.reload(func(c *config.Config) { c.Backup.Directory = "" })
	backups, _ := filepath.Glob(filepath.Join(folder, "*.db"))
	if len(backups) != 1 {
		t.Fatalf("kept %v", backups)
	}

	email := fields{"license_id": "lic_1", "effect": "email", "once": true}
	r.call("FinishOperation", fields{"token": r.call("BeginOperation", email).text("token"), "outcome": "OUTCOME_SUCCEEDED"})
	r.event(r.Sim.Revoke("lic_1", simulator.Silent))
	seen := r.call("Reconcile", license).Get("version").Int()

	r.Config.Database = config.Secret(backups[0])
	r.restart()
	r.needs("RESTORE_UNCONFIRMED")
	r.accept(madeUp("evt_later", "order.paid", ""))
	r.nothingToLease()
	r.try("BeginOperation", email).fails(codes.FailedPrecondition, "RESTORE_UNCONFIRMED")
	if view := r.await("GetLicense", license, fields{"access": "ACCESS_DENIED"}); view.Get("version").Int() <= seen {
		t.Errorf("workers have seen version %d: %v", seen, view)
	}
	r.call("RecordOperation", fields{"license_id": "lic_1", "effect": "email", "once": true, "note": "in the mail log"})
	r.call("ConfirmRestore", fields{"note": "checked"})
	r.call("ListAudit", nil).has(fields{"entries.0.action": "restore.confirm"})
	r.noLongerNeeds("RESTORE_UNCONFIRMED")
	r.lease()
	r.call("BeginOperation", email).has(fields{"decision": "DECISION_DONE"})
}

func TestTroubleAndItsEndAreEachAnnouncedOnceWhileTheHeartbeatGoesOn(t *testing.T) {
	messages, beats := make(chan string, 100), make(chan struct{})
	listener := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.URL.Path == "/notify" {
			messages <- string(body)
			return
		}
		select {
		case beats <- struct{}{}:
		default:
		}
	}))
	t.Cleanup(listener.Close)
	r := newRig(t, func(c *config.Config) {
		c.NotifyURL, c.HeartbeatURL = config.Secret(listener.URL+"/notify"), config.Secret(listener.URL+"/beat")
		c.Attention.CheckInterval, c.HeartbeatInterval = 20*time.Millisecond, 20*time.Millisecond
	})
	next := func(want string) {
		t.Helper()
		if got := <-messages; !strings.HasPrefix(got, `{"`) || !strings.Contains(got, `"text":"licensehook `+want) {
			t.Fatalf("want %q, got %s", want, got)
		}
		for range 5 {
			<-beats
		}
	}
	entry := r.quarantine(madeUp("evt_1", "order.paid", ""))
	next("needs attention: 1 delivery is in quarantine")
	r.call("DismissQuarantine", fields{"id": entry})
	next("has recovered")
	r.doubt("renew")
	next("needs attention: 1 operation")
}

func TestAStoreThatCannotCommitAnswers503AndNeedsAttention(t *testing.T) {
	onlyOnSQLite(t)
	r := newRig(t, func(c *config.Config) { c.Limits.CommitTimeout = 2 * time.Second })
	other, err := sql.Open("sqlite", string(r.Config.Database)+"?_txlock=immediate&_pragma=busy_timeout(30000)")
	r.ok(err)
	defer other.Close()
	lock, err := other.Begin()
	r.ok(err)
	e := madeUp("evt_1", "order.paid", "")
	r.answers(http.StatusServiceUnavailable, r.signed(e))
	ready := func() bool {
		return r.do(r.request(http.MethodGet, r.IngressURL()+"/readyz", nil)).status == http.StatusOK
	}
	servertest.Eventually(t, "not ready", func() bool { return !ready() })
	r.needs("STORE_FAILING").has(fields{"critical": true})
	r.rejected("unavailable", 1)
	r.ok(lock.Rollback())
	r.noLongerNeeds("STORE_FAILING")
	r.accept(e)
	r.holds(1, 1, 0)
}

func TestStatisticsAndMetricsCountDeliveriesUnderFixedLabels(t *testing.T) {
	r := newRig(t)
	e := madeUp("evt_STRANGE", "STRANGE.name", "")
	r.accept(e, e, e)
	r.answers(http.StatusAccepted, r.signed(e.Conflicting()))
	r.answers(http.StatusNotFound, r.delivery("/webhooks/STRANGE", "s", e))
	r.complete(r.lease())
	r.try("LeaseWork", fields{"queue": "STRANGE"}).fails(codes.NotFound, "QUEUE_NOT_FOUND")
	for _, span := range []string{"SPAN_HOUR", "SPAN_DAY", "SPAN_WEEK"} {
		for series, want := range map[string]int64{"accepted": 1, "duplicate": 2, "quarantined": 1, "rejected": 1, "done": 1} {
			servertest.Eventually(t, span+" "+series, func() bool {
				var sum int64
				for _, n := range r.call("GetStatistics", fields{"span": span}).Get("points.#." + series).Array() {
					sum += n.Int()
				}
				return sum == want
			})
		}
	}
	r.as("").rest(http.MethodGet, "/metrics", "").fails(codes.Unauthenticated, "TOKEN_MISSING")
	text := r.do(r.consoleRequest(http.MethodGet, "/metrics", "")).body
	for _, line := range []string{`deliveries_total{endpoint="default",verdict="duplicate"} 2`, `attention{kind="open_quarantine"} 1`, "ready 1"} {
		if !strings.Contains(text, "licensehook_"+line) {
			t.Errorf("the metrics lack %s", line)
		}
	}
	if strings.Contains(text, "STRANGE") {
		t.Error("a request's text became a label")
	}
}
