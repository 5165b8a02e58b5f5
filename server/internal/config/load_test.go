package config

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

// Every secret in these tests holds "hunter2", which no error may repeat.
var minimal = []string{"LICENSEHOOK_SECRET=hunter2", "LICENSEHOOK_ENVIRONMENT=sandbox"}

func file(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, yaml string, environ ...string) *Config {
	t.Helper()
	c, err := Load(file(t, yaml), environ)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func with(environ ...string) []string { return slices.Concat(minimal, environ) }

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func refused(t *testing.T, yaml string, environ []string, want string) {
	t.Helper()
	path := file(t, yaml)
	_, err := Load(path, environ)
	if err == nil {
		t.Errorf("%q with %q was accepted, want %s", yaml, environ, want)
	} else if got := strings.ReplaceAll(err.Error(), path+" ", ""); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
		t.Errorf("%q with %q:\n got %s\nwant %s", yaml, environ, got, want)
	}
}

func TestTwoVariablesAreEnough(t *testing.T) {
	want := Default()
	want.Sources[DefaultName] = DefaultSource()
	want.Sources[DefaultName].Environment = "sandbox"
	want.Endpoints[DefaultName] = &Endpoint{Secrets: []Secret{"hunter2"}}
	if err := want.Validate(); err != nil {
		t.Fatal(err)
	}
	equal(t, want.Endpoints[DefaultName].Source, DefaultName)
	equal(t, want.AdminTokenPath, "licensehook.db.admin-token")

	got, err := Load("", minimal)
	equal(t, err, nil)
	equal(t, got, want)
	for _, empty := range []string{"", "# nothing yet\n", "---\n", "limits:\nqueues:\n---\n"} {
		equal(t, load(t, empty, minimal...), want)
	}
}

func TestFileAsWindowsSavesIt(t *testing.T) {
	yaml := fmt.Sprintf(`
database: postgres://app:hunter2@db/licenses
log_level: DEBUG
retention: 1.5d
limits: {body_bytes: 2 MiB, header_bytes: 4096}
tls:
  acme:
    domains: hooks.example.com
sources:
  shop:
    environment: PRODUCTION
    api_key_file: '%s'
    sweep_interval: 2d12h
    license_id_paths: &paths [data.object.id]
    environment_paths: *paths
    auth_scheme: ""
endpoints:
  main:
    previous_secret: d
    secret_files: ['%s']
    secrets: [0123, 1e3]
    secret: a
queues:
  mail:
    events: [license.*, invoice.paid]
    wait_for_state: false
  audit:
`, file(t, "lmp_key\r\n"), file(t, "\uFEFFc\n"))
	c := load(t, yaml)
	equal(t, load(t, "\uFEFF"+strings.ReplaceAll(yaml, "\n", "\r\n")), c)

	source, mail := DefaultSource(), DefaultQueue()
	source.Environment, source.APIKey, source.SweepInterval, source.AuthScheme = "live", "lmp_key", 60*time.Hour, ""
	source.LicenseIDPaths, source.EnvironmentPaths = []string{"data.object.id"}, []string{"data.object.id"}
	mail.Events, mail.WaitForState = []string{"license.*", "invoice.paid"}, false
	equal(t, c.Sources, map[string]*Source{"shop": source})
	equal(t, c.Endpoints, map[string]*Endpoint{"main": {Source: "shop", Secrets: []Secret{"a", "0123", "1e3", "c", "d"}}})
	equal(t, c.Queues, map[string]*Queue{"mail": mail, "audit": DefaultQueue()})
	equal(t, []any{c.LogLevel, c.Retention, c.Limits.BodyBytes, c.Limits.HeaderBytes, c.Limits.JSONDepth}, []any{slog.LevelDebug, 36 * time.Hour, int64(2 << 20), int64(4096), 64})
	equal(t, []string{c.AdminTokenPath, c.TLS.ACME.Storage, c.DatabaseName()}, []string{"licensehook.admin-token", "licensehook.acme", "PostgreSQL"})
}

func TestEnvironmentWinsOverTheFile(t *testing.T) {
	path := file(t, `
ingress_addr: ":1"
grpc_addr: "[::1]:2"
sources:
  default: {environment: live, api_rate: 9, api_timeout: 3s}
  other: {environment: sandbox}
endpoints:
  default: {secret: from-file, previous_secret: old}
`)
	c, err := Load("", with("LICENSEHOOK_CONFIG="+path, "LICENSEHOOK_INGRESS_ADDR=:3\r", "LICENSEHOOK_API_RATE=0.5",
		"LICENSEHOOK_GRPC_ADDR=", "LICENSEHOOK_ACME_DOMAINS=a.example.com, b.example.com"))
	if err != nil {
		t.Fatal(err)
	}
	source := c.Sources[DefaultName]
	equal(t, []any{c.IngressAddr, c.GRPCAddr, source.Environment, source.APIRate, source.APITimeout}, []any{":3", "[::1]:2", "sandbox", 0.5, 3 * time.Second})
	equal(t, c.Endpoints[DefaultName], &Endpoint{Source: DefaultName, Secrets: []Secret{"hunter2", "old"}})
	equal(t, c.TLS.ACME.Domains, []string{"a.example.com", "b.example.com"})
}

func TestSecretFiles(t *testing.T) {
	environ := func(text string) []string {
		return []string{"LICENSEHOOK_ENVIRONMENT=live", "LICENSEHOOK_SECRET_FILE=" + file(t, text)}
	}
	for _, text := range []string{"hunter2", "hunter2\n", "hunter2\r\n", "\uFEFFhunter2\r\n\r\n"} {
		equal(t, load(t, "", environ(text)...).Endpoints[DefaultName].Secrets, []Secret{"hunter2"})
	}
	for text, want := range map[string]string{
		"":                   "is empty",
		"\n":                 "is empty",
		"\r\n":               "is empty",
		" hunter2\n":         "begins or ends with a space",
		"hunter2\t\n":        "begins or ends with a space",
		"hunter2\u00a0":      "begins or ends with a space",
		"\"hunter2\"\n":      "has quotes",
		"'hunter2'":          "has quotes",
		"“hunter2”":          "has quotes",
		"hunter2\nhunter3":   "holds a line break",
		"hunter2\u200b":      "holds a line break or an invisible character",
		"\xff\xfeh\x00u\x00": "is not UTF-8",
	} {
		refused(t, "", environ(text), "endpoints.default.secret (LICENSEHOOK_SECRET_FILE) names a file whose text "+want)
	}
	refused(t, "", environ(strings.Repeat("hunter2", 3000)), "larger than 16 KiB")
}

func TestBadVariables(t *testing.T) {
	refused(t, "", nil, "endpoints.default.secret (LICENSEHOOK_SECRET) is required")
	refused(t, "", nil, "sources.default.environment (LICENSEHOOK_ENVIRONMENT) must be set to live or sandbox")
	refused(t, "", with("LICENSEHOOK_SECRET=", "LICENSEHOOK_PREVIOUS_SECRET=hunter2"), "(LICENSEHOOK_SECRET) is required")
	for pair, want := range map[string]string{
		"SECRET=":                             "(LICENSEHOOK_SECRET) is required",
		"SECRET=\n":                           "(LICENSEHOOK_SECRET) is empty",
		`SECRET="hunter2"`:                    "(LICENSEHOOK_SECRET) has quotes",
		"SECRET_FILE=hunter2":                 "cannot be set together with LICENSEHOOK_SECRET",
		"API_KEY_FILE=hunter2":                "(LICENSEHOOK_API_KEY_FILE) names a file that cannot be read",
		"API_KEY=Bearer hunter2":              "must be the key alone",
		"SECERT=hunter2":                      "LICENSEHOOK_SECERT is not a known variable; did you mean LICENSEHOOK_SECRET?",
		"PORT=8080":                           "LICENSEHOOK_PORT is not a known variable",
		"LOG_LEVEL_FILE=x":                    "is not a known variable",
		"ENVIRONMENT=hunter2":                 "must be set to live or sandbox",
		"API_RATE=0":                          "(LICENSEHOOK_API_RATE) must be a number of calls",
		"API_RATE=NaN":                        "(LICENSEHOOK_API_RATE) must be a number of calls",
		"API_URL=http://vendor.example.com":   "must use https://",
		"API_URL=http://localhost.example":    "must use https://",
		"API_URL=https://u:hunter2@a.example": "with no user",
		"API_URL=vendor.example.com":          "must be an http:// or https:// URL",
		"DATABASE=mysql://u:hunter2@db/x":     "database (LICENSEHOOK_DATABASE) must be a file path or a postgres:// URL",
		"DATABASE=postgres:/u:hunter2@db/x":   "must be a file path",
		"DATABASE=host=db password=hunter2":   "must be a file path",
		"DATABASE=:memory:":                   "must be a file path",
		"ADMIN_TOKEN=hunter2":                 "at least 8 characters",
		"INGRESS_ADDR=8080":                   "ingress_addr (LICENSEHOOK_INGRESS_ADDR) must be host:port",
		"INGRESS_ADDR=:65536":                 "must be host:port",
		"GRPC_ADDR=127.0.0.1:8081":            "is the same as console_addr",
		"GRPC_ADDR=:9090":                     "grpc_addr (LICENSEHOOK_GRPC_ADDR) is beyond loopback",
		"CONSOLE_ADDR=0.0.0.0:8081":           "console_addr (LICENSEHOOK_CONSOLE_ADDR) is beyond loopback",
		"NOTIFY_URL=hooks.example/hunter2":    "notify_url (LICENSEHOOK_NOTIFY_URL) must be an http",
		"TLS_CERT_FILE=a.pem":                 "tls.key_file (LICENSEHOOK_TLS_KEY_FILE) is required",
		"ACME_DOMAINS=https://a.example.com":  "item 1 must be a host name",
		"ACME_EMAIL=a@example.com":            "tls.acme.domains (LICENSEHOOK_ACME_DOMAINS) is required",
	} {
		refused(t, "", with(prefix+pair), want)
	}
}

func TestVariablesThatAreAccepted(t *testing.T) {
	for _, pairs := range []string{
		"ADDR=x TOKEN=x TOKEN_FILE=x TLS=1 TLS_SERVER_NAME=x CA_FILE=x TEST_POSTGRES=x",
		"SERVICE_HOST=x SERVICE_PORT_GRPC=1 PORT=tcp://x:1 PORT_80_TCP_ADDR=x DB_SERVICE_PORT=1",
		"GRPC_ADDR=:9090 CONSOLE_ADDR=:8081 ENCRYPTED_ELSEWHERE=true",
		"GRPC_ADDR=:9090 TLS_API_CERT_FILE=a TLS_API_KEY_FILE=b",
		"INGRESS_ADDR=localhost:0 GRPC_ADDR=localhost:0 API_URL=http://[::1]:1/",
		`DATABASE=C:\data\licensehook.db`,
	} {
		load(t, "", with(strings.Fields(prefix+strings.ReplaceAll(pairs, " ", " "+prefix))...)...)
	}
}

func TestBadFiles(t *testing.T) {
	source := func(line string) string { return "sources:\n  default:\n    " + line }
	endpoint := func(line string) string { return "endpoints:\n  shop:\n    " + line }
	queue := func(line string) string { return "queues:\n  mail:\n    " + line }
	for yaml, want := range map[string]string{
		"limits:\n  body_byte: 1":              "limits.body_byte (line 2) is not a known key; did you mean body_bytes?",
		source("licence_id_paths: [a]"):        "sources.default.licence_id_paths (line 3) is not a known key; did you mean license_id_paths?",
		"tls: {acme: {zzzzzzzz: 1}}":           "tls.acme.zzzzzzzz (line 1) is not a known key",
		"log_level_file: x":                    "is not a known key",
		"retention: 1d\nretention: 2d":         "retention (line 2) is already set at line 1",
		"retention: 30":                        "retention (line 1) must be a duration with a unit",
		"retention: 999999999d":                "must be a duration",
		"retention: 0s":                        "retention (line 1) must be longer than 0",
		"retention:":                           "retention (line 1) has no value",
		"retention: [1d]":                      "must be a single value",
		"limits: 5":                            "limits (line 1) must hold keys and values",
		"LICENSEHOOK_SECRET=hunter2":           "the file (line 1) must hold keys and values",
		"retention: 1d\n---\nretention: 2d":    "line 2: a second YAML document",
		"limits:\n\tjson_depth: 1":             "line 2",
		"\nlimits: {body_bytes: 4MiB}":         "limits.body_bytes (line 2) must be from 1 byte to 3MiB",
		"limits: {body_bytes: -1}":             "must be a size",
		"limits: {body_memory: 1KiB}":          "must be at least limits.body_bytes",
		"limits: {connections: 0}":             "limits.connections (line 1) must be at least 1",
		"log_format: xml":                      "must be json or text",
		"admin_token_file: " + file(t, "abc"):  "admin_token (line 1) must have at least 8",
		"sources: {Shop: {}}":                  "sources.Shop (line 1) is not a valid name",
		"sources: {shop: {}}":                  "sources.shop.environment (line 1) must be set",
		source("get_license_path: /licenses"):  "get_license_path (line 3) must be a URL path",
		source("get_license_path: '@a/{id}'"):  "get_license_path (line 3) must be a URL path",
		source("license_id_paths: [a, b.*]"):   "license_id_paths (line 3) item 2 must be keys",
		source("environment_paths: []"):        "needs at least one path",
		source("auth_header: X Key"):           "must be the name of an HTTP header",
		source("denying_events: [license.*]"):  "must be an exact event name",
		endpoint("source: default"):            "endpoints.shop.secret (line 2) is required",
		endpoint("secret:hunter2"):             "endpoints.shop (line 3) must hold keys",
		endpoint("{secret:hunter2}"):           "endpoints.shop.secret... (line 3) is not a known key",
		endpoint("secret: *hunter2"):           "put it in quotes",
		endpoint("secret: !hunter2"):           "has no value",
		endpoint("secret: &hunter2"):           "has no value",
		endpoint("secret: #hunter2"):           "has no value",
		endpoint("secret: ' hunter2'"):         "endpoints.shop.secret (line 3) begins or ends with a space",
		endpoint("secrets: [hunter2, '']"):     "endpoints.shop.secrets (line 3) is empty",
		endpoint("secret_file: hunter2"):       "endpoints.shop.secret_file (line 3) names a file that cannot be read",
		endpoint("{secret: a, source: other}"): "endpoints.shop.source (line 3) must name one of the sources: default",
		queue("events: [license*]"):            "queues.mail.events (line 3) item 1 must be an event name",
		queue("events: a.b, c.d"):              "item 1 must be an event name",
		queue("events: []"):                    "needs at least one pattern",
		queue("sources: [live]"):               "item 1 must name one of the sources",
		queue("wait_for_state: maybe"):         "must be true or false",
		queue("retry_delay: 1d"):               "queues.mail.max_retry_delay (line 2) must be at least retry_delay",

		endpoint("{secret: a, secret_file: '" + file(t, "b") + "'}"):         "cannot be set together with secret",
		"sources: {a: {environment: live}}\nendpoints: {a: {secret: a}}":     "endpoints.a.source (line 2) must name one of the sources: a, default",
		"tls: {cert_file: a, key_file: b, acme: {domains: [a.example.com]}}": "cannot be set together with tls.cert_file",
	} {
		refused(t, yaml, minimal, want)
	}
	if _, err := Load("absent.yaml", minimal); err == nil || !strings.Contains(err.Error(), "absent.yaml") {
		t.Errorf("a missing file: %v", err)
	}
}

func TestSecretsNeverPrint(t *testing.T) {
	c := load(t, "", with("LICENSEHOOK_API_KEY=hunter2", "LICENSEHOOK_DATABASE=postgres://u:hunter2@db/x", "LICENSEHOOK_NOTIFY_URL=https://a.example/hunter2")...)
	var out bytes.Buffer
	for _, value := range []any{c, c.Database, c.Sources[DefaultName], c.Endpoints[DefaultName].Secrets} {
		fmt.Fprintf(&out, "%[1]v %+[1]v %#[1]v %[1]s %[1]q %[1]d\n", value)
		slog.New(slog.NewJSONHandler(&out, nil)).Info("", "value", value)
		slog.New(slog.NewTextHandler(&out, nil)).Info("", "value", value)
	}
	if text := out.String(); strings.Contains(text, "hunter2") || strings.Count(text, "\n") != 12 || !strings.Contains(text, "[redacted]") {
		t.Fatal(text)
	}
}

func TestRestartNeeded(t *testing.T) {
	running := load(t, "", minimal...)
	next := running.Clone()
	next.Endpoints[DefaultName].Secrets = []Secret{"rotated"}
	next.Sources[DefaultName].APIRate = 1
	next.LogLevel, next.Limits.BodyBytes, next.Retention = slog.LevelDebug, 10, time.Hour
	equal(t, RestartNeeded(running, next), []string(nil))
	equal(t, running, load(t, "", minimal...))

	next.Database, next.GRPCAddr, next.Limits.Connections = "other.db", "127.0.0.1:1", 1
	next.TLS.ACME.Domains = []string{"a.example.com"}
	equal(t, RestartNeeded(running, next), []string{"database", "grpc_addr", "tls.acme.domains", "limits.connections"})
}
