package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/licensehook/licensehook/store"
)

func compactCommand() *cobra.Command {
	var flags databaseFlags
	cmd := &cobra.Command{
		Use:   "compact",
		Short: "Rewrite the database, so that nothing is left of erased data",
		Long: `Rewrite the database, so that nothing is left of erased or purged data and
the files shrink. "licensehook status" says when that is due.

The server can keep running, but it answers 503 until this is done, and the vendor
repeats those deliveries. SQLite needs free space for two more copies of the file:
one beside it, and one in SQLITE_TMPDIR or the system's temporary folder.`,
		Example: `  licensehook compact --database /var/lib/licensehook/licensehook.db`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return flags.withStore(cmd, func(st *store.Store) error {
				if err := st.Compact(cmd.Context()); err != nil {
					return err
				}
				_, err := fmt.Fprintln(cmd.OutOrStdout(), "Compacted.")
				return err
			})
		},
	}
	flags.register(cmd)
	return cmd
}
