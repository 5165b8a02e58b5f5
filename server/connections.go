package server

import (
	"bytes"
	"container/list"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// connections bounds an HTTP server's open connections by closing the one whose last request
// began longest ago. Refusing the newest instead would let idle strangers lock the vendor out.
type connections struct {
	limit  int
	mu     sync.Mutex
	oldest list.List
	places map[net.Conn]*list.Element
	// silent are those that have not begun a request, which a shutdown need not wait for.
	silent sync.Map
}

func (c *connections) track(conn net.Conn, state http.ConnState) {
	if limited, ok := conn.(*fieldLimitedConn); ok {
		limited.enter(state)
	}
	if state == http.StateIdle {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch state {
	case http.StateNew:
		c.silent.Store(conn, nil)
		if c.places[conn] = c.oldest.PushBack(conn); c.oldest.Len() > c.limit {
			oldest := c.oldest.Front().Value.(net.Conn)
			c.forget(oldest)
			cut(oldest)
		}
	case http.StateActive:
		c.silent.Delete(conn)
		if place := c.places[conn]; place != nil {
			c.oldest.MoveToBack(place)
		}
	default:
		c.forget(conn)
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
	if limited, ok := conn.(*fieldLimitedConn); ok {
		conn = limited.Conn
	}
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	conn.Close()
}

const (
	// maxHeaderFields is how many a request may always have.
	maxHeaderFields = 100
	// headerStep is how far past that a request can get before the next count.
	headerStep = 2 << 10
)

// fieldLimiter bounds the fields of a request's header. net/http bounds only its
// bytes, and a tiny field takes some fifteen times its size in memory.
type fieldLimiter struct{ net.Listener }

func (l fieldLimiter) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &fieldLimitedConn{Conn: conn}, nil
}

type fieldLimitedConn struct {
	net.Conn
	pastHeader atomic.Bool
	lines      atomic.Int64
}

// enter relies on net/http calling a connection active once it has read a request's header.
func (c *fieldLimitedConn) enter(state http.ConnState) {
	c.pastHeader.Store(state == http.StateActive)
	c.lines.Store(0)
}

func (c *fieldLimitedConn) Read(p []byte) (int, error) {
	if c.pastHeader.Load() {
		return c.Conn.Read(p)
	}
	// The server wants more, so every line so far but the first was a field, and none was of the body.
	if c.lines.Load() > 1+maxHeaderFields {
		return 0, refuse(c.Conn, http.StatusRequestHeaderFieldsTooLarge, "too many header fields")
	}
	n, err := c.Conn.Read(p[:min(len(p), headerStep)])
	c.lines.Add(int64(bytes.Count(p[:n], []byte("\n"))))
	// net/http gives this answer only on a connection that it can see is TLS.
	if plain, ok := errors.AsType[tls.RecordHeaderError](err); ok && plain.Conn != nil {
		return 0, refuse(plain.Conn, http.StatusBadRequest, "this port takes HTTPS")
	}
	return n, err
}

// CloseWrite lets net/http get a refusal across before it drops an unread body.
func (c *fieldLimitedConn) CloseWrite() error {
	return c.Conn.(interface{ CloseWrite() error }).CloseWrite()
}

// refuse answers and hangs up. Its error is one to which net/http adds no answer of its own.
func refuse(conn net.Conn, status int, why string) error {
	_ = conn.SetWriteDeadline(time.Now().Add(time.Second))
	fmt.Fprintf(conn, "HTTP/1.1 %d %s\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s\n", status, http.StatusText(status), len(why)+1, why)
	conn.Close()
	return io.EOF
}
