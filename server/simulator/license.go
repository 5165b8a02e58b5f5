package simulator

import (
	"cmp"
	"fmt"
	"time"
)

// The statuses that the vendor's error codes imply. Any other text is allowed.
const (
	StatusActive    = "active"
	StatusPending   = "pending"
	StatusSuspended = "suspended"
	StatusExpired   = "expired"
	StatusRevoked   = "revoked"
	StatusCancelled = "cancelled"
)

// License is the vendor's record. Create and Put fill in what is left empty: a
// fresh ID, active, started now, with a customer at example.com.
type License struct {
	ID         string    `json:"license_id"`
	ProductID  string    `json:"product_id"`
	Plan       string    `json:"plan"`
	Status     string    `json:"status"`
	StartsAt   time.Time `json:"starts_at"`
	ExpiresAt  time.Time `json:"expires_at,omitzero"` // zero means lifetime
	MaxDevices int       `json:"max_devices"`
	Customer   Customer  `json:"customer"`
	// FloatingSeats, if set, is given as floating.max_concurrent_sessions.
	FloatingSeats int `json:"floating_seats,omitzero"`
	// Renewals counts the calls of Renew. Events and get license leave it out.
	Renewals int `json:"renewals"`
}

// Customer is the holder of a license.
type Customer struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Email string `json:"email"`
}

// Grants reports whether the license gives access at that time.
func (l License) Grants(at time.Time) bool {
	return l.Status == StatusActive && !at.Before(l.StartsAt) && (l.ExpiresAt.IsZero() || at.Before(l.ExpiresAt))
}

// Mode is an optional last argument of the methods that change a license.
type Mode int

// Silent makes the change and returns its event without sending it.
const Silent Mode = 1

// License returns the true state of a license, whatever the lag.
func (s *Simulator) License(id string) (License, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.license(id)
}

func (s *Simulator) license(id string) (License, error) {
	l, ok := s.licenses[id]
	if !ok {
		return l, fmt.Errorf("license %q %w", id, ErrNotFound)
	}
	return l, nil
}

// Put stores a license with no event, replacing any that has its ID.
func (s *Simulator) Put(l License) License {
	s.mu.Lock()
	defer s.mu.Unlock()
	l = s.filledIn(l)
	s.store(l)
	return l
}

// Remove forgets a license with no event, so that get license answers 404.
func (s *Simulator) Remove(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rememberOutdated(id)
	delete(s.licenses, id)
}

// Create adds a license and sends license.created.
func (s *Simulator) Create(l License, mode ...Mode) (Event, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, taken := s.licenses[l.ID]; taken {
		return Event{}, fmt.Errorf("license %q %w", l.ID, ErrExists)
	}
	l = s.filledIn(l)
	s.store(l)
	return s.announce("license.created", l, mode), nil
}

// Update makes any change to a license but of its ID, and sends an event of
// that name. The function must not call the simulator.
func (s *Simulator) Update(id, event string, change func(*License), mode ...Mode) (Event, error) {
	if err := checkEventName(event); err != nil {
		return Event{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	l, err := s.license(id)
	if err != nil {
		return Event{}, err
	}
	change(&l)
	l.ID = id
	s.store(l)
	return s.announce(event, l, mode), nil
}

// Revoke sets the status to revoked and sends license.revoked. Like the other
// status changes it works from any status, and leaves the dates alone.
func (s *Simulator) Revoke(id string, mode ...Mode) (Event, error) {
	return s.Update(id, "license.revoked", setStatus(StatusRevoked), mode...)
}

// Restore sets the status to active and sends license.restored.
func (s *Simulator) Restore(id string, mode ...Mode) (Event, error) {
	return s.Update(id, "license.restored", setStatus(StatusActive), mode...)
}

// Suspend sets the status to suspended and sends license.suspended.
func (s *Simulator) Suspend(id string, mode ...Mode) (Event, error) {
	return s.Update(id, "license.suspended", setStatus(StatusSuspended), mode...)
}

// Expire sets the status to expired and sends license.expired.
func (s *Simulator) Expire(id string, mode ...Mode) (Event, error) {
	return s.Update(id, "license.expired", setStatus(StatusExpired), mode...)
}

// Cancel sets the status to cancelled and sends license.cancelled.
func (s *Simulator) Cancel(id string, mode ...Mode) (Event, error) {
	return s.Update(id, "license.cancelled", setStatus(StatusCancelled), mode...)
}

// Renew adds time on every call, as the vendor does, and sends license.renewed.
// The time runs from ExpiresAt, or from now if that has passed. An expired
// license becomes active, and a lifetime one stays lifetime.
func (s *Simulator) Renew(id string, by time.Duration, mode ...Mode) (Event, error) {
	if by <= 0 {
		return Event{}, fmt.Errorf("a renewal must add time, not %v", by)
	}
	return s.Update(id, "license.renewed", func(l *License) {
		l.Renewals++
		if l.Status == StatusExpired {
			l.Status = StatusActive
		}
		if l.ExpiresAt.IsZero() {
			return
		}
		if now := thisSecond(); l.ExpiresAt.Before(now) {
			l.ExpiresAt = now
		}
		l.ExpiresAt = l.ExpiresAt.Add(by)
		if l.ExpiresAt.Year() > 9999 { // RFC 3339 has no later year
			l.ExpiresAt = time.Date(9999, 12, 31, 23, 59, 59, 0, l.ExpiresAt.Location())
		}
	}, mode...)
}

func setStatus(status string) func(*License) {
	return func(l *License) { l.Status = status }
}

// thisSecond is now, at the precision that the vendor writes.
func thisSecond() time.Time { return time.Now().UTC().Truncate(time.Second) }

func (s *Simulator) filledIn(l License) License {
	l.ID = cmp.Or(l.ID, s.newID("lic"))
	l.ProductID = cmp.Or(l.ProductID, "prod_5d1c7a90e3b24f68a1c09b7e")
	l.Plan = cmp.Or(l.Plan, "professional")
	l.Status = cmp.Or(l.Status, StatusActive)
	l.MaxDevices = cmp.Or(l.MaxDevices, 3)
	if l.StartsAt.IsZero() {
		l.StartsAt = thisSecond()
	}
	number := len(s.licenses) + 1
	l.Customer.ID = cmp.Or(l.Customer.ID, s.newID("cus"))
	l.Customer.Name = cmp.Or(l.Customer.Name, fmt.Sprintf("Example Customer %d", number))
	l.Customer.Email = cmp.Or(l.Customer.Email, fmt.Sprintf("customer%d@example.com", number))
	return l
}

func (s *Simulator) store(l License) {
	s.rememberOutdated(l.ID)
	s.licenses[l.ID] = l
}

// outdatedState is what a lagging API goes on showing after a change.
type outdatedState struct {
	license License
	exists  bool
	until   time.Time
}

func (s *Simulator) rememberOutdated(id string) {
	if s.switches.Lag > 0 {
		l, exists := s.licenses[id]
		s.outdated[id] = append(s.outdated[id], outdatedState{l, exists, time.Now().Add(s.switches.Lag)})
	}
}

// visible is the license as the API shows it. It only ever moves forward.
func (s *Simulator) visible(id string) (License, bool) {
	for i, state := range s.outdated[id] {
		if time.Now().Before(state.until) {
			s.outdated[id] = s.outdated[id][i:]
			return state.license, state.exists
		}
	}
	delete(s.outdated, id)
	l, exists := s.licenses[id]
	return l, exists
}
