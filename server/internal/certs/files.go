package certs

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"
)

// ExpiryWarning is how long before its end a certificate from a file is reported.
const ExpiryWarning = 7 * 24 * time.Hour

// recheckAfter bounds the file reads that a flood of handshakes can cause.
const recheckAfter = time.Second

// LoadPair reads a certificate chain and its key, and checks that they match.
func LoadPair(certFile, keyFile string) (*tls.Certificate, error) {
	chain, err := os.ReadFile(certFile)
	if err != nil {
		return nil, fmt.Errorf("reading the certificate: %w", errors.Unwrap(err))
	}
	// The errors leave out the path, in case the key itself was given in its place.
	key, err := os.ReadFile(keyFile)
	if err != nil {
		return nil, fmt.Errorf("reading the key: %w", errors.Unwrap(err))
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return nil, err
	}
	// X509KeyPair skips a block that is cut short, and would serve half a chain.
	if bytes.Count(chain, []byte("-----BEGIN CERTIFICATE-----")) != len(pair.Certificate) {
		return nil, errors.New("the certificate chain is cut short or damaged")
	}
	return &pair, nil
}

// watchedPair reads its files again during handshakes. Unlike a watch on the
// files, that sees renames and swapped links, and needs no goroutine.
type watchedPair struct {
	certFile, keyFile string
	log               *slog.Logger

	mu        sync.Mutex
	current   *tls.Certificate
	checked   time.Time
	warned    time.Time
	lastFault string
}

func watchFiles(certFile, keyFile string, log *slog.Logger) (*watchedPair, error) {
	pair, err := LoadPair(certFile, keyFile)
	if err != nil {
		return nil, err
	}
	w := &watchedPair{certFile: certFile, keyFile: keyFile, log: log.With("file", certFile), current: pair, checked: time.Now()}
	w.warnOfExpiry(w.checked)
	return w, nil
}

func (w *watchedPair) config() *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return w.latest(), nil }}
}

func (w *watchedPair) latest() *tls.Certificate {
	w.mu.Lock()
	defer w.mu.Unlock()
	if now := time.Now(); now.Sub(w.checked) >= recheckAfter {
		w.checked = now
		w.reload(now)
		w.warnOfExpiry(now)
	}
	return w.current
}

func (w *watchedPair) reload(now time.Time) {
	next, err := LoadPair(w.certFile, w.keyFile)
	if err == nil && !validAt(next, now) && validAt(w.current, now) {
		err = errors.New("the new certificate has expired or is not valid yet")
	}
	if err != nil {
		if err.Error() != w.lastFault {
			w.lastFault = err.Error()
			w.log.Error("keeping the previous TLS certificate", "error", err)
		}
		return
	}
	w.lastFault = ""
	if !slices.EqualFunc(next.Certificate, w.current.Certificate, bytes.Equal) {
		w.current, w.warned = next, time.Time{}
		w.log.Info("loaded a new TLS certificate", "expires", next.Leaf.NotAfter)
	}
}

func (w *watchedPair) warnOfExpiry(now time.Time) {
	if expires := w.current.Leaf.NotAfter; expires.Sub(now) < ExpiryWarning && now.Sub(w.warned) >= 24*time.Hour {
		w.warned = now
		w.log.Warn("the TLS certificate needs renewing", "expires", expires)
	}
}

func validAt(pair *tls.Certificate, now time.Time) bool {
	return !now.Before(pair.Leaf.NotBefore) && !now.After(pair.Leaf.NotAfter)
}
