// Package pgtest starts a real, throwaway PostgreSQL from the installed binaries.
package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// ErrNotInstalled means that no initdb was found.
var ErrNotInstalled = errors.New("PostgreSQL is not installed: found no initdb in /usr/lib/postgresql or on the PATH")

// Cluster is a PostgreSQL server on loopback, with its default, durable settings.
type Cluster struct {
	// Addr is its host and port.
	Addr     string
	bin, dir string
}

// Start returns a cluster that ends with the test. Without PostgreSQL it skips the test, or in CI fails it.
func Start(t testing.TB) *Cluster {
	t.Helper()
	c, err := New()
	Require(t, err)
	t.Cleanup(c.Remove)
	return c
}

// Require skips or fails the test on an error from New, as Start does.
func Require(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, ErrNotInstalled) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// New starts a cluster, which the caller removes.
func New() (*Cluster, error) {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		initdb, err := exec.LookPath("initdb")
		if err != nil {
			return nil, ErrNotInstalled
		}
		found = []string{initdb}
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	c := &Cluster{Addr: free.Addr().String(), bin: filepath.Dir(found[len(found)-1])}
	if c.dir, err = os.MkdirTemp("", "licensehook-postgres-"); err == nil {
		err = c.run("initdb", "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--locale=C")
	}
	if err = errors.Join(err, free.Close()); err == nil {
		err = c.Up()
	}
	if err != nil {
		c.Remove()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) run(program string, args ...string) error {
	cmd := exec.Command(filepath.Join(c.bin, program), append([]string{"-D", filepath.Join(c.dir, "data")}, args...)...)
	cmd.Dir = c.dir
	if err := dropRoot(cmd); err != nil {
		return err
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, out)
	}
	return nil
}

// Up starts the server and waits until it answers.
func (c *Cluster) Up() error {
	_, port, _ := net.SplitHostPort(c.Addr)
	return c.run("pg_ctl", "start", "--wait", "--log", filepath.Join(c.dir, "log"),
		"-o", "-c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=200 -p "+port)
}

// Crash stops the server with no checkpoint, as a crash would.
func (c *Cluster) Crash() error { return c.run("pg_ctl", "stop", "--wait", "--mode=immediate") }

// Remove stops the server, if it runs, and deletes its files.
func (c *Cluster) Remove() {
	_ = c.Crash()
	os.RemoveAll(c.dir)
}

// CreateDatabase returns the URL of a new, empty database.
func (c *Cluster) CreateDatabase(ctx context.Context) (string, error) {
	url := func(name string) string { return "postgres://postgres@" + c.Addr + "/" + name + "?sslmode=disable" }
	conn, err := pgx.Connect(ctx, url("postgres"))
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	name := "test_" + strings.ToLower(rand.Text())
	_, err = conn.Exec(ctx, "CREATE DATABASE "+name)
	return url(name), err
}

// Database is CreateDatabase for a test.
func (c *Cluster) Database(t testing.TB) string {
	t.Helper()
	url, err := c.CreateDatabase(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return url
}
