package faulttest

import (
	"flag"
	"fmt"
	"log"
	"os"
	"strconv"
	"sync"
	"testing"

	"github.com/licensehook/licensehook/store/postgres/pgtest"
)

var seed = flag.Uint64("seed", 1, "fixes every random choice")

// afterAll holds the removal of what tests share.
var afterAll struct {
	sync.Mutex
	removals []func()
}

func removeAfterAll(remove func()) {
	afterAll.Lock()
	defer afterAll.Unlock()
	afterAll.removals = append(afterAll.removals, remove)
}

func TestMain(m *testing.M) {
	flag.Parse()
	// These tests mostly wait for timeouts, so more of them than there are cores can run at once.
	defaults := map[string]string{
		"test.parallel": "6", "rapid.checks": "6", "rapid.steps": "60", "rapid.nofailfile": "true", "rapid.seed": strconv.FormatUint(*seed, 10),
	}
	flag.Visit(func(given *flag.Flag) { delete(defaults, given.Name) })
	for name, value := range defaults {
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
	status := m.Run()
	for _, remove := range afterAll.removals {
		remove()
	}
	os.Exit(status)
}

var sharedCluster = sync.OnceValues(func() (*pgtest.Cluster, error) {
	cluster, err := pgtest.New()
	if err == nil {
		removeAfterAll(cluster.Remove)
	}
	return cluster, err
})

// newPostgres returns the URL of an empty database, for a test that leaves PostgreSQL itself alone.
func newPostgres(t testing.TB) string {
	t.Helper()
	cluster, err := sharedCluster()
	pgtest.Require(t, err)
	return cluster.Database(t)
}

func newSQLite(t testing.TB) string { return t.TempDir() + "/licensehook.db" }

func onBothDatabases(t *testing.T, test func(t *testing.T, newDatabase func(testing.TB) string)) {
	t.Parallel()
	for name, newDatabase := range map[string]func(testing.TB) string{"sqlite": newSQLite, "postgres": newPostgres} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newDatabase)
		})
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must is used as must(call())(t), since a call with two results can have no argument beside it.
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func licenseID(i int) string { return fmt.Sprintf("lic_%04d", i) }
