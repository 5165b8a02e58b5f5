package faulttest

import (
	"database/sql"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/servertest"
	"github.com/licensehook/licensehook/store/postgres/pgtest"
)

func beginning(effect string) *pb.BeginOperationRequest {
	return &pb.BeginOperationRequest{OrderId: "1001", LineId: "1", Effect: effect, Once: true}
}

// perform requires a go-ahead for an effect, and reports it done.
func (p *process) perform(effect string) {
	p.t.Helper()
	begun := must(p.Operations.BeginOperation(p.t.Context(), beginning(effect)))(p.t)
	if begun.Decision != pb.Decision_DECISION_PROCEED {
		p.t.Fatalf("got %v", begun)
	}
	must(p.Operations.FinishOperation(p.t.Context(), &pb.FinishOperationRequest{Token: begun.Token, Outcome: pb.Outcome_OUTCOME_SUCCEEDED}))(p.t)
}

func (p *process) expectHeld(held bool) {
	p.t.Helper()
	status := statusOf(p.t, p.Client)
	if (status.RestoredFrom != nil) != held {
		p.t.Fatalf("want work held to be %v: %v", held, status.Attention)
	}
	if !held {
		return
	}
	if begun, err := p.Operations.BeginOperation(p.t.Context(), beginning("email")); err == nil || !strings.Contains(err.Error(), "restore") {
		p.t.Fatalf("an effect that was lost gets %v, %v", begun, err)
	}
}

func (l *load) expectNoRepeats() {
	l.sending.stop()
	l.working.stop()
	for id, runs := range l.effects {
		if runs > 1 {
			l.t.Errorf("the effect for %s ran %d times", id, runs)
		}
	}
}

// shell runs commands as an operator would, in the server's folder.
func (p *process) shell(script string) {
	p.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = p.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		p.t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// inFolder prepares a server whose database is data/lh.db in its own folder.
func inFolder(t *testing.T, extra string) *process {
	p := newProcess(t, newVendor(t), "data/lh.db", extra)
	p.shell("mkdir data")
	return p
}

func TestAnOlderCopyOfAFileIsHeld(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ restore, config string }{
		"over the file":           {"rm -f data/*-wal data/*-shm; cp old/lh.db data/", ""},
		"in place of the folder":  {"rm -r data; cp -a old data", ""},
		"over the folder's files": {"rm -f data/*-wal data/*-shm; cp -a old/. data/", ""},
		"as a volume's snapshot":  {"rm -f data/*-wal data/*-shm data/*.mark; cp old/lh.db data/", "mark_directory: elsewhere"},
		"and then used by a tool": {"rm -f data/*-wal data/*-shm; cp old/lh.db data/", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := inFolder(t, c.config)
			p.start()
			p.stop()
			p.shell("cp -a data old")
			p.start()
			p.expectHeld(false)
			p.perform("email")
			p.kill()
			p.shell(c.restore)
			for i := 0; i < 10 && strings.Contains(name, "tool"); i++ {
				p.run("tokens", "recover")
			}
			p.start()
			p.expectHeld(true)
			must(p.Status.ConfirmRestore(t.Context(), &pb.ConfirmRestoreRequest{Note: "checked"}))(t)
			p.kill()
			p.start()
			p.expectHeld(false)
		})
	}
}

func TestAnOlderCopyStaysHeldWhenItIsMigrated(t *testing.T) {
	t.Parallel()
	p, database := inFolder(t, ""), newPostgres(t)
	p.start()
	p.stop()
	p.shell("cp data/lh.db old.db")
	p.run("migrate", "old.db", database)
	serve(t, p.sim, database, "").expectHeld(true)
}

func TestADumpThatIsLoadedIsHeld(t *testing.T) {
	t.Parallel()
	cluster := pgtest.Start(t)
	database := cluster.Database(t)
	p := serve(t, newVendor(t), database, "")
	p.shell(cluster.Program("pg_dump") + " -Fc -f dump '" + database + "'")
	p.perform("email")
	p.stop()
	p.shell(cluster.Program("pg_restore") + " --clean -d '" + database + "' dump")
	p.start()
	p.expectHeld(true)
}

func TestFilesThatGoWhileServingGetNo204(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"deleted": "rm data/lh.db", "its log deleted": "rm data/lh.db-wal", "replaced": "mv backup.db data/lh.db", "overwritten": "cp backup.db data/lh.db",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := inFolder(t, "")
			p.start()
			p.run("backup", "backup.db")
			before := p.newEvent()
			p.expect(http.StatusNoContent, before)
			p.shell(script)
			p.expect(http.StatusServiceUnavailable, p.newEvent())
			p.awaitReady(false)
			p.awaitLog("was deleted or replaced", 1)
			switch p.end(map[bool]syscall.Signal{true: syscall.SIGKILL, false: syscall.SIGTERM}[name == "its log deleted"]); name {
			case "its log deleted":
				p.start()
				must(p.Inbox.GetEvent(t.Context(), &pb.GetEventRequest{EventId: before.ID}))(t)
			case "replaced", "overwritten":
				p.refuses("lh.db-wal does not fit this file", "serve")
			}
		})
	}
}

func TestABackupBesideTheOldLogIsRefusedAndLeftWhole(t *testing.T) {
	t.Parallel()
	p := inFolder(t, "")
	p.start()
	p.run("backup", "backup.db")
	p.perform("email")
	p.kill()
	p.shell("cp backup.db data/lh.db")
	p.refuses("lh.db-wal does not fit this file", "serve")
	p.refuses("lh.db-wal does not fit this file", "tokens", "recover")
	p.shell("cmp backup.db data/lh.db; rm data/lh.db-wal data/lh.db-shm")
	p.start()
	p.expectHeld(true)
}

func TestAFileThatIsMountedWithoutItsFolderIsRefused(t *testing.T) {
	t.Parallel()
	p := inFolder(t, "")
	p.shell("touch host.db data/lh.db")
	inside := filepath.Join(p.dir, "data/lh.db")
	if err := syscall.Mount(filepath.Join(p.dir, "host.db"), inside, "", syscall.MS_BIND, ""); err != nil {
		t.Skip("mounting is not allowed:", err)
	}
	defer func() { check(t, syscall.Unmount(inside, 0)) }()
	p.refuses("mount the folder that holds it", "serve")
}

func TestTheServerOutlivesTheReaderOfItsLog(t *testing.T) {
	t.Parallel()
	p := newProcess(t, newVendor(t), newSQLite(t), "")
	read, write, err := os.Pipe()
	check(t, err)
	p.stderr = write
	p.launch()
	check(t, write.Close())
	go func() { _, _ = read.WriteTo(&p.log) }()
	p.awaitServing()
	check(t, read.Close())
	p.signal(syscall.SIGHUP)
	if got := p.postWith(vendorHTTP, "a wrong secret", p.newEvent()); got != http.StatusUnauthorized {
		t.Errorf("a delivery that is logged got %d", got)
	}
	p.expect(http.StatusNoContent, p.newEvent())
	p.stop()
}

func TestALitestreamRestoreAfterPurgesAndErasuresHoldsWork(t *testing.T) {
	t.Parallel()
	litestream, err := exec.LookPath("litestream")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	p := inFolder(t, "retention: 1s")
	p.start()
	p.write("litestream.yml", "dbs: [{path: data/lh.db, replica: {url: 'file://"+p.dir+"/replica'}}]")
	replicate := exec.Command(litestream, "replicate", "-config", "litestream.yml")
	replicate.Dir, replicate.SysProcAttr = p.dir, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(t, replicate.Start())
	stop := func() { _ = replicate.Process.Kill(); _ = replicate.Wait() }
	defer stop()

	l := startLoad(t, p)
	l.startWorkers()
	must(p.Mappings.PutMapping(t.Context(), &pb.PutMappingRequest{LicenseId: "lic_erased", CustomerId: "a person"}))(t)
	must(p.Licenses.EraseLicense(t.Context(), &pb.EraseLicenseRequest{LicenseId: "lic_erased", Note: "asked"}))(t)
	p.awaitLog("purged old records", 3)
	replicated := l.snapshot()
	servertest.Eventually(t, "Litestream to catch up", func() bool {
		time.Sleep(time.Second)
		p.shell("rm -f look.db*; " + litestream + " restore -o look.db file://$PWD/replica || true")
		return eventsIn(t, filepath.Join(p.dir, "look.db")) >= len(replicated)+senders
	})
	stop()
	p.perform("email")
	p.kill()
	p.shell("rm -r data; mkdir data; " + litestream + " restore -o data/lh.db file://$PWD/replica")
	p.start()
	p.expectHeld(true)
	l.awaitMore(100)
	l.expectNoRepeats()
	for id := range replicated {
		must(p.Inbox.GetEvent(t.Context(), &pb.GetEventRequest{EventId: id}))(t)
	}
	if m := must(p.Mappings.GetMapping(t.Context(), &pb.GetMappingRequest{LicenseId: "lic_erased"}))(t); m.CustomerId != "" {
		t.Errorf("the erasure was undone: %v", m)
	}
	p.run("backup", "backup.db")
	p.run("migrate", "backup.db", newPostgres(t))
}

// eventsIn is 0 for a file that is no database yet.
func eventsIn(t *testing.T, path string) (n int) {
	file := must(sql.Open("sqlite", path))(t)
	defer file.Close()
	_ = file.QueryRow("SELECT count(*) FROM events").Scan(&n)
	return n
}

func TestARenamedSourceIsRefusedUntilItsRecordsFollow(t *testing.T) {
	t.Parallel()
	p := inFolder(t, "")
	p.start()
	p.perform("email")
	p.refuses("another licensehook is using it", "sources", "rename", "default", "shop")
	p.stop()
	p.env = []string{"LICENSEHOOK_CONFIG=licensehook.yaml", "LICENSEHOOK_DATABASE=data/lh.db", "LICENSEHOOK_ADMIN_TOKEN=" + servertest.Token}
	const renamed = "{ingress_addr: '127.0.0.1:0', console_addr: '127.0.0.1:0', grpc_addr: '127.0.0.1:0', sources: {shop: {environment: sandbox}}, endpoints: {default: {secret_file: secret}}"
	p.write("licensehook.yaml", renamed+"}")
	p.refuses("licensehook sources rename default NEW", "serve")
	p.write("licensehook.yaml", renamed+", dropped_sources: default}")
	p.start()
	p.stop()

	p.write("licensehook.yaml", renamed+"}")
	p.run("sources", "rename", "default", "shop")
	p.start()
	p.expectHeld(false)
	if begun := must(p.Operations.BeginOperation(t.Context(), beginning("email")))(t); begun.Decision != pb.Decision_DECISION_DONE {
		t.Errorf("under the new name: %v", begun)
	}
}
