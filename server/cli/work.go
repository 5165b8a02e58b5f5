package cli

import (
	"github.com/spf13/cobra"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
)

func workCommand() *cobra.Command {
	filters := []fieldFlag{
		optional("state", "state", "only this state"), optional("queue", "queue", "only this queue"),
		onlyLicense, onlyEvent, onlySource,
	}
	dropChange := optional("drop-change", "drop_change", "also cancel what carries a change of its license, which workers then never hear of")
	return commandGroup("work", "Look at work items, and retry or cancel them",
		rpc{
			use: "list", short: "List work items, newest first", method: pb.WorkService_ListWorkItems_FullMethodName,
			examples: []string{"licensehook work list --state dead", "licensehook work list --license lic_4f2a"},
			flags:    filters,
		}.list("id", "queue", "state", "WAITS FOR=wait_reason", "event.type", "LICENSE=event.license_id",
			"ATTEMPTS=attempt_count", "created_at", "last_error"),
		rpc{
			use: "get ID", short: "Show a work item and its attempts", method: pb.WorkService_GetWorkItem_FullMethodName,
			examples: []string{"licensehook work get 1798881221565397"}, arg: "id",
		}.record(),
		rpc{
			use: "retry ID", short: "Give a dead or cancelled item new attempts, or end its wait for a retry",
			method:   pb.WorkService_RetryWorkItem_FullMethodName,
			examples: []string{`licensehook work retry 1798881221565397 --note "mail server is back"`},
			arg:      "id", flags: []fieldFlag{optionalNote},
		}.record(),
		rpc{
			use: "cancel ID", short: "Cancel an item that is not done", method: pb.WorkService_CancelWorkItem_FullMethodName,
			long:     "Cancel an item that is not done. A worker that holds it loses its lease.",
			examples: []string{`licensehook work cancel 1798881221565397 --note "test order"`},
			arg:      "id", flags: []fieldFlag{optionalNote, dropChange},
		}.record(),
		rpc{
			use: "retry-all", short: "Retry every item that the filters match", method: pb.WorkService_BulkRetryWork_FullMethodName,
			long: "Retry every item that the filters match. Without --state it takes the dead ones.",
			examples: []string{
				`licensehook work retry-all --queue default --note "handler fixed"`,
				"licensehook work retry-all --state dead --dry-run",
			},
		}.bulk("item", "items", "Retry", filters...),
		rpc{
			use: "cancel-all", short: "Cancel every item that the filters match", method: pb.WorkService_BulkCancelWork_FullMethodName,
			long:     "Cancel every item that the filters match and that is not done.",
			examples: []string{`licensehook work cancel-all --license lic_4f2a --note "test license" --yes`},
			flags:    []fieldFlag{dropChange},
		}.bulk("item", "items", "Cancel", filters...),
	)
}
