package server_test

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/simulator"
)

var placeholder = regexp.MustCompile(`\{(\w+)\}`)

// Written apart from the server's own policy, so that a change to either is noticed.
var rpcsByRoles = map[string]string{
	"viewer support worker operator admin": "GetLicense GetMapping ListMappings GetOperation ListOperations GetCaller SignOut GetCustomer",
	"viewer support operator admin": `ListEvents GetEvent ListWorkItems GetWorkItem ListQueues ListQuarantine GetQuarantineEntry ListLicenses
		GetStatus GetStatistics Search GetTimeline GetCustomerTimeline SignIn CreateSignInLink`,
	"worker operator admin": `LeaseWork ExtendWork CompleteWork FailWork HandBackWork
		BeginOperation ExtendOperation FinishOperation`,
	"operator admin": `GetEventBody GetQuarantineBody CancelWorkItem BulkRetryWork BulkCancelWork ReplayEvent PauseQueue ResumeQueue
		ReleaseQuarantine DismissQuarantine BulkReleaseQuarantine BulkDismissQuarantine ResolveOperation RecordOperation
		EraseEventBody EraseQuarantineBody DetachOperation RetireLicense ImportMappings ReconcileAll EraseLicense ConfirmRestore ListAudit
		BackfillQueue BulkReplayEvents DeleteQueue ExportCustomer EraseCustomer`,
	"support worker operator admin": "PutMapping DeleteMapping Reconcile",
	"support operator admin":        "RetryWorkItem",
	"admin":                         "CreateToken ListTokens ExpireToken RevokeToken",
}

func TestEveryRPCHasARouteAndIsOpenOnlyToItsRoles(t *testing.T) {
	overBoth(t, func(t *testing.T, r *rig) {
		allowed := map[string]string{}
		for roles, names := range rpcsByRoles {
			for _, name := range strings.Fields(names) {
				allowed[name] = roles
			}
		}
		for _, role := range []string{"viewer", "support", "worker", "operator", "admin"} {
			caller, _ := r.asNew(role, nil)
			for name := range rpcs() {
				if allowed[name] == "" || routes()[name].path == "" {
					t.Fatalf("%s needs roles in this test, and a REST route", name)
				}
				request := fields{}
				for _, field := range placeholder.FindAllStringSubmatch(routes()[name].path, -1) {
					request[field[1]] = "1"
				}
				r.as("").try(name, request).fails(codes.Unauthenticated, "TOKEN_MISSING")
				r.as("lht_wrong").try(name, request).fails(codes.Unauthenticated, "TOKEN_INVALID")
				got := caller.try(name, request)
				if !strings.Contains(allowed[name], role) {
					got.fails(codes.PermissionDenied, "NOT_ALLOWED", name)
				} else if got.code != codes.OK && (got.reason == "" || got.reason == "NO_SUCH_ROUTE" ||
					!slices.Contains([]codes.Code{codes.InvalidArgument, codes.NotFound, codes.FailedPrecondition}, got.code)) {
					t.Errorf("as %s: %v", role, got)
				}
			}
		}
	})
}

// seed makes a record of each kind in the default source, with "PRIVATE" in all that a viewer may
// not see, and returns the requests that read them.
func (r *rig) seed() map[string]fields {
	id := r.purchase(simulator.License{ID: "lic_1", Customer: simulator.Customer{ID: "cus_1", Name: "PRIVATE name", Email: "PRIVATE@example.com"}})
	r.call("PutMapping", fields{"license_id": id, "source": "default", "order_id": "o-1", "line_id": "1", "note": "PRIVATE note", "replace": true})
	item, operation := r.kill("PRIVATE error"), r.doubt("email")
	r.call("ResolveOperation", fields{"id": operation, "outcome": "OUTCOME_SUCCEEDED", "result": "PRIVATE result", "note": "PRIVATE finding"})
	entry := r.quarantine(withBody(madeUp("evt_held", "order.paid", ""), "{}", `"PRIVATE payload"`))
	license := fields{"license_id": id}
	return map[string]fields{
		"ListEvents": nil, "ListWorkItems": nil, "ListQuarantine": nil, "ListMappings": nil, "ListLicenses": nil, "ListOperations": nil,
		"GetStatus": nil, "ListQueues": nil, "Search": {"query": id}, "GetEvent": {"event_id": r.call("ListEvents", nil).text("events.0.event_id")},
		"GetWorkItem": {"id": item}, "GetQuarantineEntry": {"id": entry}, "GetOperation": {"id": operation},
		"GetLicense": license, "GetMapping": license, "GetTimeline": license,
	}
}

func TestViewersAndLogsGetNoDetailsAndNobodyGetsSecrets(t *testing.T) {
	r := newRig(t, func(c *config.Config) { c.LogLevel = -4 })
	viewer, _ := r.asNew("viewer", nil)
	var seen, all string
	for rpc, request := range r.seed() {
		seen, all = seen+viewer.call(rpc, request).Raw, all+r.call(rpc, request).Raw
	}
	viewer.call("Search", fields{"query": "PRIVATE@example.com"}).has(fields{"hits.#": 0})
	r.call("Search", fields{"query": "PRIVATE@example.com"}).has(fields{"hits.#": 1})
	r.as("lht_mistyped").try("GetCaller", nil).fails(codes.Unauthenticated, "TOKEN_INVALID")
	all += r.call("ListTokens", nil).Raw + r.call("ListAudit", nil).Raw
	seen += r.Log() + viewer.do(viewer.consoleRequest(http.MethodGet, "/metrics", "")).body
	if leak := regexp.MustCompile(`.{0,60}PRIVATE.{0,20}`).FindString(seen); leak != "" {
		t.Errorf("a viewer or the log got %s", leak)
	}
	for _, detail := range []string{"name", "note", "error", "result", "finding"} {
		if !strings.Contains(all, "PRIVATE "+detail) {
			t.Errorf("an admin does not see the %s", detail)
		}
	}
	for _, secret := range []string{r.token, viewer.token, "lht_mistyped", string(r.Config.Endpoints["default"].Secrets[0]), r.Sim.APIKey(), "PRIVATE payload"} {
		if strings.Contains(seen+all, secret) {
			t.Errorf("%q is in a reply or the log", secret)
		}
	}
}

func TestABoundTokenReachesNothingElse(t *testing.T) {
	r := newRig(t, func(c *config.Config) { c.Queues["other"] = config.DefaultQueue() })
	reads := r.seed()
	r.addShop()
	bound, _ := r.asNew("operator", fields{"source": "shop"})
	for rpc, like := range map[string]string{
		"RetryWorkItem": "GetWorkItem", "CancelWorkItem": "GetWorkItem", "GetEventBody": "GetEvent", "DeleteMapping": "GetMapping",
		"GetQuarantineBody": "GetQuarantineEntry", "ReleaseQuarantine": "GetQuarantineEntry", "DismissQuarantine": "GetQuarantineEntry",
	} {
		reads[rpc] = reads[like]
	}
	reads["ResolveOperation"] = fields{"id": reads["GetOperation"]["id"], "outcome": "OUTCOME_SUCCEEDED", "note": "n"}
	reads["ListAudit"] = nil
	for rpc, request := range reads {
		got := bound.try(rpc, request)
		if named := request != nil && rpc != "Search"; named != (got.code == codes.NotFound) || strings.Contains(got.Raw, `"source":"default"`) {
			t.Error(got)
		}
	}
	bound.try("ListEvents", fields{"source": "default"}).fails(codes.PermissionDenied, "NOT_ALLOWED")
	bound.try("PauseQueue", fields{"queue": "default"}).fails(codes.PermissionDenied, "NOT_ALLOWED")
	bound.rest(http.MethodGet, "/metrics", "").fails(codes.PermissionDenied, "NOT_ALLOWED")
	bound.call("BulkRetryWork", fields{"filter": fields{"queue": "default"}, "note": "n"}).has(fields{"matched": 0})
	bound.call("BulkDismissQuarantine", fields{"filter": fields{"event_id": "evt_held"}, "note": "n"}).has(fields{"matched": 0})

	r.call("RetryWorkItem", reads["GetWorkItem"])
	bound.nothingToLease()
	worker, _ := r.asNew("worker", fields{"queues": []string{"other"}})
	worker.try("LeaseWork", fields{"queue": "default"}).fails(codes.PermissionDenied, "NOT_ALLOWED")
	item := r.lease()
	for _, rpc := range []string{"CompleteWork", "FailWork", "ExtendWork", "HandBackWork"} {
		worker.call(rpc, item.lease()).has(fields{"lost_lease_tokens.#": 1})
		bound.call(rpc, item.lease()).has(fields{"lost_lease_tokens.#": 1})
	}
	worker.call("LeaseWork", fields{"queue": "other"}).has(fields{"items.#": 1})
}

func TestEveryOperatorActionAndBodyReadIsAudited(t *testing.T) {
	r := newRig(t)
	reads := r.seed()
	admin, id := r.asNew("admin", nil)
	_, spare := r.asNew("viewer", nil)
	queue, entry, item := fields{"queue": "default"}, reads["GetQuarantineEntry"], reads["GetWorkItem"]
	audited := func(action, rpc string, request fields) {
		t.Helper()
		admin.call(rpc, request)
		r.call("ListAudit", nil).at("entries.0").has(fields{"action": action, "actor": "a admin", "token_id": id, "note": request["note"]})
	}
	audited("event.read_body", "GetEventBody", reads["GetEvent"])
	audited("quarantine.read_body", "GetQuarantineBody", entry)
	audited("quarantine.dismiss", "DismissQuarantine", fields{"id": entry["id"], "note": "why"})
	audited("quarantine.release", "ReleaseQuarantine", entry)
	for action, rpc := range map[string]string{"quarantine.bulk_release": "BulkReleaseQuarantine", "quarantine.bulk_dismiss": "BulkDismissQuarantine"} {
		r.quarantine(madeUp(rpc, "order.paid", ""))
		audited(action, rpc, fields{"filter": fields{"event_id": rpc}, "note": "why"})
	}
	audited("work.bulk_retry", "BulkRetryWork", fields{"filter": queue, "note": "why"})
	audited("work.cancel", "CancelWorkItem", item)
	audited("work.retry", "RetryWorkItem", item)
	audited("work.lease", "LeaseWork", queue)
	audited("event.replay", "ReplayEvent", fields{"event_id": "evt_held", "queue": "default"})
	audited("work.bulk_cancel", "BulkCancelWork", fields{"filter": queue, "note": "why"})
	audited("queue.pause", "PauseQueue", queue)
	audited("queue.resume", "ResumeQueue", queue)
	audited("operation.resolve", "ResolveOperation", fields{"id": r.doubt("renew"), "outcome": "OUTCOME_SUCCEEDED", "note": "why"})
	audited("operation.record", "RecordOperation", fields{"license_id": "lic_1", "effect": "gift", "once": true, "note": "why"})
	audited("license.reconcile", "Reconcile", reads["GetLicense"])
	audited("license.reconcile_all", "ReconcileAll", nil)
	audited("license.erase", "EraseLicense", fields{"license_id": "lic_1", "note": "why"})
	audited("mapping.delete", "DeleteMapping", reads["GetMapping"])
	audited("mapping.put", "PutMapping", fields{"license_id": "lic_1", "order_id": "o"})
	audited("mapping.import", "ImportMappings", fields{"rows": []fields{{"license_id": "lic_2", "order_id": "o"}}})
	audited("token.create", "CreateToken", fields{"name": "n", "role": "ROLE_VIEWER"})
	audited("token.expire", "ExpireToken", fields{"id": spare})
	audited("token.revoke", "RevokeToken", fields{"id": spare})
}
