package faulttest

import (
	"bufio"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/licensehook/licensehook/server/servertest"
	"github.com/licensehook/licensehook/server/simulator"
)

var bareSettings = []string{
	"LICENSEHOOK_SECRET=made-up", "LICENSEHOOK_ENVIRONMENT=sandbox",
	"LICENSEHOOK_INGRESS_ADDR=127.0.0.1:0", "LICENSEHOOK_CONSOLE_ADDR=127.0.0.1:0", "LICENSEHOOK_GRPC_ADDR=127.0.0.1:0",
}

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

func TestServeAndWorkerBehaveAsAContainersFirstProcess(t *testing.T) {
	t.Parallel()
	first := func(env []string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), must(binary())(t), args...)
		cmd.Dir, cmd.Env, cmd.SysProcAttr = t.TempDir(), append(slices.Clone(env), "PATH="+os.Getenv("PATH")), &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID}
		if err := cmd.Start(); err != nil {
			t.Skip("no PID namespace can be made here:", err)
		}
		return cmd
	}
	stopsOnceItHasMade := func(cmd *exec.Cmd, file string, check func()) {
		t.Helper()
		servertest.Eventually(t, file, func() bool {
			_, err := os.Stat(filepath.Join(cmd.Dir, file))
			return err == nil
		})
		check()
		if err := errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()); err != nil {
			t.Errorf("%s: %v", cmd.Args[1], err)
		}
	}
	serve := first(bareSettings, "serve")
	stopsOnceItHasMade(serve, "licensehook.db.admin-token", func() { time.Sleep(time.Second) })

	s := servertest.Start(t)
	if _, err := s.Sim.Send(t.Context(), simulator.Event{ID: "evt_1", Name: "test.ping", Body: []byte(`{"id":"evt_1","event":"test.ping","environment":"sandbox"}`)}); err != nil {
		t.Fatal(err)
	}
	worker := first([]string{"LICENSEHOOK_ADDR=" + s.GRPCAddr(), "LICENSEHOOK_TOKEN=" + s.Token}, "worker", "--queue", "default", "--", "sh", "-c", "(sleep 0.2; touch orphan) >/dev/null 2>&1 &")
	stopsOnceItHasMade(worker, "orphan", func() {
		servertest.Eventually(t, "the orphan to be collected", func() bool {
			lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", worker.Process.Pid))
			children := 0
			for _, list := range lists {
				ids, _ := os.ReadFile(list)
				children += len(strings.Fields(string(ids)))
			}
			return children == 1
		})
	})
}

// With fsGroup, Kubernetes gives the group every file, and leaves their owner as it was.
func TestADatabaseOfAnEarlierUserIsServedThroughItsGroup(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("it takes root to be two users")
	}
	const group = 4000
	dir := must(os.MkdirTemp("", "licensehook-group-"))(t)
	defer os.RemoveAll(dir)
	check(t, os.WriteFile(filepath.Join(dir, "licensehook"), must(os.ReadFile(must(binary())(t)))(t), 0o755))
	for _, user := range []uint32{4001, 4002} {
		check(t, exec.Command("sh", "-c", fmt.Sprintf("chgrp -R %d %s && chmod -R g+rwX %[2]s", group, dir)).Run())
		cmd := exec.CommandContext(t.Context(), "./licensehook", "serve")
		cmd.Dir, cmd.Env, cmd.SysProcAttr = dir, bareSettings, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: group}}
		lines := bufio.NewScanner(must(cmd.StderrPipe())(t))
		check(t, cmd.Start())
		log := ""
		for !strings.Contains(log, `"serving"`) && lines.Scan() {
			log += lines.Text()
		}
		// Killed, it leaves its log and its lock for the next user too.
		_, _ = cmd.Process.Kill(), cmd.Wait()
		if !strings.Contains(log, `"serving"`) || strings.Contains(log, "ERROR") {
			t.Fatalf("as user %d: %s", user, log)
		}
	}
}
