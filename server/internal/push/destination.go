package push

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"google.golang.org/protobuf/proto"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/client"
	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/internal/handling"
	"github.com/licensehook/licensehook/server/internal/kdpika"
)

// Destination is a user's HTTP handler.
type Destination struct {
	settings config.Push
	signers  []*standardwebhooks.Webhook
	http     *http.Client
}

// NewDestination takes settings that have been validated. Close it when done.
func NewDestination(settings config.Push) (*Destination, error) {
	d := &Destination{settings: settings, http: &http.Client{
		// Closing idle connections before the other side does keeps a request from meeting one that is being closed, which would be an unknown outcome.
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: settings.Concurrency, IdleConnTimeout: time.Second},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       settings.Timeout,
	}}
	for _, secret := range settings.Secrets() {
		signer, err := standardwebhooks.NewWebhook(string(secret))
		if err != nil {
			return nil, errors.New("the push secret is not base64")
		}
		d.signers = append(d.signers, signer)
	}
	return d, nil
}

// Close ends its idle connections.
func (d *Destination) Close() { d.http.CloseIdleConnections() }

// Answer is what came of one request.
type Answer struct {
	// Status is 0 if no answer came, and then Fault says why.
	Status int
	Fault  string
	// Unreached means that no connection was made, so nothing was sent.
	Unreached  bool
	Text       string
	RetryAfter time.Duration
}

// String holds nothing that the destination wrote, so it is fit for logs and chat.
func (a Answer) String() string {
	if a.Status == 0 {
		return a.Fault
	}
	return fmt.Sprintf("the destination answered %d", a.Status)
}

// took reports whether the destination dealt with the item, for better or worse.
func (a Answer) took() bool { return a.Status/100 == 2 || a.Status == http.StatusUnprocessableEntity }

// err is the answer as the Go library's outcome.
func (a Answer) err() error {
	err := errors.New(strings.TrimSuffix(fmt.Sprintf("%s: %.500s", a, a.Text), ": "))
	if a.RetryAfter > 0 {
		err = client.RetryAfter(a.RetryAfter, err)
	}
	switch {
	case a.Status/100 == 2:
		return nil
	case a.Status == http.StatusUnprocessableEntity:
		return client.Permanent(client.NotPerformed(err))
	case a.Unreached, a.Status/100 == 3, a.Status/100 == 4, a.Status == http.StatusServiceUnavailable:
		return client.NotPerformed(err)
	}
	return err
}

// Send posts an item, signed as the Standard Webhooks specification says.
func (d *Destination) Send(ctx context.Context, item *pb.LeasedItem) Answer {
	request, err := d.request(ctx, item)
	if err != nil {
		return Answer{Unreached: true, Fault: "the request could not be made"}
	}
	return d.do(request)
}

// Reach asks for the URL's options, which no handler acts on.
func (d *Destination) Reach(ctx context.Context) Answer {
	request, err := http.NewRequestWithContext(ctx, http.MethodOptions, string(d.settings.URL), nil)
	if err != nil {
		return Answer{Unreached: true, Fault: "the request could not be made"}
	}
	return d.do(request)
}

func (d *Destination) do(request *http.Request) Answer {
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	response, err := d.http.Do(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
	// That error repeats the URL, which may hold a secret.
	if failed, ok := errors.AsType[*url.Error](err); ok {
		if !connected.Load() {
			return Answer{Unreached: true, Fault: "no connection to the destination: " + failed.Err.Error()}
		} else if failed.Timeout() {
			return Answer{Fault: fmt.Sprintf("the destination did not answer within %s", d.settings.Timeout)}
		}
		return Answer{Fault: "the connection ended before the destination's answer"}
	}
	defer response.Body.Close()
	// The status has decided, whatever becomes of the rest.
	text, _ := io.ReadAll(io.LimitReader(response.Body, client.MaxResultSize))
	return Answer{Status: response.StatusCode, Text: strings.TrimSpace(string(text)), RetryAfter: kdpika.RetryAfter(response.Header.Get("Retry-After"), time.Time{})}
}

func (d *Destination) request(ctx context.Context, item *pb.LeasedItem) (*http.Request, error) {
	item = proto.CloneOf(item)
	item.LeaseToken = ""
	body, err := handling.JSON(item)
	if err != nil {
		return nil, err
	}
	body = bytes.Replace(body, []byte(`"lease_token":"",`), nil, 1)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, string(d.settings.URL), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	// A receiver that drops repeats must not drop a retry which brings a newer state, or the first that is known.
	id, now := fmt.Sprintf("msg_%d_%d_%d", item.Id, item.License.GetVersion(), item.License.GetAccess()), time.Now()
	var signatures []string
	for _, signer := range d.signers {
		signature, err := signer.Sign(id, now, body)
		if err != nil {
			return nil, err
		}
		signatures = append(signatures, signature)
	}
	request.Header.Set("User-Agent", "licensehook")
	for name, value := range d.settings.Headers {
		request.Header.Set(name, string(*value))
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(standardwebhooks.HeaderWebhookID, id)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	if item.Traceparent != "" {
		request.Header.Set("Traceparent", item.Traceparent)
	}
	return request, nil
}
