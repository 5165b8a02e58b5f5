package cli

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/postgres"
	"github.com/licensehook/licensehook/store/sqlite"
)

func migrateCommand() *cobra.Command {
	var flags databaseFlags
	cmd := &cobra.Command{
		Use:   "migrate FILE [POSTGRES_URL]",
		Short: "Copy a stopped SQLite database into an empty PostgreSQL one",
		Long: `Copy a stopped SQLite database into an empty PostgreSQL one, and verify it.
The copy is one transaction, which commits only if every table reads back the
same, so a run that fails can simply be repeated. Afterwards FILE is marked as a
backup, so serving or copying it again holds all work until that is confirmed.

Without POSTGRES_URL the target is the configured database, which keeps its
password off the command line. FILE may be a backup, to restore it. A FILE
from an older release is first upgraded in place, as serve would do.`,
		Example: `  LICENSEHOOK_DATABASE=postgres://licensehook@db.example.com/licensehook licensehook migrate licensehook.db
  licensehook migrate licensehook.db postgres://licensehook@127.0.0.1/licensehook`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 2 {
				flags.database = args[1]
			}
			target, err := flags.resolve()
			if err != nil {
				return err
			}
			if config.IsPostgres(args[0]) || !config.IsPostgres(target) {
				return exitWith(exitUsage, "give the SQLite file first, and the postgres:// URL second or in LICENSEHOOK_DATABASE")
			}
			return migrate(cmd, args[0], target)
		},
	}
	flags.register(cmd)
	return cmd
}

func migrate(cmd *cobra.Command, file, url string) (err error) {
	from, err := sqlite.Open(file, sqlite.Stopped)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, from.Close()) }()
	to, err := postgres.Open(cmd.Context(), url, warningsOf(cmd))
	if err != nil {
		return err
	}
	defer to.Close()
	if err := store.RequireEmpty(cmd.Context(), to); err != nil {
		return fmt.Errorf("nothing was copied: %w", err)
	}
	if err := store.Upgrade(cmd.Context(), from, newLogger(cmd.ErrOrStderr(), "text", slog.LevelInfo)); err != nil {
		return fmt.Errorf("nothing was copied: %w", err)
	}
	if err := store.StampIfRestored(cmd.Context(), from, config.MarkPaths(file, config.DefaultMarkDirectory())); err != nil {
		return fmt.Errorf("nothing was copied: %w", err)
	}
	bar, rows := newProgress(cmd.ErrOrStderr(), "Copying", -1), int64(0)
	err = store.Copy(cmd.Context(), from, to, from.Tables, func(done, total int64) {
		if rows == 0 {
			bar = newProgress(cmd.ErrOrStderr(), "Copying", total)
		}
		rows = done
		_ = bar.Set64(done)
	})
	_ = bar.Clear()
	if err != nil {
		return fmt.Errorf("nothing was copied: %w", err)
	}
	// Its ledger falls behind from now on, so a server that is started on it by mistake must hold its work.
	if err := store.StampBackup(cmd.Context(), from); err != nil {
		return fmt.Errorf("the copy is complete, but %s could not be marked as a backup, so never serve it again: %w", file, err)
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "Copied and verified %s. Serve PostgreSQL from now on: %s is now marked as a backup.\n", countOf(rows, "row", "rows"), file)
	return err
}
