package simulator

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// GetCalls counts the calls of get license, refused ones included.
func (s *Simulator) GetCalls() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.getCalls
}

// GetCallsFor counts those for one license ID.
func (s *Simulator) GetCallsFor(licenseID string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.callsByID[licenseID]
}

// OnGet sets a function that runs in every call of get license, after the
// answer is decided and before it is written. It may block and may call the
// simulator. Its context ends when the caller hangs up, or at Close. Nil
// removes it.
func (s *Simulator) OnGet(hook func(ctx context.Context, licenseID string)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onGet = hook
}

// Hold is one call of get license that hangs.
type Hold struct {
	// Reached is closed once the call has come and its answer is decided.
	Reached <-chan struct{}
	// Release lets that answer go. It may be called early, or more than once.
	Release func()

	reached, released chan struct{}
}

// HoldNextGet makes the next call for a license hang until it is released, and
// then answer with the state that it read at first. Later calls pass.
func (s *Simulator) HoldNextGet(licenseID string) *Hold {
	h := &Hold{reached: make(chan struct{}), released: make(chan struct{})}
	h.Reached, h.Release = h.reached, sync.OnceFunc(func() { close(h.released) })
	s.mu.Lock()
	defer s.mu.Unlock()
	s.holds[licenseID] = append(s.holds[licenseID], h)
	return h
}

func (s *Simulator) getLicense(w http.ResponseWriter, r *http.Request) {
	id := r.PathValue("id")
	s.mu.Lock()
	s.getCalls++
	s.callsByID[id]++
	decided, hook := s.decide(id, r.Header.Get("Authorization")), s.onGet
	var hold *Hold
	if holds := s.holds[id]; len(holds) > 0 {
		hold, s.holds[id] = holds[0], holds[1:]
	}
	s.mu.Unlock()

	ctx, cancel := s.bound(r.Context())
	defer cancel()
	if hold != nil {
		close(hold.reached)
		select {
		case <-hold.released:
		case <-ctx.Done():
		}
	}
	if hook != nil {
		hook(ctx, id)
	}
	decided.write(w)
}

// decide needs s.mu.
func (s *Simulator) decide(id, authorization string) answer {
	sw := s.switches
	switch {
	case sw.Outage:
		return failure(http.StatusServiceUnavailable, "SERVICE_UNAVAILABLE", "The service is unavailable.")
	case authorization != "Bearer "+s.opts.APIKey:
		return failure(http.StatusUnauthorized, "UNAUTHORIZED", "The API key is missing or wrong.")
	case sw.RateLimited || (sw.RateLimit > 0 && !s.limiter.Allow()):
		a := failure(http.StatusTooManyRequests, "RATE_LIMITED", "Too many requests.")
		wait := cmp.Or(sw.RetryAfter, time.Second)
		a.retryAfter = strconv.Itoa(int(math.Ceil(wait.Seconds())))
		if sw.RetryAfterAsDate {
			// The format drops the fraction, and the date must not come early.
			a.retryAfter = time.Now().Add(wait).Add(time.Second - 1).UTC().Format(http.TimeFormat)
		}
		return a
	}
	l, exists := s.visible(id)
	if !exists {
		return failure(http.StatusNotFound, "LICENSE_NOT_FOUND", "No such license.")
	}
	return answer{status: http.StatusOK, body: s.opts.Shape.licenseReply(l, s.opts.Environment, sw.OmitExpiresAt)}
}

// answer is a reply of the license API.
type answer struct {
	status     int
	retryAfter string
	body       object
}

func failure(status int, code, message string) answer {
	return answer{status: status, body: object{"success": false, "error": object{"code": code, "message": message}}}
}

func (a answer) write(w http.ResponseWriter) {
	// Not seeded: a call would otherwise shift the IDs of later events.
	a.body["request_id"] = fmt.Sprintf("req_%016x", rand.Uint64())
	if a.retryAfter != "" {
		w.Header().Set("Retry-After", a.retryAfter)
	}
	writeJSON(w, a.status, a.body)
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(encode(body), '\n')) // fails only if the caller has gone
}
