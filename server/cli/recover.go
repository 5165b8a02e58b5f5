package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/licensehook/licensehook/server"
	"github.com/licensehook/licensehook/store"
)

func recoverCommand() *cobra.Command {
	var flags databaseFlags
	cmd := &cobra.Command{
		Use:   "recover",
		Short: "Make a new admin token straight in the database",
		Long: `Make a new admin token straight in the database, and print it. This is the way
back in after losing the admin token: it needs no token, only access to the
database, and the server can keep running. Revoke the lost token afterwards.`,
		Example: `  licensehook tokens recover --database /var/lib/licensehook/licensehook.db`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return flags.withStore(cmd, func(st *store.Store) error {
				secret, err := server.RecoverAdminToken(cmd.Context(), st)
				if err != nil {
					return err
				}
				_, err = fmt.Fprintln(cmd.OutOrStdout(), secret)
				return err
			})
		},
	}
	flags.register(cmd)
	return cmd
}
