// Package certs gives the listeners their TLS certificates, from files that it
// reloads when they change or from an ACME authority.
package certs

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"

	"github.com/licensehook/licensehook/server/internal/config"
)

// Ingress returns the TLS settings of the ingress, or nil for plain HTTP. Call
// it once the ingress listens at addr, because ACME's challenge arrives there.
// It does not wait for a certificate. Call stop after closing the listener; it
// is never nil unless there is an error.
func Ingress(settings config.TLS, addr net.Addr, log *slog.Logger) (_ *tls.Config, stop func(), _ error) {
	switch {
	case len(settings.ACME.Domains) > 0:
		return fromACME(settings.ACME, addr, log)
	case settings.CertFile != "":
		tlsConfig, err := fromFiles(settings.CertFile, settings.KeyFile, log)
		if err != nil {
			return nil, nil, fmt.Errorf("tls.cert_file and tls.key_file: %w", err)
		}
		return tlsConfig, func() {}, nil
	}
	return nil, func() {}, nil
}

// API returns the TLS settings of the console and of gRPC, or nil for none.
func API(settings config.TLS, log *slog.Logger) (*tls.Config, error) {
	if settings.APICertFile == "" {
		return nil, nil
	}
	tlsConfig, err := fromFiles(settings.APICertFile, settings.APIKeyFile, log)
	if err != nil {
		return nil, fmt.Errorf("tls.api_cert_file and tls.api_key_file: %w", err)
	}
	return tlsConfig, nil
}
