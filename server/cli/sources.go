package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/licensehook/licensehook/server"
	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/store/model"
)

func sourcesCommand() *cobra.Command {
	var flags databaseFlags
	rename := &cobra.Command{
		Use:   "rename OLD NEW",
		Short: "Give a source's records another name",
		Long: `Give a source's events, licenses, work, ledger and tokens another name, in one
transaction. Stop every server first, and rename it in the configuration too.
Callers that send the source's name, or store it, have to follow.`,
		Example: exampleLines("licensehook sources rename default live --database licensehook.db"),
		Args:    namedArgs("OLD", "NEW"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := config.CheckName(args[1]); err != nil {
				return exitError{exitUsage, err}
			}
			database, err := flags.resolve()
			if err != nil {
				return err
			}
			st, err := server.OpenStoppedStore(cmd.Context(), database, warningsOf(cmd))
			if err != nil {
				return err
			}
			if err := errors.Join(st.RenameSource(cmd.Context(), model.Actor{Name: "sources rename", Audited: true}, args[0], args[1]), st.Close()); err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Renamed %s to %s.\n", args[0], args[1])
			return err
		},
	}
	flags.register(rename)
	return commandGroup("sources", "Rename a source", rename)
}
