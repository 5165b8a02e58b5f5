package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/licensehook/licensehook/server/internal/kdpika"
)

const apiCheck = "get license"

// madeUpID lets us try the URL, the key and the clock before any license is known.
const madeUpID = "lic_00000000000000000000000000000000"

// plausibleRoutes are guesses, tried under api_url and nowhere else. Those
// without a prefix serve an api_url that has one.
var plausibleRoutes = []string{
	"/api/v1/licenses/{id}",
	"/api/v1/developer/licenses/{id}",
	"/api/v1/management/licenses/{id}",
	"/api/v1/admin/licenses/{id}",
	"/api/v1/license/{id}",
	"/api/licenses/{id}",
	"/v1/licenses/{id}",
	"/licenses/{id}",
	"/developer/licenses/{id}",
}

func (e *exam) checkAPI(ctx context.Context) {
	if e.source.APIKey == "" {
		e.add(e.verdictOnNoKey(), apiCheck, "there is no API key, so no license's state is ever known; set LICENSEHOOK_API_KEY or sources.%s.api_key", e.name)
		return
	}
	id := cmp.Or(e.licenseID, madeUpID)
	reply, err := e.call(ctx, e.source.GetLicensePath, id)
	if err != nil {
		e.add(Problem, apiCheck, "%v", err)
		return
	}
	if !reply.Date.IsZero() {
		e.checkClock(kdpika.ClockOffset(reply.Date.Unix(), time.Now()), "the vendor's API")
	}
	if reply.Status == http.StatusNotFound && e.licenseID == "" {
		e.add(Warning, apiCheck, "the API answers, but the route and the reply are unchecked; run doctor with the ID of a license that exists")
		return
	}
	if reply.Status == http.StatusNotFound || reply.Status == http.StatusMethodNotAllowed {
		var found bool
		if reply, found = e.findRoute(ctx, id, reply.Status); !found {
			return
		}
	}
	e.checkReply(reply, id)
}

// verdictOnNoKey is a problem if some work would wait for ever.
func (e *exam) verdictOnNoKey() Verdict {
	for _, queue := range e.config.Queues {
		if queue.WaitForState && (len(queue.Sources) == 0 || slices.Contains(queue.Sources, e.name)) {
			return Problem
		}
	}
	return Warning
}

func (e *exam) call(ctx context.Context, route, id string) (kdpika.Reply, error) {
	options := e.source.ClientOptions()
	options.Assumptions.GetLicensePath = route
	client := kdpika.NewClient(options)
	defer client.Close()
	return client.Call(ctx, id)
}

// findRoute takes a route only if its reply holds the license: many servers
// answer 200 to any path.
func (e *exam) findRoute(ctx context.Context, id string, status int) (kdpika.Reply, bool) {
	missed := fmt.Sprintf("%s answers %d for %s", e.source.GetLicensePath, status, id)
	limiter := rate.NewLimiter(rate.Limit(e.source.APIRate), 1)
	limiter.Allow() // the call that has just been made
	hint := "check the ID, that api_key is for the " + e.source.Environment + " environment, api_url and get_license_path"
	for _, route := range plausibleRoutes {
		if route == e.source.GetLicensePath {
			continue
		}
		var reply kdpika.Reply
		err := limiter.Wait(ctx)
		if err == nil {
			reply, err = e.call(ctx, route, id)
		}
		if err == nil && reply.Status == http.StatusTooManyRequests {
			err = errors.New("the vendor is limiting our calls; run doctor again later")
		}
		if err != nil {
			e.add(Problem, apiCheck, "%s, and the search for another route stopped: %v", missed, err)
			return reply, false
		}
		if reply.Status/100 == 2 && slices.ContainsFunc(fieldsOf(reply.Body), func(f field) bool { return f.id() == id }) {
			e.source.GetLicensePath, e.corrected.GetLicensePath = route, route
			e.add(Problem, apiCheck, "%s, but %s has it", missed, route)
			return reply, true
		}
		if reply.Status == http.StatusUnauthorized || reply.Status == http.StatusForbidden {
			hint = route + " refuses the API key, so check api_key first"
		}
	}
	e.add(Problem, apiCheck, "%s, and no other likely route has it; %s", missed, hint)
	return kdpika.Reply{}, false
}

func (e *exam) checkReply(reply kdpika.Reply, id string) {
	license, err := reply.License(e.source.Assumptions, id, e.source.Environment)
	if err != nil && reply.Status/100 == 2 {
		e.correctReplyLayout(reply.Body, id)
		license, err = reply.License(e.source.Assumptions, id, e.source.Environment)
	}
	if err != nil {
		finding := e.add(Problem, apiCheck, "%v", err)
		if reply.Status/100 == 2 {
			finding.Fields = fieldPaths(reply.Body)
		}
		return
	}
	expiry := "never expires"
	if !license.ExpiresAt.IsZero() {
		expiry = "expires at " + license.ExpiresAt.Format(time.RFC3339)
	}
	condition := ""
	if e.corrected.GetLicensePath != "" || e.corrected.LicenseObjectPaths != nil || e.corrected.LicenseIDFields != nil {
		condition = "with the settings below, "
	}
	e.add(OK, apiCheck, "%s%s is %s and %s", condition, id, license.Status, expiry)
}

func (e *exam) correctReplyLayout(reply []byte, id string) {
	found, ok := findLicense(reply, id)
	if !ok {
		return
	}
	path := cmp.Or(found.parentPath, kdpika.WholeReply)
	assumedPath, assumedField := kdpika.LocateLicense(reply, e.source.Assumptions)
	if path != assumedPath {
		e.source.LicenseObjectPaths = putFirst(path, e.source.LicenseObjectPaths)
		e.corrected.LicenseObjectPaths = e.source.LicenseObjectPaths
		e.add(Problem, apiCheck, "the reply has the license at %s, which license_object_paths misses", cmp.Or(found.parentPath, "its top"))
		_, assumedField = kdpika.LocateLicense(reply, e.source.Assumptions)
	}
	if assumedField == "" || kdpika.IDText(found.parent.Get(assumedField)) != id {
		e.source.LicenseIDFields = putFirst(found.key, e.source.LicenseIDFields)
		e.corrected.LicenseIDFields = e.source.LicenseIDFields
		e.add(Problem, apiCheck, "the license has its ID at %s, which license_id_fields misses", found.key)
	}
}
