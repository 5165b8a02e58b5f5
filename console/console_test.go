package console

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
)

func request(method, target string, header ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(method, target, nil)
	for i := 0; i < len(header); i += 2 {
		r.Header.Set(header[i], header[i+1])
	}
	w := httptest.NewRecorder()
	Handler().ServeHTTP(w, r)
	return w
}

func TestEveryScreenGetsTheAppUncached(t *testing.T) {
	for _, target := range []string{"/", "/sign-in", "/work?state=dead", "/licenses/a%2Fb.js", "/../console.go"} {
		w := request(http.MethodGet, target)
		if w.Code != http.StatusOK || !strings.Contains(w.Body.String(), `<div id="root">`) {
			t.Errorf("%s: status %d, body %.80q", target, w.Code, w.Body)
		}
		for name, want := range map[string]string{
			"Content-Type":           "text/html; charset=utf-8",
			"Cache-Control":          "no-store",
			"X-Content-Type-Options": "nosniff",
			"Referrer-Policy":        "no-referrer",
		} {
			if got := w.Header().Get(name); got != want {
				t.Errorf("%s: %s is %q, want %q", target, name, got, want)
			}
		}
		csp := w.Header().Get("Content-Security-Policy")
		if !strings.Contains(csp, "default-src 'none'") || !strings.Contains(csp, "frame-ancestors 'none'") || strings.Contains(csp, "unsafe") {
			t.Errorf("%s: the policy is not strict: %q", target, csp)
		}
	}
}

func TestAssetsOfThePageAreImmutableAndCompressed(t *testing.T) {
	assets := regexp.MustCompile(`/assets/[^"]+`).FindAllString(request(http.MethodGet, "/").Body.String(), -1)
	if len(assets) < 2 {
		t.Fatalf("the page names %q, want a script and a style sheet at least", assets)
	}
	for _, asset := range assets {
		plain := request(http.MethodGet, asset)
		if plain.Code != http.StatusOK || !strings.Contains(plain.Header().Get("Cache-Control"), "immutable") {
			t.Fatalf("%s: status %d, headers %v", asset, plain.Code, plain.Header())
		}
		zr, err := gzip.NewReader(request(http.MethodGet, asset, "Accept-Encoding", "br, gzip").Body)
		if err != nil {
			t.Fatalf("%s: %v", asset, err)
		}
		if got, err := io.ReadAll(zr); err != nil || string(got) != plain.Body.String() {
			t.Errorf("%s: the compressed form differs from the plain one (error: %v)", asset, err)
		}
	}
}

func TestEveryFileOfTheBuildHasAType(t *testing.T) {
	for name, f := range files() {
		if f.contentType == "" {
			t.Errorf("%s has no content type: add its extension to contentTypes", name)
		}
	}
}

func TestAnUnknownAssetIsNotFoundAndNotCached(t *testing.T) {
	w := request(http.MethodGet, "/assets/index-old.js")
	if w.Code != http.StatusNotFound || w.Header().Get("Cache-Control") != "no-store" {
		t.Errorf("status %d, headers %v", w.Code, w.Header())
	}
}

// A 2xx here would tell the vendor that a misdirected webhook was stored.
func TestAWebhookSentToTheConsoleIsRefused(t *testing.T) {
	w := request(http.MethodPost, "/webhooks/default")
	if w.Code != http.StatusMethodNotAllowed || !strings.Contains(w.Body.String(), "ingress port") {
		t.Errorf("status %d, body %q", w.Code, w.Body)
	}
}
