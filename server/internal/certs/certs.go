// Package certs gives the listeners their TLS certificates, from files that it
// reloads when they change or from an ACME authority.
package certs

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"net"

	"github.com/licensehook/licensehook/server/internal/config"
)

// Public is how the ingress is encrypted.
type Public struct {
	// TLS is nil for plain HTTP, and then so is Current.
	TLS *tls.Config
	// Current returns the certificate that a handshake would get, or nil. Of several it returns the first to expire.
	Current func() *x509.Certificate
	// Stop is to be called after closing the listener.
	Stop func()
}

// Ingress is to be called once the ingress listens at addr, because ACME's challenge arrives there. It does not wait for a certificate.
func Ingress(settings config.TLS, addr net.Addr, log *slog.Logger) (*Public, error) {
	switch {
	case len(settings.ACME.Domains) > 0:
		return fromACME(settings.ACME, addr, log)
	case settings.CertFile != "":
		pair, err := watchFiles(settings.CertFile, settings.KeyFile, log)
		if err != nil {
			return nil, fmt.Errorf("tls.cert_file and tls.key_file: %w", err)
		}
		return &Public{TLS: pair.config(), Current: func() *x509.Certificate { return pair.latest().Leaf }, Stop: func() {}}, nil
	}
	return &Public{Stop: func() {}}, nil
}

// API returns the TLS settings of the console and of gRPC, or nil for none.
func API(settings config.TLS, log *slog.Logger) (*tls.Config, error) {
	if settings.APICertFile == "" {
		return nil, nil
	}
	pair, err := watchFiles(settings.APICertFile, settings.APIKeyFile, log)
	if err != nil {
		return nil, fmt.Errorf("tls.api_cert_file and tls.api_key_file: %w", err)
	}
	return pair.config(), nil
}
