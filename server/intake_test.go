package server_test

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/servertest"
	"github.com/licensehook/licensehook/server/simulator"
)

func (r *rig) holds(events, items, openEntries int) {
	r.t.Helper()
	all := fields{"page_size": 1000}
	r.call("ListEvents", all).has(fields{"events.#": events})
	r.call("ListWorkItems", all).has(fields{"items.#": items})
	r.call("ListQuarantine", all).has(fields{"entries.#": openEntries})
}

func (r *rig) rejected(cause string, count int) {
	r.t.Helper()
	r.await("GetStatus", nil, fields{`rejections.#(cause=="` + cause + `").count`: count})
}

func withBody(e simulator.Event, old, replacement string) simulator.Event {
	e.Body = bytes.Replace(e.Body, []byte(old), []byte(replacement), 1)
	return e
}

func paddedTo(size int, id string) simulator.Event {
	e := madeUp(id, "order.paid", "")
	return withBody(e, "{}", `"`+strings.Repeat("x", size-len(e.Body))+`"`)
}

func TestANewEventGetsAnItemInEachMatchingQueueAndARepeatOnlyCounts(t *testing.T) {
	r := newRig(t, func(c *config.Config) {
		for name, pattern := range map[string]string{"licenses": "license.*", "orders": "order.paid"} {
			c.Queues[name] = config.DefaultQueue()
			c.Queues[name].Events = []string{pattern}
		}
	})
	e := madeUp("evt_1", "order.paid", "")
	r.accept(e, e, e)
	r.call("GetEvent", fields{"event_id": e.ID}).has(fields{"receipt_count": 3, "receipts.#": 3, "body_sha256": fmt.Sprintf("%x", sha256.Sum256(e.Body))})
	r.holds(1, 2, 0)
	r.call("ListQueues", nil).has(fields{"queues.#.name": `["default","licenses","orders"]`, "queues.#.ready": `["1","0","1"]`})
}

func TestTheFirstBodyStandsAndAConflictCanOnlyBeDismissed(t *testing.T) {
	r := newRig(t, func(c *config.Config) { c.Sources["default"].SecondFetchDelay = time.Hour })
	first := r.event(r.Sim.Create(simulator.License{}, simulator.Silent))
	r.accept(first)
	license := fields{"license_id": first.License.ID}
	r.await("GetLicense", license, fields{"access": "ACCESS_GRANTED"})
	r.event(r.Sim.Revoke(first.License.ID, simulator.Silent))
	for range 2 {
		r.answers(http.StatusAccepted, r.signed(first.Conflicting()))
	}
	r.await("GetLicense", license, fields{"access": "ACCESS_DENIED"})

	entries := r.call("ListQuarantine", nil).has(fields{"entries.#": 1, "entries.0.reason": "QUARANTINE_REASON_CONFLICT", "entries.0.receipt_count": 2})
	entry := fields{"id": entries.text("entries.0.id")}
	r.try("ReleaseQuarantine", entry).fails(codes.FailedPrecondition, "CONFLICT", "dismiss")
	r.call("DismissQuarantine", entry).has(fields{"state": "QUARANTINE_STATE_DISMISSED"})
	r.try("ReleaseQuarantine", entry).fails(codes.FailedPrecondition, "CONFLICT")
	if got := r.call("GetEventBody", fields{"event_id": first.ID}).bytes("body"); !bytes.Equal(got, first.Body) {
		t.Errorf("the stored body is %s", got)
	}
}

// Each delivery fails one check and every later one, so its verdict shows their order.
func TestAnAuthenticBodyIsQuarantinedForTheFirstCheckThatItFails(t *testing.T) {
	r := newRig(t)
	r.accept(madeUp("evt_known", "order.paid", ""))
	unlicensed := madeUp("evt_known", "license.created", "")
	live := func(mark string) simulator.Event {
		return withBody(unlicensed, `"sandbox"`, `"live","mark":"`+mark+`"`)
	}
	unreadable := func(body string) simulator.Event {
		return simulator.Event{ID: "evt_known", Name: "x", Body: []byte(body)}
	}
	for _, c := range []struct {
		reason         string
		status         int
		event          simulator.Event
		age            time.Duration
		header, setsTo string
	}{
		{"STALE_TIMESTAMP", 401, unreadable("old, and no JSON"), time.Hour, "", ""},
		{"MALFORMED", 400, unreadable("no JSON"), 0, "", ""},
		{"MALFORMED", 400, unreadable(""), 0, "", ""},
		{"MALFORMED", 400, unreadable(`{"id":"evt_known"}`), 0, "", ""},
		{"MALFORMED", 400, unreadable(`{"id":7,"event":"x"}`), 0, "", ""},
		{"MALFORMED", 400, unreadable("{\"id\":\"evt_\\u0000\xff\",\"event\":\"x\"}"), 0, "", ""},
		{"HEADER_MISMATCH", 400, live("a"), 0, "X-LMP-Event-ID", ""},
		{"HEADER_MISMATCH", 400, live("b"), 0, "X-LMP-Event-ID", "evt_other"},
		{"HEADER_MISMATCH", 400, live("c"), 0, "X-LMP-Event", ""},
		{"HEADER_MISMATCH", 400, live("d"), 0, "X-LMP-Event", "license.revoked"},
		{"ENVIRONMENT_MISMATCH", 400, live("e"), 0, "", ""},
		{"ENVIRONMENT_MISMATCH", 400, withBody(unlicensed, `"environment":"sandbox",`, ""), 0, "", ""},
		{"CONFLICT", 202, unlicensed, 0, "", ""},
		{"NO_LICENSE_ID", 202, madeUp("evt_new", "license.created", ""), 0, "", ""},
	} {
		for range 2 {
			request := r.signedAt(c.event, time.Now().Add(-c.age))
			if request.Header.Del(c.header); c.setsTo != "" {
				request.Header.Set(c.header, c.setsTo)
			}
			r.answers(c.status, request)
		}
		entry := r.call("ListQuarantine", nil).at("entries.0").has(fields{"reason": "QUARANTINE_REASON_" + c.reason, "receipt_count": 2, "detail": anything})
		if c.age != 0 {
			entry.has(fields{"clock_offset": regexp.MustCompile(`^36\d\ds$`)})
		}
		if got := r.call("GetQuarantineBody", fields{"id": entry.text("id")}).bytes("body"); !bytes.Equal(got, c.event.Body) {
			t.Errorf("%s: kept %q, want %q", c.reason, got, c.event.Body)
		}
	}
	r.holds(1, 1, 14)
}

func TestRejectionsAreCountedByCauseAndNothingOfThemIsStored(t *testing.T) {
	r := newRig(t)
	e := madeUp("evt_1", "order.paid", "")
	for cause, signature := range map[string]string{
		"signature_missing": "",
		"signature_garbled": "sha256=abc",
		// The HMAC comes before freshness.
		"signature_wrong": simulator.Sign("another secret", time.Now().Add(-time.Hour), e.Body),
	} {
		request := r.signed(e)
		if request.Header.Del("X-LMP-Signature"); signature != "" {
			request.Header.Set("X-LMP-Signature", signature)
		}
		r.answers(http.StatusUnauthorized, request)
		r.rejected(cause, 1)
	}
	// And the size before the HMAC.
	r.answers(http.StatusRequestEntityTooLarge, r.delivery("/webhooks/default", "another secret", paddedTo(1<<20+1, "evt_2")))
	r.rejected("too_large", 1)
	r.answers(http.StatusMethodNotAllowed, r.request(http.MethodGet, r.IngressURL()+"/webhooks/default", nil))
	r.rejected("not_post", 1)
	r.answers(http.StatusNotFound, r.request(http.MethodPost, r.IngressURL()+"/webhook/default", e.Body))
	r.call("GetStatus", nil).has(fields{"rejections.0.cause": "unknown_endpoint", "rejections.0.count": 1, "rejections.0.last_path": "/webhook/default"})
	r.holds(0, 0, 0)
}

func TestTheIngressServesOnlyWebhooksAndHealth(t *testing.T) {
	r := newRig(t)
	for path, want := range map[string]int{"/healthz": 200, "/readyz": 200, "/": 404, "/metrics": 404, "/v1/events": 404, "/webhooks": 404, "/debug/pprof/": 404} {
		request := r.request(http.MethodGet, r.IngressURL()+path, nil)
		request.Header.Set("Authorization", "Bearer "+r.token)
		r.answers(want, request)
	}
}

func TestUntidyPathsAreAcceptedWithoutARedirect(t *testing.T) {
	r := newRig(t)
	for i, path := range []string{"/webhooks/default/", "//webhooks/default", "/webhooks//default", "/webhooks/default?from=vendor"} {
		r.answers(http.StatusNoContent, r.delivery(path, servertest.Secret, madeUp(fmt.Sprint("evt_", i), "order.paid", "")))
	}
	r.holds(4, 4, 0)
}

func TestAProxyMayChangeHeadersButNotTheBody(t *testing.T) {
	r := newRig(t)
	e := madeUp("evt_1", "order.paid", "")
	reencoded := r.signed(withBody(e, `":"`, `": "`))
	reencoded.Header = r.signed(e).Header
	r.answers(http.StatusUnauthorized, reencoded)
	r.rejected("signature_wrong", 1)

	lowered := r.signed(e)
	lowered.Header = http.Header{"content-type": {"application/json; charset=UTF-8"}}
	for name, values := range r.signed(e).Header {
		if name != "Content-Type" {
			lowered.Header[strings.ToLower(name)] = values
		}
	}
	r.answers(http.StatusNoContent, lowered)
	r.holds(1, 1, 0)
}

func TestBodiesComeBackByteForByte(t *testing.T) {
	overBoth(t, func(t *testing.T, r *rig) {
		e := withBody(madeUp("evt_1", "order.paid", ""), "{}", `{"a":"🎉 \ud83c\udf89 \ud83c \u2028 \/ <&>", "n":9007199254740993}`)
		e.Body = append(e.Body, '\n')
		r.accept(e)
		for _, got := range []reply{r.call("GetEventBody", fields{"event_id": e.ID}), r.lease()} {
			if !bytes.Equal(got.bytes("body"), e.Body) {
				t.Errorf("%s gave %q", got.what, got.bytes("body"))
			}
		}
	})
}

// open sends a delivery's headers and the start of its body, and leaves the connection open.
func (r *rig) open(e simulator.Event, framing, start string) net.Conn {
	r.t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(r.IngressURL(), "http://"))
	r.ok(err)
	r.t.Cleanup(func() { conn.Close() })
	r.ok(conn.SetDeadline(time.Now().Add(30 * time.Second)))
	var headers strings.Builder
	r.ok(r.signed(e).Header.Write(&headers))
	_, err = fmt.Fprintf(conn, "POST /webhooks/default HTTP/1.1\r\nHost: localhost\r\n%s%s\r\n\r\n%s", &headers, framing, start)
	r.ok(err)
	return conn
}

func TestAChunkedBodyIsTakenUpToTheLimitAndOnlyWhole(t *testing.T) {
	r := newRig(t)
	for size, want := range map[int]int{1 << 20: 204, 1<<20 + 1: 413} {
		request := r.signed(paddedTo(size, fmt.Sprint("evt_", size)))
		request.ContentLength, request.Body = -1, io.NopCloser(request.Body)
		r.answers(want, request)
	}
	// All the signed bytes arrive, and the last chunk does not.
	e := madeUp("evt_cut", "order.paid", "")
	r.ok(r.open(e, "Transfer-Encoding: chunked", fmt.Sprintf("%x\r\n%s\r\n", len(e.Body), e.Body)).Close())
	r.rejected("body_incomplete", 1)
	r.holds(1, 1, 0)
	r.lease().has(fields{"event.body_size": 1 << 20})
}

func TestFreshnessIsJudgedOnTheSignaturesTimeAlone(t *testing.T) {
	r := newRig(t)
	for name, c := range map[string]struct {
		at   func(now int64) int64
		want int
	}{
		"300 s behind": {func(now int64) int64 { return now - 300 }, 204},
		"300 s ahead":  {func(now int64) int64 { return now + 300 }, 204},
		"301 s behind": {func(now int64) int64 { return now - 301 }, 401},
		"301 s ahead":  {func(now int64) int64 { return now + 301 }, 401},
		"milliseconds": {func(now int64) int64 { return now * 1000 }, 401},
		"largest":      {func(int64) int64 { return math.MaxInt64 }, 401},
	} {
		// An answer counts only if the clock's second did not change meanwhile.
		servertest.Eventually(t, "a delivery within one second", func() bool {
			now := time.Now().Unix()
			e := madeUp(fmt.Sprint(name, now), "order.paid", "")
			mac := hmac.New(sha256.New, []byte(servertest.Secret))
			fmt.Fprintf(mac, "%d.%s", c.at(now), e.Body)
			request := r.signed(e)
			request.Header.Set("X-LMP-Signature", fmt.Sprintf("t=%d,v1=%x", c.at(now), mac.Sum(nil)))
			got := r.do(request).status
			if time.Now().Unix() != now {
				return false
			}
			if got != c.want {
				t.Errorf("%s: got %d, want %d", name, got, c.want)
			}
			return true
		})
		// Whatever the offset, both transports can show it.
		for _, path := range []string{"/v1/quarantine", "/v1/status"} {
			r.rest(http.MethodGet, path, "").has(fields{"@this": anything})
		}
	}
	r.accept(withBody(madeUp("evt_old", "order.paid", ""), `"data"`, `"created_at":"`+time.Now().AddDate(0, -1, 0).Format(time.RFC3339)+`","data"`))
}

func TestUnknownEventsAndOddOptionalFieldsAreStoredAndQueued(t *testing.T) {
	r := newRig(t)
	for i, data := range []string{``, `,"data":null,"created_at":null`, `,"data":[]`, `,"data":{"license_id":null},"novel":{"x":[1]}`} {
		e := withBody(madeUp(fmt.Sprint("evt_", i), "seat.teleported", ""), `,"data":{}`, data)
		r.accept(e)
		r.lease().has(fields{"event.event_id": e.ID, "event.type": e.Name, "license": nil, "mapping": nil})
	}
	r.call("GetStatus", nil).has(fields{`sources.0.event_types.seat\.teleported`: 4})
	r.call("ListEvents", fields{"type": "seat.teleported"}).has(fields{"events.#": 4})
}

func TestSimultaneousCopiesMakeOneEvent(t *testing.T) {
	r := newRig(t)
	var senders sync.WaitGroup
	for range 50 {
		senders.Go(func() { r.accept(madeUp("evt_copied", "order.paid", "")) })
	}
	senders.Wait()
	r.holds(1, 1, 0)
	r.call("GetEvent", fields{"event_id": "evt_copied"}).has(fields{"receipt_count": 50})

	for i := range 10 {
		e := madeUp(fmt.Sprint("evt_", i), "order.paid", "")
		var one, other response
		senders.Go(func() { one = r.do(r.signed(e)) })
		senders.Go(func() { other = r.do(r.signed(e.Conflicting())) })
		senders.Wait()
		if min(one.status, other.status) != 202 || max(one.status, other.status) != 204 {
			t.Errorf("two bodies under one ID got %d and %d", one.status, other.status)
		}
	}
	r.holds(11, 11, 10)
}

func TestQuarantineEntriesCloseAndReopenWithLaterDeliveries(t *testing.T) {
	r := newRig(t)
	e := madeUp("evt_1", "order.paid", "")
	entry := fields{"id": r.quarantine(e)}
	r.call("DismissQuarantine", entry)
	r.quarantine(e)
	r.holds(0, 0, 0)

	r.answers(http.StatusUnauthorized, r.signedAt(e, time.Now().Add(-time.Hour)))
	r.call("GetQuarantineEntry", entry).has(fields{"state": "QUARANTINE_STATE_OPEN", "reason": "QUARANTINE_REASON_STALE_TIMESTAMP"})
	r.accept(e)
	r.call("GetQuarantineEntry", entry).has(fields{"state": "QUARANTINE_STATE_ACCEPTED"})

	// Bytes that are in the inbox make no entry.
	r.answers(http.StatusUnauthorized, r.signedAt(e, time.Now().Add(-time.Hour)))
	r.holds(1, 1, 0)
}

func TestAReleaseChecksTheBodyUnderTodaysSettings(t *testing.T) {
	r := newRig(t)
	e := withBody(madeUp("evt_1", "license.created", "lic_1"), "license_id", "key")
	r.answers(http.StatusUnauthorized, r.signedAt(e, time.Now().Add(-time.Hour)))
	entry := fields{"id": r.call("ListQuarantine", nil).text("entries.0.id")}
	r.try("ReleaseQuarantine", entry).fails(codes.FailedPrecondition, "STILL_QUARANTINED", "license_id_paths")

	r.reload(func(c *config.Config) { c.Sources["default"].LicenseIDPaths = []string{"data.key"} })
	for range 2 {
		r.call("ReleaseQuarantine", entry).has(fields{"state": "QUARANTINE_STATE_RELEASED"})
	}
	r.call("GetEvent", fields{"event_id": e.ID}).has(fields{"license_id": "lic_1"})
	r.holds(1, 1, 0)
}
