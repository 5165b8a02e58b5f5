package cli

import (
	"github.com/spf13/cobra"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
)

func restoreCommand() *cobra.Command {
	return commandGroup("restore", "Let work go on after a backup was served",
		answer(rpc{
			use: "confirm", short: "Accept the gap in the ledger, and let leases and operations go on",
			method: pb.StatusService_ConfirmRestore_FullMethodName,
			long: `A server that runs on a backup takes webhooks, but hands out no work: its ledger
lacks the effects since the backup, so workers could repeat them.

First note those effects with "licensehook operations record". Then confirm.
"licensehook status" shows when the backup was taken.`,
			examples: []string{`licensehook restore confirm --note "recorded 3 emails from the mail log"`},
			flags:    []fieldFlag{mandatory("note", "note", "what you checked, for the audit log")},
		}, func(s *session, _ *pb.ConfirmRestoreResponse) {
			s.out.line("Confirmed. Leases and new operations go on.")
		}),
	)
}
