package certs

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/caddyserver/certmagic"
	"go.uber.org/zap"

	"github.com/licensehook/licensehook/server/internal/config"
)

func fromACME(settings config.ACME, addr net.Addr, log *slog.Logger) (*Public, error) {
	listening, err := netip.ParseAddrPort(addr.String())
	if err != nil {
		return nil, fmt.Errorf("ingress_addr: %w", err)
	}
	roots, err := readRoots(settings.CAFile)
	if err != nil {
		return nil, fmt.Errorf("tls.acme.ca_file: %w", err)
	}
	if err := os.MkdirAll(settings.Storage, 0o700); err != nil {
		return nil, fmt.Errorf("tls.acme.storage: %w", err)
	}

	logger := zap.New(slogCore{log.With("component", "acme")})
	// The cache's own goroutine starts before the config that it asks for exists.
	var forCache atomic.Pointer[certmagic.Config]
	cache := certmagic.NewCache(certmagic.CacheOptions{
		GetConfigForCert: func(certmagic.Certificate) (*certmagic.Config, error) { return forCache.Load(), nil },
		Logger:           logger,
	})
	magic := certmagic.New(cache, certmagic.Config{
		Storage: &certmagic.FileStorage{Path: settings.Storage},
		Logger:  logger,
		// Health checks often come by IP address or under an internal name.
		DefaultServerName:  strings.ToLower(settings.Domains[0]),
		FallbackServerName: strings.ToLower(settings.Domains[0]),
	})
	magic.Issuers = []certmagic.Issuer{certmagic.NewACMEIssuer(magic, certmagic.ACMEIssuer{
		CA:                   settings.CA,
		Email:                settings.Email,
		Agreed:               true,
		TrustedRoots:         roots,
		Logger:               logger,
		DisableHTTPChallenge: true,
		// Finding this address taken, certmagic leaves the challenge to our
		// listener rather than opening port 443 itself.
		ListenHost:     listening.Addr().String(),
		AltTLSALPNPort: int(listening.Port()),
	})}
	forCache.Store(magic)

	ctx, cancel := context.WithCancel(context.Background())
	stop := sync.OnceFunc(func() {
		cancel()
		cache.Stop()
	})
	if err := magic.ManageAsync(ctx, settings.Domains); err != nil {
		stop()
		return nil, fmt.Errorf("tls.acme.domains: %w", err)
	}
	tlsConfig := magic.TLSConfig()
	tlsConfig.MinVersion = tls.VersionTLS12
	tlsConfig.NextProtos = slices.Insert(tlsConfig.NextProtos, 0, "http/1.1")
	return &Public{TLS: tlsConfig, Current: func() *x509.Certificate { return firstToExpire(cache, settings.Domains) }, Stop: stop}, nil
}

// firstToExpire is nil if any of the domains has no certificate.
func firstToExpire(cache *certmagic.Cache, domains []string) (first *x509.Certificate) {
	for _, domain := range domains {
		found := cache.AllMatchingCertificates(strings.ToLower(domain))
		if len(found) == 0 {
			return nil
		}
		newest := slices.MaxFunc(found, func(a, b certmagic.Certificate) int { return a.Leaf.NotAfter.Compare(b.Leaf.NotAfter) }).Leaf
		if first == nil || newest.NotAfter.Before(first.NotAfter) {
			first = newest
		}
	}
	return first
}

// readRoots returns nil, meaning the system's roots, for no file.
func readRoots(file string) (*x509.CertPool, error) {
	if file == "" {
		return nil, nil
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(text) {
		return nil, errors.New("the file holds no PEM certificate")
	}
	return roots, nil
}
