package doctor

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/licensehook/licensehook/server/internal/kdpika"
)

// Bounds on the search of a body, well above any event that we expect.
const (
	maxFields      = 5000
	maxDepth       = 12
	maxItems       = 10
	maxFieldsShown = 100
)

// field is a value in a body that holds no other.
type field struct {
	path string
	// key and parentPath are the two halves of path. parent is the value at parentPath.
	key, parentPath string
	parent, value   gjson.Result
}

func (f field) id() string { return kdpika.IDText(f.value) }

// Any other key may be data, such as an email address, so it is never shown.
var fieldName = regexp.MustCompile(`^[A-Za-z_][\w-]{0,39}$|^\d$`)

// fieldsOf lists the fields of a JSON object, shallowest first.
func fieldsOf(body []byte) []field {
	var fields []field
	level := []field{{value: gjson.ParseBytes(body)}}
	for range maxDepth {
		var next []field
		for _, holder := range level {
			for key, value := range holder.value.ForEach {
				if holder.value.IsArray() && key.Num >= maxItems || len(fields)+len(next) >= maxFields {
					break
				}
				if !fieldName.MatchString(key.String()) {
					continue
				}
				f := field{strings.TrimPrefix(holder.path+"."+key.String(), "."), key.String(), holder.path, holder.value, value}
				if value.Type == gjson.JSON && strings.Trim(value.Raw, "{}[] \t\r\n") != "" {
					next = append(next, f)
				} else {
					fields = append(fields, f)
				}
			}
		}
		level = next
	}
	return fields
}

func fieldPaths(body []byte) (paths []string) {
	fields := fieldsOf(body)
	for _, f := range fields[:min(len(fields), maxFieldsShown)] {
		paths = append(paths, f.path)
	}
	if len(fields) > maxFieldsShown {
		paths = append(paths, "...")
	}
	return paths
}

// A customer may write what is under these keys, so it must never decide which
// license or environment an event is about.
var customersOwn = regexp.MustCompile(`(?i)(^|\.)(customer|features|custom_?fields)\.|\.metadata\.`)

// best returns the fields of the highest rank above 0, one for each distinct meaning.
func best(fields []field, rank func(field) int, meaning func(field) string) (found []field) {
	top := 1
	for _, f := range fields {
		r := rank(f)
		if r < top || customersOwn.MatchString(f.path) {
			continue
		}
		if r > top {
			top, found = r, nil
		}
		if !slices.ContainsFunc(found, func(other field) bool { return meaning(other) == meaning(f) }) {
			found = append(found, f)
		}
	}
	return found
}

var (
	environmentKey = regexp.MustCompile(`(?i)(^|[._-])env(ironment)?([._-]?(name|type))?$`)
	modeKey        = regexp.MustCompile(`(?i)(mode|stage)$`)
	licenseIDKey   = regexp.MustCompile(`(?i)(^|\.)licen[sc]es?(\.\d)?[._-]?(id|uuid)$`)
	// A license key is the customer's secret, however much it looks like an ID.
	secretKey = regexp.MustCompile(`(?i)key|secret|token`)
)

func rankAsEnvironment(f field) int {
	switch {
	case kdpika.NormalizeEnvironment(f.value.Str) == "":
		return 0
	case environmentKey.MatchString(f.path):
		return 2
	case modeKey.MatchString(f.key):
		return 1
	}
	return 0
}

// rankAsLicenseID also takes the ID of a license that is known to exist, or "".
func rankAsLicenseID(f field, known string) int {
	switch id := f.id(); {
	case id == "", secretKey.MatchString(f.key):
		return 0
	case licenseIDKey.MatchString(f.path):
		return 2
	case strings.HasPrefix(id, "lic_"), id == known:
		return 1
	}
	return 0
}

// findLicense returns the field of a reply that holds the ID of its license:
// the one beside a status and, if there is a choice, beside an expiry.
func findLicense(reply []byte, id string) (field, bool) {
	found := best(fieldsOf(reply), func(f field) int {
		switch {
		case f.id() != id, !f.parent.Get("status").Exists():
			return 0
		case f.parent.Get("expires_at").Exists():
			return 2
		}
		return 1
	}, field.id)
	if len(found) == 0 {
		return field{}, false
	}
	return found[0], true
}
