package sqlite

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/licensehook/licensehook/store"
)

// Backup writes one moment of a live database, of either kind, to a new private
// SQLite file. The file appears under its name only once it is stamped, checked and synced.
func Backup(ctx context.Context, from store.Database, path string) error {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return errors.Join(err, fmt.Errorf("%s exists, and a backup overwrites nothing: name a new file", path))
	}
	partial := path + "." + rand.Text()[:8] + ".partial"
	if err := createPrivate(partial); err != nil {
		return err
	}
	defer func() {
		for _, suffix := range []string{"", "-wal", "-shm", "-journal"} {
			os.Remove(partial + suffix)
		}
	}()
	if err := fill(ctx, from, partial); err != nil {
		return err
	}
	if err := syncPath(partial, os.O_RDWR); err != nil {
		return err
	}
	if err := os.Rename(partial, path); err != nil || runtime.GOOS == "windows" {
		return err
	}
	return syncPath(filepath.Dir(path), os.O_RDONLY)
}

func fill(ctx context.Context, from store.Database, path string) (err error) {
	_, sameKind := from.(*DB)
	if sameKind {
		if err := from.Read(ctx, store.Statement{SQL: "VACUUM INTO ?", Args: []any{path}}); err != nil {
			return err
		}
	}
	copied, err := Open(path, Shared)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, copied.Close()) }()
	if !sameKind {
		if err := store.Copy(ctx, from, copied, copied.Shapes, func(_, _ int64) {}); err != nil {
			return err
		}
	}
	if err := store.StampBackup(ctx, copied); err != nil {
		return err
	}
	if err := copied.Scrub(ctx); err != nil {
		return err
	}
	return copied.Check(ctx)
}

func syncPath(path string, flag int) error {
	f, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// Check reads the whole file and reports damage.
func (db *DB) Check(ctx context.Context) error {
	var verdict string
	if err := db.Read(ctx, store.Statement{SQL: "PRAGMA integrity_check(1)", Into: []any{&verdict}}); err != nil {
		return err
	}
	if verdict != "ok" {
		return fmt.Errorf("%s is damaged: %s", db.path, verdict)
	}
	return nil
}

// Shapes describes the store's tables, for store.Copy.
func (db *DB) Shapes(ctx context.Context) (shapes []store.TableShape, err error) {
	var table, column, kind string
	err = db.Read(ctx, store.Statement{
		SQL: `SELECT t.name, c.name, c.type FROM sqlite_schema AS t, pragma_table_info(t.name) AS c
			WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' ORDER BY t.name, c.cid`,
		Into: []any{&table, &column, &kind},
		Each: func() {
			if len(shapes) == 0 || shapes[len(shapes)-1].Name != table {
				shapes = append(shapes, store.TableShape{Name: table})
			}
			shape := &shapes[len(shapes)-1]
			shape.Columns = append(shape.Columns, column)
			shape.Into = append(shape.Into, map[string]any{"INTEGER": new(int64), "TEXT": new(string), "BOOLEAN": new(bool), "BLOB": new([]byte)}[kind])
		},
	})
	return shapes, err
}
