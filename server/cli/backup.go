package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/licensehook/licensehook/server"
	"github.com/licensehook/licensehook/store/sqlite"
)

func backupCommand() *cobra.Command {
	var flags databaseFlags
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Write a verified copy of the database, while the server runs",
		Long: `Write one moment of the database to a new, private SQLite file, and verify it.
The server can keep running. PostgreSQL is backed up to the same kind of file.

To restore, serve a copy of that file. The server then accepts webhooks and
reconciles every license, but holds leases and new operations until
"licensehook restore confirm", because the backup's ledger has a gap.`,
		Example: `  licensehook backup before-upgrade.db
  licensehook backup --database /var/lib/licensehook/licensehook.db /mnt/backups/monday.db`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			database, err := flags.resolve()
			if err != nil {
				return err
			}
			db, err := server.OpenDatabase(cmd.Context(), database, warningsOf(cmd))
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, db.Close()) }()
			if err := sqlite.Backup(cmd.Context(), db, args[0]); err != nil {
				return fmt.Errorf("no backup was written: %w", err)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Wrote and verified %s\n", args[0])
			return err
		},
	}
	flags.register(cmd)
	return cmd
}
