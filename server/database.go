package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"

	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/postgres"
	"github.com/licensehook/licensehook/store/sqlite"
)

// OpenDatabase opens an existing database, a file or a postgres:// URL, whether or not a server has it open.
func OpenDatabase(ctx context.Context, database string, log *slog.Logger) (store.Database, error) {
	return openDatabase(ctx, database, false, log)
}

func openDatabase(ctx context.Context, database string, serve bool, log *slog.Logger) (store.Database, error) {
	if config.IsPostgres(database) {
		return postgres.Open(ctx, database, log)
	}
	if serve {
		return sqlite.Open(database, sqlite.Serve)
	}
	db, err := sqlite.Open(database, sqlite.Shared)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: run this in the server's folder, or name its database with LICENSEHOOK_DATABASE", err)
	}
	return db, err
}

// OpenStore opens a store for a tool that works beside the server, such as doctor. It changes no schema.
func OpenStore(ctx context.Context, database string, log *slog.Logger) (*store.Store, error) {
	db, err := OpenDatabase(ctx, database, log)
	if err != nil {
		return nil, err
	}
	return store.Open(ctx, db, log)
}
