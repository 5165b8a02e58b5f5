package server_test

import (
	"net/http"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/licensehook/licensehook/server/simulator"
)

// sell is a purchase by a customer, whose work is then done.
func (r *rig) sell(customer string, l simulator.License) string {
	r.t.Helper()
	created := r.event(r.Sim.Create(l, simulator.Silent))
	r.accept(created)
	r.call("PutMapping", fields{"license_id": created.License.ID, "order_id": "order of " + created.License.ID, "customer_id": customer})
	r.complete(r.lease())
	return created.License.ID
}

func TestACustomerIsGrantedIfAnyLicenseIsElseUnknownIfAnyIs(t *testing.T) {
	overBoth(t, func(t *testing.T, r *rig) {
		const ann = "ann/1 ü"
		is := func(customer, product, access, lastKnown string, licenses int) {
			t.Helper()
			r.await("GetCustomer", fields{"customer_id": customer, "product_id": product},
				fields{"access": "ACCESS_" + access, "last_known_access": "ACCESS_" + lastKnown, "licenses.#": licenses})
		}
		is(ann, "none", "DENIED", "DENIED", 0)
		editor := r.sell(ann, simulator.License{ProductID: "editor"})
		r.sell(ann, simulator.License{ProductID: "viewer", Status: "revoked"})
		is(ann, "editor", "GRANTED", "GRANTED", 1)
		is(ann, "viewer", "DENIED", "DENIED", 1)
		r.call("GetCustomer", fields{"customer_id": ann}).has(fields{"access": "ACCESS_GRANTED", "licenses.#": 2, "licenses.0.mapping.customer_id": ann})
		r.call("ListLicenses", fields{"with_mappings": true}).has(fields{"licenses.1.mapping.order_id": "order of " + editor})

		r.call("PutMapping", fields{"license_id": editor, "order_id": "o-2", "customer_id": "bob", "replace": true})
		is(ann, "editor", "DENIED", "DENIED", 0)
		is("bob", "editor", "GRANTED", "GRANTED", 1)

		r.Sim.Remove(editor)
		r.accept(madeUp("evt_unanswered", "license.renewed", editor))
		is("bob", "editor", "UNKNOWN", "GRANTED", 1)
	})
}

func TestAnEmptyIDFilterIsAnError(t *testing.T) {
	r := newRig(t)
	for _, path := range []string{"/v1/mappings?customer_id=", "/v1/mappings?orderId=", "/v1/events?license_id=", "/v1/operations?order_id"} {
		r.rest(http.MethodGet, path, "").fails(codes.InvalidArgument, "INVALID_FIELD", "is empty")
	}
}

func TestAPersonIsExportedAndErasedWhole(t *testing.T) {
	overBoth(t, func(t *testing.T, r *rig) {
		ann := simulator.Customer{ID: "cus_1", Name: "Ann PRIVATE", Email: "Ann@example.com"}
		r.sell("ann", simulator.License{Customer: ann})
		second := r.sell("ann", simulator.License{Customer: ann})
		r.sell("bob", simulator.License{Customer: simulator.Customer{ID: "cus_2", Name: "Bob"}})
		r.call("RecordOperation", fields{"license_id": second, "effect": "welcome", "once": true, "note": "why"})
		byID, byEmail := fields{"customer_id": "ann", "note": "why"}, fields{"customer_id": "ann@EXAMPLE.com", "by_email": true, "note": "why"}
		for _, person := range []fields{byID, byEmail} {
			export := r.call("ExportCustomer", person).has(fields{
				"licenses.#": 2, "licenses.0.customer.name": ann.Name, "events.#": 2, "events.0.body": containing("license.created"), "work_items.#": 2, "operations.#": 1,
			})
			if strings.Contains(export.Raw, "Bob") {
				t.Error("the export has another customer's data")
			}
		}
		r.accept(madeUp("evt_unfinished", "license.renewed", second))
		if got := r.try("EraseCustomer", byEmail); got.code != codes.FailedPrecondition {
			t.Errorf("with unfinished work: %v", got)
		}
		r.complete(r.lease())
		r.call("EraseCustomer", byEmail).has(fields{"license_ids.#": 2, "bodies": 3})
		r.try("ExportCustomer", byEmail).fails(codes.NotFound, "CUSTOMER_NOT_FOUND")
		if all := r.call("ListLicenses", nil).Raw + r.call("ListAudit", nil).Raw; strings.Contains(all, "PRIVATE") || strings.Contains(strings.ToLower(all), "ann@") || !strings.Contains(all, "Bob") {
			t.Errorf("after the erasure: %s", all)
		}
	})
}
