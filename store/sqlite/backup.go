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
	"github.com/licensehook/licensehook/store/internal/db"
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
	file, sameKind := from.(*DB)
	if sameKind {
		if err := file.Read(ctx, db.Exec("VACUUM INTO $1", path)); err != nil {
			return err
		}
	}
	copied, err := Open(path, Shared)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, copied.Close()) }()
	if !sameKind {
		if err := store.Copy(ctx, from, copied, copied.Tables, func(_, _ int64) {}); err != nil {
			return err
		}
	}
	if err := store.StampBackup(ctx, copied); err != nil {
		return err
	}
	// No server's log belongs to it.
	if err := copied.writer.exec(getGeneration + " = 0"); err != nil {
		return err
	}
	if done, err := copied.Scrub(ctx); err != nil || !done {
		return errors.Join(err, errors.New("its log could not be copied into it"))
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

// Tables describes the store's tables for store.Copy, in the order in which they were made, which suits their foreign keys.
func (d *DB) Tables(ctx context.Context) (tables []store.Table, err error) {
	type column struct {
		Table string `db:"table_name"`
		Name  string `db:"name"`
		Type  string `db:"type"`
	}
	columns, err := db.Select[column](`SELECT t.name AS table_name, c.name, c.type FROM sqlite_schema AS t, pragma_table_info(t.name) AS c
		WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' AND t.name NOT GLOB '_litestream_*' AND t.name NOT IN ('goose_db_version', 'schema_versions')
		ORDER BY t.rowid, c.cid`).All(db.NewSession(ctx, d.Dialect(), d.Read))
	for _, c := range columns {
		if len(tables) == 0 || tables[len(tables)-1].Name != c.Table {
			tables = append(tables, store.Table{Name: c.Table})
		}
		table := &tables[len(tables)-1]
		table.Columns = append(table.Columns, c.Name)
		table.Into = append(table.Into, map[string]any{"INTEGER": new(int64), "BIGINT": new(int64), "TEXT": new(string), "BOOLEAN": new(bool), "BLOB": new([]byte)}[c.Type])
	}
	return tables, err
}
