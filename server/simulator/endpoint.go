package simulator

import (
	"cmp"
	"fmt"
	"net/url"
)

// DefaultEndpoint is the name of an endpoint that was given none.
const DefaultEndpoint = "default"

// Endpoint is a receiver of every event. Each attempt uses the URL and secret
// in force at that moment.
type Endpoint struct {
	Name   string `json:"name"`
	URL    string `json:"url"`
	Secret string `json:"-"`
	// Disabled makes deliveries wait, without spending attempts.
	Disabled bool `json:"disabled"`
}

type endpoint struct {
	Endpoint
	paused []turn // fell due while the endpoint was disabled
}

// Endpoints returns the endpoints in the order they were added.
func (s *Simulator) Endpoints() []Endpoint {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := make([]Endpoint, len(s.endpoints))
	for i, e := range s.endpoints {
		all[i] = e.Endpoint
	}
	return all
}

// SetEndpoint adds an endpoint, or replaces the settings of the one with its
// name. A new endpoint gets no earlier events.
func (s *Simulator) SetEndpoint(e Endpoint) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.setEndpoint(e)
}

// UpdateEndpoint changes an endpoint's URL, secret or Disabled. The function
// must not call the simulator.
func (s *Simulator) UpdateEndpoint(name string, change func(*Endpoint)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	current, err := s.endpoint(name)
	if err != nil {
		return err
	}
	e := current.Endpoint
	change(&e)
	e.Name = name
	return s.setEndpoint(e)
}

// SetEnabled switches an endpoint on or off.
func (s *Simulator) SetEnabled(name string, enabled bool) error {
	return s.UpdateEndpoint(name, func(e *Endpoint) { e.Disabled = !enabled })
}

func (s *Simulator) setEndpoint(e Endpoint) error {
	e.Name = cmp.Or(e.Name, DefaultEndpoint)
	if u, err := url.Parse(e.URL); err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return fmt.Errorf("endpoint %q needs an http:// or https:// URL with a host", e.Name)
	}
	if e.Secret == "" {
		return fmt.Errorf("endpoint %q needs a secret", e.Name)
	}
	current, err := s.endpoint(e.Name)
	if err != nil {
		s.endpoints = append(s.endpoints, &endpoint{Endpoint: e})
		return nil
	}
	current.Endpoint = e
	if !e.Disabled {
		for _, t := range current.paused {
			if t.valid() {
				s.schedule(t.delivery, 0)
			}
		}
		current.paused = nil
	}
	return nil
}

func (s *Simulator) endpoint(name string) (*endpoint, error) {
	for _, e := range s.endpoints {
		if e.Name == name {
			return e, nil
		}
	}
	return nil, fmt.Errorf("endpoint %q %w", name, ErrNotFound)
}
