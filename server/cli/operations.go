package cli

import (
	"github.com/spf13/cobra"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
)

func operationsCommand() *cobra.Command {
	evidence := mandatory("note", "note", "how you know, for the audit log")
	return commandGroup("operations", "Read the ledger of effects, and settle uncertain ones",
		rpc{
			use: "list", short: "List operations, newest first", method: pb.OperationService_ListOperations_FullMethodName,
			examples: []string{"licensehook operations list --state uncertain", "licensehook operations list --order 1001"},
			flags: []fieldFlag{
				optional("state", "state", "only this state"), optional("effect", "effect", "only this effect"),
				onlyLicense, onlyOrder, onlySource,
			},
		}.list("id", "effect", "reference", "state", "LICENSE=license_id", "ORDER=order_id", "LINE=line_id", "updated_at", "source"),
		rpc{
			use: "get ID", short: "Show an operation and its history", method: pb.OperationService_GetOperation_FullMethodName,
			examples: []string{"licensehook operations get 1798881377940631"}, arg: "id",
		}.record(),
		rpc{
			use: "resolve ID", short: "Say whether an uncertain effect happened", method: pb.OperationService_ResolveOperation_FullMethodName,
			long: "Say whether an uncertain effect happened. Look first, where it would show.\nAfter not_performed, a worker performs it again.",
			examples: []string{
				`licensehook operations resolve 1798881377940631 --outcome succeeded --note "it is in the mail log"`,
				`licensehook operations resolve 1798881377940631 --outcome not_performed --note "the expiry date did not move"`,
			},
			arg: "id", flags: []fieldFlag{
				mandatory("outcome", "outcome", "what you found", "succeeded", "not_performed"), evidence,
				optional("result", "result", "text to keep as the result"),
				optional("license", "license_id", "a license that the effect created, to map to its order and line"),
			},
		}.record(),
		rpc{
			use: "detach ID", short: "Stop an operation from counting for a license that was mapped by mistake", method: pb.OperationService_DetachOperation_FullMethodName,
			long:     "Stop an operation from counting for a license that was once mapped to its order\nline by mistake. The effect can then be performed for that license. It still\ncounts for the order line.",
			examples: []string{`licensehook operations detach 1798881377940631 --license lic_4f2a --note "it was mapped to the wrong order"`},
			arg:      "id", flags: []fieldFlag{mandatory("license", "license_id", "the license for which it has not happened"), requiredNote},
		}.record(),
		rpc{
			use: "record EFFECT", short: "Note an effect that happened outside the ledger", method: pb.OperationService_RecordOperation_FullMethodName,
			long: "Note an effect that happened outside the ledger, as in the gap after a restore,\nso that no worker repeats it. Give --once or --reference, and --license or\n--order and --line.",
			examples: []string{
				`licensehook operations record purchase_email --license lic_4f2a --once --note "sent by hand"`,
				`licensehook operations record renewal --license lic_4f2a --reference inv_88 --note "seen at the vendor"`,
			},
			arg: "effect", flags: []fieldFlag{
				optional("license", "license_id", "the license, which must be mapped"),
				optional("order", "order_id", "the order, for an effect without a license"),
				optional("line", "line_id", "the line of that order"),
				optional("once", "once", "the effect happens once for the license or line"),
				optional("reference", "reference", "what tells this occurrence from others"), evidence, whichSource,
			},
		}.record(),
	)
}
