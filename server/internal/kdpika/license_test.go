package kdpika

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// reply puts fields first, so that they hide the usual ones of the same name.
func reply(fields string) string {
	return `{"success":true,"license":{` + fields + `"license_id":"lic_1","status":"active","expires_at":null}}`
}

func parse(body string) (License, error) {
	return ParseLicense([]byte(body), DefaultAssumptions(), "lic_1", Sandbox)
}

const fullReply = `{"success":true,"request_id":"req_1","license":{"signature":"x","payload":{
	"id":"lic_1","status":"ACTIVE","environment":"TEST","product_id":42,"plan":"pro","max_devices":9007199254740993,
	"starts_at":"2026-01-01T02:00:00+02:00","expires_at":"2027-01-01T00:00:00.1234567Z",
	"features":{ "z":9007199254740993, "a":{"y":1.10,"b":"<\u0000>"} },
	"customer":{"id":"cus_1","name":"Zo\u00eb\u0000","email":"zoe@example.com"}}}}`

func TestParseLicense(t *testing.T) {
	got, err := parse(fullReply)
	want := License{
		Status: "active", ProductID: "42", Plan: "pro", MaxDevices: new(int64(9007199254740993)),
		StartsAt:  time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC),
		ExpiresAt: time.Date(2027, 1, 1, 0, 0, 0, 123456000, time.UTC),
		Features:  `{"a":{"b":"<\u0000>","y":1.10},"z":9007199254740993}`,
		Customer:  Customer{ID: "cus_1", Name: "Zoë\uFFFD", Email: "zoe@example.com"},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestOptionalFieldsReadAlikeWhenEmpty(t *testing.T) {
	for _, fields := range []string{
		``,
		`"features":[],"customer":[],`,
		`"features":{ },"customer":{},`,
		`"payload":null,"features":null,"customer":null,"starts_at":null,"max_devices":null,"plan":null,"environment":null,`,
	} {
		if got, err := parse(reply(fields)); err != nil || got != (License{Status: "active", Features: "{}"}) {
			t.Errorf("%s: got %+v, %v", fields, got, err)
		}
	}
}

func TestOddFieldsDoNotHideARevocation(t *testing.T) {
	for _, field := range []string{
		`"max_devices":"unlimited"`, `"max_devices":1.5`, `"max_devices":{}`, `"max_devices":99999999999999999999`,
		`"features":["` + strings.Repeat("x", MaxFeaturesBytes) + `"]`, `"features":` + nested(100),
		`"payload":[]`, `"payload":"text"`, `"payload":false`,
	} {
		if got, err := parse(reply(field + `,"status":"revoked",`)); err != nil || got != (License{Status: "revoked", Features: "{}"}) {
			t.Errorf("%.40s: got %+v, %v", field, got, err)
		}
	}
}

func TestFarDatesAreNeverLifetime(t *testing.T) {
	for text, want := range map[string]time.Time{
		"0001-01-01T00:00:00Z":      earliest,
		"0000-01-01T00:00:00+14:00": earliest,
		"1970-01-01T00:00:00Z":      earliest,
		"2300-01-01T00:00:00Z":      time.Date(2300, 1, 1, 0, 0, 0, 0, time.UTC),
		"9999-12-31T23:59:59Z":      latest,
		"9999-12-31T23:59:59-12:00": latest,
	} {
		got, err := parse(reply(`"expires_at":"` + text + `",`))
		if err != nil || !got.ExpiresAt.Equal(want) || got.ExpiresAt.UnixMicro() <= 0 {
			t.Errorf("%s: got %v, %v", text, got.ExpiresAt, err)
		}
	}
}

func TestLongTextIsCutBetweenCharacters(t *testing.T) {
	got, err := parse(reply(`"customer":{"name":"` + strings.Repeat("€", 5000) + `"},`))
	if err != nil || got.Customer.Name != strings.Repeat("€", maxTextBytes/3) {
		t.Fatalf("got %d bytes, %v", len(got.Customer.Name), err)
	}
}

func TestLicenseAtTheTopOfTheReply(t *testing.T) {
	a := DefaultAssumptions()
	a.LicenseObjectPaths = []string{WholeReply}
	got, err := ParseLicense([]byte(`{"success":true,"id":7,"status":"revoked","expires_at":null}`), a, "7", Live)
	if err != nil || got.Status != "revoked" {
		t.Fatalf("got %+v, %v", got, err)
	}
}

// Where a reply could leak into a message, it says "private".
var badReplies = []struct{ body, want string }{
	{`<html>private</html>`, "not valid JSON; check api_url"},
	{`[]`, "not a JSON object"},
	{reply(`"features":` + nested(MaxReplyDepth+1) + `,`), "nested deeper"},
	{strings.Replace(reply(``), `"success":true,`, ``, 1), `lacks "success": true`},
	{strings.Replace(reply(``), `true`, `"true"`, 1), `lacks "success": true`},
	{`{"success":false,"error":{"code":"LICENSE_REVOKED","message":"private"}}`, `the vendor refused the call with "success": false (LICENSE_REVOKED)`},
	{`{"success":false,"error":{"code":"private@example.com"}}`, `refused the call with "success": false;`},
	{`{"success":true,"license":[]}`, "license_object_paths"},
	{`{"success":true,"data":{"license_id":"lic_1"}}`, "license_object_paths"},
	{`{"success":true,"license":{"status":"active","expires_at":null}}`, "has no ID"},
	{reply(`"license_id":"private","id":"lic_1",`), "another license"},
	{reply(`"environment":"LIVE",`), "another environment"},
	{reply(`"environment":"private",`), "another environment"},
	{`{"environment":"live",` + reply(``)[1:], "another environment"},
	{reply(`"status":null,`), "status is not a string"},
	{reply(`"status":"",`), "status is empty"},
	{`{"success":true,"license":{"id":"lic_1","status":"active"}}`, "expires_at is missing"},
	{reply(`"expires_at":"",`), "expires_at is not"},
	{reply(`"expires_at":0,`), "expires_at is not"},
	{reply(`"expires_at":false,`), "expires_at is not"},
	{reply(`"expires_at":"2027-01-01 00:00:00",`), "expires_at is not"},
	{reply(`"starts_at":"private",`), "starts_at is not"},
}

func TestBadRepliesAreNoState(t *testing.T) {
	for _, c := range badReplies {
		got, err := parse(c.body)
		_ = wantError(t, err, KindBadReply, c.want)
		if got != (License{}) {
			t.Errorf("%.80s: got a state: %+v", c.body, got)
		}
	}
}

func wantError(t *testing.T, err error, kind Kind, text string) *Error {
	t.Helper()
	failure, ok := errors.AsType[*Error](err)
	if !ok {
		t.Fatalf("got %v, want %s with %q", err, kind, text)
	}
	if failure.Kind != kind || !strings.Contains(failure.Message, text) || strings.Contains(failure.Message, "private") {
		t.Errorf("got %s %q, want %s with %q", failure.Kind, failure.Message, kind, text)
	}
	return failure
}

func FuzzParseLicense(f *testing.F) {
	f.Add(fullReply)
	f.Add(reply(`"expires_at":"0001-01-01T00:00:00Z",`))
	for _, c := range badReplies {
		f.Add(c.body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		l, err := parse(body)
		if err != nil {
			if _, ok := errors.AsType[*Error](err); !ok || l != (License{}) || !storable(err.Error()) || len(err.Error()) > 200 {
				t.Fatalf("got %+v, %v", l, err)
			}
			return
		}
		if !json.Valid([]byte(body)) || gjson.Get(body, "success").Raw != "true" {
			t.Fatal("read a state from a reply that is no success")
		}
		lifetime := gjson.Get(body, "license.expires_at").Raw == "null" || gjson.Get(body, "license.payload.expires_at").Raw == "null"
		if l.ExpiresAt.IsZero() && !lifetime {
			t.Fatal("lifetime without a null expires_at")
		}
		if l.Status == "" || !storable(l.Status, l.ProductID, l.Plan, l.Features, l.Customer.ID, l.Customer.Name, l.Customer.Email) ||
			!json.Valid([]byte(l.Features)) || len(l.Features) > MaxFeaturesBytes {
			t.Fatalf("unsafe text in %+v", l)
		}
	})
}
