package faulttest

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/licensehook/licensehook/server/servertest"
)

// Kubernetes links each file through ..data, and replaces that one link.
func TestFilesApplyByThemselvesThroughSwappedLinks(t *testing.T) {
	t.Parallel()
	p := newProcess(t, newVendor(t), newSQLite(t), "")
	mounted := t.TempDir()
	mount := func(version, secret, config string) {
		t.Helper()
		at := func(names ...string) string { return filepath.Join(append([]string{mounted}, names...)...) }
		err := errors.Join(os.Mkdir(at(version), 0o700), os.WriteFile(at(version, "secret"), []byte(secret), 0o600),
			os.WriteFile(at(version, "licensehook.yaml"), []byte(baseConfig+config), 0o600), os.Symlink(version, at("next")), os.Rename(at("next"), at("..data")))
		if err != nil {
			t.Fatal(err)
		}
	}
	mount("first", servertest.Secret, "")
	for _, name := range []string{"secret", "licensehook.yaml"} {
		path := filepath.Join(p.dir, name)
		if err := errors.Join(os.Remove(path), os.Symlink(filepath.Join(mounted, "..data", name), path)); err != nil {
			t.Fatal(err)
		}
	}
	p.start()
	mount("broken", "made-up-rotated-secret", "retension: 1d")
	p.awaitLog("did you mean retention", 1)
	mount("mended", "made-up-rotated-secret", "retention: 1d")
	p.awaitLog("reloaded the configuration", 1)
	if got := p.postWith(vendorHTTP, "made-up-rotated-secret", p.newEvent()); got != http.StatusNoContent {
		t.Errorf("a delivery with the new secret got %d", got)
	}
}
