package server_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/internal/ingress"
	"github.com/licensehook/licensehook/server/servertest"
	"github.com/licensehook/licensehook/server/simulator"
)

func notifying(chat *servertest.Chat) func(*config.Config) {
	return func(c *config.Config) {
		c.NotifyURL, c.ConsoleURL, c.Attention.CheckInterval = config.Secret(chat.URL), "https://console.example.com", 20*time.Millisecond
	}
}

func (r *rig) metrics() string { return r.do(r.consoleRequest(http.MethodGet, "/metrics", "")).body }

// writeCertificate writes a certificate that lasts 90 days, and its key, to one file.
func writeCertificate(t *testing.T, path string, left time.Duration) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{NotBefore: time.Now().Add(left - 90*24*time.Hour), NotAfter: time.Now().Add(left)}
	certificate, _ := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, _ := x509.MarshalPKCS8PrivateKey(private)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestACertificateThatFailsNeedsAttentionAndSilencesTheHeartbeat(t *testing.T) {
	var beats atomic.Int64
	monitor, chat := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { beats.Add(1) })), servertest.NewChat(t)
	t.Cleanup(monitor.Close)
	path := filepath.Join(t.TempDir(), "ingress.pem")
	writeCertificate(t, path, -time.Hour)
	r := newRig(t, notifying(chat), func(c *config.Config) {
		c.TLS.CertFile, c.TLS.KeyFile, c.HeartbeatURL, c.HeartbeatInterval = path, path, config.Secret(monitor.URL), time.Millisecond
	})
	r.needs("CERTIFICATE").has(fields{"critical": true})
	chat.Await(t, "certificate has expired")
	if text := r.metrics(); beats.Load() != 0 || !strings.Contains(text, `attention{kind="certificate"} 1`) || !strings.Contains(text, "certificate_expiry_timestamp_seconds 1") {
		t.Errorf("%d beats, and the metrics are:\n%s", beats.Load(), text)
	}

	writeCertificate(t, path, 48*time.Hour)
	chat.Await(t, "about to expire")
	servertest.Eventually(t, "the heartbeat", func() bool { return beats.Load() > 0 })
	writeCertificate(t, path, 60*24*time.Hour)
	r.noLongerNeeds("CERTIFICATE")
}

func TestACertificateThatIsNeverIssuedNeedsAttention(t *testing.T) {
	authority := httptest.NewTLSServer(http.NotFoundHandler())
	t.Cleanup(authority.Close)
	r := newRig(t, func(c *config.Config) {
		c.TLS.ACME = config.ACME{Domains: []string{"hooks.example.com"}, Email: "ops@example.com", CA: authority.URL, Storage: filepath.Join(os.TempDir(), "licensehook-acme-"+authority.Listener.Addr().String())}
		// The library may still write there just after the server has stopped.
		t.Cleanup(func() { os.RemoveAll(c.TLS.ACME.Storage) })
	})
	r.needs("CERTIFICATE").has(fields{"critical": true, "title": containing("no certificate")})
}

func TestTroubleThatGrowsIsAnnouncedAgainWithALink(t *testing.T) {
	chat := servertest.NewChat(t)
	r := newRig(t, notifying(chat))
	r.doubt("renew")
	chat.Await(t, "1 operation is uncertain")
	r.doubt("second")
	r.doubt("@channel <https://example.com|third>")
	message := chat.Await(t, "3 operations are uncertain")
	text, link, _ := strings.Cut(message, "\nhttps://console.example.com")
	if link != "/operations?source=default&state=uncertain" || !strings.Contains(text, "second for order o-1") || strings.ContainsAny(text, "@<>") || strings.Contains(text, "://") {
		t.Errorf("the message is %q", message)
	}
}

func TestAStrangersPathNeverReachesChat(t *testing.T) {
	chat := servertest.NewChat(t)
	r := newRig(t, notifying(chat))
	r.answers(http.StatusNotFound, r.delivery("/@channel/STRANGE.example.com", "a guess", madeUp("evt_1", "order.paid", "")))
	r.needs("UNKNOWN_ENDPOINT").has(fields{"cause": containing("STRANGE")})
	if message := chat.Await(t, "no endpoint"); strings.Contains(message, "STRANGE") {
		t.Errorf("the message is %q", message)
	}
}

func TestOnlyTheVendorsDeliveryToThatEndpointEndsItsAlarm(t *testing.T) {
	r := newRig(t)
	r.addShop()
	e := madeUp("evt_1", "order.paid", "")
	r.answers(http.StatusUnauthorized, r.delivery("/webhooks/default", "the vendor's real secret", e))
	r.answers(http.StatusNotFound, r.delivery("/hooks/default", servertest.Secret, e))
	test := r.signed(e)
	test.Header.Set(ingress.HeaderTest, "1")
	r.answers(http.StatusNoContent, test)
	r.answers(http.StatusNoContent, r.toShop(withBody(e, "sandbox", "live")))
	r.call("GetStatus", nil).has(fields{attentionTo("SIGNATURES_FAILING"): anything, attentionTo("UNKNOWN_ENDPOINT"): anything})
	r.accept(e)
	r.call("GetStatus", nil).has(fields{"attention.#": 0})
}

func TestADeliveryThatIsTooLargeNeedsAttentionUntilTheLimitIsRaised(t *testing.T) {
	r := newRig(t, func(c *config.Config) { c.Limits.BodyBytes = 100 })
	r.answers(http.StatusRequestEntityTooLarge, r.signed(madeUp("evt_1", strings.Repeat("long", 20), "")))
	r.accept(madeUp("evt_2", "order.paid", ""))
	r.call("GetStatus", nil).has(fields{"attention.#": 1, "attention.0.title": containing("too large")})
	r.reload(func(c *config.Config) { c.Limits.BodyBytes = 1000 })
	r.noLongerNeeds("DELIVERY_TOO_LARGE")
}

func TestARefusedReloadNeedsAttentionUntilOneSucceeds(t *testing.T) {
	chat := servertest.NewChat(t)
	r := newRig(t, notifying(chat))
	unfilled := r.Config.Clone()
	unfilled.AdminToken = "${ADMIN_TOKEN}"
	if err := r.Reload(t.Context(), unfilled); err == nil {
		t.Fatal("a placeholder became the admin token")
	}
	r.needs("RELOAD_REFUSED").has(fields{"cause": containing("admin_token holds a placeholder")})
	chat.Await(t, "configuration was refused")
	r.reload(func(*config.Config) {})
	chat.Await(t, "has recovered")
}

func TestErasureLastsAndReachesASingleBody(t *testing.T) {
	overBoth(t, func(_ *testing.T, r *rig) {
		erase := fields{"event_id": "evt_1", "note": "asked"}
		e := madeUp("evt_1", "order.paid", "")
		copied := r.quarantine(e)
		r.accept(e)
		r.try("EraseEventBody", erase).fails(codes.FailedPrecondition, "WORK_UNFINISHED")
		r.complete(r.lease())
		r.call("EraseEventBody", erase).has(fields{"bodies": 2})
		r.accept(e)
		r.try("GetEventBody", fields{"event_id": e.ID}).fails(codes.NotFound, "BODY_PURGED")
		r.try("GetQuarantineBody", fields{"id": copied}).fails(codes.NotFound, "BODY_PURGED")

		entry := r.quarantine(madeUp("evt_2", "order.paid", ""))
		r.call("EraseQuarantineBody", fields{"id": entry, "note": "asked"}).has(fields{"bodies": 1})
		r.call("GetQuarantineEntry", fields{"id": entry}).has(fields{"state": "QUARANTINE_STATE_DISMISSED"})

		id, _ := r.granted(simulator.License{})
		order := fields{"order_id": "whole", "line_id": "1", "effect": "email", "once": true}
		r.call("PutMapping", fields{"license_id": id, "order_id": "whole", "replace": true})
		r.complete(r.lease())
		r.call("FinishOperation", fields{"token": r.call("BeginOperation", order).text("token"), "outcome": "OUTCOME_SUCCEEDED", "result": "sent to a person"})
		r.call("EraseLicense", fields{"license_id": id, "note": "asked"})
		r.call("BeginOperation", order).has(fields{"decision": "DECISION_DONE", "result": nil})
	})
}
