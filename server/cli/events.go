package cli

import (
	"github.com/spf13/cobra"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
)

var eventFilters = []fieldFlag{
	optional("type", "type", "only events with this name"), onlyLicense,
	optional("since", "since", "only from this `time` on: 2h, 7d, 2026-03-01, or RFC 3339"),
	optional("until", "until", "only before this `time`"), onlySource,
}

func eventsCommand() *cobra.Command {
	return commandGroup("events", "Read the events that were accepted, and replay them",
		rpc{
			use: "list", short: "List events, newest first", method: pb.InboxService_ListEvents_FullMethodName,
			examples: []string{"licensehook events list --since 2h", "licensehook events list --license lic_4f2a --all --json"},
			flags:    eventFilters,
		}.list("EVENT=event_id", "type", "LICENSE=license_id", "RECEIPTS=receipt_count", "received_at", "source"),
		rpc{
			use: "get EVENT_ID", short: "Show an event and its deliveries", method: pb.InboxService_GetEvent_FullMethodName,
			examples: []string{"licensehook events get evt_91c0"},
			arg:      "event_id", flags: []fieldFlag{whichSource},
		}.record(),
		rpc{
			use: "body EVENT_ID", short: "Print an event's body", method: pb.InboxService_GetEventBody_FullMethodName,
			examples: []string{"licensehook events body evt_91c0 > body.json"},
			arg:      "event_id", flags: []fieldFlag{whichSource},
		}.body(),
		answer(rpc{
			use: "erase EVENT_ID", short: "Remove an event's body for good", method: pb.InboxService_EraseEventBody_FullMethodName,
			examples: []string{`licensehook events erase evt_91c0 --note "erasure request 2026-118"`},
			arg:      "event_id", flags: []fieldFlag{requiredNote, whichSource}, confirm: "Erase the body of %s for good?",
		}, printErased[*pb.EraseEventBodyResponse]),
		rpc{
			use: "replay EVENT_ID", short: "Make a new work item for a stored event", method: pb.WorkService_ReplayEvent_FullMethodName,
			long:     "Make a new work item for a stored event, whatever the queue's patterns.\nEffects that the ledger has as done are not repeated.",
			examples: []string{`licensehook events replay evt_91c0 --queue default --note "handler fixed"`},
			arg:      "event_id", flags: []fieldFlag{mandatory("queue", "queue", "the queue that gets the item"), optionalNote, whichSource},
		}.record(),
		rpc{
			use: "replay-all", short: "Replay the events that a filter matches", method: pb.WorkService_BulkReplayEvents_FullMethodName,
			long:     "Make a new work item for each event that a filter matches, oldest first.",
			examples: []string{`licensehook events replay-all --queue receipts --type license.renewed --since 7d --note "handler fixed"`},
			flags:    []fieldFlag{mandatory("queue", "queue", "the queue that gets the items")},
		}.bulk("event", "events", "Replay", eventFilters...),
	)
}
