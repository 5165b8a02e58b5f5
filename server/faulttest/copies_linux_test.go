package faulttest

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/client"
)

func TestBackupUnderLoadIsServed(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, newDatabase func(testing.TB) string) {
		live := serve(t, newVendor(t), newDatabase(t), "")
		l := startLoad(t, live)
		l.startWorkers()
		l.awaitMore(200)
		before, file := l.snapshot(), filepath.Join(t.TempDir(), "backup.db")
		live.run("backup", file)
		expectPrivate(t, file)
		if beside := must(os.ReadDir(filepath.Dir(file)))(t); len(beside) != 1 {
			t.Errorf("the backup left %v", beside)
		}
		live.refuses("overwrites nothing", "backup", file)
		live.refuses("no backup was written", "backup", "no/such/folder.db")
		l.awaitMore(20)
		if l.finishWork(); len(l.failures) > 0 {
			t.Errorf("deliveries failed: %v", l.failures)
		}
		live.stop()

		// A backup is restored by serving it, or to PostgreSQL by migrating it.
		if database := newDatabase(t); strings.HasPrefix(database, "postgres://") {
			live.run("migrate", file, database)
			expectRestored(t, serve(t, live.sim, database, ""), before)
		}
		expectRestored(t, serve(t, live.sim, file, ""), before)
	})
}

func expectRestored(t *testing.T, p *process, acknowledged map[string]receipt) {
	checkStored(t, p.Client, acknowledged)
	p.expect(http.StatusNoContent, p.newEvent())
	lease := func() *pb.LeaseWorkResponse {
		return must(p.Work.LeaseWork(t.Context(), &pb.LeaseWorkRequest{Queue: "default"}))(t)
	}
	if got := lease(); len(got.Items) > 0 || got.HeldReason == "" {
		t.Errorf("before the restore is confirmed, a lease gets %v", got)
	}
	must(p.Status.ConfirmRestore(t.Context(), &pb.ConfirmRestoreRequest{Note: "checked"}))(t)
	if got := lease(); len(got.Items) == 0 {
		t.Errorf("after the restore is confirmed, a lease gets %v", got)
	}
}

func TestMigrate(t *testing.T) {
	t.Parallel()
	file, database := newSQLite(t), newPostgres(t)
	old := serve(t, newVendor(t), file, "")
	secret := must(old.Access.CreateToken(t.Context(), &pb.CreateTokenRequest{Name: "on call", Role: pb.Role_ROLE_OPERATOR}))(t).Secret
	must(old.Mappings.PutMapping(t.Context(), &pb.PutMappingRequest{LicenseId: licenseID(0), OrderId: "ördér 1", LineId: "1"}))(t)
	l := startLoad(t, old)
	must(old.Licenses.Reconcile(t.Context(), &pb.ReconcileRequest{LicenseId: licenseID(0)}))(t)
	l.startWorkers()
	l.awaitMore(200)
	l.finishWork()
	known := padded(old.newEvent(), mib)
	l.record(known, old.post(known))
	conflict := known
	conflict.Body = known.Body[:mib-1]
	old.expect(http.StatusAccepted, conflict)
	want := recordsOf(t, old.dial(secret))

	old.refuses("another licensehook is using it", "migrate", file, database)
	old.stop()
	old.refuses("give the SQLite file first", "migrate", database, file)
	old.refuses("mistyped.db", "migrate", "mistyped.db", database)
	if out := old.run("migrate", file, database); !strings.HasPrefix(out, "Copied and verified") {
		t.Errorf("migrate said %q", out)
	}
	old.refuses("not empty", "migrate", file, database)

	moved := serve(t, old.sim, database, "")
	if got := recordsOf(t, moved.dial(secret)); !slices.EqualFunc(got, want, proto.Equal) {
		t.Errorf("the copy's %d records differ from the original's %d", len(got), len(want))
	}
	checkStored(t, moved.Client, l.acknowledged)
	moved.expect(http.StatusNoContent, known)
	if e := must(moved.Inbox.GetEvent(t.Context(), &pb.GetEventRequest{EventId: known.ID}))(t); e.ReceiptCount != 2 {
		t.Errorf("a repeated event counts %d deliveries", e.ReceiptCount)
	}
	moved.expect(http.StatusNoContent, moved.newEvent())
	moved.stop()
	old.refuses("not empty", "migrate", file, database)

	mistaken := serve(t, old.sim, file, "")
	if must(mistaken.Status.GetStatus(t.Context(), &pb.GetStatusRequest{}))(t).RestoredFrom == nil {
		t.Error("the old file is served as if its ledger were whole")
	}
}

func TestAFormat1BackupIsMigratedAndHeldAsARestore(t *testing.T) {
	t.Parallel()
	packed := must(os.ReadFile("../../store/testdata/format1/backup.db.gz"))(t)
	file, database := newSQLite(t), newPostgres(t)
	check(t, os.WriteFile(file, must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(packed)))(t)))(t), 0o600))
	p := newProcess(t, newVendor(t), database, "")
	p.run("migrate", file, database)
	p.start()
	if status := statusOf(t, p.Client); status.RestoredFrom == nil || status.Sources[0].Events != 9 {
		t.Errorf("the status is %v", status)
	}
}

// recordsOf is the records that a server leaves alone while nobody calls it.
func recordsOf(t *testing.T, c *client.Client) (records []proto.Message) {
	for _, e := range allEvents(t, c) {
		records = append(records, e, must(c.Inbox.GetEventBody(t.Context(), &pb.GetEventBodyRequest{EventId: e.EventId}))(t))
	}
	for _, item := range allItems(t, c) {
		records = append(records, item)
	}
	for _, op := range allOperations(t, c, pb.OperationState_OPERATION_STATE_UNSPECIFIED) {
		records = append(records, op)
	}
	return append(records,
		must(c.Mappings.ListMappings(t.Context(), &pb.ListMappingsRequest{}))(t),
		must(c.Quarantine.ListQuarantine(t.Context(), &pb.ListQuarantineRequest{}))(t))
}
