package simulator

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

// The vendor's documented limits on one attempt.
const (
	connectTimeout = 5 * time.Second
	attemptTimeout = 12 * time.Second
	keptBodyBytes  = 1000
	keptCharacters = 500 // of each header, and of the error
)

// Sign returns the X-LMP-Signature header for a body sent at that time.
func Sign(secret string, at time.Time, body []byte) string {
	mac := hmac.New(sha256.New, []byte(secret))
	fmt.Fprintf(mac, "%d.%s", at.Unix(), body)
	return fmt.Sprintf("t=%d,v1=%x", at.Unix(), mac.Sum(nil))
}

// Reply is what the vendor keeps of a receiver's answer.
type Reply struct {
	Status int         `json:"status,omitempty"`
	Header http.Header `json:"headers,omitempty"`
	Body   string      `json:"body,omitempty"`
}

// SendOption alters one call of Send.
type SendOption func(*sendOptions)

type sendOptions struct {
	endpoint string
	secret   *string
	at       time.Time
}

// To sends to the endpoint of that name.
func To(endpoint string) SendOption { return func(o *sendOptions) { o.endpoint = endpoint } }

// WithSecret signs with another secret than the endpoint's.
func WithSecret(secret string) SendOption { return func(o *sendOptions) { o.secret = &secret } }

// WithTimestamp signs with another time than now.
func WithTimestamp(at time.Time) SendOption { return func(o *sendOptions) { o.at = at } }

// Send posts an event once, now, to the first endpoint, and returns the answer
// whatever its status. It is outside the vendor's schedule: no switch or
// disabled endpoint stops it, it is not retried, and it is not in the history.
func (s *Simulator) Send(ctx context.Context, event Event, options ...SendOption) (Reply, error) {
	o := sendOptions{at: time.Now()}
	for _, option := range options {
		option(&o)
	}
	if s.ctx.Err() != nil {
		return Reply{}, ErrClosed
	}
	for _, e := range s.Endpoints() {
		if o.endpoint == "" || o.endpoint == e.Name {
			return s.post(ctx, e.URL, Sign(*cmp.Or(o.secret, &e.Secret), o.at, event.Body), event)
		}
	}
	return Reply{}, fmt.Errorf("endpoint %q %w", cmp.Or(o.endpoint, DefaultEndpoint), ErrNotFound)
}

func newClient(opts Options) *http.Client {
	return &http.Client{
		Timeout:       opts.Timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSHandshakeTimeout: connectTimeout,
			TLSClientConfig:     &tls.Config{RootCAs: opts.RootCAs},
			DisableCompression:  true,
			// With a connection per attempt, a receiver that restarted never
			// costs an attempt on a dead one, and Close leaves none behind.
			DisableKeepAlives: true,
		},
	}
}

func (s *Simulator) post(ctx context.Context, url, signature string, event Event) (Reply, error) {
	ctx, cancel := s.bound(ctx)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(event.Body))
	if err != nil {
		return Reply{}, err
	}
	req.Header = http.Header{
		"Content-Type":    {"application/json"},
		"User-Agent":      {"LMP-Webhooks/1.0"},
		"X-LMP-Event-ID":  {event.ID},
		"X-LMP-Event":     {event.Name},
		"X-LMP-Signature": {signature},
	}
	resp, err := s.client.Do(req)
	if err != nil {
		return Reply{}, err
	}
	defer resp.Body.Close()
	for _, values := range resp.Header {
		for i, value := range values {
			values[i] = clip(value)
		}
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, keptBodyBytes))
	if err == nil {
		// A 2xx that breaks off later is still a failure.
		_, err = io.Copy(io.Discard, resp.Body)
	}
	return Reply{Status: resp.StatusCode, Header: resp.Header, Body: string(body)}, err
}

func clip(text string) string { return fmt.Sprintf("%.*s", keptCharacters, text) }
