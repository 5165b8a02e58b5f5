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

// OpenStore opens a store for a tool that works beside the server, such as doctor.
func OpenStore(ctx context.Context, database string, log *slog.Logger) (*store.Store, error) {
	db, err := OpenDatabase(ctx, database, log)
	if err != nil {
		return nil, err
	}
	return store.Open(ctx, db, log)
}

// StoreSettings is the part of the configuration that the store needs.
func StoreSettings(cfg *config.Config) store.Settings {
	settings := store.Settings{
		Sources: map[string]store.SourceSettings{}, Queues: map[string]store.QueueSettings{}, OutageThreshold: cfg.OutageThreshold,
	}
	for name, s := range cfg.Sources {
		settings.Sources[name] = store.SourceSettings{
			Environment: s.Environment, HasAPIKey: s.APIKey != "", Rate: s.APIRate, FetchTimeout: s.APITimeout,
			SecondFetchDelay: s.SecondFetchDelay, SweepInterval: s.SweepInterval, StaleAfter: s.StaleAfter, MaxPause: s.MaxPause,
		}
	}
	for name, q := range cfg.Queues {
		settings.Queues[name] = store.QueueSettings{
			Events: q.Events, Sources: q.Sources, WaitForMapping: q.WaitForMapping, WaitForState: q.WaitForState,
			MaxAttempts: int64(q.MaxAttempts), RetryDelay: q.RetryDelay, MaxRetryDelay: q.MaxRetryDelay,
		}
	}
	return settings
}
