package cli

import (
	"cmp"
	"errors"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/licensehook/licensehook/server"
	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/store"
)

// databaseFlags finds the database for the commands that open it themselves.
// Without a configuration file they need none of the server's secrets.
type databaseFlags struct{ database, config string }

func (f *databaseFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.database, "database", "", "file or postgres:// URL (default: as for serve)")
	cmd.Flags().StringVar(&f.config, "config", "", "the server's YAML file, to read the database from")
}

func (f *databaseFlags) resolve() (string, error) {
	database, err := config.Secret(cmp.Or(f.database, os.Getenv("LICENSEHOOK_DATABASE"))), error(nil)
	switch file := os.Getenv("LICENSEHOOK_DATABASE_FILE"); {
	case database != "":
	case file != "":
		database, err = config.ReadSecret(file)
	case cmp.Or(f.config, os.Getenv("LICENSEHOOK_CONFIG")) != "":
		var cfg *config.Config
		if cfg, err = config.Load(f.config, os.Environ()); err == nil {
			database = cfg.Database
		}
	default:
		database = config.Default().Database
	}
	if err != nil {
		return "", exitError{exitUsage, err}
	}
	return string(database), nil
}

// withStore opens the database beside a server that may be running.
func (f *databaseFlags) withStore(cmd *cobra.Command, use func(*store.Store) error) error {
	database, err := f.resolve()
	if err != nil {
		return err
	}
	st, err := server.OpenStore(cmd.Context(), database, warningsOf(cmd))
	if err != nil {
		return err
	}
	return errors.Join(use(st), st.Close())
}

func warningsOf(cmd *cobra.Command) *slog.Logger {
	return newLogger(cmd.ErrOrStderr(), "text", slog.LevelWarn)
}
