package client

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
)

func TestOnlyLoopbackIsPlaintextUnlessTold(t *testing.T) {
	for options, want := range map[Options]string{
		{Addr: "127.0.0.1:9090"}:                  "insecure",
		{Addr: "[::1]:9090"}:                      "insecure",
		{Addr: "localhost:9090"}:                  "insecure",
		{Addr: "localhost:9090", TLS: TLSOn}:      "tls",
		{Addr: "localhost.example.com:9090"}:      "tls",
		{Addr: "192.0.2.1:9090"}:                  "tls",
		{Addr: "192.0.2.1:9090", TLS: TLSOff}:     "insecure",
		{Addr: "hooks.example:443", TLS: TLSAuto}: "tls",
	} {
		if creds, err := options.transport(); err != nil || creds.Info().SecurityProtocol != want {
			t.Errorf("%+v: want %s, got %v, %v", options, want, creds, err)
		}
	}
}

func TestBadOptionsNameTheCauseAndNotTheToken(t *testing.T) {
	empty := filepath.Join(t.TempDir(), "empty")
	if err := os.WriteFile(empty, []byte("\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for cause, options := range map[string]Options{
		"no API token":        {},
		"host and port":       {Token: "hush", Addr: "http://127.0.0.1:8081"},
		"auto, true or false": {Token: "hush", TLS: "yes"},
		"TLS is false":        {Token: "hush", TLS: TLSOff, CAFile: empty},
		"PEM certificates":    {Token: "hush", CAFile: empty},
		"is empty":            {TokenFile: empty},
		"holds a space":       {Token: "Bearer hush"},

		"(LICENSEHOOK_TOKEN) and a token file (LICENSEHOOK_TOKEN_FILE)": {Token: "hush", TokenFile: empty},
	} {
		if _, err := Dial(options); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hush") {
			t.Errorf("want %q, got %v", cause, err)
		}
	}
}

func TestTLSVerifiesTheServerBeforeSendingTheToken(t *testing.T) {
	rpcs := grpc.NewServer()
	grpc_health_v1.RegisterHealthServer(rpcs, health.NewServer())
	tokens := make(chan string, 10)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tokens <- r.Header.Get("Authorization")
		rpcs.ServeHTTP(w, r)
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	caFile := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	check := func(options Options) error {
		options.Addr, options.Token = server.Listener.Addr().String(), "hush\r\n"
		c, err := Dial(options)
		if err != nil {
			return err
		}
		defer c.Close()
		_, err = grpc_health_v1.NewHealthClient(c.Conn()).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{})
		return err
	}
	if err := check(Options{TLS: TLSOn}); err == nil || !strings.Contains(err.Error(), "certificate") || len(tokens) != 0 {
		t.Errorf("with the system's roots: %v", err)
	}
	if err := check(Options{CAFile: caFile}); err != nil || <-tokens != "Bearer hush" {
		t.Errorf("with the CA file: %v", err)
	}
}
