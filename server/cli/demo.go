package cli

import (
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/licensehook/licensehook/server/demo"
)

func demoCommand() *cobra.Command {
	var once bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch the server handle late, repeated, forged and lost webhooks",
		Long: `Run the real server on a temporary SQLite file, with a simulated KDPika and a
sample worker, and watch it handle late, repeated, forged and lost webhooks.
Each outcome is checked through the API. The demo then keeps serving with light
traffic, and prints a link that signs in to the console.

It listens on free ports of 127.0.0.1, reads no LICENSEHOOK_ variable, and
removes its database when it ends.`,
		Example: exampleLines("licensehook demo", "licensehook demo --once"),
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// The story causes warnings on purpose.
			log := newLogger(cmd.ErrOrStderr(), "text", slog.LevelError)
			return demo.Run(cmd.Context(), cmd.OutOrStdout(), log, once)
		},
	}
	cmd.Flags().BoolVar(&once, "once", false, "stop after the story, with status 0 only if every outcome held")
	return cmd
}
