package simulator

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
)

// Event is one webhook. ID and Name go into the headers and Body is sent as it
// is, so an Event written by hand can carry any bytes under any ID.
type Event struct {
	ID   string
	Name string
	Body []byte
	// License is the license as Body tells it, or zero if it is about none.
	License License
}

// Conflicting returns the event with one more field in its body: still valid,
// under the same ID, in other bytes.
func (e Event) Conflicting() Event {
	e.Body = slices.Concat(bytes.TrimSuffix(e.Body, []byte("}")), []byte(`,"altered":true}`))
	return e
}

// NewEvent builds an event with a fresh ID, about a license as it is now or,
// with an empty licenseID, about none. It changes nothing and sends nothing.
func (s *Simulator) NewEvent(name, licenseID string) (Event, error) {
	return s.emit(name, licenseID, Silent)
}

// Emit is NewEvent, then Enqueue.
func (s *Simulator) Emit(name, licenseID string) (Event, error) {
	return s.emit(name, licenseID)
}

func (s *Simulator) emit(name, licenseID string, mode ...Mode) (Event, error) {
	if err := checkEventName(name); err != nil {
		return Event{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	l, err := s.license(licenseID)
	if err != nil && licenseID != "" {
		return Event{}, err
	}
	return s.announce(name, l, mode), nil
}

// announce builds an event and, unless silent, enqueues it. It needs s.mu.
func (s *Simulator) announce(name string, l License, mode []Mode) Event {
	id := s.newID("evt")
	event := Event{ID: id, Name: name, License: l, Body: s.opts.Shape.eventBody(id, name, s.opts.Environment, l)}
	if !slices.Contains(mode, Silent) {
		s.enqueue(event)
	}
	return event
}

// An event name has to survive the trip in a header.
var eventName = regexp.MustCompile(`^[!-~]{1,200}$`)

func checkEventName(name string) error {
	if !eventName.MatchString(name) {
		return fmt.Errorf("event name must be 1 to 200 ASCII characters with no spaces, not %.50q", name)
	}
	return nil
}
