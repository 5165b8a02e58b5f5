//go:build unix

package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/licensehook/licensehook/server/simulator"
)

// work runs a shell script as a worker, in a folder of its own, until stop or the test's end.
func (d *operatorDesk) work(script string, flags ...string) (folder string, stop func()) {
	folder = d.t.TempDir()
	ctx, cancel := context.WithCancel(d.t.Context())
	exit := make(chan int, 1)
	args := slices.Concat([]string{"worker", "--queue", "default"}, flags, []string{"--", "sh", "-c", `cd "$0"; ` + script, folder})
	go func() { exit <- Run(ctx, args, nil, io.Discard, d.t.Output()) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if status := <-exit; status != 0 {
			d.t.Errorf("the worker's exit status is %d", status)
		}
	})
	d.t.Cleanup(stop)
	return folder, stop
}

func (d *operatorDesk) readFile(folder, name string) string {
	d.t.Helper()
	content, err := os.ReadFile(filepath.Join(folder, name))
	if err != nil {
		d.t.Fatal(err)
	}
	return string(content)
}

func TestWorkerCommandGetsTheItemAndNoToken(t *testing.T) {
	d := newOperatorDesk(t)
	body := "{\n \"id\": \"evt_1\", \"event\": \"a.b\", \"environment\": \"sandbox\", \"n\": 9007199254740993, \"s\": \"\\/ <😀>\"\n}\n"
	d.deliver(simulator.Event{ID: "evt_1", Name: "a.b", Body: []byte(body)}, nil)
	t.Setenv("SHOP_SETTING", "kept")
	folder, _ := d.work("cat > item; env > env")
	d.await("work list", "items.0.state", "WORK_STATE_DONE")

	var item struct {
		Event struct {
			ID string `json:"event_id"`
		}
		Body    []byte
		Payload struct{ N json.Number }
	}
	line := d.readFile(folder, "item")
	if err := json.Unmarshal([]byte(line), &item); err != nil || strings.Count(line, "\n") != 1 ||
		item.Event.ID != "evt_1" || string(item.Body) != body || item.Payload.N != "9007199254740993" {
		t.Errorf("got %s, %v", line, err)
	}
	if env := d.readFile(folder, "env"); strings.Contains(env, d.Token) || !strings.Contains(env, "SHOP_SETTING=kept") {
		t.Error("the command's variables hold the token, or lack the shop's own")
	}
}

func TestWorkerExitStatusesUnderTheLedger(t *testing.T) {
	d := newOperatorDesk(t)
	cases := map[string][2]string{
		"0":   {"DONE", "SUCCEEDED"},
		"1":   {"WAITING", "UNCERTAIN"},
		"110": {"DONE", "NOT_PERFORMED"},
		"111": {"WAITING", "NOT_PERFORMED"},
		"112": {"DEAD", "UNCERTAIN"},
		"113": {"DEAD", "NOT_PERFORMED"},
	}
	for code := range cases {
		d.sell("lic_" + code)
	}
	folder, _ := d.work(`code=$(sed 's/.*"order_lic_\([0-9]*\)".*/\1/'); echo $code >> runs; echo "sent $code"; echo "said $code" >&2; exit $code`,
		"--effect", "email", "--once")
	for code, want := range cases {
		d.await("work list --license lic_"+code, "items.0.[state,attempt_count]", `["WORK_STATE_`+want[0]+`",1]`)
		d.await("operations list --license lic_"+code, "operations.0.state", "OPERATION_STATE_"+want[1])
	}
	d.await("operations list --license lic_0", "operations.0.result", "sent 0")
	d.await("work list --license lic_1", "items.0.last_error", "effect email: exit status 1: said 1")

	// Neither a repeated purchase, a denied license nor an event about none runs the command.
	d.deliver(d.Sim.NewEvent("license.created", "lic_0"))
	d.await("work list --state done", "items.#", "3")
	d.deliver(d.Sim.Revoke("lic_110", simulator.Silent))
	d.deliver(d.Sim.NewEvent("test.ping", ""))
	d.await("work list --state done", "items.#", "5")
	if runs := strings.Fields(d.readFile(folder, "runs")); len(runs) != len(cases) {
		t.Errorf("ran for %q", runs)
	}
}

func TestWorkerTakesTheReferenceFromTheBody(t *testing.T) {
	d := newOperatorDesk(t)
	d.sell("lic_1")
	for id, invoice := range map[string]string{"evt_1": "9007199254740993", "evt_2": "9007199254740993", "evt_3": `"inv_2"`} {
		d.deliver(simulator.Event{ID: id, Name: "license.renewed", Body: []byte(
			`{"id":"` + id + `","event":"license.renewed","environment":"sandbox","data":{"license_id":"lic_1","invoice":` + invoice + `}}`)}, nil)
	}
	folder, _ := d.work("echo run >> runs", "--effect", "receipt", "--reference", "data.invoice")
	d.await("work list --state done", "items.#", "3")
	d.expect(0, "work list --state dead", "license.created.*no text or number at data.invoice")
	d.expect(0, "operations list", "receipt +9007199254740993 +succeeded")
	if runs := d.readFile(folder, "runs"); runs != "run\nrun\n" {
		t.Errorf("ran %q", runs)
	}
}

func TestWorkerKillsTheCommandsChildren(t *testing.T) {
	d := newOperatorDesk(t)
	pipe := filepath.Join(t.TempDir(), "alive")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("ALIVE", pipe)
	d.deliver(d.Sim.NewEvent("test.ping", ""))
	_, stop := d.work(`sleep 3600 > "$ALIVE" & wait`, "--lease", "3s", "--timeout", "0")
	// The pipe opens when the child has started, and ends when it is gone.
	alive, err := os.Open(pipe)
	if err != nil {
		t.Fatal(err)
	}
	defer alive.Close()
	d.run(0, "work", "cancel", d.query("work list", "items.0.id"))
	if _, err := io.ReadAll(alive); err != nil {
		t.Fatal(err)
	}
	stop()

	d.deliver(d.Sim.NewEvent("test.ping", ""))
	d.work("sleep 3600", "--timeout", "200ms")
	d.await("work list", "items.0.state", "WORK_STATE_WAITING")
	d.expect(0, "work list --state waiting", "--timeout of 200ms")
}

func TestWorkerRefusesBadSettings(t *testing.T) {
	d := newOperatorDesk(t)
	for line, cause := range map[string]string{
		"--queue default":                         "missing the command",
		"-- cat":                                  "queue",
		"--queue default -- no-such-program":      "not found",
		"--queue default --effect email -- cat":   "either --once or --reference",
		"--queue default --once -- cat":           "need --effect",
		"--queue default --access active -- cat":  "granted, denied or any",
		"--queue default --lease 10ms -- cat":     "from 1 s",
		"--queue default --effect= --once -- cat": "need --effect",
	} {
		d.expect(exitUsage, "worker "+line, cause)
	}
	d.expect(exitNotFound, "worker --queue mistyped -- cat", "mistyped")
	d.expect(exitAuth, "worker --queue default --token wrong -- cat", "token")
}

func TestWorkerDrainsWhenItsOutputCloses(t *testing.T) {
	// Only a process's own standard streams raise SIGPIPE, so the test runs itself as the worker.
	if script := os.Getenv("WORKER_SCRIPT"); script != "" {
		os.Exit(Run(t.Context(), []string{"worker", "--queue", "default", "--effect", "email", "--once", "--", "sh", "-c", script}, nil, os.Stdout, os.Stderr))
	}
	d := newOperatorDesk(t)
	worker := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=1m")
	worker.Env = append(os.Environ(), "WORKER_SCRIPT=head -c 500000 /dev/zero >&2 && echo sent")
	output, err := worker.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := worker.Start(); err != nil {
		t.Fatal(err)
	}
	if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	output.Close()
	d.sell("lic_1")
	if err := worker.Wait(); worker.ProcessState.ExitCode() != exitFailed {
		t.Fatalf("the worker ended with %v", err)
	}
	d.await("operations list", "operations.0.[state,result]", `["OPERATION_STATE_SUCCEEDED","sent"]`)
	d.await("work list", "items.0.state", "WORK_STATE_DONE")
}
