package cli

import (
	"github.com/spf13/cobra"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
)

var queueColumns = []string{
	"QUEUE=name", "paused", "waiting", "ready", "leased", "done", "dead", "cancelled", "oldest_ready_at", "last_lease_at", "events",
}

func queuesCommand() *cobra.Command {
	return commandGroup("queues", "List, pause, resume, backfill and delete queues",
		rpc{
			use: "list", short: "List the queues with their counts", method: pb.WorkService_ListQueues_FullMethodName,
			examples: []string{"licensehook queues list"}, flags: []fieldFlag{onlySource},
		}.list(queueColumns...),
		answer(rpc{
			use: "pause QUEUE", short: "Stop new leases from a queue", method: pb.WorkService_PauseQueue_FullMethodName,
			examples: []string{`licensehook queues pause default --note "shop database move"`},
			arg:      "queue", flags: []fieldFlag{optionalNote},
		}, func(s *session, queue *pb.Queue) {
			s.out.line("Paused %s. It still takes items, and running leases go on.", queue.Name)
		}),
		answer(rpc{
			use: "resume QUEUE", short: "End a queue's pause", method: pb.WorkService_ResumeQueue_FullMethodName,
			examples: []string{"licensehook queues resume default"},
			arg:      "queue", flags: []fieldFlag{optionalNote},
		}, func(s *session, queue *pb.Queue) { s.out.line("Resumed %s.", queue.Name) }),
		rpc{
			use: "backfill QUEUE", short: "Give a queue an item for every known license", method: pb.WorkService_BackfillQueue_FullMethodName,
			long:     "Give a queue an item for every license whose state is stored, imported ones\nincluded. It makes no call to the vendor.",
			examples: []string{`licensehook queues backfill search --note "new search index"`},
			arg:      "queue", flags: []fieldFlag{onlySource},
		}.bulk("license", "licenses", "Make an item for"),
		rpc{
			use: "delete QUEUE", short: "Forget a queue that is no longer configured", method: pb.WorkService_DeleteQueue_FullMethodName,
			long:     "Forget a queue that is no longer configured, with all its items.",
			examples: []string{`licensehook queues delete old-crm --note "the CRM is gone"`},
			arg:      "queue",
		}.bulk("item", "items", "Delete the queue, and"),
	)
}
