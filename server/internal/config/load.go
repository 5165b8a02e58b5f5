package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// Load reads the YAML file at path, then the variables in environ (as from
// os.Environ), which win, and validates the result. With an empty path it reads
// the file that LICENSEHOOK_CONFIG names, if any. The error lists one problem a
// line, each with its key and where that was set.
func Load(path string, environ []string) (*Config, error) { return new(loader).load(path, environ) }

// ErrPiped is LoadAgain's error where a setting came through a pipe, which cannot be read twice.
var ErrPiped = errors.New("a setting comes from a pipe")

// LoadAgain is Load for a server that watches its files.
func LoadAgain(path string, environ []string) (*Config, error) {
	l := &loader{again: true}
	cfg, err := l.load(path, environ)
	if l.piped {
		return nil, ErrPiped
	}
	return cfg, err
}

// LoadListeners returns what can be read, right or wrong, for finding a server that may be running under older settings.
func LoadListeners(path string, environ []string) *Config {
	l := &loader{again: true}
	_, _ = l.load(path, environ)
	return l.config
}

func (l *loader) isPipe(path string) bool {
	if info, err := os.Stat(path); l.again && err == nil && !info.Mode().IsRegular() {
		l.piped = true
	}
	return l.piped
}

func (l *loader) readSecret(path string) (Secret, error) {
	if l.isPipe(path) {
		return "", ErrPiped
	}
	return ReadSecret(path)
}

func (l *loader) load(path string, environ []string) (*Config, error) {
	l.config, l.origins, l.endpoints = Default(), map[string]string{}, map[string]*endpointKeys{}
	clear(l.config.Queues)
	variables := ourVariables(environ)
	if l.path = cmp.Or(path, variables[prefix+"CONFIG"]); l.path != "" {
		if err := l.readFile(); err != nil {
			return nil, fmt.Errorf("configuration file %s: %w", l.path, err)
		}
	}
	l.readEnvironment(variables)
	if len(l.errs) > 0 {
		return nil, errors.Join(l.errs...)
	}
	l.addImplied()
	for _, p := range l.config.problems() {
		l.fail(p.key, l.origin(p.key), p.text)
	}
	if len(l.errs) > 0 {
		return nil, errors.Join(l.errs...)
	}
	return l.config, nil
}

type loader struct {
	path      string
	config    *Config
	endpoints map[string]*endpointKeys
	// origins holds, by key, the line or the variable that set it.
	origins map[string]string
	errs    []error
	// again is set by LoadAgain, and piped once that has met a pipe.
	again, piped bool
}

// endpointKeys is an Endpoint as it is written.
type endpointKeys struct {
	Source         string   `yaml:"source"`
	Secret         Secret   `yaml:"secret"`
	PreviousSecret Secret   `yaml:"previous_secret"`
	Secrets        []Secret `yaml:"secrets"`
	SecretFiles    []Secret `yaml:"secret_files"`
}

func newEndpointKeys() *endpointKeys { return &endpointKeys{} }

// secrets is empty without a current secret: a previous one alone is a
// rotation gone wrong.
func (e *endpointKeys) secrets() []Secret {
	secrets := slices.Concat(e.Secrets, e.SecretFiles)
	if e.Secret != "" {
		secrets = slices.Insert(secrets, 0, e.Secret)
	}
	if e.PreviousSecret != "" && len(secrets) > 0 {
		secrets = append(secrets, e.PreviousSecret)
	}
	return secrets
}

func (l *loader) addImplied() {
	if len(l.config.Sources) == 0 {
		entry(l.config.Sources, DefaultName, DefaultSource)
	}
	if len(l.config.Queues) == 0 {
		entry(l.config.Queues, DefaultName, DefaultQueue)
	}
	if len(l.endpoints) == 0 {
		entry(l.endpoints, DefaultName, newEndpointKeys)
	}
	for name, keys := range l.endpoints {
		l.config.Endpoints[name] = &Endpoint{Source: keys.Source, Secrets: keys.secrets()}
	}
}

// entry returns the entry of a name, which it adds if need be.
func entry[T any](entries map[string]*T, name string, create func() *T) *T {
	if entries[name] == nil {
		entries[name] = create()
	}
	return entries[name]
}

// origin says where a key was set or, failing that, where it can be.
func (l *loader) origin(key string) string {
	if origin := l.origins[key]; origin != "" {
		return origin
	}
	for _, v := range knownVariables {
		if v.key == key {
			return prefix + v.name
		}
	}
	if dot := strings.LastIndex(key, "."); dot >= 0 {
		return l.origin(key[:dot])
	}
	return ""
}

func (l *loader) fail(key, origin, text string) {
	if origin != "" {
		key += " (" + origin + ")"
	}
	l.errs = append(l.errs, problem{key, text})
}
