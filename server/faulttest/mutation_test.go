package faulttest

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

var mutate = flag.Bool("mutate", false, "break each promise in a copy of the source, and expect the model-based test to name it")

// A mutation replaces text that occurs once in a file.
var mutations = []struct {
	name           string
	breaks         promise
	file, old, new string
}{
	{"a failed commit gets 204", onDisk, "server/internal/ingress/ingress.go",
		`h.warn("a delivery could not be stored"`, `if err != nil { return http.StatusNoContent }; h.warn(""`},
	{"a stale delivery is not kept", nothingLost, "server/internal/ingress/ingress.go",
		`d.Endpoint = name`, `d.Endpoint = name; if d.Reason == model.StaleTimestamp { return http.StatusUnauthorized }`},
	{"a fetch from before the event counts", neverPayload, "store/model/fetch.go",
		`l.FetchID, l.TriedID, l.FetchedAt = f.Token,`, `l.FetchID, l.TriedID, l.FetchedAt = max(f.Token, l.OutdatedBy+1),`},
	{"an unknown outcome reopens", effectOnce, "store/model/operation.go",
		`state == Uncertain && op.Idempotent`, `state == Uncertain`},
	{"an unannounced change makes no item", webhookHeals, "store/model/lane.go",
		`needsItem := lane.ChangeItem == 0 &&`, `needsItem := false &&`},
}

func TestMutationsApply(t *testing.T) {
	for _, m := range mutations {
		source := must(os.ReadFile(filepath.Join("../..", m.file)))(t)
		if n := strings.Count(string(source), m.old); n != 1 {
			t.Errorf("%s has %q %d times, not once: rewrite the mutation %q", m.file, m.old, n, m.name)
		}
	}
}

func TestModelCatchesMutations(t *testing.T) {
	if !*mutate {
		t.Skip("it rebuilds the server for each mutation: run it with -mutate")
	}
	if TestMutationsApply(t); t.Failed() {
		return
	}
	for _, m := range mutations {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			dir, original := t.TempDir(), must(filepath.Abs(filepath.Join("../..", m.file)))(t)
			mutant, overlay := filepath.Join(dir, "mutant.go"), filepath.Join(dir, "overlay.json")
			source := string(must(os.ReadFile(original))(t))
			check(t, os.WriteFile(mutant, []byte(strings.Replace(source, m.old, m.new, 1)), 0o600))
			check(t, os.WriteFile(overlay, must(json.Marshal(map[string]any{"Replace": map[string]string{original: mutant}}))(t), 0o600))
			out, err := exec.Command("go", "test", "-overlay", overlay, "-vet=off", "-count=1", "-run", "TestPromises/sqlite", ".",
				"-rapid.shrinktime=0s", fmt.Sprint("-seed=", *seed), "-rapid.checks="+flag.Lookup("rapid.checks").Value.String()).CombinedOutput()
			for line := range strings.Lines(string(out)) {
				if err != nil && strings.Contains(line, m.breaks.broken()) {
					t.Log(strings.TrimSpace(line))
					return
				}
			}
			t.Fatalf("want %s, got %v:\n%s", m.breaks.broken(), err, out)
		})
	}
}
