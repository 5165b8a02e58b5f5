package server_test

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/store/postgres/pgtest"
)

// cluster is set during the suite's second run.
var cluster *pgtest.Cluster

// TestMain runs every test on SQLite, and then on PostgreSQL.
func TestMain(m *testing.M) {
	if status := m.Run(); status != 0 {
		os.Exit(status)
	}
	var err error
	if cluster, err = pgtest.New(); err != nil {
		fmt.Println("the tests did not run on PostgreSQL:", err)
		if errors.Is(err, pgtest.ErrNotInstalled) && os.Getenv("CI") == "" {
			return
		}
		os.Exit(1)
	}
	fmt.Println("The same tests, on PostgreSQL:")
	status := m.Run()
	cluster.Remove()
	os.Exit(status)
}

// withDatabase puts this run's kind of database before a test's own options.
func withDatabase(t *testing.T, options ...func(*config.Config)) []func(*config.Config) {
	if cluster == nil {
		return options
	}
	url := config.Secret(cluster.Database(t))
	return append([]func(*config.Config){func(cfg *config.Config) { cfg.Database = url }}, options...)
}

// onlyOnSQLite is for a test of the database's file.
func onlyOnSQLite(t *testing.T) {
	if cluster != nil {
		t.Skip("it is about SQLite's files")
	}
}
