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
	return openDatabase(ctx, database, sqlite.Shared, log)
}

func openDatabase(ctx context.Context, database string, mode sqlite.Mode, log *slog.Logger) (store.Database, error) {
	if config.IsPostgres(database) {
		return postgres.Open(ctx, database, log)
	}
	db, err := sqlite.Open(database, mode)
	if errors.Is(err, fs.ErrNotExist) && mode != sqlite.Serve {
		return nil, fmt.Errorf("%w: run this in the server's folder, or name its database with LICENSEHOOK_DATABASE", err)
	}
	return db, err
}

// OpenStore opens a store for a tool that works beside the server, such as doctor. It changes no schema.
func OpenStore(ctx context.Context, database string, log *slog.Logger) (*store.Store, error) {
	return openStore(ctx, database, sqlite.Shared, log)
}

// OpenStoppedStore is OpenStore for a tool that must keep servers away from a file.
func OpenStoppedStore(ctx context.Context, database string, log *slog.Logger) (*store.Store, error) {
	return openStore(ctx, database, sqlite.Stopped, log)
}

func openStore(ctx context.Context, database string, mode sqlite.Mode, log *slog.Logger) (*store.Store, error) {
	db, err := openDatabase(ctx, database, mode, log)
	if err != nil {
		return nil, err
	}
	return store.Open(ctx, db, log)
}
