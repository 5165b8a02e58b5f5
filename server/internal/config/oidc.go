package config

import (
	"slices"
	"strings"
	"unicode"
)

// GroupPrefix marks a group in a role's list, since a group's name may look like an address.
const GroupPrefix = "group:"

// OIDC lets people sign in to the console through an OpenID Connect provider. It is on when there is an Issuer.
type OIDC struct {
	Issuer       string   `yaml:"issuer"`
	ClientID     string   `yaml:"client_id"`
	ClientSecret Secret   `yaml:"client_secret"`
	Scopes       []string `yaml:"scopes"`
	GroupsClaim  string   `yaml:"groups_claim"`
	// Each list has verified email addresses, and groups.
	Admins    []string `yaml:"admins"`
	Operators []string `yaml:"operators"`
	Support   []string `yaml:"support"`
	Viewers   []string `yaml:"viewers"`
}

// Membership is a list's entry in the form in which it is compared. Only A to Z are folded, or a look-alike letter could stand for one of them.
func Membership(entry string) string {
	if strings.HasPrefix(entry, GroupPrefix) {
		return entry
	}
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return unicode.ToLower(r)
		}
		return r
	}, entry)
}

func (k *checker) oidc(c *Config) {
	o := c.OIDC
	everyone := slices.Concat(o.Admins, o.Operators, o.Support, o.Viewers)
	if o.Issuer == "" {
		k.require(o.ClientID == "" && len(everyone) == 0, "oidc.issuer", "is required with the other settings of oidc")
		return
	}
	k.require(httpURL(o.Issuer) != nil && !plainBeyondLoopback(o.Issuer), "oidc.issuer", "must be the provider's https:// address")
	k.require(o.ClientID != "", "oidc.client_id", "is required")
	k.require(c.ConsoleURL != "", "console_url", "is required with oidc, since the provider sends people back to it")
	k.require(len(everyone) > 0, "oidc", "lets nobody in: list people or groups under admins, operators, support or viewers")
	for key, list := range map[string][]string{"admins": o.Admins, "operators": o.Operators, "support": o.Support, "viewers": o.Viewers} {
		for i, entry := range list {
			group, isGroup := strings.CutPrefix(entry, GroupPrefix)
			isAddress := strings.Index(entry, "@") > 0 && !strings.ContainsAny(entry, "*, ")
			k.require((isGroup && group != "" || isAddress) && !strings.Contains(entry, "\n"), "oidc."+key, item(i)+"must be one email address, or group: and a group's name")
		}
	}
}
