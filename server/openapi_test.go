package server_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi2"
	"github.com/getkin/kin-openapi/openapi2conv"
	"github.com/getkin/kin-openapi/openapi3"

	"github.com/licensehook/licensehook/server/internal/config"
)

// descriptions are both files as the server hands them out. A field that they do not have fails a reply.
func (r *rig) descriptions() []*openapi3.T {
	served := func(path string) []byte { return []byte(r.do(r.as("").consoleRequest(http.MethodGet, path, "")).body) }
	v3, err := openapi3.NewLoader().LoadFromData(served("/openapi.json"))
	r.ok(err)
	var swagger openapi2.T
	r.ok(json.Unmarshal(served("/swagger.json"), &swagger))
	v2, err := openapi2conv.ToV3(&swagger)
	r.ok(err)
	for _, doc := range []*openapi3.T{v3, v2} {
		r.ok(doc.Validate(r.t.Context()))
		for _, schema := range doc.Components.Schemas {
			if len(schema.Value.Properties) > 0 && schema.Value.AdditionalProperties.Schema == nil {
				schema.Value.AdditionalProperties.Has = new(false)
			}
		}
	}
	return []*openapi3.T{v3, v2}
}

func TestEveryRoutesRealReplyFitsBothDescriptions(t *testing.T) {
	r := newRig(t, func(c *config.Config) { c.Queues["old"] = config.DefaultQueue() })
	reads, docs, unseen := r.seed(), r.descriptions(), maps.Clone(rpcs())
	r.overREST = true
	fits := func(rpc string, request fields) reply {
		t.Helper()
		got := r.call(rpc, request)
		delete(unseen, rpc)
		for _, doc := range docs {
			schema := doc.Paths.Value(routes()[rpc].path).GetOperation(routes()[rpc].method).Responses.Status(http.StatusOK).Value.Content["application/json"].Schema
			if err := schema.Value.VisitJSON(got.Value()); err != nil {
				t.Errorf("%s: %.400v", rpc, err)
			}
		}
		return got
	}
	noted := func(request fields) fields {
		request = maps.Clone(request)
		request["note"] = "why"
		return request
	}
	for rpc, request := range reads {
		fits(rpc, request)
	}
	license, queue, event, entry, item := reads["GetLicense"], fields{"queue": "default"}, reads["GetEvent"], reads["GetQuarantineEntry"], reads["GetWorkItem"]
	fits("GetLicense", license).has(fields{"expires_at": nil})
	for _, rpc := range []string{"GetStatistics", "GetCaller", "SignIn", "SignOut", "CreateSignInLink", "ListAudit", "ReconcileAll"} {
		fits(rpc, nil)
	}
	token := fields{"id": fits("CreateToken", fields{"name": "n", "role": "ROLE_VIEWER"}).text("token.id")}
	fits("ListTokens", nil)
	fits("ExpireToken", token)
	fits("RevokeToken", token)
	fits("GetEventBody", event)
	fits("GetQuarantineBody", entry)
	fits("DismissQuarantine", noted(entry))
	fits("ReleaseQuarantine", entry)
	fits("BulkReleaseQuarantine", fields{"filter": fields{"event_id": "e"}, "dry_run": true})
	fits("BulkDismissQuarantine", fields{"filter": fields{"event_id": "e"}, "dry_run": true})
	fits("RetryWorkItem", item)
	lease := fits("LeaseWork", queue).at("items.0").lease()
	for _, rpc := range []string{"ExtendWork", "HandBackWork", "FailWork", "CompleteWork"} {
		fits(rpc, lease)
	}
	fits("PauseQueue", queue)
	fits("ResumeQueue", queue)
	fits("BackfillQueue", fields{"queue": "default", "dry_run": true})
	fits("BulkReplayEvents", fields{"queue": "default", "filter": license, "dry_run": true})
	fits("BulkRetryWork", fields{"filter": queue, "dry_run": true})
	fits("BulkCancelWork", fields{"filter": queue, "dry_run": true})
	fits("CancelWorkItem", fields{"id": fits("ReplayEvent", fields{"event_id": "evt_held", "queue": "default"}).text("id")})
	r.reload(func(c *config.Config) { delete(c.Queues, "old") })
	fits("DeleteQueue", fields{"queue": "old", "note": "why"})

	begun := fits("BeginOperation", fields{"license_id": "lic_1", "effect": "gift", "once": true})
	fits("ExtendOperation", fields{"token": begun.text("token")})
	fits("FinishOperation", fields{"token": begun.text("token"), "outcome": "OUTCOME_UNKNOWN"})
	fits("ResolveOperation", fields{"id": begun.text("operation.id"), "outcome": "OUTCOME_SUCCEEDED", "note": "why"})
	fits("RecordOperation", fields{"license_id": "lic_1", "effect": "card", "once": true, "note": "why"})
	fits("PutMapping", fields{"license_id": "lic_1", "order_id": "o-2", "customer_id": "ann", "replace": true})
	fits("DetachOperation", fields{"id": begun.text("operation.id"), "license_id": "lic_1", "note": "why"})
	fits("ImportMappings", fields{"rows": []fields{{"license_id": "lic_2", "order_id": "o"}}})
	r.await("GetLicense", fields{"license_id": "lic_2"}, fields{"can_retire": true})
	fits("RetireLicense", fields{"license_id": "lic_2", "note": "why"})
	fits("Reconcile", license)

	customer := fields{"customer_id": "ann"}
	fits("GetCustomer", customer)
	fits("GetCustomerTimeline", customer)
	fits("ExportCustomer", customer)
	erasable := func() {
		for r.call("ListWorkItems", fields{"state": "WORK_STATE_READY"}).Get("items.#").Int() > 0 {
			r.complete(r.lease())
		}
	}
	erasable()
	fits("EraseQuarantineBody", noted(entry))
	fits("EraseEventBody", noted(event))
	fits("EraseCustomer", noted(customer))
	erasable()
	fits("EraseLicense", noted(license))
	fits("DeleteMapping", license)
	// It needs a restore, and its reply has no field.
	delete(unseen, "ConfirmRestore")
	if len(unseen) > 0 {
		t.Errorf("these were not called: %v", slices.Collect(maps.Keys(unseen)))
	}
}

func TestTheManualListsEveryRouteWithItsLeastRoles(t *testing.T) {
	manual, err := os.ReadFile("../docs/api.md")
	if err != nil {
		t.Fatal(err)
	}
	least := strings.NewReplacer("viewer support", "viewer", " operator admin", "", "operator admin", "operator", " ", ", ")
	for roles, names := range rpcsByRoles {
		for name := range strings.FieldsSeq(names) {
			if row := fmt.Sprintf("| `%s` | `%s %s` | %s |", name, routes()[name].method, routes()[name].path, least.Replace(roles)); !strings.Contains(string(manual), row) {
				t.Errorf("the manual lacks %s", row)
			}
		}
	}
}
