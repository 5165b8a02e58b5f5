package server_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/simulator"
)

// longPoll returns once the server has a waiting LeaseWork, which must be the queue's first.
func (r *rig) longPoll(worker *rig) <-chan reply {
	r.t.Helper()
	answer := make(chan reply, 1)
	go func() { answer <- worker.try("LeaseWork", fields{"queue": "default", "wait": "300s"}) }()
	r.await("ListQueues", nil, fields{"queues.0.last_lease_at": anything})
	return answer
}

func TestAnItemWaitsForItsMappingAndThenWakesAWorker(t *testing.T) {
	r := newRig(t)
	waiting := r.longPoll(r)
	created := r.event(r.Sim.Create(simulator.License{}))
	id := created.License.ID
	r.await("GetLicense", fields{"license_id": id}, fields{"access": "ACCESS_GRANTED"})
	r.call("ListWorkItems", nil).has(fields{"items.0.state": "WORK_STATE_WAITING", "items.0.wait_reason": "WAIT_REASON_MAPPING"})
	r.call("PutMapping", fields{"license_id": id, "order_id": "o-1"})
	(<-waiting).has(fields{"items.0.event.event_id": created.ID, "items.0.mapping.order_id": "o-1"})
}

func TestAReplacedLeaseChangesNothing(t *testing.T) {
	r := newRig(t)
	r.accept(madeUp("evt_1", "order.paid", ""))
	first := r.call("LeaseWork", fields{"queue": "default", "lease_duration": "1s"}).at("items.0")
	second := r.lease().has(fields{"id": first.text("id"), "attempt": 2})
	for _, state := range []string{"WORK_STATE_LEASED", "WORK_STATE_DONE"} {
		for _, rpc := range []string{"CompleteWork", "FailWork", "ExtendWork", "HandBackWork"} {
			r.call(rpc, first.lease()).has(fields{"lost_lease_tokens.0": first.text("lease_token")})
			r.call("GetWorkItem", fields{"id": first.text("id")}).has(fields{"state": state})
		}
		r.complete(second)
	}
}

func TestAnItemThatKillsItsWorkersEndsDeadWhileOthersFlow(t *testing.T) {
	r := newRig(t, func(c *config.Config) {
		c.Queues["default"].MaxAttempts, c.Queues["default"].RetryDelay = 2, time.Millisecond
	})
	r.accept(madeUp("evt_poison", "order.paid", ""), madeUp("evt_good", "order.paid", ""))
	vanish := fields{"queue": "default", "lease_duration": "1s", "wait": "30s", "max_items": 2, "worker": "doomed"}
	both := r.call("LeaseWork", vanish).has(fields{"items.#.event.event_id": `["evt_poison","evt_good"]`})
	r.complete(both.at("items.1"))
	r.call("LeaseWork", vanish).has(fields{"items.#.event.event_id": `["evt_poison"]`})
	poison := fields{"id": both.text("items.0.id")}
	r.await("GetWorkItem", poison, fields{"state": "WORK_STATE_DEAD", "attempts.#.outcome": `["expired","expired"]`, "attempts.0.worker": "doomed"})

	r.accept(madeUp("evt_later", "order.paid", ""))
	r.complete(r.lease().has(fields{"event.event_id": "evt_later"}))
	r.call("RetryWorkItem", poison)
	r.call("HandBackWork", r.lease().has(fields{"id": poison["id"], "attempt": 1}).lease())
	r.lease().has(fields{"attempt": 1})
}

func TestAPausedQueueTakesItemsAndHandsOutNone(t *testing.T) {
	r := newRig(t)
	queue := fields{"queue": "default"}
	r.call("PauseQueue", queue).has(fields{"paused": true})
	r.accept(madeUp("evt_1", "order.paid", ""))
	r.call("LeaseWork", queue).has(fields{"items.#": 0, "held_reason": containing("paused")})
	r.call("ResumeQueue", queue).has(fields{"paused": false, "ready": 1})
	r.lease()
}

func TestABulkActionNeverTakesAMistakeForEverything(t *testing.T) {
	r := newRig(t)
	r.accept(madeUp("evt_1", "order.paid", ""), madeUp("evt_2", "order.paid", ""))
	r.quarantine(madeUp("evt_3", "order.paid", ""))
	for _, path := range []string{"/v1/work:cancel", "/v1/work:retry", "/v1/quarantine:dismiss", "/v1/quarantine:release"} {
		for body, field := range map[string]string{
			`{"note":"n","filter":{"evnt_id":"evt_1"}}`:                    "evnt_id",
			`{"note":"n","filter":{"source":"default","evnt_id":"evt_1"}}`: "evnt_id",
			`{"note":"n","fitler":{"event_id":"evt_1"}}`:                   "fitler",
			`{"note":"n","filter":{"source":"default"},"dryrun":true}`:     "dryrun",
			`{"note":"n","filter":{"source":"default","state":"ASLEEP"}}`:  "state",
			`{"note":"n","filter":{"event_id":""}}`:                        "filter",
			`{"note":"n"}`:                                                 "filter",
			`{"filter":{"source":"default"}}`:                              "note",
		} {
			r.rest(http.MethodPost, path, body).fails(codes.InvalidArgument, "INVALID_FIELD", field)
		}
		r.rest(http.MethodPost, path+"?dry_run=true", `{"note":"n","filter":{"source":"default"}}`).fails(codes.InvalidArgument, "INVALID_FIELD", "query")
	}
	r.call("BulkCancelWork", fields{"filter": fields{"queue": "default"}, "dry_run": true}).has(fields{"matched": 2, "changed": 0})
	r.call("BulkCancelWork", fields{"filter": fields{"event_id": "evt_1"}, "note": "n"}).has(fields{"matched": 1, "changed": 1})
	r.call("GetStatus", nil).has(fields{"queues.0.ready": 1, "queues.0.cancelled": 1, "sources.0.open_quarantine": 1})
}

func TestPollingDuringIntakeSeesSteadyPagesAndExactCounts(t *testing.T) {
	const events, senders = 3000, 20
	r := newRig(t)
	r.overREST = true
	var sending sync.WaitGroup
	for sender := range senders {
		sending.Go(func() {
			for i := sender; i < events; i += senders {
				r.accept(madeUp(fmt.Sprint("evt_", i), "order.paid", ""))
			}
		})
	}
	defer sending.Wait()
	for stored := int64(0); stored < events && !t.Failed(); {
		for _, rpc := range []string{"GetStatistics", "ListWorkItems", "ListQueues", "ListQuarantine", "ListLicenses"} {
			r.call(rpc, nil)
		}
		stored = r.call("GetStatus", nil).Get("sources.0.events").Int()
		seen := map[string]bool{}
		for next, more := "", true; more; more = next != "" {
			page := r.call("ListEvents", fields{"page_size": 700, "page_token": next})
			for _, id := range page.Get("events.#.event_id").Array() {
				if seen[id.Str] {
					t.Fatalf("%s is on two pages", id.Str)
				}
				seen[id.Str] = true
			}
			next = page.text("next_page_token")
		}
		if int64(len(seen)) < stored {
			t.Fatalf("the pages hold %d events of %d", len(seen), stored)
		}
	}
	r.call("GetStatus", nil).has(fields{"sources.0.events": events, "queues.0.ready": events})
}
