package faulttest

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/licensehook/licensehook/server/servertest"
	"github.com/licensehook/licensehook/server/simulator"
)

const (
	mib         = 1 << 20
	memoryLimit = 256 * mib
	requestLine = "POST /webhooks/default HTTP/1.1\r\nHost: localhost\r\n"
)

// peakMemory is the most that the process has had resident.
func (p *process) peakMemory() (bytes int) {
	_, line, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid)))(p.t)), "VmHWM:")
	must(fmt.Sscan(line, &bytes))(p.t)
	return bytes << 10
}

func (p *process) connect() net.Conn {
	_, addr, _ := strings.Cut(p.at.Load().Ingress, "://")
	conn := must(net.Dial("tcp", addr))(p.t)
	p.t.Cleanup(func() { conn.Close() })
	// What the server does not read should not pile up in the kernel either.
	check(p.t, errors.Join(conn.(*net.TCPConn).SetWriteBuffer(64<<10), conn.SetDeadline(time.Now().Add(time.Minute))))
	return conn
}

// rawRequest is a signed delivery as it goes over the wire.
func rawRequest(secret string, e simulator.Event, chunked bool) []byte {
	request := bytes.NewBufferString(requestLine)
	_ = signedHeader(secret, e).Write(request)
	if chunked {
		fmt.Fprintf(request, "Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", len(e.Body), e.Body)
	} else {
		fmt.Fprintf(request, "Content-Length: %d\r\n\r\n%s", len(e.Body), e.Body)
	}
	return request.Bytes()
}

func readStatus(conn net.Conn) int {
	return statusOfCall(http.ReadResponse(bufio.NewReader(conn), nil))
}

// manyFields is the most header fields that fit in a size, each of which costs memory of its own.
func manyFields(size int) string {
	var fields strings.Builder
	for i := 0; fields.Len() < size; i++ {
		fmt.Fprintf(&fields, "%x:\r\n", i)
	}
	return fields.String()
}

// TestFloods takes the processor for itself, so it is not parallel.
func TestFloods(t *testing.T) {
	sim := newVendor(t)
	e := must(sim.NewEvent("order.paid", ""))(t)
	stranger := func(size int, chunked bool) []byte { return rawRequest("a wrong secret", padded(e, size), chunked) }
	unfinished := func(request []byte) []byte { return request[:len(request)-100] }
	for _, flood := range []struct {
		name    string
		senders int
		request []byte
		// answer is what a finished request gets, unless it is 503.
		answer int
	}{
		{"slow headers", 1000, []byte(requestLine + "X-Slow: " + strings.Repeat("a", 15<<10)), 0},
		{"slow bodies", 1000, unfinished(stranger(16<<10, false)), 0},
		{"slow bodies after many header fields", 1000, []byte(requestLine + manyFields(15<<10) + "Content-Length: 1000\r\n\r\n"), 0},
		{"slow bodies after all the fields that pass", 1000, []byte(requestLine + manyFields(1900) + "Content-Length: 16000\r\n\r\n"), 0},
		{"many header fields that never end", 1000, []byte(requestLine + manyFields(15<<10)), 0},
		{"1 MiB", 1000, stranger(mib, false), http.StatusUnauthorized},
		{"1 MiB and authentic", 1000, rawRequest(servertest.Secret, padded(e, mib), false), http.StatusNoContent},
		{"1 MiB stalling", 1000, unfinished(stranger(mib, false)), 0},
		{"1 MiB chunked", 1000, stranger(mib, true), http.StatusUnauthorized},
		{"1 MiB chunked and stalling", 1000, unfinished(stranger(mib, true)), 0},
		{"more connections than the limit", 5000, unfinished(stranger(16<<10, false)), 0},
	} {
		t.Run(flood.name, func(t *testing.T) {
			p := serve(t, sim, newSQLite(t), "")
			var sending sync.WaitGroup
			var done, answered atomic.Int64
			honest := 0
			for i := range flood.senders {
				conn := p.connect()
				sending.Go(func() {
					defer done.Add(1)
					// The server may answer and close before it has read everything.
					if _, _ = conn.Write(flood.request); flood.answer == 0 {
						return
					}
					if status := readStatus(conn); status == flood.answer {
						answered.Add(1)
					} else if status != 0 && status != http.StatusServiceUnavailable {
						t.Errorf("a sender got %d", status)
					}
				})
				if i%500 == 0 {
					p.expect(http.StatusNoContent, p.newEvent())
				}
			}
			defer sending.Wait()
			for ; honest < 20 || done.Load() < int64(flood.senders); honest++ {
				p.expect(http.StatusNoContent, p.newEvent())
				time.Sleep(10 * time.Millisecond)
			}
			if flood.answer != 0 && answered.Load() == 0 {
				t.Errorf("no sender got %d", flood.answer)
			}
			peak := p.peakMemory()
			if t.Logf("peak memory %d MiB, %d honest deliveries, %d senders answered", peak/mib, honest, answered.Load()); peak >= memoryLimit {
				t.Error("that is over the limit")
			}
		})
	}
}

func TestLargeBodiesGetThroughAfterStalledOnes(t *testing.T) {
	t.Parallel()
	p := serve(t, newVendor(t), newSQLite(t), "limits: {body_memory: 4MiB}")
	request := rawRequest("a wrong secret", padded(p.newEvent(), mib), false)
	for range 4 {
		must(p.connect().Write(request[:len(request)-1]))(t)
	}
	e := padded(p.newEvent(), mib)
	servertest.Eventually(t, "the stalled bodies to give their memory back", func() bool { return p.post(e) == http.StatusNoContent })
}

func TestSlowSendersAreCutOff(t *testing.T) {
	t.Parallel()
	p := serve(t, newVendor(t), newSQLite(t), "limits: {read_timeout: 500ms}")
	request := rawRequest(servertest.Secret, p.newEvent(), false)
	for _, sent := range []int{0, len(requestLine), len(request) - 1} {
		conn := p.connect()
		must(conn.Write(request[:sent]))(t)
		if _, err := io.ReadAll(conn); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("a sender that stopped after %d bytes stays connected", sent)
		}
	}
	if events := allEvents(t, p.Client); len(events) > 0 {
		t.Errorf("an unfinished request was stored: %v", events)
	}
}

func TestOversizedHeaders(t *testing.T) {
	t.Parallel()
	p := serve(t, newVendor(t), newSQLite(t), "")
	for size, want := range map[int]int{15 << 10: http.StatusNoContent, 24 << 10: http.StatusRequestHeaderFieldsTooLarge} {
		request := bytes.TrimPrefix(rawRequest(servertest.Secret, p.newEvent(), false), []byte(requestLine))
		conn := p.connect()
		must(fmt.Fprintf(conn, "%sX-Padding: %s\r\n%s", requestLine, strings.Repeat("a", size), request))(t)
		if got := readStatus(conn); got != want {
			t.Errorf("%d bytes of headers got %d, want %d", size, got, want)
		}
	}
}

func TestHeaderFieldsAreCountedForEachRequest(t *testing.T) {
	t.Parallel()
	p := serve(t, newVendor(t), newSQLite(t), "")
	conn := p.connect()
	send := func(fields int) int {
		// The lines of a body are no fields.
		e := p.newEvent()
		e.Body = append(e.Body, strings.Repeat("\n", 5000)...)
		request := bytes.TrimPrefix(rawRequest(servertest.Secret, e, false), []byte(requestLine))
		must(fmt.Fprintf(conn, "%s%s%s", requestLine, strings.Repeat("X-Padding: "+strings.Repeat("a", 50)+"\r\n", fields-5), request))(t)
		return readStatus(conn)
	}
	for range 3 {
		if got := send(100); got != http.StatusNoContent {
			t.Fatalf("100 fields got %d", got)
		}
	}
	if got := send(200); got != http.StatusRequestHeaderFieldsTooLarge {
		t.Errorf("200 fields got %d", got)
	}
}

// A proxy's kept connection is the oldest of all, and must not be the one to go while it is in use.
func TestConnectionLimitClosesTheLongestUnused(t *testing.T) {
	t.Parallel()
	const limit = 32
	p := serve(t, newVendor(t), newSQLite(t), fmt.Sprintf("limits: {connections: %d, read_timeout: 10m}", limit))
	proxy := p.connect()
	var strangers []net.Conn
	for range 4 * limit {
		must(proxy.Write(rawRequest(servertest.Secret, p.newEvent(), false)))(t)
		if got := readStatus(proxy); got != http.StatusNoContent {
			t.Fatalf("beside %d strangers, a delivery on a kept connection got %d", len(strangers), got)
		}
		strangers = append(strangers, p.connect())
		must(io.WriteString(strangers[len(strangers)-1], requestLine+"Content-Length: 1\r\n\r\n"))(t)
	}
	for i, conn := range strangers[:limit] {
		if _, err := io.ReadAll(conn); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatalf("stranger %d is still connected", i)
		}
	}
}

func TestIngressBehindItsOwnTLS(t *testing.T) {
	t.Parallel()
	// This server is only for its certificate, and a client that trusts it.
	donor := httptest.NewTLSServer(nil)
	defer donor.Close()
	certificate := donor.TLS.Certificates[0]
	p := newProcess(t, newVendor(t), newSQLite(t), "tls: {cert_file: cert.pem, key_file: key.pem}")
	p.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]})))
	p.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(certificate.PrivateKey))(t)})))
	p.launch()
	p.awaitAddresses()
	for _, size := range []int{1000, mib, 1000} {
		if got := p.postWith(donor.Client(), servertest.Secret, padded(p.newEvent(), size)); got != http.StatusNoContent {
			t.Errorf("%d bytes got %d", size, got)
		}
	}
	trusting := donor.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
	trusting.ServerName = "127.0.0.1"
	for conn, want := range map[net.Conn]int{p.connect(): http.StatusBadRequest, tls.Client(p.connect(), trusting): http.StatusRequestHeaderFieldsTooLarge} {
		must(io.WriteString(conn, requestLine+strings.Repeat("a:\r\n", 200)))(t)
		if got := readStatus(conn); got != want {
			t.Errorf("%T got %d, want %d", conn, got, want)
		}
	}
}
