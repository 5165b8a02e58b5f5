package kdpika

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/licensehook/licensehook/server/simulator"
)

func clientOf(t *testing.T, url string, changes ...func(*ClientOptions)) *Client {
	options := ClientOptions{URL: url, APIKey: "lmp_private", Environment: Sandbox, Assumptions: DefaultAssumptions()}
	for _, change := range changes {
		change(&options)
	}
	client := NewClient(options)
	t.Cleanup(client.Close)
	return client
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestGetFromTheSimulator(t *testing.T) {
	sim, err := simulator.Start(simulator.Options{APIKey: "lmp_private"})
	if err != nil {
		t.Fatal(err)
	}
	defer sim.Close()
	client := clientOf(t, sim.URL()+"/")
	for _, id := range []string{"lic_1", "a/b?c#d", "50% +é", ".", ".."} {
		held := sim.Put(simulator.License{ID: id, Status: "suspended", ExpiresAt: time.Unix(2000000000, 0)})
		got, err := client.Get(t.Context(), id)
		if err != nil || got.Status != "suspended" || !got.ExpiresAt.Equal(held.ExpiresAt) || got.Customer.Email != held.Customer.Email {
			t.Errorf("%q: got %+v, %v", id, got, err)
		}
	}
	_, err = client.Get(t.Context(), "lic_unknown")
	_ = wantError(t, err, KindNotFound, "LICENSE_NOT_FOUND")
	_, err = clientOf(t, sim.URL(), func(o *ClientOptions) { o.APIKey = "private" }).Get(t.Context(), "lic_1")
	_ = wantError(t, err, KindUnauthorized, "api_key")
	_, err = clientOf(t, sim.URL(), func(o *ClientOptions) { o.Environment = Live }).Get(t.Context(), "lic_1")
	_ = wantError(t, err, KindBadReply, "another environment")
}

func TestGetFollowsTheAssumptions(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RequestURI() != "/base/find?license=a%26b" || r.Header.Get("X-Api-Key") != "lmp_private" || r.Header.Get("Authorization") != "" {
			t.Errorf("got %s with %v", r.URL, r.Header)
		}
		_, _ = io.WriteString(w, reply(`"license_id":"a&b",`))
	})
	_, err := clientOf(t, url+"/base", func(o *ClientOptions) {
		o.Assumptions.GetLicensePath, o.Assumptions.AuthHeader, o.Assumptions.AuthScheme = "/find?license={id}", "X-API-Key", ""
	}).Get(t.Context(), "a&b")
	if err != nil {
		t.Fatal(err)
	}
}

func TestGetSortsFailures(t *testing.T) {
	const limited = `{"success":false,"error":{"code":"RATE_LIMITED","message":"private"}}`
	padded := func(size int) string { return reply(``) + strings.Repeat(" ", size-len(reply(``))) }
	for _, c := range []struct {
		status           int
		retryAfter, body string
		kind             Kind
		text             string
		wait             time.Duration
	}{
		{401, "", reply(``), KindUnauthorized, "api_key", 0},
		{403, "", "private", KindUnauthorized, "api_key", 0},
		{404, "", reply(``), KindNotFound, "get_license_path", 0},
		{400, "", "private", KindBadReply, "400", 0},
		{302, "", reply(``), KindBadReply, "redirect", 0},
		{204, "", "", KindBadReply, "not valid JSON", 0},
		{503, "9", "private", KindUnavailable, "503", 9 * time.Second},
		{429, "7", "", KindRateLimited, "api_rate", 7 * time.Second},
		{429, "Thu, 01 Jan 2026 00:01:30 GMT", "", KindRateLimited, "api_rate", 90 * time.Second},
		{429, "Wed, 31 Dec 2025 00:00:00 GMT", "", KindRateLimited, "api_rate", 0},
		{429, "-5", "", KindRateLimited, "api_rate", 0},
		{429, "99999999999999999999", "", KindRateLimited, "api_rate", (1<<32 - 1) * time.Second},
		{200, "3", limited, KindRateLimited, "api_rate", 3 * time.Second},
		{403, "", limited, KindRateLimited, "api_rate", 0},
		{200, "", padded(MaxReplyBytes + 1), KindBadReply, "longer than", 0},
		{200, "", padded(MaxReplyBytes), "", "", 0},
	} {
		var calls atomic.Int32
		url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			calls.Add(1)
			w.Header().Set("Date", "Thu, 01 Jan 2026 00:00:00 GMT")
			w.Header().Set("Location", "/elsewhere")
			w.Header().Set("Retry-After", c.retryAfter)
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		})
		_, err := clientOf(t, url).Get(t.Context(), "lic_1")
		if c.kind == "" {
			if err != nil {
				t.Errorf("a reply at the size limit: %v", err)
			}
		} else if got := wantError(t, err, c.kind, c.text); got.RetryAfter != c.wait || calls.Load() != 1 {
			t.Errorf("%d, Retry-After %q: wait %v after %d calls, want %v after 1", c.status, c.retryAfter, got.RetryAfter, calls.Load(), c.wait)
		}
	}
}

func TestGetExplainsTransportFailures(t *testing.T) {
	raw := func(text string) string {
		return serve(t, func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(conn, text)
			_ = conn.Close()
		})
	}
	stalled := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()

	for url, want := range map[string]string{
		raw("private\r\n\r\n"): "does not speak HTTP",
		raw("HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n" + reply(``)): "closed before",
		untrusted.URL: "certificate",
	} {
		_, err := clientOf(t, url).Get(t.Context(), "lic_1")
		_ = wantError(t, err, KindUnavailable, want)
	}
	_, err := clientOf(t, stalled, func(o *ClientOptions) { o.Timeout = 50 * time.Millisecond }).Get(t.Context(), "lic_1")
	_ = wantError(t, err, KindUnavailable, "api_timeout")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = clientOf(t, stalled).Get(ctx, "lic_1")
	_ = wantError(t, err, KindUnavailable, "cancelled")

	untrusted.Close()
	_, err = clientOf(t, untrusted.URL).Get(t.Context(), "lic_1")
	_ = wantError(t, err, KindUnavailable, "connection to the vendor failed")
}

func TestConcurrentCallsKeepTheirConnections(t *testing.T) {
	var opened atomic.Int32
	var arrived sync.WaitGroup
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		arrived.Done()
		arrived.Wait()
		_, _ = io.WriteString(w, reply(``))
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			opened.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	client := clientOf(t, server.URL)
	for range 3 {
		var calls sync.WaitGroup
		arrived.Add(idleConnections)
		for range idleConnections {
			calls.Go(func() {
				if _, err := client.Get(t.Context(), "lic_1"); err != nil {
					t.Error(err)
				}
			})
		}
		calls.Wait()
	}
	// net/http may drop the odd connection on a busy machine; without the pool it opens 92.
	if n := opened.Load(); n >= 2*idleConnections {
		t.Fatalf("opened %d connections for three rounds of %d calls", n, idleConnections)
	}
}
