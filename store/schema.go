package store

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
)

// A released migration never changes: a later one changes what it made.
//
//go:embed migrations/*.sql
var migrations embed.FS

var sqlComment = regexp.MustCompile(`(?m)^--.*$`)

// migrate applies the missing migrations in one transaction. The write lock
// makes concurrent starts take turns.
func migrate(ctx context.Context, db Database) error {
	files, err := fs.Glob(migrations, "migrations/*.sql")
	if err != nil {
		return err
	}
	handle, _, err := db.Begin(ctx, Statement{SQL: db.Schema("CREATE TABLE IF NOT EXISTS schema_versions (version INTEGER PRIMARY KEY)")})
	if err != nil {
		return fmt.Errorf("creating the schema: %w", err)
	}
	var version int64
	if err := handle.Run(ctx, Statement{SQL: "SELECT COALESCE(max(version), 0) FROM schema_versions", Into: []any{&version}}); err != nil {
		handle.Rollback()
		return fmt.Errorf("reading the schema's version: %w", err)
	}
	if version > int64(len(files)) {
		handle.Rollback()
		return fmt.Errorf("the database has schema version %d, and this licensehook knows versions up to %d: run the newer licensehook that wrote it, or serve a backup from before the upgrade", version, len(files))
	}
	for _, file := range files[version:] {
		version++
		if err := apply(ctx, db, handle, file, version); err != nil {
			handle.Rollback()
			return fmt.Errorf("migrating to schema version %d: %w", version, err)
		}
	}
	return handle.Commit(ctx, nil)
}

func apply(ctx context.Context, db Database, handle Transaction, file string, version int64) error {
	text, err := migrations.ReadFile(file)
	if err != nil {
		return err
	}
	for sql := range strings.SplitSeq(db.Schema(sqlComment.ReplaceAllString(string(text), "")), ";") {
		if sql = strings.TrimSpace(sql); sql == "" {
			continue
		}
		// One at a time: a statement cannot be prepared before its table exists.
		if err := handle.Run(ctx, Statement{SQL: sql}); err != nil {
			return err
		}
	}
	return handle.Run(ctx, Statement{SQL: "INSERT INTO schema_versions (version) VALUES (?)", Args: []any{version}})
}
