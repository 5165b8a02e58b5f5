package cli

import (
	"github.com/spf13/cobra"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
)

func quarantineCommand() *cobra.Command {
	filters := func(state fieldFlag) []fieldFlag {
		return []fieldFlag{optional("reason", "reason", "only this reason"), state, onlyEvent, onlyLicense, onlySource}
	}
	allOpen := fieldFlag{name: "state", field: "state", usage: "take all entries in this state", choices: []string{"open"}}
	const releasing = "A body is checked again under today's configuration, freshness and headers\nwaived, and admitted as a delivery would be. A conflict can only be dismissed."
	return commandGroup("quarantine", "Deal with authentic bodies that did not become events",
		rpc{
			use: "list", short: "List open entries, newest first", method: pb.QuarantineService_ListQuarantine_FullMethodName,
			examples: []string{"licensehook quarantine list", "licensehook quarantine list --reason conflict --state dismissed"},
			flags:    filters(optional("state", "state", "this state instead of open")),
		}.list("id", "reason", "EVENT=event_id", "type", "received_at", "source", "detail"),
		rpc{
			use: "get ID", short: "Show an entry", method: pb.QuarantineService_GetQuarantineEntry_FullMethodName,
			examples: []string{"licensehook quarantine get 1798881304118262"}, arg: "id",
		}.record(),
		rpc{
			use: "body ID", short: "Print an entry's body", method: pb.QuarantineService_GetQuarantineBody_FullMethodName,
			examples: []string{"licensehook quarantine body 1798881304118262 > body.json"}, arg: "id",
		}.body(),
		rpc{
			use: "release ID", short: "Check an entry again and admit it", method: pb.QuarantineService_ReleaseQuarantine_FullMethodName,
			long:     "Release an entry.\n\n" + releasing,
			examples: []string{`licensehook quarantine release 1798881304118262 --note "clock fixed"`},
			arg:      "id", flags: []fieldFlag{optionalNote},
		}.record(),
		rpc{
			use: "dismiss ID", short: "Close an entry without admitting it", method: pb.QuarantineService_DismissQuarantine_FullMethodName,
			examples: []string{`licensehook quarantine dismiss 1798881304118262 --note "sandbox event"`},
			arg:      "id", flags: []fieldFlag{optionalNote},
		}.record(),
		answer(rpc{
			use: "erase ID", short: "Remove an entry's body for good, and dismiss it", method: pb.QuarantineService_EraseQuarantineBody_FullMethodName,
			examples: []string{`licensehook quarantine erase 1798881304118262 --note "erasure request 2026-118"`},
			arg:      "id", flags: []fieldFlag{requiredNote}, confirm: "Erase the body of entry %s for good?",
		}, printErased[*pb.EraseQuarantineBodyResponse]),
		rpc{
			use: "release-all", short: "Release every open entry that the filters match",
			method: pb.QuarantineService_BulkReleaseQuarantine_FullMethodName,
			long:   "Release every open entry that the filters match, oldest first.\n\n" + releasing,
			examples: []string{
				`licensehook quarantine release-all --reason stale_timestamp --note "clock fixed"`,
				"licensehook quarantine release-all --state open --dry-run",
			},
		}.bulk("entry", "entries", "Release", filters(allOpen)...),
		rpc{
			use: "dismiss-all", short: "Dismiss every open entry that the filters match",
			method:   pb.QuarantineService_BulkDismissQuarantine_FullMethodName,
			long:     "Dismiss every open entry that the filters match.",
			examples: []string{`licensehook quarantine dismiss-all --reason environment_mismatch --note "sandbox events"`},
		}.bulk("entry", "entries", "Dismiss", filters(allOpen)...),
	)
}
