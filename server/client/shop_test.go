package client_test

import (
	"bytes"
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"testing"

	_ "modernc.org/sqlite"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/servertest"
	"github.com/licensehook/licensehook/server/simulator"
)

func TestExampleWorker(t *testing.T) {
	f := start(t)
	t.Setenv("LICENSEHOOK_ADDR", f.addr)
	t.Setenv("LICENSEHOOK_TOKEN", f.token)
	for _, name := range []string{"LICENSEHOOK_TOKEN_FILE", "LICENSEHOOK_TLS", "LICENSEHOOK_CA_FILE"} {
		t.Setenv(name, "")
	}
	db = must(sql.Open("sqlite", filepath.Join(t.TempDir(), "shop.db")))
	db.SetMaxOpenConns(1)
	defer db.Close()
	must(db.Exec(`CREATE TABLE seats (license_id TEXT PRIMARY KEY, granted BOOLEAN, version BIGINT)`))
	emails := make(chan string, 100)
	sendEmail = func(_ context.Context, customerID string) error { emails <- customerID; return nil }
	seatIs := func(license string, want bool) {
		t.Helper()
		servertest.Eventually(t, "the seat of "+license, func() bool {
			var granted bool
			return db.QueryRow(`SELECT granted FROM seats WHERE license_id = $1`, license).Scan(&granted) == nil && granted == want
		})
	}
	stop := background(t, work)

	f.sell("lic_new")
	seatIs("lic_new", true)
	f.deliver(f.sim.NewEvent("license.created", "lic_new"))

	// A revocation and a restoration whose webhooks are lost, of a license sold long ago.
	f.sim.Put(simulator.License{ID: "lic_old"})
	must(f.admin.Mappings.ImportMappings(t.Context(), &pb.ImportMappingsRequest{
		Rows: []*pb.ImportRow{{LicenseId: "lic_old", OrderId: "1", CustomerId: "cus_old"}}, DoneEffects: []string{"purchase_email"},
	}))
	must(f.sim.Revoke("lic_old", simulator.Silent))
	must(f.admin.Licenses.Reconcile(t.Context(), &pb.ReconcileRequest{LicenseId: "lic_old"}))
	seatIs("lic_old", false)
	must(f.sim.Restore("lic_old", simulator.Silent))
	must(f.admin.Licenses.Reconcile(t.Context(), &pb.ReconcileRequest{LicenseId: "lic_old"}))
	seatIs("lic_old", true)

	servertest.Eventually(t, "all work to be done", func() bool {
		return len(f.items(pb.WorkState_WORK_STATE_DONE)) == len(f.items(pb.WorkState_WORK_STATE_UNSPECIFIED))
	})
	if err := stop(); err != nil {
		t.Error(err)
	}
	if len(emails) != 1 || <-emails != "cus_lic_new" {
		t.Errorf("want one email, to the new customer; %d are left over", len(emails))
	}
}

func TestTheGuideShowsTheTestedExample(t *testing.T) {
	source := must(os.ReadFile("example_test.go"))
	example := source[bytes.Index(source, []byte("func work(")):]
	if !bytes.Contains(must(os.ReadFile("../../docs/workers.md")), example) {
		t.Error("docs/workers.md and example_test.go differ")
	}
}
