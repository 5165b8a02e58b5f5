// Package kdpika is the vendor's contract in one place: how a delivery is
// signed, what an event holds, and how a license is fetched. What the vendor
// documents is fixed here. What we only assume is a field of Assumptions.
package kdpika

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Origin serves the vendor's API for both environments.
const Origin = "https://licensing.kdpika.com"

// The vendor's environments, as NormalizeEnvironment spells them.
const (
	Live    = "live"
	Sandbox = "sandbox"
)

// IDPlaceholder stands for the license ID in Assumptions.GetLicensePath.
const IDPlaceholder = "{id}"

// WholeReply is the path of a license that is not nested under any key.
const WholeReply = "."

// Assumptions are the parts of the contract that the vendor does not document.
// A path is keys joined by dots. In a list of paths the first one that is
// present and not null counts.
type Assumptions struct {
	// EnvironmentPaths and LicenseIDPaths are looked up in an event.
	EnvironmentPaths []string `yaml:"environment_paths"`
	LicenseIDPaths   []string `yaml:"license_id_paths"`

	// GetLicensePath is appended to the API's URL, and holds IDPlaceholder.
	GetLicensePath string `yaml:"get_license_path"`
	AuthHeader     string `yaml:"auth_header"`
	// AuthScheme goes before the API key. If empty, the key is sent alone.
	AuthScheme string `yaml:"auth_scheme"`

	// LicenseObjectPaths are looked up in a reply, LicenseIDFields in that object.
	LicenseObjectPaths []string `yaml:"license_object_paths"`
	LicenseIDFields    []string `yaml:"license_id_fields"`

	// DenyingEvents announce that a license no longer grants access.
	DenyingEvents []string `yaml:"denying_events"`
	// RoutineEvents are about a license that was sold earlier, so one that is new to us is no purchase.
	RoutineEvents []string `yaml:"routine_events"`

	// EntitlementFields are further paths in the license object that workers are given, and whose change is a change.
	EntitlementFields []string `yaml:"entitlement_fields"`
}

// DefaultAssumptions are our best guesses.
func DefaultAssumptions() Assumptions {
	return Assumptions{
		EnvironmentPaths:   []string{"environment", "data.environment"},
		LicenseIDPaths:     []string{"data.license_id", "data.license.license_id", "data.license.id", "license_id"},
		GetLicensePath:     "/api/v1/licenses/" + IDPlaceholder,
		AuthHeader:         "Authorization",
		AuthScheme:         "Bearer",
		LicenseObjectPaths: []string{"license.payload", "license"},
		LicenseIDFields:    []string{"license_id", "id"},
		DenyingEvents:      []string{"license.revoked", "license.suspended", "license.expired", "license.cancelled"},
		RoutineEvents:      []string{"license.renewed"},
		// What was bought. A running balance such as credit_balance would make a new version at every use.
		EntitlementFields: []string{
			"application_access", "floating.max_concurrent_sessions", "max_activations", "min_version", "max_version",
			"metered", "total_allocated", "plan_details",
		},
	}
}

// Denying reports whether an event of this type announces a loss of access.
func (a Assumptions) Denying(eventType string) bool {
	return slices.Contains(a.DenyingEvents, eventType)
}

// Routine reports whether an event of this type can wait behind a purchase.
func (a Assumptions) Routine(eventType string) bool {
	return slices.Contains(a.RoutineEvents, eventType)
}

// IsLicenseEvent reports whether an event of this type must name a license.
func IsLicenseEvent(eventType string) bool { return strings.HasPrefix(eventType, "license.") }

// NormalizeEnvironment returns Live or Sandbox for any of the vendor's
// spellings, and "" for anything else.
func NormalizeEnvironment(text string) string {
	switch {
	case strings.EqualFold(text, Live), strings.EqualFold(text, "production"):
		return Live
	case strings.EqualFold(text, Sandbox), strings.EqualFold(text, "test"):
		return Sandbox
	}
	return ""
}

const pathKey = `([\w:-]|[^[:ascii:]]|\\[ -~])+`

var plainPath = regexp.MustCompile(`^` + pathKey + `(\.` + pathKey + `)*$`)

// ValidPath reports whether path is keys joined by dots, with a backslash
// before any other punctuation. That leaves out gjson's wildcards and queries,
// with which one setting could match different fields in different events.
func ValidPath(path string) bool { return plainPath.MatchString(path) }

// firstPresent returns the first value at paths that is not null, and its path.
func firstPresent(in gjson.Result, paths []string) (gjson.Result, string) {
	for _, path := range paths {
		if path == WholeReply {
			return in, path
		}
		if value := in.Get(path); value.Type != gjson.Null {
			return value, path
		}
	}
	return gjson.Result{}, ""
}
