package server_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/licensehook/licensehook/server"
	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/servertest"
)

// loadVariables reads a configuration with no API key, so nothing calls the vendor.
func loadVariables(t *testing.T, variables ...string) (*config.Config, error) {
	return config.Load("", append(variables,
		"LICENSEHOOK_ENVIRONMENT=sandbox", "LICENSEHOOK_DATABASE="+filepath.Join(t.TempDir(), "licensehook.db"),
		"LICENSEHOOK_INGRESS_ADDR=127.0.0.1:0", "LICENSEHOOK_CONSOLE_ADDR=127.0.0.1:0", "LICENSEHOOK_GRPC_ADDR=127.0.0.1:0"))
}

func secretFileVariable(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return "LICENSEHOOK_SECRET_FILE=" + path
}

func TestASecretFileMayEndInALineBreak(t *testing.T) {
	t.Parallel()
	for _, end := range []string{"\n", "\r\n"} {
		loaded, err := loadVariables(t, secretFileVariable(t, servertest.Secret+end))
		if err != nil {
			t.Fatal(err)
		}
		r := startRig(t, servertest.Start(t, func(c *config.Config) { *c = *loaded }))
		r.accept(madeUp("evt_1", "order.paid", ""))
		r.holds(1, 1, 0)
	}
}

func TestAMissingOrMiscopiedSecretStopsTheStart(t *testing.T) {
	t.Parallel()
	for variable, cause := range map[string]string{
		"UNRELATED=1":                                      "required",
		"LICENSEHOOK_SECRET=":                              "LICENSEHOOK_SECRET",
		"LICENSEHOOK_SECRET=\n":                            "empty",
		secretFileVariable(t, ""):                          "empty",
		secretFileVariable(t, "\n"):                        "empty",
		secretFileVariable(t, " "+servertest.Secret+" \n"): "space",
		secretFileVariable(t, `"`+servertest.Secret+`"`):   "quotes",
	} {
		_, err := loadVariables(t, variable)
		if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), "LICENSEHOOK_SECRET") || strings.Contains(err.Error(), servertest.Secret) {
			t.Errorf("%q: got %v, want an error about %q without the secret", variable, err, cause)
		}
	}
	cfg, err := loadVariables(t, "LICENSEHOOK_SECRET="+servertest.Secret)
	if err != nil {
		t.Fatal(err)
	}
	cfg.Endpoints["default"].Secrets = []config.Secret{""}
	refusesToStart(t, cfg, "secret", "empty")
}

func refusesToStart(t *testing.T, cfg *config.Config, mentions ...string) {
	t.Helper()
	s, err := server.Start(t.Context(), cfg, slog.New(slog.DiscardHandler))
	if err == nil {
		s.Close()
		t.Fatal("the server started")
	}
	for _, text := range mentions {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("want a mention of %q in: %v", text, err)
		}
	}
}

func TestASandboxDatabaseIsNotServedAsLive(t *testing.T) {
	r := newRig(t)
	r.accept(madeUp("evt_1", "order.paid", ""))
	r.ok(r.Close())
	live := r.Config.Clone()
	live.Sources["default"].Environment = "live"
	refusesToStart(t, live, "sandbox", "LICENSEHOOK_DATABASE")
	r.restart()
	r.holds(1, 1, 0)
}

func TestTheFirstStartPutsAnAdminTokenInAPrivateFile(t *testing.T) {
	onlyOnSQLite(t)
	r := newRig(t, func(c *config.Config) { c.AdminToken = "" })
	path := string(r.Config.Database) + ".admin-token"
	text, err := os.ReadFile(path)
	r.ok(err)
	for _, private := range []string{path, string(r.Config.Database)} {
		info, err := os.Stat(private)
		if r.ok(err); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %s", private, info.Mode())
		}
	}
	r.token = strings.TrimSpace(string(text))
	r.call("GetCaller", nil).has(fields{"role": "ROLE_ADMIN"})
	if log := r.Log(); !strings.Contains(log, filepath.Base(path)) || strings.Contains(log, r.token) {
		t.Errorf("the log should name the file and not the token:\n%s", log)
	}

	r.ok(os.Remove(path))
	r.restart()
	r.call("ListTokens", nil).has(fields{"tokens.#": 1})
	if _, err := os.Stat(path); err == nil {
		t.Error("a second start wrote the file again")
	}
}
