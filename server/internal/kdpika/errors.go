package kdpika

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/tidwall/gjson"
)

// Kind sorts the ways in which get license fails. None is a state of the license.
type Kind string

// The kinds of Error.
const (
	KindUnauthorized Kind = "unauthorized"
	KindNotFound     Kind = "not_found"
	KindRateLimited  Kind = "rate_limited"
	KindUnavailable  Kind = "unavailable"
	KindBadReply     Kind = "bad_reply"
)

// Error is a failed get license.
type Error struct {
	Kind Kind
	// AnyLicense marks a failure that cannot be about the one license, such as a wrong key or a refused connection.
	AnyLicense bool
	// RetryAfter is the wait that the vendor asked for, or 0. The caller caps it.
	RetryAfter time.Duration
	// Message names the cause and the setting to look at. It holds no API key
	// and, but for an error code, nothing from the reply.
	Message string
}

func (e *Error) Error() string { return e.Message }

const codeRateLimited = "RATE_LIMITED"

// Only text of this form is repeated from a reply: it is no key, name or address.
var codeForm = regexp.MustCompile(`^[A-Z_]{1,48}$`)

func errorCode(body []byte) string {
	if code := gjson.GetBytes(body, "error.code").Str; codeForm.MatchString(code) {
		return code
	}
	return ""
}

func codeNote(code string) string {
	if code == "" {
		return ""
	}
	return " (" + code + ")"
}

func rateLimited() *Error {
	return &Error{Kind: KindRateLimited, Message: "the vendor is limiting our calls; if this lasts, lower api_rate"}
}

// statusError explains a reply that is not a 2xx.
func statusError(status int, body []byte) *Error {
	code := errorCode(body)
	answered := "the vendor answered " + strconv.Itoa(status) + codeNote(code)
	switch {
	case status == http.StatusTooManyRequests, code == codeRateLimited:
		return rateLimited()
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return &Error{Kind: KindUnauthorized, AnyLicense: status == http.StatusUnauthorized, Message: answered + ", refusing the API key; check api_key, then auth_header and auth_scheme"}
	case status == http.StatusNotFound:
		return &Error{Kind: KindNotFound, Message: answered + ": it does not know the license yet, or api_url or get_license_path is wrong"}
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout:
		return &Error{Kind: KindUnavailable, Message: answered + "; if this lasts, check api_url"}
	case status/100 == 3:
		return badReply("%s, a redirect, which is never followed; check api_url and get_license_path", answered)
	}
	return badReply("%s; check api_url and get_license_path", answered)
}

// transportError uses words of its own, since net/http's errors can quote what
// the other side sent.
func transportError(err error) *Error {
	var (
		network     net.Error
		lookup      *net.DNSError
		certificate *tls.CertificateVerificationError
		operation   *net.OpError
	)
	message := "the other side does not speak HTTP or TLS as expected; check api_url"
	switch {
	case errors.Is(err, context.Canceled):
		message = "the call was cancelled"
	case errors.As(err, &lookup):
		message = "the vendor's host name does not resolve; check api_url and DNS"
	case errors.As(err, &network) && network.Timeout():
		message = "the vendor did not answer in time; check api_url and api_timeout"
	case errors.As(err, &certificate):
		message = "the vendor's TLS certificate does not verify; check api_url, the clock and the system's root certificates"
	case errors.As(err, &operation):
		message = "the connection to the vendor failed (" + operation.Err.Error() + "); check api_url"
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		message = "the connection closed before the reply was complete; if this lasts, check api_url"
	}
	// These fail before the vendor has seen which license is asked for.
	unreached := lookup != nil || certificate != nil || errors.As(err, &operation) && operation.Op == "dial"
	return &Error{Kind: KindUnavailable, Message: message, AnyLicense: unreached}
}

// RetryAfter reads seconds or a date. A date is measured on the vendor's own
// clock when the reply shows it.
func RetryAfter(header string, vendorNow time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second
	}
	at, err := http.ParseTime(header)
	if err != nil {
		return 0
	}
	if vendorNow.IsZero() {
		vendorNow = time.Now()
	}
	return max(at.Sub(vendorNow), 0)
}
