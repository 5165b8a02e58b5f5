package kdpika

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// StatusActive is the only status that can grant access.
const StatusActive = "active"

// Limits on a reply of get license.
const (
	MaxReplyBytes    = 1 << 20
	MaxReplyDepth    = 10_000
	MaxFeaturesDepth = 64
	MaxFeaturesBytes = 16 << 10
	maxTextBytes     = 1 << 10
)

// Dates outside these bounds are moved onto them, which changes no verdict. So
// a real date is never zero, as a time.Time or as Unix time, and always fits a
// protobuf Timestamp.
var (
	earliest = time.Unix(1, 0).UTC()
	latest   = time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC)
)

// License is the vendor's current state of one license. All its text is valid
// UTF-8 without NUL, and its times are UTC in whole microseconds.
type License struct {
	// Status is in lower case.
	Status string
	// StartsAt is zero if the vendor gives none.
	StartsAt time.Time
	// ExpiresAt is zero for a lifetime license, and for no other.
	ExpiresAt  time.Time
	ProductID  string
	Plan       string
	MaxDevices *int64
	// Features is compact JSON with sorted keys, "{}" if there are none or they pass a limit.
	Features string
	// Entitlements is the same for the entitlement fields that are present, by their paths, or "" if none is.
	Entitlements string
	Customer     Customer
}

// Customer is who the vendor says holds a license.
type Customer struct{ ID, Name, Email string }

// ParseLicense reads the body of a 2xx reply to get license for one ID in one
// environment. Its error is always an *Error.
func ParseLicense(body []byte, a Assumptions, id, environment string) (License, error) {
	root, err := parseObject(body, MaxReplyDepth)
	if err != nil {
		return License{}, badReply("the reply %v; check api_url and get_license_path", err)
	}
	if root.Get("success").Type != gjson.True {
		code := errorCode(body)
		if code == codeRateLimited {
			return License{}, rateLimited()
		}
		if root.Get("success").Type == gjson.False {
			return License{}, badReply(`the vendor refused the call with "success": false%s; check the license at the vendor, and api_key`, codeNote(code))
		}
		return License{}, badReply(`the reply lacks "success": true%s; check api_url, get_license_path and api_key`, codeNote(code))
	}
	object, _ := firstObject(root, a.LicenseObjectPaths)
	if !object.IsObject() {
		return License{}, badReply("the reply has no license at %s; check license_object_paths", strings.Join(a.LicenseObjectPaths, " or "))
	}
	switch got, _ := firstID(object, a.LicenseIDFields); got {
	case "":
		return License{}, badReply("the license in the reply has no ID at %s; check license_id_fields and license_object_paths", strings.Join(a.LicenseIDFields, " or "))
	case id:
	default:
		return License{}, badReply("the reply is about another license; check get_license_path and license_id_fields")
	}
	for _, stated := range []gjson.Result{object.Get("environment"), root.Get("environment")} {
		if stated.Type != gjson.Null && NormalizeEnvironment(stated.Str) != environment {
			return License{}, badReply("the reply is about another environment than %s; check api_key and environment", environment)
		}
	}
	return readLicense(object, a)
}

// LocateLicense says where ParseLicense would look in a reply: the path of the
// license and the field of its ID, each "" if there is none.
func LocateLicense(body []byte, a Assumptions) (objectPath, idField string) {
	object, objectPath := firstObject(gjson.ParseBytes(body), a.LicenseObjectPaths)
	_, idField = firstID(object, a.LicenseIDFields)
	return objectPath, idField
}

// firstObject passes over other values, such as the [] that PHP writes for an empty object.
func firstObject(in gjson.Result, paths []string) (gjson.Result, string) {
	for _, path := range paths {
		if value, _ := firstPresent(in, []string{path}); value.IsObject() {
			return value, path
		}
	}
	return gjson.Result{}, ""
}

// readLicense fails only on a field that decides access. Failing on another could hide a revocation.
func readLicense(object gjson.Result, a Assumptions) (License, error) {
	status := object.Get("status")
	if fault := nameFault(status); fault != "" {
		return License{}, badReply("the license's status %s; check license_object_paths", fault)
	}
	if !object.Get("expires_at").Exists() {
		return License{}, badReply("the license's expires_at is missing, and only null means lifetime; check license_object_paths")
	}
	l := License{
		Status:       strings.Clone(strings.ToLower(status.Str)),
		ProductID:    displayText(object.Get("product_id"), maxTextBytes),
		Plan:         displayText(object.Get("plan"), maxTextBytes),
		Features:     readFeatures(object.Get("features")),
		Entitlements: readEntitlements(object, a.EntitlementFields),
		Customer: Customer{
			ID:    displayText(object.Get("customer.id"), maxTextBytes),
			Name:  displayText(object.Get("customer.name"), maxTextBytes),
			Email: displayText(object.Get("customer.email"), maxTextBytes),
		},
	}
	var err error
	if l.StartsAt, err = readTime(object, "starts_at"); err != nil {
		return License{}, err
	}
	if l.ExpiresAt, err = readTime(object, "expires_at"); err != nil {
		return License{}, err
	}
	if n, err := strconv.ParseInt(object.Get("max_devices").String(), 10, 64); err == nil {
		l.MaxDevices = &n
	}
	return l, nil
}

func readTime(object gjson.Result, key string) (time.Time, error) {
	value := object.Get(key)
	if value.Type == gjson.Null {
		return time.Time{}, nil
	}
	t, err := time.Parse(time.RFC3339, value.Str)
	switch {
	case err != nil:
		return time.Time{}, badReply("the license's %s is not an RFC 3339 time with an offset", key)
	case t.Before(earliest):
		return earliest, nil
	case t.After(latest):
		return latest, nil
	}
	return t.UTC().Truncate(time.Microsecond), nil
}

func readFeatures(value gjson.Result) string {
	if text := sortedJSON(value); text != "" && text != "[]" {
		return text
	}
	return "{}"
}

// readEntitlements leaves out a field that passes a limit, and any that would take all of them past one.
func readEntitlements(object gjson.Result, paths []string) string {
	var fields []string
	size := 0
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		key, _ := json.Marshal(path) // a string always encodes
		if value := sortedJSON(object.Get(path)); value != "" && size+len(value) <= MaxFeaturesBytes {
			fields, size = append(fields, string(key)+":"+value), size+len(value)
		}
	}
	if len(fields) == 0 {
		return ""
	}
	return "{" + strings.Join(fields, ",") + "}"
}

// sortedJSON gives equal values equal text, so that a reply with its keys in another
// order is not taken for a change. It is "" for null, and for a value that passes a limit.
func sortedJSON(value gjson.Result) string {
	if value.Type == gjson.Null || deeperThan([]byte(value.Raw), MaxFeaturesDepth) {
		return ""
	}
	var decoded any
	var out strings.Builder
	decoder, encoder := json.NewDecoder(strings.NewReader(value.Raw)), json.NewEncoder(&out)
	decoder.UseNumber()
	encoder.SetEscapeHTML(false)
	if decoder.Decode(&decoded) != nil || encoder.Encode(decoded) != nil {
		return ""
	}
	if text := strings.TrimSpace(out.String()); len(text) <= MaxFeaturesBytes {
		return text
	}
	return ""
}

func badReply(format string, args ...any) *Error {
	return &Error{Kind: KindBadReply, Message: fmt.Sprintf(format, args...)}
}
