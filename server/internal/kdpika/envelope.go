package kdpika

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/licensehook/licensehook/store/model"
)

// Envelope is all that we read from an event's body.
type Envelope struct {
	ID   string
	Type string
	// Environment is Live or Sandbox, or "" if it is absent or neither.
	Environment string
	// RawEnvironment is the payload's own spelling, cut to 64 bytes.
	RawEnvironment string
	// LicenseID is "" if no configured path holds a usable one.
	LicenseID string
	// LicenseIDFault then says what is wrong with the text at the first of them that has any.
	LicenseIDFault string

	// EnvironmentPath and LicenseIDPath are the paths that matched, or "".
	EnvironmentPath string
	LicenseIDPath   string
}

// ParseEnvelope reads an event. The result shares no memory with body, and an
// error quotes none of it.
func ParseEnvelope(body []byte, a Assumptions, maxDepth int) (Envelope, error) {
	root, err := parseObject(body, maxDepth)
	if err != nil {
		return Envelope{}, fmt.Errorf("the body %w", err)
	}
	var id, event gjson.Result
	var ids, events int
	root.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "id":
			id, ids = value, ids+1
		case "event":
			event, events = value, events+1
		}
		return true
	})
	var e Envelope
	if e.ID, err = onlyName("id", id, ids); err != nil {
		return Envelope{}, err
	}
	if e.Type, err = onlyName("event", event, events); err != nil {
		return Envelope{}, err
	}
	var environment gjson.Result
	environment, e.EnvironmentPath = firstPresent(root, a.EnvironmentPaths)
	e.RawEnvironment = displayText(environment, 64)
	e.Environment = NormalizeEnvironment(e.RawEnvironment)
	e.LicenseID, e.LicenseIDPath = firstID(root, a.LicenseIDPaths)
	if text, path := firstPresent(root, a.LicenseIDPaths); e.LicenseID == "" && model.IDFault(text.Str) != "" {
		e.LicenseIDFault = "at " + path + " " + model.IDFault(text.Str)
	}
	return e, nil
}

// onlyName refuses a repeated key because parsers disagree on which one counts:
// a worker could read another event than the one that we recorded.
func onlyName(key string, value gjson.Result, count int) (string, error) {
	if count > 1 {
		return "", fmt.Errorf("the body's %q appears more than once", key)
	}
	if fault := nameFault(value); fault != "" {
		return "", fmt.Errorf("the body's %q %s", key, fault)
	}
	return strings.Clone(value.Str), nil
}
