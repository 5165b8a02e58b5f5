package api

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/protobuf/proto"

	"github.com/licensehook/licensehook/server/internal/auth"
	"github.com/licensehook/licensehook/store/model"
)

// The console's own request headers.
const (
	// headerToken signs in where Authorization belongs to a proxy.
	headerToken = "Licensehook-Token"
	// headerCaller is who the tab shows as signed in. Another tab may have replaced the cookie.
	headerCaller = "Licensehook-Caller"
	// headerRequest is the same when an action is sent again.
	headerRequest = "Licensehook-Request"
)

// passHeader picks the headers that reach the gRPC server. Authorization does regardless.
func passHeader(name string) (string, bool) {
	return name, name == headerCaller || name == headerRequest
}

// checkTab applies those headers to a call.
func (a *API) checkTab(ctx context.Context, caller *auth.Caller) error {
	if caller.Cookie == nil {
		return nil
	}
	if shown, _ := url.PathUnescape(header(ctx, headerCaller)); shown != "" && shown != fmt.Sprintf("%d %s", caller.ID, caller.Name) {
		return model.Refuse(model.ErrRefused, "CALLER_CHANGED", "this browser is now signed in as someone else, so nothing was done")
	}
	caller.RequestKey = fmt.Sprintf("%.64s", header(ctx, headerRequest))
	return a.Store.RefuseRepeat(ctx, caller.Actor())
}

type cookieKey struct{}

// signInCookie is the cookie for a request's browser, without its value.
func (g *gateway) signInCookie(r *http.Request) http.Cookie {
	// Browsers share cookies between a host's ports, so each console needs a name of its own. Replicas are one console.
	cfg, console := g.Config(), r.Host
	if cfg.Postgres() {
		// Only its name, since replicas may reach it by different ways.
		database, _, _ := strings.Cut(string(cfg.Database), "?")
		console = path.Base(database[strings.LastIndex(database, "@")+1:])
	}
	return http.Cookie{
		Name: fmt.Sprintf("licensehook_%.4x", sha256.Sum256([]byte(cmp.Or(cfg.ConsoleURL, console)))),
		Path: "/", MaxAge: max(1, int(cfg.SignInLifetime.Seconds())), HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: r.TLS != nil || strings.HasPrefix(cmp.Or(r.Header.Get("Origin"), cfg.ConsoleURL), "https:"),
	}
}

// withCredential turns a browser's credential into a bearer token, unless the request has one.
func (g *gateway) withCredential(r *http.Request) *http.Request {
	cookie, token := g.signInCookie(r), r.Header.Get(headerToken)
	if sent, err := r.Cookie(cookie.Name); err == nil {
		token = cmp.Or(token, sent.Value)
	}
	if scheme, _, _ := strings.Cut(r.Header.Get("Authorization"), " "); token != "" && !strings.EqualFold(scheme, "Bearer") {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	return r.WithContext(context.WithValue(r.Context(), cookieKey{}, cookie))
}

// fromOtherSite trusts console_url too: over plain HTTP a browser sends only Origin, and a proxy may have changed Host.
func (g *gateway) fromOtherSite(r *http.Request) bool {
	console, err := url.Parse(g.Config().ConsoleURL)
	return g.crossOrigin.Check(r) != nil && (err != nil || r.Header.Get("Origin") != console.Scheme+"://"+console.Host)
}

func setCookie(ctx context.Context, w http.ResponseWriter, _ proto.Message) error {
	md, _ := runtime.ServerMetadataFromContext(ctx)
	for _, secret := range md.HeaderMD.Get(cookieMetadata) {
		cookie := ctx.Value(cookieKey{}).(http.Cookie)
		if cookie.Value = secret; secret == "" {
			cookie.MaxAge = -1
		}
		http.SetCookie(w, &cookie)
	}
	return nil
}
