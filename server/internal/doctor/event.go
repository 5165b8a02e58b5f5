package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/licensehook/licensehook/server/internal/kdpika"
	"github.com/licensehook/licensehook/store/model"
)

// What licensehook send makes up, which says nothing about the vendor.
const (
	SampleEventPrefix = "evt_sample_"
	SampleLicenseID   = "lic_sample"
)

func isSample(body []byte) bool {
	return strings.HasPrefix(gjson.GetBytes(body, "id").Str, SampleEventPrefix) && gjson.GetBytes(body, "data.made_up").Bool()
}

func (e *exam) checkLatest(d *model.Delivery, at model.Time) {
	if isSample(d.Body) {
		e.add(Warning, "delivery", "no real delivery was examined: the latest, at %s, is a sample from licensehook send; change a license at the vendor and run doctor again", timeText(at))
		return
	}
	envelope, err := e.parse(d.Body)
	if err != nil {
		e.add(Problem, "delivery", "the latest, at %s, is authentic but unreadable: %v", timeText(at), err).Fields = fieldPaths(d.Body)
		return
	}
	e.add(OK, "delivery", "the latest is %s, %s, at %s", envelope.ID, envelope.Type, timeText(at)).Fields = fieldPaths(d.Body)
	if d.Reason == model.HeaderMismatch {
		e.add(Problem, "headers", "%s; a proxy must pass X-LMP-Event-ID and X-LMP-Event on unchanged", d.Detail)
	}
	e.checkLayout(d.Body, envelope, func(verdict Verdict, check, message string) { e.add(verdict, check, "%s", message) })
}

// checkHeld examines a body in quarantine, and reports whether a release would
// admit it once the corrections are in force. It adds only problems that are new.
func (e *exam) checkHeld(body []byte) bool {
	envelope, err := e.parse(body)
	if err != nil {
		return false
	}
	return e.checkLayout(body, envelope, func(verdict Verdict, check, message string) {
		if verdict == Problem && !slices.ContainsFunc(e.report.Findings, func(f Finding) bool { return f.Source == e.name && f.Message == message }) {
			e.add(verdict, check, "%s", message)
		}
	})
}

func (e *exam) parse(body []byte) (kdpika.Envelope, error) {
	return kdpika.ParseEnvelope(body, e.source.Assumptions, e.config.Limits.JSONDepth)
}

type sayFunc func(verdict Verdict, check, message string)

// checkLayout reports whether the event passes with the corrections.
func (e *exam) checkLayout(body []byte, envelope kdpika.Envelope, say sayFunc) bool {
	fields := fieldsOf(body)
	ours := e.checkEnvironment(fields, envelope, say)
	id, passes := e.checkLicenseID(fields, envelope, say)
	if ours && e.licenseID == "" && !isSample(body) {
		e.licenseID = id
	}
	return ours && passes
}

func (e *exam) checkEnvironment(fields []field, envelope kdpika.Envelope, say sayFunc) bool {
	const check = "environment"
	stated, path := envelope.Environment, envelope.EnvironmentPath
	switch stated {
	case e.source.Environment:
		say(OK, check, stated+", at "+path)
	case "":
		found := best(fields, rankAsEnvironment, func(f field) string { return kdpika.NormalizeEnvironment(f.value.Str) })
		if len(found) != 1 {
			say(Problem, check, notFound(envelope.Type, "live or sandbox", "environment_paths", found))
			return false
		}
		stated, path = kdpika.NormalizeEnvironment(found[0].value.Str), found[0].path
		e.source.EnvironmentPaths = putFirst(path, e.source.EnvironmentPaths)
		e.corrected.EnvironmentPaths = e.source.EnvironmentPaths
		say(Problem, check, fmt.Sprintf("%s has it at %s, which environment_paths misses", envelope.Type, path))
	}
	if stated != e.source.Environment {
		say(Problem, check, fmt.Sprintf("%s events reach this %s source; at the vendor, point that webhook to an endpoint of a %[1]s source, then dismiss them here", stated, e.source.Environment))
	}
	return stated == e.source.Environment
}

func (e *exam) checkLicenseID(fields []field, envelope kdpika.Envelope, say sayFunc) (id string, passes bool) {
	const check = "license ID"
	if envelope.LicenseID != "" {
		say(OK, check, envelope.LicenseID+", at "+envelope.LicenseIDPath)
		return envelope.LicenseID, true
	}
	if !kdpika.IsLicenseEvent(envelope.Type) {
		say(Warning, check, envelope.Type+" names no license, so it cannot confirm license_id_paths")
		return "", true
	}
	found := best(fields, func(f field) int { return rankAsLicenseID(f, e.licenseID) }, field.id)
	if len(found) != 1 {
		say(Problem, check, notFound(envelope.Type, "a license ID", "license_id_paths", found))
		return "", false
	}
	// Last, so that it changes nothing for the events that are already understood.
	e.source.LicenseIDPaths = slices.Concat(e.source.LicenseIDPaths, []string{found[0].path})
	e.corrected.LicenseIDPaths = e.source.LicenseIDPaths
	message := fmt.Sprintf("%s has it at %s, which license_id_paths misses", envelope.Type, found[0].path)
	if !strings.Contains(strings.ToLower(found[0].path), "licen") {
		message += "; make sure that other kinds of event do not keep another ID there"
	}
	say(Problem, check, message)
	return found[0].id(), true
}

func notFound(eventType, what, setting string, candidates []field) string {
	if len(candidates) == 0 {
		return fmt.Sprintf("no field of %s looks like %s; read a body with licensehook quarantine body, and set %s", eventType, what, setting)
	}
	var paths []string
	for _, f := range candidates[:min(len(candidates), 5)] {
		paths = append(paths, f.path)
	}
	return fmt.Sprintf("several fields of %s look like %s, and they differ (%s); put the right one in %s", eventType, what, strings.Join(paths, ", "), setting)
}

func putFirst(path string, paths []string) []string {
	return slices.Insert(slices.DeleteFunc(slices.Clone(paths), func(p string) bool { return p == path }), 0, path)
}
