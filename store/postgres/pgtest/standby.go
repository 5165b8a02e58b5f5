package pgtest

import (
	"context"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5"
)

// URL names the cluster's own database.
func (c *Cluster) URL() string { return "postgres://postgres@" + c.Addr + "/postgres?sslmode=disable" }

// Program is the path of one of PostgreSQL's programs.
func (c *Cluster) Program(name string) string { return filepath.Join(c.bin, name) }

// Set changes one of the server's settings.
func (c *Cluster) Set(ctx context.Context, name, value string) error {
	conn, err := pgx.Connect(ctx, c.URL())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err = conn.Exec(ctx, "ALTER SYSTEM SET "+name+" = '"+value+"'"); err == nil {
		_, err = conn.Exec(ctx, "SELECT pg_reload_conf()")
	}
	return err
}

// Follow throws the cluster's data away, and starts it as a standby of another.
func (c *Cluster) Follow(primary *Cluster) error {
	_ = c.Crash() // it may be down already
	if err := os.RemoveAll(filepath.Join(c.dir, "data")); err != nil {
		return err
	}
	if err := c.run("pg_basebackup", "--dbname", primary.URL(), "--write-recovery-conf", "--checkpoint=fast", "--no-sync"); err != nil {
		return err
	}
	return c.Up()
}

// Promote makes a standby the primary.
func (c *Cluster) Promote() error { return c.run("pg_ctl", "promote", "--wait") }
