package server_test

import (
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/licensehook/licensehook/server/simulator"
)

func TestAnEffectIsOneOperationByOrderLineOrByLicense(t *testing.T) {
	r := newRig(t)
	id := r.purchase(simulator.License{})
	byLicense := fields{"license_id": id, "effect": "email", "once": true}
	shop := r.call("BeginOperation", fields{"order_id": "order of " + id, "line_id": "1", "effect": "email", "once": true}).has(fields{"decision": "DECISION_PROCEED"})
	r.call("BeginOperation", byLicense).has(fields{"decision": "DECISION_BUSY", "token": nil})
	r.call("FinishOperation", fields{"token": shop.text("token"), "outcome": "OUTCOME_SUCCEEDED", "result": "sent"})
	r.call("BeginOperation", byLicense).has(fields{"decision": "DECISION_DONE", "result": "sent", "finished_at": anything})

	moved := fields{"license_id": id, "order_id": "another", "line_id": "2"}
	r.try("PutMapping", moved).fails(codes.AlreadyExists, "MAPPING_EXISTS", "replace")
	moved["replace"] = true
	r.call("PutMapping", moved)
	r.call("BeginOperation", byLicense).has(fields{"decision": "DECISION_DONE"})
	r.call("ListOperations", nil).has(fields{"operations.#": 1})
	r.call("BeginOperation", fields{"license_id": id, "effect": "email", "reference": "next year"}).has(fields{"decision": "DECISION_PROCEED"})
}

func TestALateReportDoesNotTakeAnOperationFromItsNewHolder(t *testing.T) {
	r := newRig(t)
	effect := fields{"order_id": "o-1", "line_id": "1", "effect": "renew", "reference": "INV-1", "lease_duration": "1s"}
	a := r.call("BeginOperation", effect)
	operation := fields{"id": a.text("operation.id")}
	r.await("GetOperation", operation, fields{"state": "OPERATION_STATE_UNCERTAIN"})
	delete(effect, "lease_duration")
	r.call("BeginOperation", effect).has(fields{"decision": "DECISION_UNCERTAIN"})
	r.call("ResolveOperation", fields{"id": operation["id"], "outcome": "OUTCOME_NOT_PERFORMED", "note": "not at the vendor"})
	b := r.call("BeginOperation", effect).has(fields{"decision": "DECISION_PROCEED"})

	r.call("FinishOperation", fields{"token": a.text("token"), "outcome": "OUTCOME_NOT_PERFORMED"}).has(fields{"lost": true, "operation.state": "OPERATION_STATE_HELD"})
	r.call("BeginOperation", effect).has(fields{"decision": "DECISION_BUSY"})
	r.call("FinishOperation", fields{"token": b.text("token"), "outcome": "OUTCOME_SUCCEEDED"}).has(fields{"lost": false, "operation.state": "OPERATION_STATE_SUCCEEDED"})
}

func TestAnItemWaitsForItsUncertainOperation(t *testing.T) {
	r := newRig(t)
	operation := r.doubt("renew")
	r.accept(madeUp("evt_1", "order.paid", ""))
	effect := fields{"order_id": "o-1", "line_id": "1", "effect": "renew", "once": true, "lease_token": r.lease().text("lease_token")}
	r.call("BeginOperation", effect).has(fields{"decision": "DECISION_UNCERTAIN"})
	r.call("ListWorkItems", nil).has(fields{"items.0.wait_reason": "WAIT_REASON_OPERATION", "items.0.operation_id": operation})
	r.nothingToLease()

	r.call("ResolveOperation", fields{"id": operation, "outcome": "OUTCOME_SUCCEEDED", "note": "found it", "license_id": "lic_new"})
	r.call("GetMapping", fields{"license_id": "lic_new"}).has(fields{"order_id": "o-1", "line_id": "1"})
	effect["lease_token"] = r.lease().text("lease_token")
	r.call("BeginOperation", effect).has(fields{"decision": "DECISION_DONE"})
}

func TestBeginRepeatedAfterALostReplyGivesTheSameToken(t *testing.T) {
	r := newRig(t)
	effect := fields{"order_id": "o-1", "line_id": "1", "effect": "email", "once": true, "request_id": "try-1", "idempotent": true}
	token := r.call("BeginOperation", effect).text("token")
	r.call("BeginOperation", effect).has(fields{"decision": "DECISION_PROCEED", "token": token})
	r.call("FinishOperation", fields{"token": token, "outcome": "OUTCOME_UNKNOWN"}).has(fields{"operation.state": "OPERATION_STATE_REOPENED"})
	effect["request_id"] = "try-2"
	r.call("BeginOperation", effect).has(fields{"decision": "DECISION_PROCEED"})
}
