package kdpika

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/licensehook/licensehook/store/model"
)

func event(rest string) string { return `{"id":"evt_1","event":"license.created"` + rest + `}` }

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

var readableEvents = []struct{ name, rest, environment, raw, license string }{
	{"nothing optional", ``, "", "", ""},
	{"usual", `,"environment":"sandbox","data":{"license_id":"lic_1"}`, Sandbox, "sandbox", "lic_1"},
	{"alias", `,"environment":"Production"`, Live, "Production", ""},
	{"other alias", `,"data":{"environment":"TEST"}`, Sandbox, "TEST", ""},
	{"null is skipped", `,"environment":null,"data":{"environment":"LIVE","license_id":null,"license":{"id":"lic_2"}}`, Live, "LIVE", "lic_2"},
	{"first present counts even if unknown", `,"environment":"staging","data":{"environment":"live"}`, "", "staging", ""},
	{"environment of another type", `,"environment":{"name":"live"}`, "", "", ""},
	{"hostile environment", `,"environment":"\u0000` + strings.Repeat("é", 40) + `"`, "", "\uFFFD" + strings.Repeat("é", 30), ""},
	{"[] for {}", `,"data":[],"license_id":"lic_3"`, "", "", "lic_3"},
	{"numeric ID", `,"data":{"license_id":9007199254740993}`, "", "", "9007199254740993"},
	{"escaped ID", `,"data":{"license_id":"a\/\ud83d\ude00"}`, "", "", "a/😀"},
	{"ID of another type", `,"data":{"license_id":{"v":1},"license":{"license_id":true}},"license_id":"lic_4"`, "", "", "lic_4"},
	{"longest ID", `,"license_id":"` + strings.Repeat("x", 256) + `"`, "", "", strings.Repeat("x", 256)},
	{"ID too long", `,"license_id":"` + strings.Repeat("x", 257) + `"`, "", "", ""},
	{"ID with a control character", `,"license_id":"lic\n1"`, "", "", ""},
	{"ID with a space at its end", `,"license_id":"lic_1 "`, "", "", ""},
	{"nested id and event", `,"data":{"id":1,"event":2}`, "", "", ""},
	{"deepest", `,"data":` + nested(63), "", "", ""},
	{"brackets in text", `,"note":"\"` + strings.Repeat("[", 100) + `\\"`, "", "", ""},
	{"odd text elsewhere", `,"note":"😀\ud800\u2028\u0000` + "\xff" + `"`, "", "", ""},
}

func TestParseEnvelope(t *testing.T) {
	for _, c := range readableEvents {
		body := []byte(" " + event(c.rest) + "\n")
		got, err := ParseEnvelope(body, DefaultAssumptions(), 64)
		clear(body) // the result must not share its memory
		got.EnvironmentPath, got.LicenseIDPath, got.LicenseIDFault = "", "", ""
		want := Envelope{ID: "evt_1", Type: "license.created", Environment: c.environment, RawEnvironment: c.raw, LicenseID: c.license}
		if err != nil || got != want {
			t.Errorf("%s: got %+v, %v; want %+v", c.name, got, err, want)
		}
	}
}

var malformedEvents = []struct{ body, want string }{
	{``, `the body is not valid JSON`},
	{`{"id":"evt_1","event":"e"`, `the body is not valid JSON`},
	{event(``) + `{}`, `the body is not valid JSON`},
	{`[` + event(``) + `]`, `the body is not a JSON object`},
	{`"text"`, `the body is not a JSON object`},
	{event(`,"data":` + nested(64)), `the body is nested deeper than 64 levels`},
	{`{"event":"e"}`, `the body's "id" is missing`},
	{`{"ID":"evt_1","event":"e"}`, `the body's "id" is missing`},
	{`{"id":"evt_1"}`, `the body's "event" is missing`},
	{`{"id":1,"event":"e"}`, `the body's "id" is not a string`},
	{`{"id":"evt_1","event":null}`, `the body's "event" is not a string`},
	{`{"id":"","event":"e"}`, `the body's "id" is empty`},
	{`{"id":"` + strings.Repeat("x", 257) + `","event":"e"}`, `the body's "id" is 257 bytes long, and the limit is 256`},
	{"{\"id\":\"evt_\xff\",\"event\":\"e\"}", `the body's "id" is not valid UTF-8`},
	{`{"id":"evt_\ud800","event":"e"}`, `the body's "id" is not valid UTF-8`},
	{`{"id":"evt_\u0000","event":"e"}`, `the body's "id" holds a control character`},
	{`{"id":"evt_1","event":"\u001b[2J"}`, `the body's "event" holds a control character`},
	{event(`,"id":"evt_2"`), `the body's "id" appears more than once`},
	{event(`,"\u0065vent":"license.revoked"`), `the body's "event" appears more than once`},
}

func TestParseEnvelopeNamesTheCause(t *testing.T) {
	for _, c := range malformedEvents {
		if _, err := ParseEnvelope([]byte(c.body), DefaultAssumptions(), 64); err == nil || err.Error() != c.want {
			t.Errorf("%.60q: got %v, want %s", c.body, err, c.want)
		}
	}
	for _, unit := range []string{`[`, `{"a":`} {
		_, err := ParseEnvelope(bytes.Repeat([]byte(unit), 1<<20/len(unit)), DefaultAssumptions(), 64)
		if err == nil || !strings.Contains(err.Error(), "deeper") {
			t.Errorf("1 MiB of %s: got %v", unit, err)
		}
	}
}

func TestEnvelopeSurvivesEncoding(t *testing.T) {
	name := rapid.StringOfN(rapid.RuneFrom(nil, unicode.L, unicode.N, unicode.P, unicode.Sm, unicode.Z), 1, 60, model.MaxIDBytes).
		Filter(func(id string) bool { return id == strings.TrimSpace(id) })
	rapid.Check(t, func(t *rapid.T) {
		id, eventType, license := name.Draw(t, "id"), name.Draw(t, "event"), name.Draw(t, "license")
		body, _ := json.MarshalIndent(map[string]any{
			"before": rapid.MapOf(rapid.String(), rapid.String()).Draw(t, "noise"),
			"id":     id, "event": eventType, "data": map[string]any{"license": map[string]any{"id": license}},
		}, "", rapid.SampledFrom([]string{"", "\t"}).Draw(t, "indent"))
		got, err := ParseEnvelope(body, DefaultAssumptions(), 64)
		if want := (Envelope{ID: id, Type: eventType, LicenseID: license, LicenseIDPath: "data.license.id"}); got != want || err != nil {
			t.Fatalf("got %+v, %v", got, err)
		}
	})
}

func TestValidPath(t *testing.T) {
	for path, want := range map[string]bool{
		"data.license_id": true, "items.0.id": true, `a\.b.c`: true, "données.id": true,
		"": false, ".": false, "a..b": false, "a.*": false, "a.#.id": false, "@this": false, "a|b": false, "$.data": false, "a b": false,
	} {
		if ValidPath(path) != want {
			t.Errorf("ValidPath(%q) is not %v", path, want)
		}
	}
}

func TestDenying(t *testing.T) {
	for name, want := range map[string]bool{
		"license.revoked": true, "license.suspended": true, "license.expired": true, "license.cancelled": true,
		"license.restored": false, "invoice.cancelled": false,
	} {
		if DefaultAssumptions().Denying(name) != want {
			t.Errorf("Denying(%q) is not %v", name, want)
		}
	}
}

func storable(texts ...string) bool {
	for _, text := range texts {
		if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
			return false
		}
	}
	return true
}

// FuzzParseEnvelope holds our reading against encoding/json's, as a worker's would be.
func FuzzParseEnvelope(f *testing.F) {
	for _, c := range readableEvents {
		f.Add([]byte(event(c.rest)))
	}
	for _, c := range malformedEvents {
		f.Add([]byte(c.body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		e, err := ParseEnvelope(body, DefaultAssumptions(), 64)
		if err != nil {
			if json.Valid(body) && strings.Contains(err.Error(), "not valid JSON") {
				t.Fatal("valid JSON was called invalid")
			}
			return
		}
		var fields map[string]any
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.UseNumber()
		if !json.Valid(body) || decoder.Decode(&fields) != nil || fields["id"] != e.ID || fields["event"] != e.Type {
			t.Fatalf("we read %+v, encoding/json %v", e, fields)
		}
		if !storable(e.ID, e.Type, e.LicenseID, e.RawEnvironment) || max(len(e.ID), len(e.Type), len(e.LicenseID), len(e.RawEnvironment)) > model.MaxIDBytes {
			t.Fatalf("unsafe text in %+v", e)
		}
	})
}

func BenchmarkVerifyAndParse(b *testing.B) {
	body := []byte(event(`,"created_at":"2026-01-01T00:00:00+00:00","environment":"sandbox","data":{"note":"` + strings.Repeat("x", 450) + `","license_id":"lic_0123456789abcdef"}`))
	secrets, assumptions := []string{"whsec_test"}, DefaultAssumptions()
	header := Sign(secrets[0], 1700000000, body)
	b.ReportAllocs()
	for b.Loop() {
		if _, _, err := Verify(header, body, secrets); err != nil {
			b.Fatal(err)
		}
		if _, err := ParseEnvelope(body, assumptions, 64); err != nil {
			b.Fatal(err)
		}
	}
}
