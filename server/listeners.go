package server

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"net"
	"strconv"

	"github.com/licensehook/licensehook/server/internal/certs"
	"github.com/licensehook/licensehook/server/internal/config"
)

type listener struct {
	net.Listener
	secure bool
}

// addr is the address that a client on this machine dials.
func (l *listener) addr() string {
	at := l.Addr().(*net.TCPAddr)
	if at.IP.IsUnspecified() {
		return net.JoinHostPort("127.0.0.1", strconv.Itoa(at.Port))
	}
	return at.String()
}

func (l *listener) url() string {
	if l.secure {
		return "https://" + l.addr()
	}
	return "http://" + l.addr()
}

// encrypt puts TLS in front, if there is any, and offers one protocol beside ACME's own.
func (l *listener) encrypt(settings *tls.Config, protocol string) {
	if settings == nil {
		return
	}
	offered := []string{protocol}
	for _, name := range settings.NextProtos {
		if name != "h2" && name != "http/1.1" {
			offered = append(offered, name)
		}
	}
	settings = settings.Clone()
	settings.NextProtos = offered
	l.Listener, l.secure = tls.NewListener(l.Listener, settings), true
}

type listeners struct {
	ingress, console, grpc listener
	// certificate is the one that the ingress presents, or nil.
	certificate func() *x509.Certificate
	// stops end what serves the listeners, in order.
	stops []func(context.Context)
}

func (ls *listeners) open(cfg *config.Config, log *slog.Logger) (err error) {
	for _, l := range []struct {
		*listener
		key, addr string
	}{
		{&ls.ingress, "ingress_addr (LICENSEHOOK_INGRESS_ADDR)", cfg.IngressAddr},
		{&ls.console, "console_addr (LICENSEHOOK_CONSOLE_ADDR)", cfg.ConsoleAddr},
		{&ls.grpc, "grpc_addr (LICENSEHOOK_GRPC_ADDR)", cfg.GRPCAddr},
	} {
		if l.Listener, err = net.Listen("tcp", l.addr); err != nil {
			return fmt.Errorf("%s: %w", l.key, err)
		}
	}
	api, err := certs.API(cfg.TLS, log)
	if err != nil {
		return err
	}
	public, err := certs.Ingress(cfg.TLS, ls.ingress.Addr(), log)
	if err != nil {
		return err
	}
	ls.stops, ls.certificate = append(ls.stops, func(context.Context) { public.Stop() }), public.Current
	// HTTP/1.1 holds one request per connection, which is what the ingress's limits count.
	ls.ingress.encrypt(public.TLS, "http/1.1")
	ls.ingress.Listener = fieldLimiter{ls.ingress.Listener}
	ls.console.encrypt(api, "http/1.1")
	ls.grpc.encrypt(api, "h2")
	return nil
}

func (ls *listeners) shutDown(ctx context.Context) {
	for i := len(ls.stops) - 1; i >= 0; i-- {
		ls.stops[i](ctx)
	}
	for _, l := range []listener{ls.ingress, ls.console, ls.grpc} {
		if l.Listener != nil {
			l.Close()
		}
	}
}
