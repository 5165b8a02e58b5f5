package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/licensehook/licensehook/server/simulator"
)

// bench is what the scenarios of one run share.
type bench struct {
	options
	ctx      context.Context
	dir      string
	report   report
	cleanups []func()
	// filledPaths are the databases that this run has filled or copied.
	filledPaths map[string]bool

	vendor    *simulator.Simulator
	vendorURL string
	// vendorTime is how long the simulator's latest answer took, in nanoseconds.
	vendorTime atomic.Int64
}

func (b *bench) prepare() (err error) {
	if b.dir, err = os.MkdirTemp("", "licensehook-bench-"); err != nil {
		return err
	}
	b.cleanUp(func() { os.RemoveAll(b.dir) })
	if b.binary == "" {
		log.Print("building licensehook")
		b.binary = filepath.Join(b.dir, "licensehook")
		build := exec.CommandContext(b.ctx, "go", "build", "-o", b.binary, ".")
		// In the root module, so that the peers' requirements cannot change a version.
		build.Dir = filepath.Join("..", "..")
		if out, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("building licensehook (run this in server/bench, or give -binary): %w\n%s", err, out)
		}
	}
	if err := b.describe(); err != nil {
		return err
	}
	return b.startVendor()
}

func (b *bench) startVendor() (err error) {
	if b.vendor, err = simulator.New(simulator.Options{}); err != nil {
		return err
	}
	b.cleanUp(b.vendor.Close)
	for n := range b.licenses {
		b.vendor.Put(simulator.License{ID: licenseID(n), Customer: simulator.Customer{ID: fmt.Sprint("cus_", n), Name: "Example", Email: email(n)}})
	}
	api := b.vendor.Handler()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began := time.Now()
		api.ServeHTTP(w, r)
		b.vendorTime.Store(int64(time.Since(began)))
	}))
	b.cleanUp(server.Close)
	b.vendorURL = server.URL
	return nil
}

// cleanUp has f run at the end of the innermost call of scoped, or of the run.
func (b *bench) cleanUp(f func()) { b.cleanups = append(b.cleanups, f) }

func (b *bench) cleanUpTo(mark int) {
	for i := len(b.cleanups) - 1; i >= mark; i-- {
		b.cleanups[i]()
	}
	b.cleanups = b.cleanups[:mark]
}

// scoped runs f, and then ends the processes and removes the files that f made.
func (b *bench) scoped(f func() error) error {
	defer b.cleanUpTo(len(b.cleanups))
	return f()
}

// newPath names a file in a new, empty folder.
func (b *bench) newPath(name string) (string, error) {
	dir, err := os.MkdirTemp(b.dir, "")
	b.cleanUp(func() { os.RemoveAll(dir) })
	return filepath.Join(dir, name), err
}

func (b *bench) roundLength() time.Duration { return time.Duration(b.seconds * float64(time.Second)) }

func (b *bench) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-b.ctx.Done():
	}
}

// waitFor polls, seldom enough not to be a load itself.
func (b *bench) waitFor(what string, done func() (bool, error)) error {
	for began := time.Now(); time.Since(began) < 10*time.Minute && b.ctx.Err() == nil; b.sleep(20*time.Millisecond + time.Since(began)/50) {
		if ok, err := done(); ok || err != nil {
			return err
		}
	}
	return fmt.Errorf("gave up waiting for %s", what)
}

// together runs n copies of f. The first error ends the context of the others.
func together(ctx context.Context, n int, f func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for i := range n {
		group.Go(func() error { return f(ctx, i) })
	}
	return group.Wait()
}

// spreadOver calls f for 0 to count-1, on several goroutines.
func spreadOver(ctx context.Context, goroutines, count int, f func(n int) error) error {
	return together(ctx, goroutines, func(ctx context.Context, i int) error {
		for n := i; n < count && ctx.Err() == nil; n += goroutines {
			if err := f(n); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}

// inOrder stops at the first error.
func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func expect[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("%s: got %v, want %v", what, got, want)
	}
	return nil
}
