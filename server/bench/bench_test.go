package main

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/licensehook/licensehook/server/internal/kdpika"
	"github.com/licensehook/licensehook/store/postgres/pgtest"
)

func TestMain(m *testing.M) {
	servePeerIfAsked()
	m.Run()
}

// The scenarios check their own results. No figure is judged here.
func TestEveryScenarioRuns(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("memory is read from /proc")
	}
	cluster, err := pgtest.New()
	if errors.Is(err, pgtest.ErrNotInstalled) && os.Getenv("CI") == "" {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	cluster.Remove()

	out := t.TempDir()
	args := strings.Fields("-quick -seconds=0.05 -senders=4 -licenses=20 -small=1000 -large=1500 -backlog=200 -items=200 -events=100 -samples=2 -second-fetch=50ms")
	if err := run(t.Context(), append(args, "-out", out, "-keep", t.TempDir()), io.Discard); err != nil {
		t.Fatal(err)
	}
	report, err := os.ReadFile(filepath.Join(out, "results.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, bad := range []string{unjudged.String(), "NaN", "Inf"} {
		if strings.Contains(string(report), bad) {
			t.Errorf("the report says %q:\n%s", bad, report)
		}
	}
	if !strings.Contains(string(report), "did not use the default sizes") {
		t.Error("the report does not say that its sizes were small")
	}
	drawing, err := os.ReadFile(filepath.Join(out, "results.svg"))
	if err != nil {
		t.Fatal(err)
	}
	if err := xml.Unmarshal(drawing, new(struct{})); err != nil {
		t.Errorf("the chart is not XML: %v", err)
	}
}

var sample = series{seed: 1, names: usualMix, licenses: 100, size: usualSize}

func TestBodiesAreJSONOfTheirSize(t *testing.T) {
	for _, size := range []int{usualSize, 10_000, bodyLimit} {
		s := sample
		s.size = size
		for n := range 20 {
			if body := s.body(nil, s.event(n)); len(body) != size || !json.Valid(body) {
				t.Fatalf("event %d has %d bytes, want %d of JSON", n, len(body), size)
			}
		}
	}
}

func TestCheckFindsWhatIsWrong(t *testing.T) {
	for name, stored := range map[string][]int{"": {2, 0, 1}, "lost": {0, 1}, "doubled": {0, 1, 2, 2}, "swapped": {0, 1, 3}} {
		var v inventory
		for _, n := range stored {
			v.add(sample.event(n).id, sample.size)
		}
		if err := sample.check(3, v); (err == nil) != (name == "") {
			t.Errorf("events %v: got %v", stored, err)
		}
	}
}

func TestPeersVerify(t *testing.T) {
	e, now := sample.event(0), time.Now().Unix()
	body := sample.body(nil, e)
	for name, c := range map[string]struct {
		signature, id string
		want          int
	}{
		"valid":        {kdpika.Sign(secret, now, body), e.id, http.StatusNoContent},
		"wrong secret": {kdpika.Sign("other", now, body), e.id, http.StatusUnauthorized},
		"stale":        {kdpika.Sign(secret, now-3600, body), e.id, http.StatusUnauthorized},
		"other ID":     {kdpika.Sign(secret, now, body), "evt_other", http.StatusBadRequest},
	} {
		request, reply := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(string(body))), httptest.NewRecorder()
		request.Header = http.Header{kdpika.HeaderSignature: {c.signature}, kdpika.HeaderEventID: {c.id}, kdpika.HeaderEvent: {e.name}}
		if peerHandler(nothing{})(reply, request); reply.Code != c.want {
			t.Errorf("%s: got %d, want %d", name, reply.Code, c.want)
		}
	}
}

func TestAGoalGetsItsWorstVerdict(t *testing.T) {
	var r report
	r.find(goalDone, atLeast(4, 2, 4), "a")
	r.find(goalDone, atLeast(1.9, 2, 4), "b")
	r.find(goalDoneApart, atMost(0.7, 1, 0.5), "c")
	for i, want := range []verdict{fallsShort, meetsMust, unjudged} {
		if row := r.goalTable().rows[i]; row[4] != want.String() {
			t.Errorf("got %q, want %s", row, want)
		}
	}
}
