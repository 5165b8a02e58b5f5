package faulttest

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
)

func TestFullDisk(t *testing.T) {
	t.Parallel()
	const size = 32 * mib
	dir := t.TempDir()
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprint("size=", size)); err != nil {
		t.Skipf("this user cannot mount a tmpfs: %v", err)
	}
	t.Cleanup(func() { check(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	p := serve(t, newVendor(t), filepath.Join(dir, "licensehook.db"), "")
	ballast := filepath.Join(dir, "ballast")
	survivesFailingWrites(t, p, "disk is full", func() {
		if err := os.WriteFile(ballast, make([]byte, size), 0o600); !errors.Is(err, unix.ENOSPC) {
			t.Fatalf("filling the disk: %v", err)
		}
		p.refuses("disk is full", "backup", filepath.Join(dir, "backup.db"))
		if left, _ := filepath.Glob(filepath.Join(dir, "backup*")); len(left) > 0 {
			t.Errorf("a failed backup left %v", left)
		}
	}, func() { check(t, os.Remove(ballast)) })
}

func TestWriteErrors(t *testing.T) {
	t.Parallel()
	p := serve(t, newVendor(t), newSQLite(t), "")
	var usual unix.Rlimit
	survivesFailingWrites(t, p, "I/O error", func() {
		check(t, unix.Prlimit(p.cmd.Process.Pid, unix.RLIMIT_FSIZE, nil, &usual))
		check(t, unix.Prlimit(p.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 1, Max: usual.Max}, nil))
	}, func() { check(t, unix.Prlimit(p.cmd.Process.Pid, unix.RLIMIT_FSIZE, &usual, nil)) })
}

func survivesFailingWrites(t *testing.T, p *process, cause string, spoil, mend func()) {
	l := startLoad(t, p)
	l.startWorkers()
	l.awaitMore(50)
	spoil()
	p.awaitReady(false)
	// A few bytes may still fit.
	large := padded(p.newEvent(), 1<<20)
	p.expect(http.StatusServiceUnavailable, large)
	if got := p.get("/healthz"); got != http.StatusOK {
		t.Errorf("/healthz is %d, which asks for a restart that cannot help", got)
	}
	if attention := statusOf(t, p.Client).Attention; !slices.ContainsFunc(attention, func(a *pb.Attention) bool {
		return a.Kind == pb.AttentionKind_ATTENTION_KIND_STORE_FAILING && a.Critical && strings.Contains(a.Cause, cause)
	}) {
		t.Errorf("the status does not say %q: %v", cause, attention)
	}

	mend()
	p.awaitReady(true)
	if !l.record(large, p.post(large)) {
		t.Error("the vendor's retry was not accepted")
	}
	l.awaitMore(50)
	l.finishWork()
	// What it showed must be on the disk, not just in its cache.
	p.kill()
	p.start()
	l.finish()
}
