package server_test

import (
	"bufio"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/client"
	"github.com/licensehook/licensehook/server/internal/config"
)

func TestReloadsDropNoDeliveryAndARefusedOneChangesNothing(t *testing.T) {
	r := newRig(t)
	var sent atomic.Int64
	var sending sync.WaitGroup
	for range 8 {
		sending.Go(func() {
			for range 100 {
				r.accept(madeUp(fmt.Sprint("evt_", sent.Add(1)), "order.paid", ""))
			}
		})
	}
	defer sending.Wait()
	for i := 0; i == 0 || sent.Load() < 800; i++ {
		r.reload(func(c *config.Config) { c.Queues[fmt.Sprint("q", i%3)] = config.DefaultQueue() })
	}
	sending.Wait()
	for cause, spoil := range map[string]func(*config.Config){
		"grpc_addr": func(c *config.Config) { c.GRPCAddr = "127.0.0.1:1" },
		"sandbox":   func(c *config.Config) { c.Sources["default"].Environment = "live" },
		"events":    func(c *config.Config) { c.Queues["default"].Events = nil },
	} {
		bad := r.Config.Clone()
		bad.Endpoints["default"].Secrets = []config.Secret{"another secret"}
		spoil(bad)
		if err := r.Reload(t.Context(), bad); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("want a refusal about %s, got %v", cause, err)
		}
		r.accept(madeUp(cause, "order.paid", ""))
	}
	r.call("GetStatus", nil).has(fields{"sources.0.events": 803, "queues.0.ready": 803})
}

func TestAShutdownAnswersTheRequestsUnderWay(t *testing.T) {
	r := newRig(t)
	e, waiting := madeUp("evt_1", "order.paid", ""), r.longPoll(r)
	conn := r.open(e, fmt.Sprintf("Expect: 100-continue\r\nContent-Length: %d", len(e.Body)), "")
	answers := bufio.NewReader(conn)
	expect := func(status int) {
		got, err := http.ReadResponse(answers, nil)
		r.ok(err)
		if got.Body.Close(); got.StatusCode != status {
			t.Fatalf("got %d, want %d", got.StatusCode, status)
		}
	}
	expect(http.StatusContinue)
	closed := make(chan error, 1)
	go func() { closed <- r.Close() }()
	(<-waiting).has(fields{"items.#": 0})
	_, err := conn.Write(e.Body)
	r.ok(err)
	expect(http.StatusNoContent)
	r.ok(<-closed)
	r.restart()
	r.holds(1, 1, 0)
}

func TestEveryListenerTakesTLSAndTokensLeaveLoopbackOnlyUnderIt(t *testing.T) {
	// httptest has a certificate for 127.0.0.1, and a client that trusts it.
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	der, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	cert, key := filepath.Join(t.TempDir(), "cert"), filepath.Join(t.TempDir(), "key")
	for path, block := range map[string]*pem.Block{cert: {Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}, key: {Type: "PRIVATE KEY", Bytes: der}} {
		if err := os.WriteFile(path, pem.EncodeToMemory(block), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	r := newRig(t, func(c *config.Config) {
		c.TLS = config.TLS{CertFile: cert, KeyFile: key, APICertFile: cert, APIKeyFile: key}
	})
	r.web, r.overREST = lender.Client(), true
	if !strings.HasPrefix(r.IngressURL(), "https:") || !strings.HasPrefix(r.ConsoleURL(), "https:") {
		t.Fatal(r.IngressURL(), r.ConsoleURL())
	}
	r.accept(madeUp("evt_1", "order.paid", ""))
	r.holds(1, 1, 0)
	c, err := client.Dial(client.Options{Addr: r.GRPCAddr(), Token: r.token, CAFile: cert})
	r.ok(err)
	defer c.Close()
	_, err = c.Inbox.GetEvent(t.Context(), &pb.GetEventRequest{EventId: "evt_1"})
	r.ok(err)

	exposed := r.Config.Clone()
	exposed.TLS, exposed.ConsoleAddr, exposed.GRPCAddr = config.TLS{}, ":0", ":0"
	refusesToStart(t, exposed, "console_addr", "grpc_addr", "encrypted_elsewhere")
}
