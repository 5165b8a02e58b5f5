package certs

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"log/slog"
	"math/big"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/licensehook/licensehook/server/internal/config"
)

const domain = "hooks.example.test"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func (b *logBuffer) logger() *slog.Logger { return slog.New(slog.NewJSONHandler(b, nil)) }

func (b *logBuffer) await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s; the log:\n%s", what, b)
		}
	}
}

// issue makes a self-signed pair, and trusts it in roots.
func issue(roots *x509.CertPool, serial int64, lasts time.Duration) (cert, key []byte) {
	private := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(serial), DNSNames: []string{domain},
		NotBefore: time.Now().Add(-48 * time.Hour), NotAfter: time.Now().Add(lasts),
	}
	cert = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, &private.PublicKey, private))})
	roots.AppendCertsFromPEM(cert)
	return cert, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))})
}

func write(t *testing.T, path string, data []byte) string {
	t.Helper()
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func listen(t *testing.T) net.Listener {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func serveHTTPS(t *testing.T, listener net.Listener, tlsConfig *tls.Config) {
	server := &http.Server{Handler: http.NotFoundHandler(), ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)}
	go func() { _ = server.Serve(tls.NewListener(listener, tlsConfig)) }()
	t.Cleanup(func() { _ = server.Close() })
}

// fetch makes one verified HTTPS request, and returns the certificate's serial number.
func fetch(listener net.Listener, roots *x509.CertPool) (string, error) {
	client := http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: domain}, ForceAttemptHTTP2: true, DisableKeepAlives: true,
	}}
	response, err := client.Get("https://" + listener.Addr().String())
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusNotFound {
		return "", errors.New(response.Status)
	}
	return response.TLS.PeerCertificates[0].SerialNumber.String(), nil
}

func TestFilesAreReloadedOnlyWhenWhole(t *testing.T) {
	t.Parallel()
	const month = 30 * 24 * time.Hour
	roots := x509.NewCertPool()
	oldCert, oldKey := issue(roots, 1, month)
	newCert, newKey := issue(roots, 2, month)
	expiredCert, expiredKey := issue(roots, 3, -time.Hour)
	for name, c := range map[string]struct {
		cert, key []byte
		want      string
	}{
		"key not replaced yet": {newCert, oldKey, "does not match"},
		"half a certificate":   {newCert[:len(newCert)/2], newKey, "failed to find any PEM data"},
		"half a chain":         {slices.Concat(newCert, oldCert[:200]), newKey, "cut short"},
		"expired":              {expiredCert, expiredKey, "has expired"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var log logBuffer
			dir, listener := t.TempDir(), listen(t)
			settings := config.TLS{CertFile: write(t, filepath.Join(dir, "cert"), oldCert), KeyFile: write(t, filepath.Join(dir, "key"), oldKey)}
			public, err := Ingress(settings, listener.Addr(), log.logger())
			if err != nil {
				t.Fatal(err)
			}
			serveHTTPS(t, listener, public.TLS)

			write(t, settings.CertFile, c.cert)
			write(t, settings.KeyFile, c.key)
			log.await(t, "the fault to be logged", func() bool {
				if serial, err := fetch(listener, roots); serial != "1" {
					t.Fatalf("served %q, %v; want the old certificate", serial, err)
				}
				return strings.Contains(log.String(), c.want)
			})

			write(t, settings.CertFile, newCert)
			write(t, settings.KeyFile, newKey)
			log.await(t, "the new certificate", func() bool { return must(fetch(listener, roots)) == "2" })
			if strings.Count(log.String(), c.want) != 1 || !strings.Contains(log.String(), "loaded a new") {
				t.Errorf("want the fault once and then the recovery:\n%s", &log)
			}
		})
	}
}

func TestAPICertificateNearItsEndIsServedWithAWarning(t *testing.T) {
	var log logBuffer
	dir, listener, roots := t.TempDir(), listen(t), x509.NewCertPool()
	cert, key := issue(roots, 7, time.Hour)
	both := write(t, filepath.Join(dir, "both.pem"), slices.Concat(key, cert))
	serveHTTPS(t, listener, must(API(config.TLS{APICertFile: both, APIKeyFile: both}, log.logger())))
	if serial, err := fetch(listener, roots); serial != "7" || !strings.Contains(log.String(), "needs renewing") {
		t.Fatalf("served %q, %v; the log:\n%s", serial, err, &log)
	}
}

func TestNoSettingsMeanNoTLS(t *testing.T) {
	ingress, err := Ingress(config.Default().TLS, nil, slog.Default())
	ingress.Stop()
	if api := must(API(config.Default().TLS, slog.Default())); ingress.TLS != nil || api != nil || err != nil {
		t.Fatalf("got %v, %v, %v", ingress, api, err)
	}
}

func TestBadSettingsStopTheStart(t *testing.T) {
	dir := t.TempDir()
	cert, key := issue(x509.NewCertPool(), 1, time.Hour)
	certFile, keyFile := write(t, filepath.Join(dir, "cert"), cert), write(t, filepath.Join(dir, "key"), key)
	const localCA = "https://127.0.0.1:1/dir"
	for want, settings := range map[string]config.TLS{
		"tls.key_file: reading the key":   {CertFile: certFile, KeyFile: string(key)},
		"may have been switched":          {CertFile: keyFile, KeyFile: certFile},
		"tls.acme.ca_file: the file hold": {ACME: config.ACME{Domains: []string{domain}, CA: localCA, CAFile: keyFile, Storage: dir}},
		"tls.acme.storage":                {ACME: config.ACME{Domains: []string{domain}, CA: localCA, Storage: keyFile}},
	} {
		_, err := Ingress(settings, listen(t).Addr(), slog.Default())
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "BEGIN") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
