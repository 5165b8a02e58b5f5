// Package config reads licensehook's settings from the environment and from a
// YAML file. docs/configuration.md describes every key. No error of this
// package repeats a value, since any value may be a misplaced secret.
package config

import (
	"log/slog"
	"maps"
	"strings"
	"time"

	"github.com/licensehook/licensehook/server/internal/kdpika"
	"github.com/licensehook/licensehook/store/model"
)

// DefaultName names the source, endpoint and queue that need no file.
const DefaultName = "default"

// Config is every setting, with secrets read from their files.
type Config struct {
	// Database is a file path or a PostgreSQL URL, which may hold a password.
	Database    Secret `yaml:"database"`
	IngressAddr string `yaml:"ingress_addr"`
	ConsoleAddr string `yaml:"console_addr"`
	GRPCAddr    string `yaml:"grpc_addr"`
	AdminToken  Secret `yaml:"admin_token"`
	// AdminTokenPath is where the first start writes the token that it makes.
	AdminTokenPath string `yaml:"admin_token_path"`
	// MarkDirectory keeps a second mark of the database, or none if it is "".
	MarkDirectory   string        `yaml:"mark_directory"`
	PublicURL       string        `yaml:"public_url"`
	ConsoleURL      string        `yaml:"console_url"`
	LogLevel        slog.Level    `yaml:"log_level"`
	LogFormat       string        `yaml:"log_format"`
	ShutdownTimeout time.Duration `yaml:"shutdown_timeout"`
	SignInLifetime  time.Duration `yaml:"sign_in_lifetime"`

	OIDC    OIDC               `yaml:"oidc"`
	TLS     TLS                `yaml:"tls"`
	Sources map[string]*Source `yaml:"sources"`
	// DroppedSources have records in the database, and are no longer used.
	DroppedSources []string             `yaml:"dropped_sources"`
	Endpoints      map[string]*Endpoint `yaml:"endpoints"`
	Queues         map[string]*Queue    `yaml:"queues"`
	Limits         Limits               `yaml:"limits"`

	Retention         time.Duration `yaml:"retention"`
	OutageThreshold   time.Duration `yaml:"outage_threshold"`
	Attention         Attention     `yaml:"attention"`
	NotifyURL         Secret        `yaml:"notify_url"`
	HeartbeatURL      Secret        `yaml:"heartbeat_url"`
	HeartbeatInterval time.Duration `yaml:"heartbeat_interval"`
	Backup            Backup        `yaml:"backup"`
}

// TLS holds the certificates of the ingress, and of the console and gRPC (API).
type TLS struct {
	CertFile    string `yaml:"cert_file"`
	KeyFile     string `yaml:"key_file"`
	ACME        ACME   `yaml:"acme"`
	APICertFile string `yaml:"api_cert_file"`
	APIKeyFile  string `yaml:"api_key_file"`
	// EncryptedElsewhere lets the console and gRPC leave loopback without TLS.
	EncryptedElsewhere bool `yaml:"encrypted_elsewhere"`
}

// ACME gets the ingress its certificates. It is on when there are Domains.
type ACME struct {
	Domains []string `yaml:"domains"`
	Email   string   `yaml:"email"`
	// CA is the URL of an ACME directory, and CAFile the roots to reach it with.
	CA      string `yaml:"ca"`
	CAFile  string `yaml:"ca_file"`
	Storage string `yaml:"storage"`
}

// Source is one KDPika organization in one environment.
type Source struct {
	// Environment is kdpika.Live or kdpika.Sandbox.
	Environment string `yaml:"environment"`
	APIKey      Secret `yaml:"api_key"`
	APIURL      string `yaml:"api_url"`
	// APIRate is in calls a second.
	APIRate            float64       `yaml:"api_rate"`
	APITimeout         time.Duration `yaml:"api_timeout"`
	SecondFetchDelay   time.Duration `yaml:"second_fetch_delay"`
	SweepInterval      time.Duration `yaml:"sweep_interval"`
	StaleAfter         time.Duration `yaml:"stale_after"`
	MaxPause           time.Duration `yaml:"max_pause"`
	kdpika.Assumptions `yaml:",inline"`
}

// ClientOptions are what kdpika.NewClient needs for this source.
func (s *Source) ClientOptions() kdpika.ClientOptions {
	return kdpika.ClientOptions{
		URL: s.APIURL, APIKey: string(s.APIKey), Environment: s.Environment,
		Timeout: s.APITimeout, Assumptions: s.Assumptions,
	}
}

// Endpoint is one POST /webhooks/<name>.
type Endpoint struct {
	Source string `yaml:"source"`
	// Secrets has the current secret first.
	Secrets []Secret `yaml:"secrets"`
}

// Queue is one consumer's subscription.
type Queue struct {
	// Events holds exact names, "*", or patterns such as "license.*".
	Events []string `yaml:"events"`
	// Sources is empty for all of them.
	Sources        []string      `yaml:"sources"`
	WaitForMapping bool          `yaml:"wait_for_mapping"`
	WaitForState   bool          `yaml:"wait_for_state"`
	MaxAttempts    int           `yaml:"max_attempts"`
	RetryDelay     time.Duration `yaml:"retry_delay"`
	MaxRetryDelay  time.Duration `yaml:"max_retry_delay"`
	Push           Push          `yaml:"push"`
}

// Limits bound what the ingress takes. The int64 fields are sizes in bytes.
type Limits struct {
	BodyBytes          int64         `yaml:"body_bytes"`
	HeaderBytes        int64         `yaml:"header_bytes"`
	JSONDepth          int           `yaml:"json_depth"`
	TimestampTolerance time.Duration `yaml:"timestamp_tolerance"`
	ReadTimeout        time.Duration `yaml:"read_timeout"`
	CommitTimeout      time.Duration `yaml:"commit_timeout"`
	BodyMemory         int64         `yaml:"body_memory"`
	Connections        int           `yaml:"connections"`
}

// Attention says when something needs a person.
type Attention struct {
	UnmappedAfter  time.Duration `yaml:"unmapped_after"`
	IdleQueueAfter time.Duration `yaml:"idle_queue_after"`
	WaitingAfter   time.Duration `yaml:"waiting_after"`
	CheckInterval  time.Duration `yaml:"check_interval"`
}

// Backup schedules backups. It is on when there is a Directory.
type Backup struct {
	Directory string        `yaml:"directory"`
	Interval  time.Duration `yaml:"interval"`
	Keep      int           `yaml:"keep"`
}

const day = 24 * time.Hour

// Default has every default and the default queue. It needs a source and an
// endpoint to pass Validate.
func Default() *Config {
	return &Config{
		OIDC:            OIDC{Scopes: []string{"email", "profile"}, GroupsClaim: "groups"},
		Database:        "licensehook.db",
		IngressAddr:     ":8080",
		ConsoleAddr:     "127.0.0.1:8081",
		GRPCAddr:        "127.0.0.1:9090",
		LogLevel:        slog.LevelInfo,
		LogFormat:       "json",
		ShutdownTimeout: 20 * time.Second,
		SignInLifetime:  12 * time.Hour,
		TLS:             TLS{ACME: ACME{CA: "https://acme-v02.api.letsencrypt.org/directory"}},
		Sources:         map[string]*Source{},
		Endpoints:       map[string]*Endpoint{},
		Queues:          map[string]*Queue{DefaultName: DefaultQueue()},
		Limits: Limits{
			BodyBytes:          1 << 20,
			HeaderBytes:        16 << 10,
			JSONDepth:          64,
			TimestampTolerance: 300 * time.Second,
			ReadTimeout:        12 * time.Second,
			CommitTimeout:      8 * time.Second,
			BodyMemory:         64 << 20,
			Connections:        4096,
		},
		Retention:         30 * day,
		OutageThreshold:   12 * time.Hour,
		Attention:         Attention{UnmappedAfter: time.Hour, IdleQueueAfter: 15 * time.Minute, WaitingAfter: 15 * time.Minute, CheckInterval: 15 * time.Second},
		HeartbeatInterval: time.Minute,
		Backup:            Backup{Interval: day, Keep: 7},
	}
}

// DefaultSource lacks only an Environment.
func DefaultSource() *Source {
	s := model.DefaultSource
	return &Source{
		APIURL: kdpika.Origin, APIRate: s.Rate, APITimeout: s.FetchTimeout, SecondFetchDelay: s.SecondFetchDelay,
		SweepInterval: s.SweepInterval, StaleAfter: s.StaleAfter, MaxPause: s.MaxPause, Assumptions: kdpika.DefaultAssumptions(),
	}
}

// DefaultQueue takes every event of every source.
func DefaultQueue() *Queue {
	q := model.DefaultQueue
	return &Queue{
		Events: []string{"*"}, WaitForMapping: q.WaitForMapping, WaitForState: q.WaitForState,
		MaxAttempts: int(q.MaxAttempts), RetryDelay: q.RetryDelay, MaxRetryDelay: q.MaxRetryDelay,
		Push: Push{Timeout: 15 * time.Second, Concurrency: 4, Rate: 50},
	}
}

// String keeps %s from walking into the maps, where fmt would take it for a
// wrong verb and print each Secret without asking it.
func (c *Config) String() string { return "configuration for " + c.DatabaseName() }

// Postgres reports whether Database is a PostgreSQL URL rather than a file.
func (c *Config) Postgres() bool { return IsPostgres(string(c.Database)) }

// IsPostgres reports whether a database setting is a PostgreSQL URL.
func IsPostgres(database string) bool {
	return strings.HasPrefix(database, "postgres://") || strings.HasPrefix(database, "postgresql://")
}

// DatabaseName is safe to print: the file's path, or just "PostgreSQL".
func (c *Config) DatabaseName() string {
	if c.Postgres() {
		return "PostgreSQL"
	}
	return string(c.Database)
}

// Clone returns a copy in which any field can be set. Slices are shared:
// replace them rather than their elements.
func (c *Config) Clone() *Config {
	clone := *c
	clone.Sources, clone.Endpoints, clone.Queues = cloneEach(c.Sources), cloneEach(c.Endpoints), cloneEach(c.Queues)
	return &clone
}

func cloneEach[T any](entries map[string]*T) map[string]*T {
	clone := maps.Clone(entries)
	for name, entry := range entries {
		clone[name] = new(*entry)
	}
	return clone
}
