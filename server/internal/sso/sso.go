// Package sso asks an OpenID Connect provider who a person is, by the code flow with PKCE.
package sso

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/licensehook/licensehook/server/internal/auth"
	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/store/model"
)

// CallbackPath is where the provider sends people back, under console_url.
const CallbackPath = "/auth/callback"

// Why a sign-in fails, apart from the provider's own faults.
var (
	ErrNotOurs  = errors.New("the answer is not to a sign-in that this browser began")
	ErrNoAccess = errors.New("no role's list has this person's verified address, or a group of theirs")
)

// Attempt is the secrets of one sign-in. The browser keeps them, so that any replica can finish it.
type Attempt struct{ State, Nonce, Verifier string }

// Provider is the configured provider, as it describes itself now.
type Provider struct {
	*oidc.Provider
	settings config.OIDC
	oauth    oauth2.Config
}

func withClient(ctx context.Context) context.Context {
	return oidc.ClientContext(ctx, &http.Client{Timeout: 10 * time.Second})
}

// Discover is called for each sign-in, so that the provider's outage never stops the server, and its changes need no reload.
func Discover(ctx context.Context, cfg *config.Config) (*Provider, error) {
	p, err := oidc.NewProvider(withClient(ctx), cfg.OIDC.Issuer)
	if err != nil {
		return nil, err
	}
	return &Provider{p, cfg.OIDC, oauth2.Config{
		ClientID: cfg.OIDC.ClientID, ClientSecret: string(cfg.OIDC.ClientSecret), Endpoint: p.Endpoint(),
		RedirectURL: strings.TrimSuffix(cfg.ConsoleURL, "/") + CallbackPath, Scopes: append([]string{oidc.ScopeOpenID}, cfg.OIDC.Scopes...),
	}}, nil
}

// Begin returns where to send the browser.
func (p *Provider) Begin() (Attempt, string) {
	a := Attempt{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	return a, p.oauth.AuthCodeURL(a.State, oidc.Nonce(a.Nonce), oauth2.S256ChallengeOption(a.Verifier))
}

// Finish checks the query that the browser came back with.
func (p *Provider) Finish(ctx context.Context, a Attempt, answer url.Values) (who model.Identity, role string, err error) {
	if a.State == "" || answer.Get("state") != a.State {
		return who, "", ErrNotOurs
	}
	if answer.Has("error") {
		return who, "", fmt.Errorf("the provider answered %.100q", answer.Get("error"))
	}
	claims, err := p.claims(withClient(ctx), a, answer.Get("code"))
	if err != nil {
		return who, "", err
	}
	who.Name = fmt.Sprintf("%.200s (single sign-on)", claims["sub"])
	var memberships []string
	// Anyone may claim an address that the provider has not verified.
	if email, _ := claims["email"].(string); (claims["email_verified"] == true || claims["email_verified"] == "true") && email != "" && !strings.HasPrefix(email, config.GroupPrefix) {
		who.Name, memberships = email, []string{config.Membership(email)}
	}
	groups, isList := claims[p.settings.GroupsClaim].([]any)
	if !isList {
		groups = []any{claims[p.settings.GroupsClaim]}
	}
	for _, group := range groups {
		if name, ok := group.(string); ok {
			memberships = append(memberships, config.GroupPrefix+name)
		}
	}
	memberships = slices.DeleteFunc(memberships, func(m string) bool { return auth.RoleOf(p.settings, []string{m}) == "" })
	if len(memberships) == 0 {
		return who, "", ErrNoAccess
	}
	who.Memberships = strings.Join(memberships, "\n")
	return who, auth.RoleOf(p.settings, memberships), nil
}

func (p *Provider) claims(ctx context.Context, a Attempt, code string) (claims map[string]any, err error) {
	tokens, err := p.oauth.Exchange(ctx, code, oauth2.VerifierOption(a.Verifier))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// Its own text may repeat the whole reply.
		return nil, fmt.Errorf("the provider refused the code: %.100s", cmp.Or(refusal.ErrorCode, refusal.Response.Status))
	} else if err != nil {
		return nil, err
	}
	signed, _ := tokens.Extra("id_token").(string)
	id, err := p.VerifierContext(ctx, &oidc.Config{ClientID: p.settings.ClientID}).Verify(ctx, signed)
	if err != nil {
		return nil, err
	}
	if id.Nonce != a.Nonce {
		return nil, ErrNotOurs
	}
	if err := id.Claims(&claims); err != nil || p.UserInfoEndpoint() == "" || claims["email"] != nil && claims[p.settings.GroupsClaim] != nil {
		return claims, err
	}
	// Some providers keep the address or the groups out of the ID token.
	info, err := p.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil || info.Subject != id.Subject {
		return nil, cmp.Or(err, errors.New("the provider's user info is about someone else"))
	}
	if info.Email != "" && info.Email != claims["email"] {
		// That flag was about the token's address.
		delete(claims, "email_verified")
	}
	return claims, info.Claims(&claims)
}
