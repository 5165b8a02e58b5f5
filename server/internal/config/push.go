package config

import (
	"encoding/base64"
	"math"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/licensehook/licensehook/server/internal/handling"
)

// Push has the server work a queue itself, by posting each item. It is on when there is a URL.
type Push struct {
	URL            Secret `yaml:"url"`
	Secret         Secret `yaml:"secret"`
	PreviousSecret Secret `yaml:"previous_secret"`
	// PlainHTTP allows http:// beyond loopback.
	PlainHTTP   bool          `yaml:"plain_http"`
	Timeout     time.Duration `yaml:"timeout"`
	Concurrency int           `yaml:"concurrency"`
	// Rate is in requests a second, for each replica.
	Rate           float64            `yaml:"rate"`
	Headers        map[string]*Secret `yaml:"headers"`
	handling.Rules `yaml:",inline"`
}

// Secrets are those that sign a request, the current one first.
func (p Push) Secrets() []Secret {
	return slices.DeleteFunc([]Secret{p.Secret, p.PreviousSecret}, func(s Secret) bool { return s == "" })
}

// Host is the part of the URL that is safe to show.
func (p Push) Host() string {
	if u := httpURL(string(p.URL)); u != nil {
		return u.Host
	}
	return ""
}

func (k *checker) push(path string, p Push) {
	if p.URL == "" {
		k.require(p.Secret == "" && p.Rules == handling.Rules{} && len(p.Headers) == 0, path+".url", "is required with the other settings of push")
		return
	}
	k.require(httpURL(string(p.URL)) != nil, path+".url", httpURLRule)
	k.require(p.PlainHTTP || !plainBeyondLoopback(string(p.URL)), path+".url",
		"must use https:// beyond loopback, since items hold customers' details; on a private network, set "+path+".plain_http")
	for key, secret := range map[string]Secret{".secret": p.Secret, ".previous_secret": p.PreviousSecret} {
		encoded, prefixed := strings.CutPrefix(string(secret), "whsec_")
		raw, err := base64.StdEncoding.DecodeString(encoded)
		k.require(secret == "" && key != ".secret" || prefixed && err == nil && len(raw) >= 24, path+key,
			"must be whsec_ and at least 24 bytes in base64; make one with: echo whsec_$(openssl rand -base64 32)")
	}
	k.require(p.Concurrency <= 1000, path+".concurrency", "must be at most 1000")
	k.require(p.Rate > 0 && !math.IsInf(p.Rate, 1), path+".rate", "must be a number of requests a second, above 0")
	for name, value := range p.Headers {
		ours := strings.HasPrefix(strings.ToLower(name), "webhook-") || slices.Contains([]string{"content-type", "content-length", "host"}, strings.ToLower(name))
		k.require(httpguts.ValidHeaderFieldName(name) && !ours, path+".headers", "has a name that is no HTTP header, or one that licensehook sets itself")
		k.secret(path+".headers."+name, *value)
	}
	if err := p.Check(""); err != nil {
		k.require(false, path, "is not complete: "+err.Error())
	}
}
