package server

import (
	"container/list"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync"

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
	public, stop, err := certs.Ingress(cfg.TLS, ls.ingress.Addr(), log)
	if err != nil {
		return err
	}
	ls.stops = append(ls.stops, func(context.Context) { stop() })
	// HTTP/1.1 holds one request per connection, which is what the ingress's limits count.
	ls.ingress.encrypt(public, "http/1.1")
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

// connections bounds an HTTP server's open connections by closing the oldest.
// Refusing the newest instead would let idle strangers lock the vendor out.
type connections struct {
	limit  int
	mu     sync.Mutex
	oldest list.List
	places map[net.Conn]*list.Element
	// silent are those that have not begun a request, which a shutdown need not wait for.
	silent sync.Map
}

func (c *connections) track(conn net.Conn, state http.ConnState) {
	if state == http.StateActive {
		c.silent.Delete(conn)
	}
	if state != http.StateNew && state != http.StateClosed {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if state == http.StateClosed {
		c.forget(conn)
		return
	}
	c.silent.Store(conn, nil)
	if c.places[conn] = c.oldest.PushBack(conn); c.oldest.Len() > c.limit {
		oldest := c.oldest.Front().Value.(net.Conn)
		c.forget(oldest)
		cut(oldest)
	}
}

func (c *connections) forget(conn net.Conn) {
	c.silent.Delete(conn)
	if place := c.places[conn]; place != nil {
		c.oldest.Remove(place)
		delete(c.places, conn)
	}
}

func (c *connections) closeSilent() {
	for conn := range c.silent.Range {
		cut(conn.(net.Conn))
	}
}

// cut closes a connection without TLS's goodbye, which could block.
func cut(conn net.Conn) {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	conn.Close()
}
