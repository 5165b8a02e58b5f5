package api

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/licensehook/licensehook/server/internal/auth"
	"github.com/licensehook/licensehook/server/internal/sso"
)

// attemptSeconds is how long a person has at the provider.
const attemptSeconds = 15 * 60

// serveSSO serves the pages under /auth/.
func (g *gateway) serveSSO(w http.ResponseWriter, r *http.Request) {
	var err error
	switch on := g.Config().OIDC.Issuer != ""; {
	case r.URL.Path == "/auth/options":
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"single_sign_on":%t}`, on)
	case on && r.URL.Path == "/auth/start":
		err = g.beginSSO(w, r)
	case on && r.URL.Path == sso.CallbackPath:
		err = g.finishSSO(w, r)
	default:
		http.NotFound(w, r)
	}
	if err == nil {
		return
	}
	g.Log.Warn("a single sign-on failed", "error", err)
	// The console has the words for these, so that a link cannot put its own on the page.
	problem := "provider"
	if errors.Is(err, sso.ErrNoAccess) {
		problem = "no_access"
	} else if errors.Is(err, sso.ErrNotOurs) {
		problem = "not_ours"
	}
	http.Redirect(w, r, "/sign-in#problem="+problem, http.StatusSeeOther)
}

// attemptCookie is lax, because it has to come back from the provider's site.
func (g *gateway) attemptCookie(r *http.Request, value string, maxAge int) *http.Cookie {
	cookie := g.signInCookie(r)
	cookie.Name, cookie.Path, cookie.SameSite, cookie.Value, cookie.MaxAge = cookie.Name+"_attempt", sso.CallbackPath, http.SameSiteLaxMode, value, maxAge
	return &cookie
}

func (g *gateway) beginSSO(w http.ResponseWriter, r *http.Request) error {
	provider, err := sso.Discover(r.Context(), g.Config())
	if err != nil {
		return err
	}
	a, to := provider.Begin()
	kept := url.Values{"state": {a.State}, "nonce": {a.Nonce}, "verifier": {a.Verifier}, "next": {fmt.Sprintf("%.1000s", r.FormValue("next"))}}
	http.SetCookie(w, g.attemptCookie(r, kept.Encode(), attemptSeconds))
	http.Redirect(w, r, to, http.StatusSeeOther)
	return nil
}

func (g *gateway) finishSSO(w http.ResponseWriter, r *http.Request) error {
	cfg, spent := g.Config(), g.attemptCookie(r, "", -1)
	sent, err := r.Cookie(spent.Name)
	if err != nil {
		return sso.ErrNotOurs
	}
	http.SetCookie(w, spent)
	kept, _ := url.ParseQuery(sent.Value) // what is missing fails its check
	provider, err := sso.Discover(r.Context(), cfg)
	if err != nil {
		return err
	}
	who, role, err := provider.Finish(r.Context(), sso.Attempt{State: kept.Get("state"), Nonce: kept.Get("nonce"), Verifier: kept.Get("verifier")}, r.URL.Query())
	if err != nil {
		return err
	}
	cookie := g.signInCookie(r)
	secret, hash := auth.NewSecret(auth.PersonPrefix)
	if err := g.Store.SignInPerson(r.Context(), hash, who, role, cfg.SignInLifetime); err != nil {
		return err
	}
	cookie.Value = secret
	http.SetCookie(w, &cookie)
	// Behind our own address and a slash, no text can lead to another site.
	http.Redirect(w, r, strings.TrimSuffix(cfg.ConsoleURL, "/")+"/"+strings.TrimPrefix(kept.Get("next"), "/"), http.StatusSeeOther)
	return nil
}
