package cli

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/licensehook/licensehook/server/simulator"
)

func TestSimulatePrintsSettingsThatWork(t *testing.T) {
	type webhook struct {
		signature string
		body      []byte
	}
	webhooks := make(chan webhook, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		webhooks <- webhook{r.Header.Get("X-LMP-Signature"), body}
	}))
	defer receiver.Close()

	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	output, stdout := io.Pipe()
	exit := make(chan int, 1)
	go func() {
		defer stdout.Close()
		exit <- Run(ctx, []string{"simulate", "--addr", "127.0.0.1:0", "--webhook-url", receiver.URL, "--environment", "live"}, nil, stdout, io.Discard)
	}()
	env := map[string]string{}
	for lines := bufio.NewScanner(output); len(env) < 4 && lines.Scan(); {
		if setting, ok := strings.CutPrefix(lines.Text(), "export LICENSEHOOK_"); ok {
			name, value, _ := strings.Cut(setting, "=")
			env[name] = value
		}
	}
	if env["ENVIRONMENT"] != "live" {
		t.Fatalf("printed %v", env)
	}

	began := time.Now().Truncate(time.Second)
	for _, call := range [][3]string{
		{http.MethodPost, "/control/licenses", `{"license_id":"lic_1"}`},
		{http.MethodGet, "/api/v1/licenses/lic_1"},
	} {
		req, err := http.NewRequestWithContext(ctx, call[0], env["API_URL"]+call[1], strings.NewReader(call[2]))
		if err != nil {
			t.Fatal(err)
		}
		req.Header.Set("Authorization", "Bearer "+env["API_KEY"])
		resp, err := receiver.Client().Do(req)
		if err != nil {
			t.Fatal(err)
		}
		resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			t.Fatalf("%s answered %s", call[1], resp.Status)
		}
	}
	select {
	case got := <-webhooks:
		for at := began; got.signature != simulator.Sign(env["SECRET"], at, got.body); at = at.Add(time.Second) {
			if at.After(time.Now()) {
				t.Fatal("the webhook is not freshly signed with the printed secret")
			}
		}
	case <-ctx.Done():
		t.Fatal("no webhook came")
	}
	stop()
	if status := <-exit; status != 0 {
		t.Errorf("exit status %d after an interrupt", status)
	}
}

func TestSimulateRefusesBadFlags(t *testing.T) {
	for flag, cause := range map[string]string{
		"--duplicates=20":      "from 0 to 1",
		"--shape=round":        "default or alternative",
		"--webhook-url=nohost": "http://",
		"--addr=noport":        "missing port",
	} {
		var stderr strings.Builder
		status := Run(t.Context(), []string{"simulate", "--addr=127.0.0.1:0", flag}, nil, io.Discard, &stderr)
		if status == 0 || !strings.Contains(stderr.String(), cause) {
			t.Errorf("%s: exit status %d, %q", flag, status, stderr.String())
		}
	}
}

func TestShellWord(t *testing.T) {
	for text, want := range map[string]string{"lmp_A1": "lmp_A1", "it's $5": `'it'\''s $5'`} {
		if got := shellWord(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
