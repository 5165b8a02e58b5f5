// Package cli is the licensehook command line, a file per command.
package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"
)

// Run executes one command line and returns the process's exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "licensehook",
		Short:         "Receive KDPika Licensing webhooks and hand out safe work",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(
		serveCommand(),
		healthCommand(),
		backupCommand(),
		migrateCommand(),
		compactCommand(),
		sourcesCommand(),
		versionCommand(),
		demoCommand(),
		simulateCommand(),
		workerCommand(),
		sendCommand(),
		doctorCommand(),
		statusCommand(),
		searchCommand(),
		consoleLinkCommand(),
		eventsCommand(),
		workCommand(),
		queuesCommand(),
		quarantineCommand(),
		operationsCommand(),
		customersCommand(),
		licensesCommand(),
		mappingsCommand(),
		tokensCommand(recoverCommand()),
		auditCommand(),
		restoreCommand(),
	)
	describeRoot(root)
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	return execute(ctx, root)
}
