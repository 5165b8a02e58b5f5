package simulator

import (
	"slices"
	"time"
)

// historyLength is how many deliveries the vendor shows.
const historyLength = 250

// DeliveryStatus is a delivery's line in the vendor's history.
type DeliveryStatus string

// A failed delivery may have attempts left: see Delivery.NextAttemptAt.
const (
	Pending   DeliveryStatus = "PENDING" // no attempt has finished yet
	Failed    DeliveryStatus = "FAILED"
	Delivered DeliveryStatus = "DELIVERED"
)

// Delivery is one event on its way to one endpoint.
type Delivery struct {
	ID        int            `json:"id"`
	EventID   string         `json:"event_id"`
	EventName string         `json:"event"`
	LicenseID string         `json:"license_id,omitempty"`
	Endpoint  string         `json:"endpoint"`
	Status    DeliveryStatus `json:"status"`
	Attempts  int            `json:"attempts"`
	// NextAttemptAt is zero once the delivery has succeeded or been given up.
	NextAttemptAt time.Time `json:"next_attempt_at,omitzero"`
	// Reply and Error are those of the last attempt.
	Reply Reply  `json:"reply,omitzero"`
	Error string `json:"error,omitempty"`
}

// History returns what the vendor shows: the newest 250 deliveries, newest first.
func (s *Simulator) History() []Delivery {
	s.mu.Lock()
	defer s.mu.Unlock()
	newest := snapshots(s.deliveries[max(0, len(s.deliveries)-historyLength):])
	slices.Reverse(newest)
	return newest
}

// Deliveries returns every delivery, oldest first.
func (s *Simulator) Deliveries() []Delivery {
	s.mu.Lock()
	defer s.mu.Unlock()
	return snapshots(s.deliveries)
}

func snapshots(deliveries []*delivery) []Delivery {
	all := make([]Delivery, len(deliveries))
	for i, d := range deliveries {
		all[i] = d.snapshot()
	}
	return all
}

func (d *delivery) snapshot() Delivery {
	line := d.Delivery
	line.Reply.Header = line.Reply.Header.Clone()
	return line
}
