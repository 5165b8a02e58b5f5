package cli

import (
	"fmt"
	"testing"

	"github.com/licensehook/licensehook/server/simulator"
)

func TestACustomerIsCheckedBackfilledExportedAndErased(t *testing.T) {
	d := newOperatorDesk(t)
	d.Sim.Put(simulator.License{ID: "lic_1"})
	d.stdin = "Key,Name,Customer\nlic_1,#1001,zoë\n"
	d.expect(2, "mappings import -", "--column")
	d.expect(0, "mappings import - --column license_id=Key --column order_id=Name", "1 new")
	d.expect(0, "mappings export", "\uFEFFlicense_id.*\nlic_1,#1001,,zoë")
	d.expect(0, "licenses reconcile lic_1", "granted")
	d.expect(0, "customers get zoë", "Access is granted, from 1 license.")
	d.expect(0, "customers export zoë", `"customer_id": ?"zoë"`)
	d.expect(0, "queues backfill default --dry-run", "(?s)welcome email.*1 license matches")
	d.expect(0, "events replay-all --queue default --since 1d12h --dry-run", "0 events match")
	d.expect(6, "queues delete default --note why --yes", "in the configuration")
	d.expect(0, "customers erase zoë --note why --yes", "Erased lic_1")
	d.expect(3, "customers export zoë", "no license is known")
}

func TestASearchFollowsItsPages(t *testing.T) {
	d := newOperatorDesk(t)
	d.stdin = "license_id,order_id\n"
	for i := range 60 {
		d.stdin += fmt.Sprintf("lic_%d,1001\n", i)
	}
	d.expect(0, "mappings import -", "60 new")
	d.expect(0, "search 1001", `(?s)lic_59 .*lic_0 `)
}
