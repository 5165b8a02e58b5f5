package server_test

import (
	"net/http"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
)

// signIn returns the Cookie header that a browser would send afterwards.
func (r *rig) signIn() string {
	r.t.Helper()
	cookie, err := http.ParseSetCookie(r.do(r.consoleRequest(http.MethodPost, "/v1/caller:signIn", "")).header.Get("Set-Cookie"))
	if r.ok(err); !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode || cookie.Value == r.token {
		r.t.Errorf("an unsafe cookie: %v", cookie)
	}
	return cookie.Name + "=" + cookie.Value
}

func TestAnEndedTokenEndsItsLongPollAndItsSignIns(t *testing.T) {
	t.Parallel()
	for rpc, reason := range map[string]string{"RevokeToken": "TOKEN_REVOKED", "ExpireToken": "TOKEN_EXPIRED"} {
		t.Run(rpc, func(t *testing.T) {
			r := newRig(t)
			operator, id := r.asNew("operator", nil)
			cookie, waiting := operator.signIn(), r.longPoll(operator)
			r.call(rpc, fields{"id": id})
			r.accept(madeUp("evt_1", "order.paid", ""))
			(<-waiting).fails(codes.Unauthenticated, reason)
			operator.try("GetCaller", nil).fails(codes.Unauthenticated, reason)
			r.as("").rest(http.MethodGet, "/v1/caller", "", "Cookie", cookie).fails(codes.Unauthenticated, reason)
			r.lease().has(fields{"attempt": 1})
		})
	}
}

func TestALinkSignsInOnceAndTheCookieWorksOnlyFromTheConsole(t *testing.T) {
	r := newRig(t)
	_, code, _ := strings.Cut(r.call("CreateSignInLink", nil).text("url"), "#code=")
	r.as(code).try("ListEvents", nil).fails(codes.Unauthenticated, "TOKEN_INVALID")
	cookie := r.as(code).signIn()
	r.as(code).try("SignIn", nil).fails(codes.Unauthenticated, "SIGN_IN_ENDED")

	post := func(path string, headers ...string) reply {
		return r.as("").rest(http.MethodPost, path, "", append(headers, "Cookie", cookie)...)
	}
	const pause = "/v1/queues/default:pause"
	post(pause, "Origin", "https://example.com").fails(codes.PermissionDenied, "NOT_ALLOWED")
	post(pause, "Sec-Fetch-Site", "same-site").fails(codes.PermissionDenied, "NOT_ALLOWED")
	r.call("ListQueues", nil).has(fields{"queues.0.paused": false})
	post(pause, "Origin", r.ConsoleURL()).has(fields{"paused": true})
	post("/v1/caller:signIn").fails(codes.PermissionDenied, "NOT_ALLOWED")
	post("/v1/caller:signOut").has(fields{"@this": "{}"})
	post(pause).fails(codes.Unauthenticated, "SIGN_IN_ENDED")
}
