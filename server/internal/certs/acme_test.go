package certs

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	stdlog "log"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/letsencrypt/pebble/v2/ca"
	"github.com/letsencrypt/pebble/v2/db"
	"github.com/letsencrypt/pebble/v2/va"
	"github.com/letsencrypt/pebble/v2/wfe"
	"github.com/miekg/dns"

	"github.com/licensehook/licensehook/server/internal/config"
)

// loopbackDNS resolves every name to 127.0.0.1, and returns its own address.
func loopbackDNS(t *testing.T) string {
	server := &dns.Server{Listener: listen(t), Handler: dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
		answer := new(dns.Msg).SetReply(query)
		if question := query.Question[0]; question.Qtype == dns.TypeA {
			answer.Answer = append(answer.Answer, must(dns.NewRR(question.Name+" A 127.0.0.1")))
		}
		_ = w.WriteMsg(answer)
	})}
	go func() { _ = server.ActivateAndServe() }()
	return server.Listener.Addr().String()
}

// TestACME has Pebble, Let's Encrypt's test authority, put a real challenge to
// the listener.
func TestACME(t *testing.T) {
	t.Setenv("PEBBLE_VA_NOSLEEP", "1")
	t.Setenv("PEBBLE_WFE_NONCEREJECT", "0")
	listener, dir := listen(t), t.TempDir()

	quiet, store := stdlog.New(io.Discard, "", 0), db.NewMemoryStore()
	authority := ca.New(quiet, store, "", "ecdsa", 0, 1, map[string]ca.Profile{"default": {}})
	validator := va.New(quiet, 0, listener.Addr().(*net.TCPAddr).Port, false, loopbackDNS(t), store)
	frontEnd := wfe.New(quiet, store, validator, authority, []string{"pebble.test"}, false, false, 0, 0)
	handler, opened := frontEnd.Handler(), make(chan struct{})
	open := sync.OnceFunc(func() { close(opened) })
	pebble := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		<-opened
		handler.ServeHTTP(w, r)
	}))
	defer pebble.Close()
	defer open()
	roots := x509.NewCertPool()
	roots.AddCert(authority.GetRootCert(0).Cert)

	settings := config.TLS{ACME: config.ACME{
		Domains: []string{domain},
		CA:      pebble.URL + wfe.DirectoryPath,
		CAFile:  write(t, filepath.Join(dir, "ca.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pebble.Certificate().Raw})),
		Storage: filepath.Join(dir, "acme"),
	}}
	var log logBuffer
	start := func(listener net.Listener) (serial string) {
		public, err := Ingress(settings, listener.Addr(), log.logger())
		if err != nil {
			t.Fatal(err)
		}
		defer public.Stop()
		serveHTTPS(t, listener, public.TLS)
		open() // the authority has been silent until now, and did not hold up the start
		log.await(t, "a certificate that verifies", func() bool {
			serial, err = fetch(listener, roots)
			return err == nil
		})
		if public.Current() == nil {
			t.Error("the certificate is reported as missing")
		}
		// Dialling by IP address sends no server name, as many health checks do.
		conn, err := tls.Dial("tcp", listener.Addr().String(), &tls.Config{InsecureSkipVerify: true})
		if err != nil {
			t.Fatalf("without a server name: %v", err)
		}
		_ = conn.Close()
		return serial
	}

	first := start(listener)
	if text := log.String(); !strings.Contains(text, `"level":"INFO","msg":"certificate obtained successfully","component":"acme","identifier":"`+domain) {
		t.Errorf("certmagic's log did not reach ours:\n%s", text)
	}
	if again := start(listen(t)); again != first {
		t.Errorf("a restart served certificate %s, not the stored %s", again, first)
	}
}
