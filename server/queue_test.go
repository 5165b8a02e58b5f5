package server_test

import (
	"fmt"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/simulator"
)

func TestABackfillBringsImportedLicensesInPartsWithOneItemEach(t *testing.T) {
	r := newRig(t)
	var rows []fields
	for i := range 600 {
		rows = append(rows, fields{"license_id": r.Sim.Put(simulator.License{}).ID, "order_id": fmt.Sprint(i)})
	}
	r.call("ImportMappings", fields{"rows": rows})
	r.reload(func(c *config.Config) { c.Queues["new"] = config.DefaultQueue() })
	r.await("BackfillQueue", fields{"queue": "new", "dry_run": true}, fields{"matched": 600, "changed": 0, "warning": containing("once")})
	r.try("BackfillQueue", fields{"queue": "new"}).fails(codes.InvalidArgument, "INVALID_FIELD", "note")

	first := r.call("BackfillQueue", fields{"queue": "new", "note": "why", "steps": 1}).has(fields{"changed": 500})
	r.call("BackfillQueue", fields{"queue": "new", "note": "why", "resume_token": first.text("resume_token")}).has(fields{"changed": 100, "resume_token": ""})
	r.call("BackfillQueue", fields{"queue": "new", "note": "again"}).has(fields{"matched": 600, "changed": 0})
	r.call("ListAudit", fields{"target": "new"}).has(fields{"entries.#": 3, "entries.1.detail": "changed 100"})
	r.call("LeaseWork", fields{"queue": "new", "max_items": 1000}).has(fields{"items.#": 600, "items.0.license.access": "ACCESS_GRANTED"})
	r.nothingToLease()
}

func TestEventsAreReplayedInOrderAndAnOldQueueIsForgotten(t *testing.T) {
	overBoth(t, func(t *testing.T, r *rig) {
		id := r.purchase(simulator.License{})
		r.accept(madeUp("evt_1", "license.renewed", id), madeUp("evt_2", "order.paid", ""), madeUp("evt_3", "license.renewed", id))
		r.reload(func(c *config.Config) { c.Queues["new"] = config.DefaultQueue() })
		r.try("BulkReplayEvents", fields{"queue": "new", "note": "why"}).fails(codes.InvalidArgument, "INVALID_FIELD", "filter")
		r.call("BulkReplayEvents", fields{"queue": "new", "filter": fields{"type": "license.renewed"}, "note": "why"}).has(fields{"changed": 2})
		r.call("ListWorkItems", fields{"queue": "new"}).has(fields{`items.#(event.event_id!="")#.event.event_id`: `["evt_3","evt_1"]`})

		r.try("DeleteQueue", fields{"queue": "new", "note": "why"}).fails(codes.FailedPrecondition, "QUEUE_CONFIGURED")
		r.complete(r.call("LeaseWork", fields{"queue": "new", "wait": "30s"}).at("items.0"))
		r.reload(func(c *config.Config) { delete(c.Queues, "new") })
		r.call("DeleteQueue", fields{"queue": "new", "note": "why"})
		r.call("ListQueues", nil).has(fields{"queues.#": 1})
		r.call("ListWorkItems", nil).has(fields{"items.#": 4})
	})
}
