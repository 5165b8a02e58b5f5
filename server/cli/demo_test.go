package cli_test

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/licensehook/licensehook/server/cli"
)

// isolateDemo gives the demo settings that it must ignore, and checks that it leaves no file.
func isolateDemo(t *testing.T) {
	folder := t.TempDir()
	for _, name := range []string{"TMPDIR", "TMP"} {
		t.Setenv(name, folder)
	}
	for _, name := range []string{"CONFIG", "DATABASE", "INGRESS_ADDR", "ADDR", "TOKEN", "TLS", "ENVIRONMENT"} {
		t.Setenv("LICENSEHOOK_"+name, folder+"/not for the demo")
	}
	t.Cleanup(func() {
		if left, err := os.ReadDir(folder); err != nil || len(left) > 0 {
			t.Errorf("the demo left %v (%v)", left, err)
		}
	})
}

func TestDemoOnceChecksEveryOutcome(t *testing.T) {
	isolateDemo(t)
	var out, complaints strings.Builder
	status := cli.Run(t.Context(), []string{"demo", "--once"}, nil, &out, &complaints)
	if status != 0 || complaints.Len() > 0 || !strings.Contains(out.String(), "All 10 outcomes hold") {
		t.Fatalf("status %d:\n%s%s", status, &out, &complaints)
	}
}

func TestDemoServesUntilInterrupted(t *testing.T) {
	isolateDemo(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	printed, out := io.Pipe()
	ended := make(chan int, 1)
	go func() {
		defer out.Close()
		ended <- cli.Run(ctx, []string{"demo"}, nil, out, t.Output())
	}()

	var link string
	var answers []int
	for lines := bufio.NewScanner(printed); lines.Scan(); {
		line := strings.TrimSpace(lines.Text())
		if strings.HasPrefix(line, "http://127.0.0.1:") {
			link = line
		}
		if line == "licensehook status" {
			answers = []int{signInByDemoLink(t, link), signInByDemoLink(t, link)}
			interrupt()
		}
	}
	if status := <-ended; status != 0 || len(answers) != 2 || answers[0] != http.StatusOK || answers[1] != http.StatusUnauthorized {
		t.Fatalf("status %d; signing in twice by %q gave %v, want 200 and 401", status, link, answers)
	}
}

func signInByDemoLink(t *testing.T, link string) int {
	console, code, _ := strings.Cut(link, "/sign-in#code=")
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, console+"/v1/caller:signIn", strings.NewReader("{}"))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+code)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode
}
