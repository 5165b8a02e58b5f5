package kdpika

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/licensehook/licensehook/store/model"
)

// idleConnections lets this many concurrent callers each reuse a connection.
const idleConnections = 32

// ClientOptions describe one source's access to the vendor's API.
type ClientOptions struct {
	URL    string
	APIKey string
	// Environment is Live or Sandbox. A reply about the other one is an error.
	Environment string
	// Timeout is the time allowed for one call, its body included. Zero is the default.
	Timeout     time.Duration
	Assumptions Assumptions
}

// Client calls get license. It is safe for concurrent use, and neither retries
// nor limits its rate.
type Client struct {
	options ClientOptions
	http    *http.Client
}

// NewClient opens no connection yet.
func NewClient(options ClientOptions) *Client {
	return &Client{options: options, http: &http.Client{
		Timeout: cmp.Or(options.Timeout, model.DefaultSource.FetchTimeout),
		// A redirect could take the API key to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy:                  http.ProxyFromEnvironment,
			MaxIdleConnsPerHost:    idleConnections,
			IdleConnTimeout:        90 * time.Second,
			MaxResponseHeaderBytes: 64 << 10,
		},
	}}
}

// Close drops idle connections. Calls in progress go on.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Get fetches a license's current state. Its error is always an *Error.
func (c *Client) Get(ctx context.Context, id string) (License, error) {
	reply, err := c.Call(ctx, id)
	if err != nil {
		return License{}, err
	}
	return reply.License(c.options.Assumptions, id, c.options.Environment)
}

// Reply is an answer to get license that has not been judged yet.
type Reply struct {
	Status int
	// Body is nil if TooLong.
	Body    []byte
	TooLong bool
	// Date is the vendor's clock, or zero.
	Date       time.Time
	RetryAfter time.Duration
}

// Call is the HTTP half of Get. Its error is always an *Error.
func (c *Client) Call(ctx context.Context, id string) (Reply, error) {
	a := c.options.Assumptions
	target := strings.TrimRight(c.options.URL, "/") + strings.ReplaceAll(a.GetLicensePath, IDPlaceholder, escapeID(id))
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return Reply{}, &Error{Kind: KindUnavailable, Message: "api_url and get_license_path do not form a URL"}
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", "licensehook")
	// An answer from a cache on the way could be older than the event.
	request.Header.Set("Cache-Control", "no-cache")
	request.Header.Set(a.AuthHeader, strings.TrimSpace(a.AuthScheme+" "+c.options.APIKey))
	response, err := c.http.Do(request)
	if err != nil {
		return Reply{}, transportError(err)
	}
	defer response.Body.Close()

	reply := Reply{Status: response.StatusCode}
	reply.Date, _ = http.ParseTime(response.Header.Get("Date")) // zero if absent
	reply.RetryAfter = RetryAfter(response.Header.Get("Retry-After"), reply.Date)
	reply.Body, err = io.ReadAll(http.MaxBytesReader(nil, response.Body, MaxReplyBytes))
	if _, reply.TooLong = errors.AsType[*http.MaxBytesError](err); reply.TooLong {
		reply.Body = nil
	} else if err != nil {
		return Reply{}, transportError(err)
	}
	return reply, nil
}

// License is the judging half of Get. Its error is always an *Error.
func (r Reply) License(a Assumptions, id, environment string) (license License, err error) {
	switch {
	case r.Status/100 != 2:
		err = statusError(r.Status, r.Body)
	case r.TooLong:
		err = badReply("the reply is longer than %d bytes; check api_url and get_license_path", MaxReplyBytes)
	default:
		license, err = ParseLicense(r.Body, a, id, environment)
	}
	if failure, ok := errors.AsType[*Error](err); ok {
		failure.RetryAfter = r.RetryAfter
	}
	return license, err
}

// escapeID makes an ID one path segment, or one query value.
func escapeID(id string) string {
	if id == "." || id == ".." {
		return strings.Repeat("%2E", len(id))
	}
	return strings.ReplaceAll(url.QueryEscape(id), "+", "%20")
}
