package model

import (
	"bytes"
	"cmp"
	"time"
)

// Delivery is an authentic body, with what the ingress made of it.
type Delivery struct {
	Source, Endpoint string
	Body             []byte
	// Hash is the body's SHA-256.
	Hash []byte
	// EventID, Type and LicenseID are empty where the body has none to read.
	EventID, Type, LicenseID string
	// Denying marks an event that announces the end of access.
	Denying bool
	// Routine marks an event, such as a renewal, that only a license sold earlier can have.
	Routine bool
	// Reason, if set, is the first check that the delivery failed, and Detail says how.
	Reason Verdict
	Detail string
	// ClockOffset is in seconds.
	ClockOffset int64
	// ArrivedAt is when a body first came that is now released from quarantine, and otherwise 0.
	ArrivedAt Time
}

// Verdict is what became of a delivery.
type Verdict string

// The bytes are in the inbox.
const (
	Accepted  Verdict = "accepted"
	Duplicate Verdict = "duplicate"
)

// The reasons why an authentic body goes to quarantine.
const (
	Conflict            Verdict = "conflict"
	NoLicenseID         Verdict = "no_license_id"
	StaleTimestamp      Verdict = "stale_timestamp"
	HeaderMismatch      Verdict = "header_mismatch"
	EnvironmentMismatch Verdict = "environment_mismatch"
	Malformed           Verdict = "malformed"
)

// QuarantineReasons lists them.
var QuarantineReasons = []Verdict{Conflict, NoLicenseID, StaleTimestamp, HeaderMismatch, EnvironmentMismatch, Malformed}

// EventKey names the event that the delivery claims to be.
func (d *Delivery) EventKey() Key { return Key{d.Source, d.EventID} }

// LicenseKey names the license that the delivery is about. Its ID is empty if there is none.
func (d *Delivery) LicenseKey() Key { return Key{d.Source, d.LicenseID} }

// Verdict decides about the delivery. stored is the event that has its ID, or nil.
func (d *Delivery) Verdict(stored *Event) Verdict {
	switch {
	// A repeat needs no license ID: its event was read when it first came.
	case d.Reason != "" && (d.Reason != NoLicenseID || stored == nil):
		return d.Reason
	case stored == nil:
		return Accepted
	case d.IsCopyOf(stored):
		return Duplicate
	}
	return Conflict
}

// IsCopyOf reports whether the delivery has the bytes of an event, which may be nil.
func (d *Delivery) IsCopyOf(e *Event) bool { return e != nil && bytes.Equal(e.Hash, d.Hash) }

// Event is one event ID in one source.
type Event struct {
	ID        int64  `db:"id"`
	Source    string `db:"source"`
	EventID   string `db:"event_id"`
	Type      string `db:"type"`
	LicenseID string `db:"license_id"`
	// LicenseRow is the ID of the license's record, or 0.
	LicenseRow   int64  `db:"license"`
	Endpoint     string `db:"endpoint"`
	ReceivedAt   Time   `db:"received_at"`
	ReceiptCount int64  `db:"receipt_count"`
	Size         int64  `db:"size"`
	Hash         []byte `db:"hash"`

	// Receipts and BodyPurged are set where one event is asked for.
	Receipts   []*Receipt `db:"-"`
	BodyPurged bool       `db:"-"`
}

// NewEvent is the event that an accepted delivery becomes.
func NewEvent(id int64, d *Delivery, now Time) *Event {
	return &Event{
		ID: id, Source: d.Source, EventID: d.EventID, Type: d.Type, LicenseID: d.LicenseID,
		Endpoint: d.Endpoint, ReceivedAt: cmp.Or(d.ArrivedAt, now), ReceiptCount: 1, Size: int64(len(d.Body)), Hash: d.Hash,
	}
}

// Key names the event.
func (e *Event) Key() Key { return Key{e.Source, e.EventID} }

// MaxReceipts bounds the deliveries that are listed for an event. All are counted.
const MaxReceipts = 20

// Receipt is one accepted delivery of an event.
type Receipt struct {
	EventRow int64  `db:"event"`
	ID       int64  `db:"id"`
	At       Time   `db:"received_at"`
	Endpoint string `db:"endpoint"`
}

// Body is the exact bytes of the event or quarantine entry with the same ID.
type Body struct {
	ID    int64  `db:"id"`
	Bytes []byte `db:"body"`
}

// ErrBodyPurged is the answer where a body is needed and gone.
var ErrBodyPurged = Refuse(ErrNotFound, "BODY_PURGED", "the body was removed by retention or an erasure")

// EventFilter picks events. An empty field matches any.
type EventFilter struct {
	Source, Type, LicenseID string
	Since, Until            Time
}

func (f EventFilter) String() string {
	when := func(at Time) string {
		if at == 0 {
			return ""
		}
		return at.UTC().Format(time.RFC3339)
	}
	return describeFilter("type", f.Type, "license", f.LicenseID, "from", when(f.Since), "before", when(f.Until))
}
