package config

import (
	"net"
	"net/mail"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

const (
	httpURLRule = "must be an http:// or https:// URL"
	baseURLRule = httpURLRule + " with no user, query or fragment"
)

// The challenge that we answer cannot prove a wildcard.
var domainName = regexp.MustCompile(`(?i)^[a-z0-9-]+(\.[a-z0-9-]+)*$`)

func (k *checker) listeners(c *Config) {
	taken := map[string]string{}
	for _, l := range []struct {
		key, addr string
		tokens    bool
	}{{"ingress_addr", c.IngressAddr, false}, {"console_addr", c.ConsoleAddr, true}, {"grpc_addr", c.GRPCAddr, true}} {
		host, portText, err := net.SplitHostPort(l.addr)
		port, portErr := strconv.ParseUint(portText, 10, 16)
		if err != nil || portErr != nil {
			k.require(false, l.key, "must be host:port or :port, such as 127.0.0.1:8080")
			continue
		}
		k.require(port == 0 || taken[l.addr] == "", l.key, "is the same as "+taken[l.addr]+"; each listener needs its own port")
		taken[l.addr] = l.key
		k.require(!l.tokens || loopback(host) || c.TLS.APICertFile != "" || c.TLS.EncryptedElsewhere, l.key,
			"is beyond loopback, where tokens would travel unencrypted; set tls.api_cert_file and tls.api_key_file, "+
				"or tls.encrypted_elsewhere (LICENSEHOOK_ENCRYPTED_ELSEWHERE=true) if a proxy or a private network encrypts")
	}
	k.pair("tls.cert_file", c.TLS.CertFile, "tls.key_file", c.TLS.KeyFile)
	k.pair("tls.api_cert_file", c.TLS.APICertFile, "tls.api_key_file", c.TLS.APIKeyFile)
	k.acme(c.TLS)
}

func (k *checker) pair(certKey, cert, keyKey, key string) {
	k.require(cert != "" || key == "", certKey, "is required with "+keyKey)
	k.require(key != "" || cert == "", keyKey, "is required with "+certKey)
}

func (k *checker) acme(t TLS) {
	a := t.ACME
	if len(a.Domains) == 0 {
		k.require(a.Email == "" && a.CAFile == "", "tls.acme.domains", "is required with the other tls.acme settings")
		return
	}
	k.require(t.CertFile == "", "tls.acme.domains", "cannot be set together with tls.cert_file")
	for i, domain := range a.Domains {
		k.require(domainName.MatchString(domain), "tls.acme.domains", item(i)+"must be a host name such as hooks.example.com, with no scheme, port or wildcard")
	}
	address, err := mail.ParseAddress(a.Email)
	k.require(a.Email == "" || err == nil && address.Address == a.Email, "tls.acme.email", "must be an email address")
	k.require(baseURL(a.CA) && !plainBeyondLoopback(a.CA), "tls.acme.ca", "must be the https:// URL of an ACME directory")
}

func loopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}

// httpURL returns nil for anything but an HTTP or HTTPS URL with a host.
func httpURL(text string) *url.URL {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil
	}
	return u
}

// baseURL reports whether a URL is safe to show and to append a path to.
func baseURL(text string) bool {
	u := httpURL(text)
	return u != nil && u.User == nil && !strings.ContainsAny(text, "?# ")
}

func plainBeyondLoopback(text string) bool {
	u := httpURL(text)
	return u != nil && u.Scheme == "http" && !loopback(u.Hostname())
}
