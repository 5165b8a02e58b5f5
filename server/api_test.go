package server_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	health "google.golang.org/grpc/health/grpc_health_v1"
	reflection "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/licensehook/licensehook/server/simulator"
)

func TestTheFixedRoutesStayFixed(t *testing.T) {
	for rpc, want := range map[string]string{
		"InboxService.ListEvents": "GET /v1/events", "InboxService.GetEvent": "GET /v1/events/{event_id}",
		"InboxService.GetEventBody": "GET /v1/events/{event_id}/body", "WorkService.LeaseWork": "POST /v1/queues/{queue}/work:lease",
		"WorkService.CompleteWork": "POST /v1/work:complete", "WorkService.ListWorkItems": "GET /v1/work",
		"QuarantineService.ListQuarantine": "GET /v1/quarantine", "QuarantineService.ReleaseQuarantine": "POST /v1/quarantine/{id}:release",
		"MappingService.PutMapping": "PUT /v1/mappings/{license_id}", "MappingService.GetMapping": "GET /v1/mappings/{license_id}",
		"LicenseService.GetLicense": "GET /v1/licenses/{license_id}", "LicenseService.Reconcile": "POST /v1/licenses/{license_id}:reconcile",
		"OperationService.BeginOperation": "POST /v1/operations:begin", "OperationService.FinishOperation": "POST /v1/operations:finish",
	} {
		_, name, _ := strings.Cut(rpc, ".")
		if to := routes()[name]; to.method+" "+to.path != want || string(rpcs()[name].FullName()) != "licensehook.v1."+rpc {
			t.Errorf("%s is at %v, want %s", rpc, to, want)
		}
	}
}

func TestAPurchaseGoesThroughTheFixedFieldsWhateverItsIDs(t *testing.T) {
	overBoth(t, func(_ *testing.T, r *rig) {
		for _, id := range []string{"plain", "a:b", "a:reconcile", "a/body", "100%", "%2F", "a b+c", "🎉?#"} {
			r.Sim.Put(simulator.License{ID: id})
			event, license := fields{"event_id": id}, fields{"license_id": id}
			entry := r.quarantine(madeUp(id, "license.created", id))
			r.call("ListQuarantine", nil).at("entries.0").has(fields{"id": entry, "reason": "QUARANTINE_REASON_HEADER_MISMATCH", "event_id": id})
			r.call("ReleaseQuarantine", fields{"id": entry, "note": "n"})
			r.call("ListEvents", license).has(fields{"events.0.event_id": id, "next_page_token": nil})
			r.call("GetEvent", event).has(fields{"event_id": id, "type": "license.created", "license_id": id, "receipt_count": 1})
			mapping := fields{"license_id": id, "order_id": id, "line_id": "1", "customer_id": "c"}
			r.call("PutMapping", mapping)
			r.call("GetMapping", license).has(mapping)
			item := r.call("LeaseWork", fields{"queue": "default", "max_items": 1, "lease_duration": "60s", "wait": "30s"}).at("items.0").
				has(fields{"event.event_id": id, "body": r.call("GetEventBody", event).text("body"), "mapping.order_id": id, "license.license_id": id})
			for _, rpc := range []string{"Reconcile", "GetLicense"} {
				r.call(rpc, license).has(fields{"status": "active", "access": "ACCESS_GRANTED", "version": item.text("license.version"), "stale": false})
			}
			begun := r.call("BeginOperation", fields{"license_id": id, "effect": "e", "reference": "r", "lease_duration": "60s"}).has(fields{"decision": "DECISION_PROCEED"})
			r.call("FinishOperation", fields{"token": begun.text("token"), "outcome": "OUTCOME_SUCCEEDED", "result": "ok"})
			r.complete(item)
			r.call("ListWorkItems", event).at("items.0").has(fields{"id": item.text("id"), "state": "WORK_STATE_DONE", "event.event_id": id})
		}
	})
}

func TestAPathMayEscapeOnlyWhatItMust(t *testing.T) {
	r := newRig(t)
	r.accept(madeUp("🎉/1", "order.paid", ""))
	request := r.consoleRequest(http.MethodGet, "", "")
	request.URL.Opaque = "/v1/events/🎉%2F1"
	r.toReply("the event", r.do(request)).has(fields{"event_id": "🎉/1"})
}

func TestHealthAndReflectionNeedNoToken(t *testing.T) {
	r := newRig(t)
	got, err := health.NewHealthClient(r.conn).Check(t.Context(), &health.HealthCheckRequest{})
	if err != nil || got.Status != health.HealthCheckResponse_SERVING {
		t.Errorf("health: %v, %v", got, err)
	}
	// The two versions have the same messages.
	for _, version := range []string{"v1", "v1alpha"} {
		stream, err := r.conn.NewStream(t.Context(), &reflection.ServerReflection_ServiceDesc.Streams[0], "/grpc.reflection."+version+".ServerReflection/ServerReflectionInfo")
		r.ok(err)
		r.ok(stream.SendMsg(&reflection.ServerReflectionRequest{MessageRequest: &reflection.ServerReflectionRequest_ListServices{}}))
		var services reflection.ServerReflectionResponse
		r.ok(stream.RecvMsg(&services))
		for _, method := range rpcs() {
			if name := string(method.Parent().FullName()); !strings.Contains(services.String(), name) {
				t.Errorf("%s does not list %s", version, name)
			}
		}
	}
}

func TestABadFieldOrOnePastItsLimitIsNamed(t *testing.T) {
	overBoth(t, func(_ *testing.T, r *rig) {
		for _, c := range []struct {
			rpc, field string
			value      any
			rest       fields
		}{
			{"ListEvents", "page_size", 1001, fields{}},
			{"ListEvents", "page_size", -1, fields{}},
			{"ListEvents", "page_token", "junk", fields{}},
			{"GetEvent", "event_id", strings.Repeat("x", 257), fields{}},
			{"GetLicense", "license_id", "a\x00b", fields{}},
			{"LeaseWork", "lease_duration", "0.5s", fields{"queue": "default"}},
			{"LeaseWork", "wait", "301s", fields{"queue": "default"}},
			{"LeaseWork", "max_items", 1001, fields{"queue": "default"}},
			{"CompleteWork", "lease_tokens", make([]string, 1001), fields{}},
			{"PutMapping", "note", strings.Repeat("x", 2001), fields{"license_id": "l"}},
			{"BeginOperation", "reference", "", fields{"license_id": "l", "effect": "e"}},
			{"FinishOperation", "outcome", 99, fields{"token": "t"}},
			{"FinishOperation", "result", strings.Repeat("x", 16<<10+1), fields{"token": "t", "outcome": 1}},
		} {
			c.rest[c.field] = c.value
			r.try(c.rpc, c.rest).fails(codes.InvalidArgument, "INVALID_FIELD", c.field)
		}
	})
}

func TestWhatTheServerDoesNotKnowIsRefusedWithAReason(t *testing.T) {
	r := newRig(t)
	for name, method := range rpcs() {
		in := dynamicpb.NewMessage(method.Input())
		in.SetUnknown([]byte{0xf8, 0x06, 1})
		r.invoke(method, in).fails(codes.InvalidArgument, "INVALID_FIELD", "111")
		if to := routes()[name]; to.method == http.MethodPost || to.method == http.MethodPut {
			r.rest(to.method, placeholder.ReplaceAllString(to.path, "1"), `{"novel":1}`).fails(codes.InvalidArgument, "INVALID_FIELD", "novel")
		}
	}
	r.rest(http.MethodGet, "/v1/events?licence_id=l", "").fails(codes.InvalidArgument, "INVALID_FIELD", "licence_id")
	r.rest(http.MethodGet, "/v1/events", `{"license_id":"l"}`).fails(codes.InvalidArgument, "INVALID_FIELD", "query string")
	r.rest(http.MethodGet, "/v1/nothing", "").fails(codes.NotFound, "NO_SUCH_ROUTE")
	r.rest(http.MethodPost, "/v1/events", "").fails(codes.Unimplemented, "WRONG_METHOD")
}

func TestADeliveryPastALimitIsRefused(t *testing.T) {
	r := newRig(t)
	for depth, want := range map[int]int{64: 204, 65: 400} {
		r.answers(want, r.signed(withBody(madeUp(fmt.Sprint(depth), "x", ""), "{}", strings.Repeat("[", depth-1)+strings.Repeat("]", depth-1))))
	}
	for length, want := range map[int]int{256: 204, 257: 400} {
		r.answers(want, r.signed(madeUp(strings.Repeat("x", length), "x", "")))
	}
	request := r.signed(madeUp("evt_1", "x", ""))
	request.Header.Set("X-Padding", strings.Repeat("x", 32<<10))
	if got := r.do(request).status; got != http.StatusRequestHeaderFieldsTooLarge {
		t.Errorf("large headers got %d", got)
	}
}
