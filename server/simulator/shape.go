package simulator

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strings"
	"time"
)

// Shape is a layout for the parts of the vendor's contract that are guesses.
type Shape string

const (
	// DefaultShape matches licensehook's default settings. An event has
	// environment and data.license_id; a reply has the license under license.
	DefaultShape Shape = "default"
	// AlternativeShape matches none of them. An event has meta.environment and
	// data.object.license_id; a reply has the license under data.license.
	AlternativeShape Shape = "alternative"
)

// Route is the path of get license, with {id} for the license ID.
func (sh Shape) Route() string {
	if sh == AlternativeShape {
		return "/api/v1/developer/licenses/{id}"
	}
	return "/api/v1/licenses/{id}"
}

type object = map[string]any

// emptyObject is how the vendor writes {}.
var emptyObject = []any{}

// eventBody lays out an event. An empty license means that it is about none.
func (sh Shape) eventBody(id, name, environment string, l License) []byte {
	body := struct {
		ID          string `json:"id"`
		Event       string `json:"event"`
		CreatedAt   string `json:"created_at"`
		Environment string `json:"environment,omitempty"`
		Meta        object `json:"meta,omitempty"`
		Data        any    `json:"data"`
	}{ID: id, Event: name, CreatedAt: formatTime(thisSecond()), Data: emptyObject}
	if l.ID != "" {
		body.Data = licenseObject(l)
	}
	if sh == AlternativeShape {
		body.Meta = object{"environment": environment}
		body.Data = object{"object": body.Data}
	} else {
		body.Environment = environment
	}
	return encode(body)
}

func (sh Shape) licenseReply(l License, environment string, omitExpiresAt bool) object {
	fields := licenseObject(l)
	// The vendor's letter case varies, so the API and the events disagree on it.
	fields["environment"] = strings.ToUpper(environment)
	if omitExpiresAt {
		delete(fields, "expires_at")
	}
	if sh == AlternativeShape {
		return object{"success": true, "data": object{"license": fields}}
	}
	return object{"success": true, "license": fields}
}

func licenseObject(l License) object {
	var expiresAt any
	if !l.ExpiresAt.IsZero() {
		expiresAt = formatTime(l.ExpiresAt)
	}
	fields := object{
		"license_id":       l.ID,
		"product_id":       l.ProductID,
		"plan":             l.Plan,
		"status":           l.Status,
		"license_key_mask": fmt.Sprintf("LMP-****-****-****-%04X", crc32.ChecksumIEEE([]byte(l.ID))>>16),
		"starts_at":        formatTime(l.StartsAt),
		"expires_at":       expiresAt,
		"max_devices":      l.MaxDevices,
		"features":         object{"updates": true, "priority_support": false},
		"customer":         l.Customer,
		"metadata":         emptyObject,
	}
	if l.FloatingSeats != 0 {
		fields["floating"] = object{"max_concurrent_sessions": l.FloatingSeats}
	}
	return fields
}

// formatTime writes RFC 3339 with a numeric offset, never Z. It keeps a
// caller's fraction of a second, so that a test can expire a license soon.
func formatTime(t time.Time) string { return t.Format("2006-01-02T15:04:05.999999999-07:00") }

// encode is for values built in this package, which always have a JSON form.
func encode(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}
