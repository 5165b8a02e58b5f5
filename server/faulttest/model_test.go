package faulttest

import (
	"database/sql"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"pgregory.net/rapid"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server"
	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/servertest"
	"github.com/licensehook/licensehook/server/simulator"
	"github.com/licensehook/licensehook/store"
)

type promise string

const (
	onDisk       promise = "a 2xx means it is on disk"
	nothingLost  promise = "nothing authentic is lost"
	neverPayload promise = "a payload never decides access"
	effectOnce   promise = "an effect runs once, or a person is asked"
	webhookHeals promise = "a lost webhook heals"
)

func (p promise) broken() string { return fmt.Sprintf("broken promise %q", string(p)) }

const (
	modelLicenses    = 3
	secondFetchDelay = 200 * time.Millisecond
	patience         = 30 * time.Second
)

// world is the server and the simulator, beside what the vendor, the workers and
// the effects really did. No draw depends on timing, so a seed repeats the same steps.
type world struct {
	run
	*servertest.Server
	db       store.Database
	licenses []*license
	events   []*event
	// refusing is set while the database takes no event.
	refusing, lagging bool

	held       []*pb.LeasedItem
	abandoned  []string
	operations map[operationKey]*operation
	requests   int
}

// run makes one of rapid's runs look like a test.
type run struct {
	testing.TB
	rapid *rapid.T
}

func (r run) Cleanup(f func())                  { r.rapid.Cleanup(f) }
func (r run) Fatal(args ...any)                 { r.rapid.Fatal(args...) }
func (r run) Fatalf(format string, args ...any) { r.rapid.Fatalf(format, args...) }
func (r run) Errorf(format string, args ...any) { r.rapid.Errorf(format, args...) }

func TestPromises(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, newDatabase func(testing.TB) string) {
		newDatabase(t) // It may skip the test, which cannot be done from inside a run.
		rapid.Check(t, func(rt *rapid.T) {
			w := newWorld(run{t, rt}, newDatabase(t))
			actions := map[string]func(*rapid.T){"": func(*rapid.T) { w.checkViews() }}
			for name, action := range map[string]func(){
				"change a license": w.change, "change it during a fetch": w.changeDuringFetch, "forge a payload": w.forge,
				"deliver late or again": w.deliverAny, "deliver a spoiled copy": w.deliverSpoiled, "switch the vendor's lag": w.switchLag,
				"map": w.mapAny, "lease": w.leaseSome, "end a lease": w.endLease, "report after a crash": w.reportLate,
				"try an effect": w.tryEffect, "resolve": w.resolve, "restart": func() { w.Restart(w.run) }, "switch database errors": w.switchRefusal,
			} {
				actions[name] = func(*rapid.T) { action() }
			}
			rt.Repeat(actions)
			w.settle()
		})
	})
}

func newWorld(r run, database string) *world {
	w := &world{run: r, operations: map[operationKey]*operation{}}
	w.Server = servertest.StartWith(r, servertest.NewSimulator(r, simulator.Options{Seed: *seed}), func(cfg *config.Config) {
		cfg.Database = config.Secret(database)
		source, queue := cfg.Sources[config.DefaultName], cfg.Queues[config.DefaultName]
		source.SecondFetchDelay, source.SweepInterval = secondFetchDelay, 100*time.Millisecond
		queue.MaxAttempts, queue.RetryDelay, queue.MaxRetryDelay = 1000, time.Millisecond, 10*time.Millisecond
	})
	w.db = must(server.OpenDatabase(r.Context(), database, slog.New(slog.DiscardHandler)))(r)
	r.Cleanup(func() { w.db.Close() })
	for i := range modelLicenses {
		created := must(w.Sim.Create(simulator.License{ID: licenseID(i), Plan: "0"}, simulator.Silent))(r)
		l := &license{id: created.License.ID, grants: []bool{true}}
		w.licenses = append(w.licenses, l)
		if w.flip("mapped before its webhook") {
			w.putMapping(l)
		}
		w.announce(l, created)
	}
	return w
}

func (w *world) require(p promise, holds bool, format string, args ...any) {
	if !holds {
		w.Fatalf("%s: %s", p.broken(), fmt.Sprintf(format, args...))
	}
}

// within reports whether done came true in time.
func within(done func() bool) bool {
	for deadline := time.Now().Add(patience); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func (w *world) flip(label string) bool { return rapid.Bool().Draw(w.rapid, label) }

func choose[T any](w *world, label string, from ...T) T {
	return rapid.SampledFrom(from).Draw(w.rapid, label)
}

func (w *world) anyLicense() *license {
	return w.licenses[rapid.IntRange(0, modelLicenses-1).Draw(w.rapid, "license")]
}

// anyIndex is to be taken modulo a length that depends on timing.
func (w *world) anyIndex() int { return rapid.IntRange(0, 99).Draw(w.rapid, "which") }

// switchRefusal has the database fail every new event, or take them again.
func (w *world) switchRefusal() {
	w.refusing = !w.refusing
	statement := map[string]map[bool]string{
		"sqlite": {
			true:  "CREATE TRIGGER refusal BEFORE INSERT ON events BEGIN SELECT RAISE(ABORT, 'refused by the test'); END",
			false: "DROP TRIGGER refusal",
		},
		"postgres": {
			true:  "ALTER TABLE events ADD CONSTRAINT refusal CHECK (FALSE) NOT VALID",
			false: "ALTER TABLE events DROP CONSTRAINT refusal",
		},
	}[w.db.Dialect().Name][w.refusing]
	check(w.run, w.db.ChangeSchema(w.Context(), func(pool *sql.DB) error {
		_, err := pool.ExecContext(w.Context(), statement)
		return err
	}))
}

// settle ends every fault and lets the vendor, the workers and an operator finish. Lost webhooks stay lost.
func (w *world) settle() {
	if w.refusing {
		w.switchRefusal()
	}
	if w.lagging {
		w.switchLag()
	}
	for _, e := range w.events {
		if !e.acknowledged {
			w.deliver(e, false)
			w.require(nothingLost, e.acknowledged, "a sound database does not take event %s", e.ID)
		}
	}
	for _, l := range w.licenses {
		w.putMapping(l)
	}
	w.settleOperations()
	var behind *license
	drained := within(func() bool {
		for w.lease(100); len(w.held) > 0; {
			w.complete(w.takeHeld(0))
		}
		for _, behind = range w.licenses {
			if behind.applied.GetPlan() != fmt.Sprint(behind.latest()) {
				return false
			}
		}
		behind = nil
		return unfinished(w.run, w.Client) == 0
	})
	if behind != nil {
		w.require(webhookHeals, false, "%s is at revision %d, and the workers know %q", behind.id, behind.latest(), behind.applied.GetPlan())
	}
	w.require(onDisk, drained, "some work can never be leased")
	w.Restart(w.run)
	w.checkInbox()
}
