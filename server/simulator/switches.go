package simulator

import (
	"fmt"
	"math"
	"time"

	"golang.org/x/time/rate"
)

// Switches make the simulator misbehave. The zero value is a vendor on a good
// day. Chances run from 0 to 1, and Options.Speed shortens no duration here.
type Switches struct {
	// Duplicates is the chance that a delivery is accompanied by one extra copy,
	// which is not retried and is not in the history.
	Duplicates float64
	// Reorder is the chance that a first attempt is held back, for between half
	// of ReorderDelay (default 1 s) and all of it, while later events pass.
	Reorder      float64
	ReorderDelay time.Duration
	// LostReplies is the chance that an attempt reaches the receiver and fails
	// all the same.
	LostReplies float64
	// LostWebhooks is the chance that an event is sent to no endpoint.
	LostWebhooks float64

	// Lag is how long after a change get license still gives the state before
	// it, or 404 for a new license. Setting it to zero catches up at once.
	Lag time.Duration
	// RateLimited makes get license answer 429.
	RateLimited bool
	// RateLimit makes it answer 429 past this many calls a second, with a burst
	// of one second's worth. Zero is no limit.
	RateLimit float64
	// RetryAfter is what a 429 asks for, rounded up to seconds. Default: 1 s.
	RetryAfter time.Duration
	// RetryAfterAsDate writes it as an HTTP date.
	RetryAfterAsDate bool
	// Outage makes get license answer 503. Webhooks still go out.
	Outage bool
	// OmitExpiresAt leaves expires_at out of get license's reply.
	OmitExpiresAt bool
}

func (sw Switches) validate() error {
	for name, chance := range map[string]float64{
		"duplicates": sw.Duplicates, "reorder": sw.Reorder,
		"lost replies": sw.LostReplies, "lost webhooks": sw.LostWebhooks,
	} {
		if !(chance >= 0 && chance <= 1) {
			return fmt.Errorf("%s must be a chance from 0 to 1, not %v", name, chance)
		}
	}
	for name, d := range map[string]time.Duration{
		"reorder delay": sw.ReorderDelay, "lag": sw.Lag, "retry after": sw.RetryAfter,
	} {
		if d < 0 {
			return fmt.Errorf("%s must be 0 or more, not %v", name, d)
		}
	}
	if !(sw.RateLimit >= 0 && sw.RateLimit <= 1e6) {
		return fmt.Errorf("rate limit must be from 0 to 1000000 calls a second, not %v", sw.RateLimit)
	}
	return nil
}

// Switches returns the switches as they stand.
func (s *Simulator) Switches() Switches {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.switches
}

// SetSwitches replaces all the switches.
func (s *Simulator) SetSwitches(sw Switches) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.setSwitches(sw)
}

// Flip changes some switches and leaves the rest. The function must not call
// the simulator.
func (s *Simulator) Flip(change func(*Switches)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	sw := s.switches
	change(&sw)
	return s.setSwitches(sw)
}

func (s *Simulator) setSwitches(sw Switches) error {
	if err := sw.validate(); err != nil {
		return err
	}
	if sw.RateLimit != s.switches.RateLimit {
		s.limiter = rate.NewLimiter(rate.Limit(sw.RateLimit), int(math.Ceil(sw.RateLimit)))
	}
	if sw.Lag == 0 {
		clear(s.outdated)
	}
	s.switches = sw
	return nil
}
