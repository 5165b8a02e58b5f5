package ingress

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/internal/kdpika"
	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

// Recheck is the check for a release: a delivery's, without freshness and headers.
func Recheck(cfg *config.Config) store.Check {
	return func(source string, body []byte) *model.Delivery {
		if cfg.Sources[source] == nil {
			return &model.Delivery{Source: source, Reason: model.EnvironmentMismatch, Detail: "its source is no longer configured"}
		}
		return check(cfg, source, body, nil)
	}
}

// request is what a delivery has besides its body.
type request struct {
	header http.Header
	// offset is our clock minus the signature's time.
	offset time.Duration
}

// check reads an authentic body and names the first check that it fails. The store makes the last two
// decisions, because a known event ID comes before a missing license ID.
func check(cfg *config.Config, name string, body []byte, r *request) *model.Delivery {
	source := cfg.Sources[name]
	hash := sha256.Sum256(body)
	e, malformed := kdpika.ParseEnvelope(body, source.Assumptions, cfg.Limits.JSONDepth)
	d := &model.Delivery{
		Source: name, Body: body, Hash: hash[:], EventID: e.ID, Type: e.Type, LicenseID: e.LicenseID,
		Denying: source.Denying(e.Type), Routine: source.Routine(e.Type),
	}
	switch {
	case r != nil && r.offset.Abs() > cfg.Limits.TimestampTolerance:
		d.Reason, d.ClockOffset = model.StaleTimestamp, int64(r.offset/time.Second)
		d.Detail = fmt.Sprintf("our clock minus the signature's time was %s, and %s either way is allowed", r.offset, cfg.Limits.TimestampTolerance)
	case malformed != nil:
		d.Reason, d.Detail = model.Malformed, malformed.Error()
	case r != nil && r.header.Get(kdpika.HeaderEventID) != e.ID:
		d.Reason, d.Detail = model.HeaderMismatch, headerDetail(r.header, "X-LMP-Event-ID", "id")
	case r != nil && r.header.Get(kdpika.HeaderEvent) != e.Type:
		d.Reason, d.Detail = model.HeaderMismatch, headerDetail(r.header, "X-LMP-Event", "event")
	case e.EnvironmentPath == "":
		d.Reason, d.Detail = model.EnvironmentMismatch, notAt("environment", "environment_paths", source.EnvironmentPaths)
	case e.Environment == "":
		d.Reason, d.Detail = model.EnvironmentMismatch, "the value at "+e.EnvironmentPath+" is neither live nor sandbox"
	case e.Environment != source.Environment:
		d.Reason, d.Detail = model.EnvironmentMismatch, fmt.Sprintf("it is a %s event, and source %s is %s", e.Environment, name, source.Environment)
	case e.LicenseIDFault != "" && kdpika.IsLicenseEvent(e.Type):
		d.Reason, d.Detail = model.NoLicenseID, "its license ID "+e.LicenseIDFault
	case e.LicenseID == "" && kdpika.IsLicenseEvent(e.Type):
		d.Reason, d.Detail = model.NoLicenseID, notAt("license ID", "license_id_paths", source.LicenseIDPaths)
	}
	return d
}

func headerDetail(header http.Header, name, field string) string {
	if header.Get(name) == "" {
		return "the " + name + " header is missing"
	}
	return "the " + name + " header differs from the body's " + field
}

func notAt(what, setting string, paths []string) string {
	return fmt.Sprintf("it has no %s at %s: licensehook doctor shows what to set %s to", what, strings.Join(paths, " or "), setting)
}
