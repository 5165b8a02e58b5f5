package cli

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/servertest"
	"github.com/licensehook/licensehook/server/simulator"
	"github.com/licensehook/licensehook/store/postgres/pgtest"
)

// doctorDesk is an operator's shell that also has the server's own variables and file.
type doctorDesk struct {
	*operatorDesk
	file string
}

func newDoctorDesk(t *testing.T, shape simulator.Shape, options ...func(*config.Config)) doctorDesk {
	s := servertest.StartWith(t, servertest.NewSimulator(t, simulator.Options{Shape: shape}), options...)
	d := doctorDesk{&operatorDesk{Server: s, t: t}, filepath.Join(t.TempDir(), "licensehook.yaml")}
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "LICENSEHOOK_") {
			t.Setenv(name, "")
		}
	}
	for name, value := range map[string]string{
		"ADDR": s.GRPCAddr(), "TOKEN": s.Token, "CONFIG": d.file, "DATABASE": string(s.Config.Database), "ADMIN_TOKEN": s.Token,
		"SECRET": servertest.Secret, "ENVIRONMENT": s.Sim.Environment(), "API_URL": s.Sim.URL(), "API_KEY": s.Sim.APIKey(), "API_RATE": "1000",
		"INGRESS_ADDR": s.Config.IngressAddr, "CONSOLE_ADDR": s.Config.ConsoleAddr, "GRPC_ADDR": s.Config.GRPCAddr,
	} {
		t.Setenv("LICENSEHOOK_"+name, value)
	}
	d.save("")
	return d
}

func (d doctorDesk) save(yaml string) {
	if err := os.WriteFile(d.file, []byte(yaml), 0o600); err != nil {
		d.t.Fatal(err)
	}
}

// follow does what doctor printed, and nothing else.
func (d doctorDesk) follow(advice string) {
	d.t.Helper()
	d.save(regexp.MustCompile(`(?m)^sources:\n( .*\n)+`).FindString(advice))
	cfg, err := config.Load("", os.Environ())
	if err == nil {
		err = d.Reload(d.t.Context(), cfg)
	}
	if err != nil {
		d.t.Fatalf("%v, following:\n%s", err, advice)
	}
	for _, command := range regexp.MustCompile(`(?m)^licensehook .*`).FindAllString(advice, -1) {
		words := csv.NewReader(strings.NewReader(command))
		words.Comma = ' '
		args, err := words.Read()
		if err != nil {
			d.t.Fatal(err)
		}
		d.run(0, append(args[1:], "--yes")...)
	}
}

func TestDoctorsAdviceRecoversEveryEvent(t *testing.T) {
	t.Run("sqlite", func(t *testing.T) { recoverByAdvice(t) })
	t.Run("postgres", func(t *testing.T) {
		url := pgtest.Start(t).Database(t)
		recoverByAdvice(t, func(c *config.Config) { c.Database = config.Secret(url) })
	})
}

func recoverByAdvice(t *testing.T, options ...func(*config.Config)) {
	d := newDoctorDesk(t, simulator.AlternativeShape, options...)
	customer := simulator.Customer{ID: "cus_private", Name: "A. private", Email: "private@example.com"}
	want := map[string]pb.Access{}
	for i := range 10 {
		id, access := fmt.Sprint("lic_", i), pb.Access_ACCESS_GRANTED
		if i%2 == 1 {
			access = pb.Access_ACCESS_DENIED
		}
		want[d.deliver(d.Sim.Create(simulator.License{ID: id, Customer: customer}, simulator.Silent)).ID] = access
		if access == pb.Access_ACCESS_DENIED {
			want[d.deliver(d.Sim.Revoke(id, simulator.Silent)).ID] = access
		}
	}
	// The latest delivery shows nothing about licenses.
	want[d.deliver(d.Sim.NewEvent("webhook.test", "")).ID] = pb.Access_ACCESS_UNSPECIFIED
	if got := d.query("events list", "events.#"); got != "0" {
		t.Fatalf("%s events got in under the wrong settings", got)
	}

	advice, _ := d.run(exitFailed, "doctor")
	for _, secret := range []string{"private", servertest.Secret, d.Sim.APIKey(), d.Token} {
		if strings.Contains(advice, secret) {
			t.Errorf("%q is in:\n%s", secret, advice)
		}
	}
	d.follow(advice)

	for i := range 10 {
		d.run(0, "mappings", "put", fmt.Sprint("lic_", i), "--order", fmt.Sprint("order_", i), "--line", "1", "--customer", "cus_7")
	}
	servertest.Eventually(t, "every event to reach a worker", func() bool {
		leased, err := d.Work.LeaseWork(t.Context(), &pb.LeaseWorkRequest{Queue: "default", MaxItems: 20})
		if err != nil {
			t.Fatal(err)
		}
		for _, item := range leased.GetItems() {
			id := item.GetEvent().GetEventId()
			if access, isEvent := want[id]; isEvent && item.GetLicense().GetAccess() != access {
				t.Errorf("%s came as %v, want %v", id, item.GetLicense().GetAccess(), access)
			}
			delete(want, id)
			if _, err := d.Work.CompleteWork(t.Context(), &pb.CompleteWorkRequest{LeaseTokens: []string{item.GetLeaseToken()}}); err != nil {
				t.Fatal(err)
			}
		}
		return len(want) == 0
	})
	if got := d.query("quarantine list", "entries.#"); got != "0" {
		t.Errorf("%s entries are still open", got)
	}
	d.expect(0, "doctor lic_1", `(?s)lic_1 is revoked.*No problems`)
	d.expect(0, "audit", `doctor`)
}

func TestDoctorFindsEachLayoutInQuarantine(t *testing.T) {
	d := newDoctorDesk(t, simulator.DefaultShape)
	d.Sim.Put(simulator.License{ID: "lic_1"})
	for i, e := range []struct{ name, rest string }{
		{"license.renewed", `"environment":"sandbox","data":{"subscription":{"license_id":"lic_1"}}`},
		{"license.revoked", `"environment":"sandbox","data":{"licenseId":"lic_1"}`},
		{"license.expired", `"environment":"live","data":{"license_id":"lic_live"}`},
	} {
		id := fmt.Sprint("evt_", i)
		d.deliver(simulator.Event{ID: id, Name: e.name, Body: fmt.Appendf(nil, `{"id":%q,"event":%q,%s}`, id, e.name, e.rest)}, nil)
	}
	advice, _ := d.run(exitFailed, "doctor")
	if !strings.Contains(advice, "live events reach this sandbox source") || d.Sim.GetCallsFor("lic_live") != 0 {
		t.Errorf("the other environment's event was mistaken:\n%s", advice)
	}
	d.follow(advice)
	if events, held := d.query("events list", "events.#"), d.query("quarantine list", "entries.#.event_id|@ugly"); events != "2" || held != `["evt_2"]` {
		t.Errorf("%s events, and %s in quarantine, after:\n%s", events, held, advice)
	}
}

func TestDoctorOnAStoppedServer(t *testing.T) {
	d := newDoctorDesk(t, simulator.DefaultShape)
	d.expect(0, "doctor", `warning +delivery +none is stored`)
	d.deliver(d.Sim.Create(simulator.License{ID: "lic_1"}, simulator.Silent))
	if err := d.Close(); err != nil {
		t.Fatal(err)
	}
	d.expect(0, "doctor", `(?s)the signature received.*data\.customer\.email.*lic_1, at data\.license_id.*lic_1 is active.*No problems`)
	if got := d.query("doctor", `findings.#(check=="environment").verdict`); got != "ok" {
		t.Errorf("the JSON's verdict on the environment is %q", got)
	}
	d.expect(exitFailed, "doctor lic_absent", `answers 404 for lic_absent, and no other likely route`)
	d.expect(exitUsage, "doctor --source other", `must be one of: default`)

	t.Setenv("LICENSEHOOK_API_KEY", "lmp_wrong")
	d.expect(exitFailed, "doctor", `problem +get license .*check api_key`)
	t.Setenv("LICENSEHOOK_ENVIRONMENT", "live")
	d.expect(exitFailed, "doctor", `problem +database .*holds sandbox records`)
	t.Setenv("LICENSEHOOK_DATABASE", d.file+".db")
	d.expect(exitFailed, "doctor", `warning +database .*has not been served yet`)
	if _, err := os.Stat(d.file + ".db"); err == nil {
		t.Error("doctor made a database")
	}
	d.save("retension: 1d")
	d.expect(exitFailed, "doctor", `problem +configuration +retension .*line 1`)
}

func TestDoctorExplainsRefusedDeliveries(t *testing.T) {
	d := newDoctorDesk(t, simulator.DefaultShape)
	event, err := d.Sim.Create(simulator.License{}, simulator.Silent)
	if err != nil {
		t.Fatal(err)
	}
	for _, option := range []simulator.SendOption{simulator.WithTimestamp(time.Now().Add(-time.Hour)), simulator.WithSecret("another secret")} {
		if _, err := d.Sim.Send(t.Context(), event, option); err != nil {
			t.Fatal(err)
		}
	}
	d.Restart(t) // which saves the counts
	d.expect(exitFailed, "doctor", `(?s)warning +endpoint +default rejected.*problem +clock +1h0m\d+s ahead.*--reason stale_timestamp`)
}

func TestDoctorTakesNoSampleForTheVendors(t *testing.T) {
	d := newDoctorDesk(t, simulator.Options{}.Shape)
	d.deliver(simulator.Event{ID: "evt_sample_1", Name: "license.created", Body: []byte(
		`{"id":"evt_sample_1","event":"license.created","environment":"sandbox","data":{"made_up":true,"license_id":"lic_sample"}}`)}, nil)
	out, _ := d.run(0, "doctor")
	if !regexp.MustCompile(`warning +delivery +no real delivery was examined`).MatchString(out) || strings.Contains(out, "lic_sample") || strings.Contains(out, "signature received") {
		t.Errorf("got:\n%s", out)
	}
}

func TestDoctorTriesAFailingLicense(t *testing.T) {
	d := newDoctorDesk(t, simulator.Options{}.Shape)
	d.deliver(simulator.Event{ID: "evt_1", Name: "license.created", Body: []byte(
		`{"id":"evt_1","event":"license.created","environment":"sandbox","data":{"license_id":"lic_gone"}}`)}, nil)
	d.sell("lic_fine")
	servertest.Eventually(t, "a failing license", func() bool { return d.query("licenses list", `licenses.#(license_id=="lic_gone").last_error`) != "" })
	d.expect(exitFailed, "doctor", `1 failing to fetch, such as lic_gone(?s:.*)problem +get license .*lic_gone`)
	d.expect(0, "doctor lic_fine", `1 failing to fetch(?s:.*)lic_fine is active`)
}
