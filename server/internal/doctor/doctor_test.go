package doctor

import (
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

// Whatever a report must not repeat holds "private" in these tests.
func loadWith(t *testing.T, yaml string, environ ...string) (*config.Config, error) {
	path := filepath.Join(t.TempDir(), "licensehook.yaml")
	if err := os.WriteFile(path, []byte(yaml), 0o600); err != nil {
		t.Fatal(err)
	}
	return config.Load(path, append([]string{"LICENSEHOOK_SECRET=private", "LICENSEHOOK_ENVIRONMENT=sandbox"}, environ...))
}

func run(t *testing.T, licenseID, yaml string, environ ...string) *Report {
	t.Helper()
	report, err := Run(t.Context(), Options{
		Load:      func() (*config.Config, error) { return loadWith(t, yaml, environ...) },
		OpenStore: func(context.Context, *config.Config) (*store.Store, error) { return nil, fs.ErrNotExist },
		LicenseID: licenseID,
	})
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func runAgainst(t *testing.T, url, licenseID, yaml string) *Report {
	t.Helper()
	return run(t, licenseID, yaml, "LICENSEHOOK_API_URL="+url, "LICENSEHOOK_API_KEY=lmp_private", "LICENSEHOOK_API_RATE=1000")
}

// expect wants a finding with the text, and the settings as the source's only advice.
func expect(t *testing.T, report *Report, verdict Verdict, text string, settings ...string) {
	t.Helper()
	all, _ := json.MarshalIndent(report, "", " ")
	found := false
	for _, f := range report.Findings {
		found = found || f.Verdict == verdict && strings.Contains(f.Message, text)
	}
	yaml := ""
	if len(settings) > 0 {
		yaml = "sources:\n  default:\n    " + strings.Join(settings, "\n    ") + "\n"
	}
	if !found || report.YAML != yaml || (report.Problems > 0) != (verdict == Problem) || strings.Contains(string(all), "private") {
		t.Errorf("want %s %q and YAML %q, got %s", verdict, text, yaml, all)
	}
}

func examineEvent(t *testing.T, yaml, body string) *Report {
	t.Helper()
	cfg, err := loadWith(t, yaml)
	if err != nil {
		t.Fatal(err)
	}
	e := &exam{report: &Report{}, config: cfg, name: "default", source: *cfg.Sources["default"]}
	e.checkLatest(&model.Delivery{Body: []byte(body)}, 1)
	e.report.YAML = correctionsYAML(map[string]corrections{e.name: e.corrected})
	return e.report
}

func TestEventLayouts(t *testing.T) {
	const (
		usualIDs     = "license_id_paths: [data.license_id, data.license.license_id, data.license.id, license_id, "
		environments = ", environment, data.environment]"
	)
	for _, c := range []struct {
		fields   string
		verdict  Verdict
		text     string
		settings []string
	}{
		{`"environment":"TEST","data":{"license_id":"lic_1","customer":{"name":"private"},"seats":{"private@example.com":1}}`, OK, "lic_1, at data.license_id", nil},
		{`"env":"sandbox","data":{"licenseId":7}`, Problem, "at data.licenseId", []string{"environment_paths: [env" + environments, usualIDs + "data.licenseId]"}},
		{`"environment":{"name":"sandbox"},"license_id":"a"`, Problem, "at environment.name", []string{"environment_paths: [environment.name" + environments}},
		{`"environment":"private","api_mode":"test","license_id":"a"`, Problem, "at api_mode", []string{"environment_paths: [api_mode" + environments}},
		{`"environment":"sandbox","data":{"licenses":[{"id":"a"}]}`, Problem, "at data.licenses.0.id", []string{usualIDs + "data.licenses.0.id]"}},
		{`"environment":"sandbox","data":{"key":"lic_private","id":"lic_1"}`, Problem, "do not keep another ID there", []string{usualIDs + "data.id]"}},
		{`"environment":"sandbox","data":{"old":"lic_0","subject":{"licence_id":"lic_1"}}`, Problem, "at data.subject.licence_id", []string{usualIDs + "data.subject.licence_id]"}},

		// No advice is better than advice that admits the wrong thing.
		{`"environment":"live","meta":{"env":"sandbox"},"license_id":"a"`, Problem, "live events reach this sandbox source", nil},
		{`"license_id":"a","data":{"plan":"test","customer":{"env":"sandbox"},"metadata":{"env":"sandbox"}}`, Problem, "no field of license.created looks like live or sandbox", nil},
		{`"environment":"sandbox","data":{"customer":{"name":"lic_private"},"id":"inv_1"}`, Problem, "no field of license.created looks like a license ID", nil},
		{`"environment":"sandbox","data":{"from":"lic_1","to":"lic_2"}`, Problem, "they differ (data.from, data.to)", nil},
		{`"id":"private"`, Problem, `"id" appears more than once`, nil},
	} {
		body := `{"id":"evt_1","event":"license.created",` + c.fields + `}`
		report := examineEvent(t, "", body)
		expect(t, report, c.verdict, c.text, c.settings...)
		if report.YAML != "" {
			expect(t, examineEvent(t, report.YAML, body), OK, "sandbox, at ")
		}
	}
	expect(t, examineEvent(t, "", `{"id":"evt_1","event":"ping","environment":"sandbox"}`), Warning, "ping names no license")
	expect(t, examineEvent(t, "", strings.Repeat(`{"a":`, 1<<18)), Problem, "nested deeper")
}

// vendor answers one path with a body, and every other with 404.
func vendor(t *testing.T, path, body string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != path {
			http.NotFound(w, r)
			return
		}
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestReplyLayouts(t *testing.T) {
	const (
		usual = "/api/v1/licenses/lic_1"
		state = `"status":"active","expires_at":null,"customer":{"name":"private"}`
	)
	for _, c := range []struct {
		base, path, reply string
		verdict           Verdict
		text              string
		settings          []string
	}{
		{"", usual, `"license":{"id":"lic_1",` + state + `}`, OK, "lic_1 is active and never expires", nil},
		{"", usual, `"id":"lic_1",` + state, Problem, "at its top", []string{"license_object_paths: [., license.payload, license]"}},
		{"", usual, `"license":{"id":5,"uid":"lic_1",` + state + `}`, Problem, "its ID at uid", []string{"license_id_fields: [uid, license_id, id]"}},
		{"", usual, `"license":{"payload":"private","id":"lic_1",` + state + `}`, OK, "lic_1 is active", nil},
		{"", "/v1/licenses/lic_1", `"device":{"license_id":"lic_1","status":"on"},"data":{"ref":"lic_1",` + state + `}`, Problem, "but /v1/licenses/{id} has it",
			[]string{"get_license_path: /v1/licenses/{id}", "license_object_paths: [data, license.payload, license]", "license_id_fields: [ref, license_id, id]"}},
		{"/api/v1", usual, `"license":{"id":"lic_1",` + state + `}`, Problem, "but /licenses/{id} has it", []string{"get_license_path: /licenses/{id}"}},

		{"", "/licenses/lic_1", `"page":"welcome"`, Problem, "no other likely route", nil},
		{"", usual, `"license":{"id":"lic_private",` + state + `}`, Problem, "another license", nil},
		{"", usual, `"license":{"id":"lic_1","environment":"LIVE",` + state + `}`, Problem, "another environment", nil},
		{"", usual, `"license":{"id":"lic_1","status":"active"}`, Problem, "expires_at is missing", nil},
	} {
		url := vendor(t, c.path, `{"success":true,`+c.reply+`}`) + c.base
		report := runAgainst(t, url, "lic_1", "")
		expect(t, report, c.verdict, c.text, c.settings...)
		if report.YAML != "" {
			expect(t, runAgainst(t, url, "lic_1", report.YAML), OK, "lic_1 is active")
		}
	}
}

func TestCallsAreNotMultiplied(t *testing.T) {
	for _, c := range []struct {
		licenseID string
		statuses  []int
		verdict   Verdict
		text      string
	}{
		{"lic_1", []int{401}, Problem, "check api_key"},
		{"lic_1", []int{302}, Problem, "redirect"},
		{"lic_1", []int{404, 404, 429}, Problem, "limiting our calls"},
		{"", []int{404}, Warning, "the ID of a license that exists"},
	} {
		var calls atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.statuses[min(int(calls.Add(1)), len(c.statuses))-1])
		}))
		expect(t, runAgainst(t, server.URL, c.licenseID, ""), c.verdict, c.text)
		server.Close()
		if int(calls.Load()) != len(c.statuses) {
			t.Errorf("answers %v led to %d calls", c.statuses, calls.Load())
		}
	}
}

func TestClockAgainstTheAPI(t *testing.T) {
	for ahead, want := range map[time.Duration]struct {
		verdict Verdict
		text    string
	}{
		time.Hour:        {Problem, "behind the vendor's API, beyond limits.timestamp_tolerance"},
		-2 * time.Minute: {Warning, "ahead of the vendor's API"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Date", time.Now().Add(ahead).UTC().Format(http.TimeFormat))
			http.NotFound(w, r)
		}))
		expect(t, runAgainst(t, server.URL, "", ""), want.verdict, want.text)
		server.Close()
	}
}

func TestConfigurationFindings(t *testing.T) {
	const noWait = "queues: {audit: {wait_for_state: false}}\n"
	expect(t, run(t, "", "retension: private"), Problem, "did you mean retention?")
	expect(t, run(t, "", ""), Problem, "there is no API key")
	expect(t, run(t, "", noWait), Warning, "there is no API key")
	expect(t, run(t, "", noWait), Warning, "has not been served yet")
	expect(t, run(t, "", noWait+"public_url: http://hooks.example.com"), Warning, "only to HTTPS")
	expect(t, run(t, "", noWait+"tls: {cert_file: absent, key_file: private}"), Problem, "tls.cert_file: reading the certificate")
}
