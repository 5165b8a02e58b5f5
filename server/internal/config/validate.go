package config

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"github.com/licensehook/licensehook/server/internal/kdpika"
)

const (
	// A leased item carries its body, and gRPC clients take 4 MiB a message.
	maxBodyBytes = 3 << 20
	// Longer durations could overflow once they are added to a time.
	maxDuration = 100 * 365 * day

	nameRule = "is not a valid name: use 1 to 64 of a-z, 0-9, _ and -"
)

var (
	validName    = regexp.MustCompile(`^[a-z0-9_-]{1,64}$`)
	eventPattern = regexp.MustCompile(`^(\*|[^*,\s[:cntrl:]]+(\.\*)?)$`)
	routeForm    = regexp.MustCompile(`^/([\w./~?&=:@,+-]|%[[:xdigit:]]{2})*$`)
	privateField = regexp.MustCompile(`^(customer|license_key)`)
	// A SQLite path cannot be told from a mistyped URL or a libpq string in any other way.
	notAPath = regexp.MustCompile(`(?i)://|^(postgres(ql)?|file|sqlite3?):|^:memory:$|(^|\s)(host|user|password|dbname)=`)
)

// CheckName says what is wrong with the name of a source, an endpoint or a queue.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("%q %s", name, nameRule)
	}
	return nil
}

type problem struct{ key, text string }

func (p problem) Error() string { return p.key + " " + p.text }

// Validate checks every setting. It also fills in those whose default depends
// on another: AdminTokenPath, the ACME storage and an endpoint's only source.
func (c *Config) Validate() error {
	var errs []error
	for _, p := range c.problems() {
		errs = append(errs, p)
	}
	return errors.Join(errs...)
}

type checker struct{ problems []problem }

func (k *checker) require(ok bool, key, text string) {
	if !ok {
		k.problems = append(k.problems, problem{key, text})
	}
}

func (c *Config) problems() []problem {
	c.complete()
	var k checker
	k.general(c)
	k.listeners(c)
	k.limits(c.Limits)
	k.oidc(c)
	k.require(len(c.Sources) > 0, "sources", "needs at least one source")
	k.require(len(c.Endpoints) > 0, "endpoints", "needs at least one endpoint")
	k.require(len(c.Queues) > 0, "queues", "needs at least one queue")
	checkEach(&k, "sources", c.Sources, k.source)
	checkEach(&k, "endpoints", c.Endpoints, func(path string, e *Endpoint) { k.endpoint(c, path, e) })
	checkEach(&k, "queues", c.Queues, func(path string, q *Queue) { k.queue(c, path, q) })
	return k.problems
}

// complete writes only what differs, so a Config in use can be validated again.
func (c *Config) complete() {
	beside := string(c.Database)
	if c.Postgres() {
		beside = "licensehook"
	}
	if c.AdminTokenPath == "" {
		c.AdminTokenPath = beside + ".admin-token"
	}
	if c.TLS.ACME.Storage == "" && len(c.TLS.ACME.Domains) > 0 {
		c.TLS.ACME.Storage = beside + ".acme"
	}
	for _, source := range c.Sources {
		if normal := kdpika.NormalizeEnvironment(source.Environment); normal != "" && normal != source.Environment {
			source.Environment = normal
		}
	}
	for name, endpoint := range c.Endpoints {
		switch {
		case endpoint.Source != "":
		case len(c.Sources) == 1:
			endpoint.Source = slices.Collect(maps.Keys(c.Sources))[0]
		case name == DefaultName && c.Sources[DefaultName] != nil:
			endpoint.Source = DefaultName
		}
	}
}

func checkEach[T any](k *checker, section string, entries map[string]*T, check func(path string, entry *T)) {
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		path := join(section, name)
		k.require(validName.MatchString(name), path, nameRule)
		k.byType(path, entries[name])
		check(path, entries[name])
	}
}

// byType applies the rules that hold for every setting of a type.
func (k *checker) byType(path string, section any) {
	for _, f := range settingsOf(path, section) {
		switch p := f.setting.(type) {
		case *time.Duration:
			k.require(*p > 0 && *p <= maxDuration, f.key, "must be longer than 0 and at most 100 years")
		case *int:
			k.require(*p > 0, f.key, "must be at least 1")
		case *Secret:
			if *p != "" {
				k.secret(f.key, *p)
			}
		}
	}
}

func (k *checker) secret(key string, secret Secret) {
	if err := secret.check(); err != nil {
		k.require(false, key, err.Error())
	}
}

func (k *checker) general(c *Config) {
	k.byType("", c)
	if !c.Postgres() {
		k.require(c.Database != "" && !notAPath.MatchString(string(c.Database)), "database", "must be a file path or a postgres:// URL")
	}
	k.require(c.AdminToken == "" || utf8.RuneCountInString(string(c.AdminToken)) >= 8, "admin_token", "must have at least 8 characters")
	k.require(printableASCII(c.AdminToken), "admin_token", "must be ASCII with no spaces, to fit in a header")
	k.require(c.LogFormat == "json" || c.LogFormat == "text", "log_format", "must be json or text")
	k.require(c.PublicURL == "" || baseURL(c.PublicURL), "public_url", baseURLRule)
	k.require(c.ConsoleURL == "" || baseURL(c.ConsoleURL), "console_url", baseURLRule)
	k.require(c.NotifyURL == "" || httpURL(string(c.NotifyURL)) != nil, "notify_url", httpURLRule)
	k.require(c.HeartbeatURL == "" || httpURL(string(c.HeartbeatURL)) != nil, "heartbeat_url", httpURLRule)
}

func printableASCII(s Secret) bool {
	return !strings.ContainsFunc(string(s), func(r rune) bool { return r < '!' || r > '~' })
}

func (k *checker) limits(l Limits) {
	k.require(l.BodyBytes > 0 && l.BodyBytes <= maxBodyBytes, "limits.body_bytes", "must be from 1 byte to 3MiB")
	k.require(l.HeaderBytes >= 1<<10 && l.HeaderBytes <= 1<<20, "limits.header_bytes", "must be from 1KiB to 1MiB")
	k.require(l.BodyMemory >= min(l.BodyBytes, maxBodyBytes), "limits.body_memory", "must be at least limits.body_bytes")
	k.require(l.JSONDepth <= 1000, "limits.json_depth", "must be at most 1000")
	k.require(l.TimestampTolerance <= 0 || l.TimestampTolerance >= time.Second, "limits.timestamp_tolerance", "must be at least 1s")
}

func (k *checker) source(path string, s *Source) {
	k.require(s.Environment == kdpika.Live || s.Environment == kdpika.Sandbox, path+".environment", "must be set to live or sandbox")
	k.require(printableASCII(s.APIKey), path+".api_key", "must be the key alone: ASCII, with no spaces and no Bearer")
	k.require(baseURL(s.APIURL), path+".api_url", baseURLRule)
	k.require(!plainBeyondLoopback(s.APIURL), path+".api_url", "must use https:// beyond loopback, since it carries the API key")
	k.require(s.APIRate > 0 && !math.IsInf(s.APIRate, 1), path+".api_rate", "must be a number of calls a second, above 0")

	k.paths(path+".environment_paths", s.EnvironmentPaths, false)
	k.paths(path+".license_id_paths", s.LicenseIDPaths, false)
	k.paths(path+".license_object_paths", s.LicenseObjectPaths, true)
	k.paths(path+".license_id_fields", s.LicenseIDFields, false)
	route := strings.ReplaceAll(s.GetLicensePath, kdpika.IDPlaceholder, "id")
	k.require(route != s.GetLicensePath && routeForm.MatchString(route), path+".get_license_path", "must be a URL path that begins with / and holds {id}")
	k.require(httpguts.ValidHeaderFieldName(s.AuthHeader), path+".auth_header", "must be the name of an HTTP header")
	k.require(s.AuthScheme == "" || httpguts.ValidHeaderFieldName(s.AuthScheme), path+".auth_scheme", `must be one word, or "" for none`)
	k.eventNames(path+".denying_events", s.DenyingEvents)
	k.eventNames(path+".routine_events", s.RoutineEvents)
	for i, field := range s.EntitlementFields {
		key := path + ".entitlement_fields"
		k.require(kdpika.ValidPath(field), key, item(i)+"must be keys joined by dots, such as floating.max_concurrent_sessions")
		k.require(!privateField.MatchString(field), key, item(i)+"names the customer or the license's key, and viewers see these fields, which no erasure removes")
	}
}

func (k *checker) eventNames(key string, names []string) {
	for i, name := range names {
		k.require(eventPattern.MatchString(name) && !strings.Contains(name, "*"), key, item(i)+"must be an exact event name")
	}
}

func item(index int) string { return fmt.Sprintf("item %d ", index+1) }

func (k *checker) paths(key string, paths []string, wholeReply bool) {
	k.require(len(paths) > 0, key, "needs at least one path")
	for i, path := range paths {
		k.require(kdpika.ValidPath(path) || wholeReply && path == kdpika.WholeReply, key, item(i)+"must be keys joined by dots, such as data.license.id")
	}
}

func (k *checker) endpoint(c *Config, path string, e *Endpoint) {
	k.require(c.Sources[e.Source] != nil, path+".source", "must name "+oneOfTheSources(c))
	k.require(len(e.Secrets) > 0, path+".secret", "is required: the signing secret that the vendor shows for this endpoint")
	for _, secret := range e.Secrets {
		k.secret(path+".secret", secret)
	}
}

func oneOfTheSources(c *Config) string {
	return "one of the sources: " + strings.Join(slices.Sorted(maps.Keys(c.Sources)), ", ")
}

func (k *checker) queue(c *Config, path string, q *Queue) {
	k.require(len(q.Events) > 0, path+".events", `needs at least one pattern; "*" takes every event`)
	for i, pattern := range q.Events {
		k.require(eventPattern.MatchString(pattern), path+".events", item(i)+`must be an event name, "*", or a prefix such as license.*`)
	}
	for i, name := range q.Sources {
		k.require(c.Sources[name] != nil, path+".sources", item(i)+"must name "+oneOfTheSources(c))
	}
	environments := map[string]bool{}
	for _, source := range c.Sources {
		environments[source.Environment] = true
	}
	k.require(len(q.Sources) > 0 || !environments[kdpika.Live] || !environments[kdpika.Sandbox], path+".sources",
		"is required where there are live and sandbox sources, or test licenses would become real seats: list "+
			"the ones that this queue takes, among "+strings.Join(slices.Sorted(maps.Keys(c.Sources)), ", "))
	k.require(q.MaxRetryDelay >= q.RetryDelay, path+".max_retry_delay", "must be at least retry_delay")
	k.push(path+".push", q.Push)
}
