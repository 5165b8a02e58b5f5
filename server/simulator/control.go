package simulator

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"
)

const (
	maxControlBody = 64 << 10
	maxRenewalDays = 36500
)

// A control call gets its request with the body already read.
type controlCall func(r *http.Request, body []byte) (any, error)

// controlHandler has no authentication, so it cannot change where webhooks go,
// never shows a secret, and refuses changes from other sites' pages.
func (s *Simulator) controlHandler() http.Handler {
	mux := http.NewServeMux()
	for pattern, call := range map[string]controlCall{
		"POST /control/licenses":                 s.controlCreate,
		"POST /control/licenses/{id}/renew":      s.controlRenew,
		"POST /control/licenses/{id}/revoke":     controlStatus(s.Revoke),
		"POST /control/licenses/{id}/restore":    controlStatus(s.Restore),
		"POST /control/licenses/{id}/suspend":    controlStatus(s.Suspend),
		"POST /control/licenses/{id}/expire":     controlStatus(s.Expire),
		"POST /control/licenses/{id}/cancel":     controlStatus(s.Cancel),
		"POST /control/events":                   s.controlEmit,
		"POST /control/deliveries/{id}/retry":    s.controlRetry,
		"POST /control/endpoints/{name}/enable":  s.controlEnabled(true),
		"POST /control/endpoints/{name}/disable": s.controlEnabled(false),
		"PATCH /control/switches":                s.controlFlip,
		"GET /control/licenses/{id}": func(r *http.Request, _ []byte) (any, error) {
			l, err := s.License(r.PathValue("id"))
			return object{"license": l}, err
		},
		"DELETE /control/licenses/{id}": func(r *http.Request, _ []byte) (any, error) {
			l, err := s.License(r.PathValue("id"))
			s.Remove(l.ID)
			return object{"license": l}, err
		},
		"GET /control/deliveries": func(*http.Request, []byte) (any, error) {
			return object{"deliveries": s.History()}, nil
		},
		"GET /control/endpoints": func(*http.Request, []byte) (any, error) {
			return object{"endpoints": s.Endpoints()}, nil
		},
		"GET /control/switches": func(*http.Request, []byte) (any, error) {
			return switchFields(new(s.Switches())), nil
		},
	} {
		mux.Handle(pattern, call)
	}
	return http.NewCrossOriginProtection().Handler(mux)
}

func (call controlCall) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var result any
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxControlBody))
	if err == nil {
		result, err = call(r, body)
	}
	status := http.StatusBadRequest
	switch {
	case err == nil:
		writeJSON(w, http.StatusOK, result)
		return
	case errors.Is(err, ErrNotFound):
		status = http.StatusNotFound
	case errors.Is(err, ErrExists), errors.Is(err, ErrNoRetry):
		status = http.StatusConflict
	}
	writeJSON(w, status, object{"error": err.Error()})
}

// decode reads an optional JSON object, and refuses fields that it does not know.
func decode(body []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("request body: %w", err)
	}
	if len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0 {
		return errors.New("request body: more than one JSON value")
	}
	return nil
}

type changeRequest struct {
	Silent bool `json:"silent"`
}

func (c changeRequest) mode() []Mode {
	if c.Silent {
		return []Mode{Silent}
	}
	return nil
}

func (c changeRequest) result(event Event, err error) (any, error) {
	result := object{}
	if event.License.ID != "" {
		result["license"] = event.License
	}
	if !c.Silent {
		result["event_id"] = event.ID
	}
	return result, err
}

func (s *Simulator) controlCreate(_ *http.Request, body []byte) (any, error) {
	var req struct {
		License
		changeRequest
	}
	if err := decode(body, &req); err != nil {
		return nil, err
	}
	// Go reads some times that it will not write, such as an offset of +24:00.
	if _, err := json.Marshal(req.License); err != nil {
		return nil, fmt.Errorf("starts_at or expires_at: %w", err)
	}
	return req.result(s.Create(req.License, req.mode()...))
}

func controlStatus(change func(string, ...Mode) (Event, error)) controlCall {
	return func(r *http.Request, body []byte) (any, error) {
		var req changeRequest
		if err := decode(body, &req); err != nil {
			return nil, err
		}
		return req.result(change(r.PathValue("id"), req.mode()...))
	}
}

func (s *Simulator) controlRenew(r *http.Request, body []byte) (any, error) {
	req := struct {
		Days int `json:"days"`
		changeRequest
	}{Days: 365}
	if err := decode(body, &req); err != nil {
		return nil, err
	}
	if req.Days < 1 || req.Days > maxRenewalDays {
		return nil, fmt.Errorf("days must be from 1 to %d, not %d", maxRenewalDays, req.Days)
	}
	return req.result(s.Renew(r.PathValue("id"), time.Duration(req.Days)*24*time.Hour, req.mode()...))
}

func (s *Simulator) controlEmit(_ *http.Request, body []byte) (any, error) {
	var req struct {
		Event     string `json:"event"`
		LicenseID string `json:"license_id"`
	}
	if err := decode(body, &req); err != nil {
		return nil, err
	}
	return changeRequest{}.result(s.Emit(req.Event, req.LicenseID))
}

func (s *Simulator) controlRetry(r *http.Request, _ []byte) (any, error) {
	id, err := strconv.Atoi(r.PathValue("id"))
	if err != nil {
		return nil, fmt.Errorf("a delivery's id is a number from /control/deliveries, not %q", r.PathValue("id"))
	}
	// An impatient curl must not turn the attempt into a failure.
	d, err := s.Retry(context.WithoutCancel(r.Context()), id)
	return object{"delivery": d}, err
}

func (s *Simulator) controlEnabled(enabled bool) controlCall {
	return func(r *http.Request, _ []byte) (any, error) {
		err := s.SetEnabled(r.PathValue("name"), enabled)
		return object{"endpoints": s.Endpoints()}, err
	}
}

func (s *Simulator) controlFlip(_ *http.Request, body []byte) (any, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	sw := s.switches
	if err := decode(body, switchFields(&sw)); err != nil {
		return nil, err
	}
	return switchFields(&sw), s.setSwitches(sw)
}

// switchFields is the JSON form of sw. Decoding into it writes through to sw,
// and leaves the switches that the request does not name.
func switchFields(sw *Switches) any {
	return &struct {
		Duplicates       *float64  `json:"duplicates"`
		Reorder          *float64  `json:"reorder"`
		ReorderDelay     *duration `json:"reorder_delay"`
		LostReplies      *float64  `json:"lost_replies"`
		LostWebhooks     *float64  `json:"lost_webhooks"`
		Lag              *duration `json:"lag"`
		RateLimited      *bool     `json:"rate_limited"`
		RateLimit        *float64  `json:"rate_limit"`
		RetryAfter       *duration `json:"retry_after"`
		RetryAfterAsDate *bool     `json:"retry_after_as_date"`
		Outage           *bool     `json:"outage"`
		OmitExpiresAt    *bool     `json:"omit_expires_at"`
	}{
		&sw.Duplicates, &sw.Reorder, (*duration)(&sw.ReorderDelay), &sw.LostReplies, &sw.LostWebhooks,
		(*duration)(&sw.Lag), &sw.RateLimited, &sw.RateLimit, (*duration)(&sw.RetryAfter),
		&sw.RetryAfterAsDate, &sw.Outage, &sw.OmitExpiresAt,
	}
}

// duration is written in JSON as text, such as "5s".
type duration time.Duration

func (d duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

func (d *duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = duration(parsed)
	return err
}
