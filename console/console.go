// Package console serves the ops console: a single-page app whose build is
// committed in dist, so that Go alone is enough to install it.
package console

import (
	"bytes"
	"compress/gzip"
	"embed"
	"io/fs"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
)

//go:embed dist
var dist embed.FS

// policy lets the page load its own files and call its own origin, and nothing
// else. Trusted Types make the browser refuse any string given to innerHTML.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'"

// contentTypes is fixed because package mime reads the host's tables, and some
// Windows registries call JavaScript text/plain, which nosniff then refuses.
var contentTypes = map[string]string{
	".html":  "text/html; charset=utf-8",
	".js":    "text/javascript; charset=utf-8",
	".css":   "text/css; charset=utf-8",
	".txt":   "text/plain; charset=utf-8",
	".svg":   "image/svg+xml",
	".woff2": "font/woff2",
}

type file struct {
	contentType string
	plain       []byte
	gzipped     func() []byte
}

// files holds the build by URL path.
var files = sync.OnceValue(func() map[string]file {
	all := map[string]file{}
	err := fs.WalkDir(dist, "dist", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		plain, err := dist.ReadFile(name)
		all[strings.TrimPrefix(name, "dist")] = file{
			contentType: contentTypes[path.Ext(name)],
			plain:       plain,
			gzipped:     sync.OnceValue(func() []byte { return compress(plain) }),
		}
		return err
	})
	if err != nil {
		panic(err) // embedded files are always readable
	}
	return all
})

func compress(plain []byte) []byte {
	var out bytes.Buffer
	zw := gzip.NewWriter(&out)
	_, _ = zw.Write(plain) // a bytes.Buffer takes every write
	_ = zw.Close()
	return out.Bytes()
}

// Handler serves the console at the root of a listener. Any path outside
// /assets/ that names no file is a screen of the app, and gets index.html.
func Handler() http.Handler {
	return http.HandlerFunc(serve)
}

func serve(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Content-Security-Policy", policy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")

	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		h.Set("Allow", "GET, HEAD")
		http.Error(w, "this is the console's port; webhooks go to the ingress port and API calls to /v1/", http.StatusMethodNotAllowed)
		return
	}

	f, found := files()[r.URL.Path]
	switch asset := strings.HasPrefix(r.URL.Path, "/assets/"); {
	case asset && !found:
		http.NotFound(w, r)
		return
	case asset:
		// An asset's name holds the hash of its content.
		h.Set("Cache-Control", "public, max-age=31536000, immutable")
	case !found:
		f = files()["/index.html"]
	}

	body := f.plain
	h.Set("Vary", "Accept-Encoding")
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		h.Set("Content-Encoding", "gzip")
		body = f.gzipped()
	}
	h.Set("Content-Type", f.contentType)
	h.Set("Content-Length", strconv.Itoa(len(body)))
	_, _ = w.Write(body) // the browser has gone; there is nobody to tell
}
