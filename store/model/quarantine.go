package model

import (
	"cmp"
	"strings"
)

// EntryState is where a quarantine entry stands.
type EntryState string

// The states of a quarantine entry.
const (
	EntryOpen      EntryState = "open"
	EntryReleased  EntryState = "released"
	EntryDismissed EntryState = "dismissed"
	// EntryAccepted means that a later delivery of the same bytes became an event.
	EntryAccepted EntryState = "accepted"
)

// Entry is an authentic body in quarantine: one per source and hash, so replays cannot add any.
type Entry struct {
	ID     int64      `db:"id"`
	Source string     `db:"source"`
	Hash   []byte     `db:"hash"`
	Size   int64      `db:"size"`
	State  EntryState `db:"state"`
	Reason Verdict    `db:"reason"`
	// PastReasons are all that it has had, each followed by a space.
	PastReasons string `db:"past_reasons"`
	Detail      string `db:"detail"`
	EventID     string `db:"event_id"`
	Type        string `db:"type"`
	LicenseID   string `db:"license_id"`
	Endpoint    string `db:"endpoint"`
	// ClockOffset is in seconds.
	ClockOffset int64 `db:"clock_offset"`
	// ConflictWith is the ID of the event's record that has its event ID, or 0.
	ConflictWith int64  `db:"conflict_with"`
	ReceiptCount int64  `db:"receipt_count"`
	ReceivedAt   Time   `db:"received_at"`
	LastAt       Time   `db:"last_at"`
	ClosedAt     Time   `db:"closed_at"`
	Note         string `db:"note"`
}

// NewEntry is an entry for a delivery's bytes, which has yet to be opened.
func NewEntry(id int64, d *Delivery, now Time) *Entry {
	return &Entry{ID: id, Source: d.Source, Hash: d.Hash, Size: int64(len(d.Body)), Endpoint: d.Endpoint, ReceivedAt: now}
}

// OpensFor reports whether a delivery of the entry's bytes that fails for this reason is news.
// A conflict stays one, because no other reason could make its body admissible.
func (e *Entry) OpensFor(reason Verdict) bool {
	return e.Reason != Conflict && !strings.Contains(e.PastReasons, string(reason))
}

// Open opens the entry for a reason. stored is the event that has the delivery's ID, or nil.
func (e *Entry) Open(d *Delivery, reason Verdict, stored *Event) {
	if !strings.Contains(e.PastReasons, string(reason)) {
		e.PastReasons += string(reason) + " "
	}
	e.State, e.ClosedAt, e.Note = EntryOpen, 0, ""
	e.Reason, e.Detail, e.ClockOffset = reason, d.Detail, d.ClockOffset
	e.EventID, e.Type, e.LicenseID = d.EventID, d.Type, d.LicenseID
	if reason == Conflict {
		e.ConflictWith, e.LicenseID = stored.ID, cmp.Or(d.LicenseID, stored.LicenseID)
		e.Detail = "this event ID is in the inbox with other bytes, and that first body stands"
	}
}

// Dismiss closes the entry without admitting its bytes.
func (e *Entry) Dismiss(note string, now Time) {
	e.State, e.ClosedAt, e.Note = EntryDismissed, now, note
}

// Admit closes the entry because its bytes are in the inbox: it is EntryReleased or EntryAccepted.
func (e *Entry) Admit(state EntryState, d *Delivery, note string, now Time) {
	e.EventID, e.Type, e.LicenseID = d.EventID, d.Type, d.LicenseID
	e.State, e.ClosedAt, e.Note = state, now, note
}

// Admitted reports whether the entry's bytes went into the inbox.
func (e *Entry) Admitted() bool { return e.State == EntryReleased || e.State == EntryAccepted }

// CanRelease reports whether releasing the entry could admit it.
func (e *Entry) CanRelease() bool { return !e.Admitted() && CanReleaseReason(e.Reason) }

// CanReleaseReason reports whether any entry with this reason can be released.
func CanReleaseReason(reason Verdict) bool { return reason != Conflict }

// CanDismiss reports whether dismissing the entry would change it.
func (e *Entry) CanDismiss() bool { return e.State == EntryOpen }

// QuarantineFilter picks the entries in one state. Any other empty field matches any.
type QuarantineFilter struct {
	Source             string
	State              EntryState
	Reason             Verdict
	EventID, LicenseID string
}

func (f QuarantineFilter) String() string {
	return describeFilter("reason", string(f.Reason), "event", f.EventID, "license", f.LicenseID)
}
