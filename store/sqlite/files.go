package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/licensehook/licensehook/store/internal/db"
)

// Files implements store.Database.
func (d *DB) Files() (files db.Files, err error) {
	for path, size := range map[string]*int64{d.path: &files.Size, d.path + "-wal": &files.LogSize} {
		info, err := os.Stat(path)
		if err == nil {
			*size = info.Size()
		} else if !errors.Is(err, fs.ErrNotExist) {
			return files, err
		}
	}
	return files, nil
}

// Scrub implements store.Database. Deleted rows are zeroed as they go, but their old pages stay in the
// file until the log is copied over them, and in the log until it is cut. A reader can prevent both.
func (d *DB) Scrub(ctx context.Context) (done bool, err error) {
	conn, err := connectOne(d.dsn("cache_size(16)"))
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, conn.close()) }()
	d.checkpointing.Lock()
	defer d.checkpointing.Unlock()
	if err := d.checkGuard(); err != nil {
		return false, err
	}
	// The bulk is copied without holding up the writer.
	if _, err := checkpoint(ctx, conn, "PASSIVE"); err != nil {
		return false, err
	}
	// Waiting for a long reader would hold up deliveries.
	if err := conn.exec("PRAGMA busy_timeout = 100"); err != nil {
		return false, err
	}
	d.writing.Lock()
	defer d.writing.Unlock()
	return d.finishLog(ctx, conn, "TRUNCATE")
}

// Compact implements store.Database. When SQLite moves rows between pages it
// leaves copies that secure_delete never reaches, and only VACUUM removes those.
func (d *DB) Compact(ctx context.Context) (err error) {
	// The new file is built in a temporary one, not in memory as the writer's settings would have it.
	conn, err := connectOne(d.dsn("cache_size(-16384)"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, conn.close()) }()
	d.writing.Lock()
	defer d.writing.Unlock()
	return conn.run(ctx, db.Exec("VACUUM"))
}

// Check reads the whole file and reports damage.
func (d *DB) Check(ctx context.Context) error {
	verdict, err := db.Column[string]("PRAGMA integrity_check(1)").First(db.NewSession(ctx, d.Dialect(), d.Read))
	if err == nil && verdict != "ok" {
		err = fmt.Errorf("%s is damaged: %s", d.path, verdict)
	}
	return err
}
