package store_test

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/model"
	"github.com/licensehook/licensehook/store/sqlite"
)

// oldDatabase is one that release 0.1.0 left when it was killed in a burst. testdata/format1/make.sh says what it holds.
type oldDatabase struct {
	backend backend
	place   string

	At           time.Time
	Lease, Hold  string
	Acknowledged []string
}

func unpack(name string) []byte {
	file := must(os.Open("testdata/format1/" + name + ".gz"))
	defer file.Close()
	return must(io.ReadAll(must(gzip.NewReader(file))))
}

func newOldDatabase(t tester, b backend) *oldDatabase {
	old := &oldDatabase{backend: b, place: b.newPlace(t)}
	check(json.Unmarshal(must(os.ReadFile("testdata/format1/"+string(b)+".json")), old))
	if b == onSQLite {
		check(os.WriteFile(old.place, unpack("sqlite.db"), 0o600))
		return old
	}
	conn := must(pgx.Connect(ctx, old.place))
	defer conn.Close(ctx)
	must(conn.Exec(ctx, string(unpack("postgres.sql"))))
	return old
}

func (old *oldDatabase) column(query string) []string {
	opened := old.backend.open(old.place)
	defer opened.Close()
	return must(db.Column[string](query).All(db.NewSession(ctx, opened.Dialect(), opened.Read)))
}

// records reads what both formats have, in the same words.
func (old *oldDatabase) records() (all []string) {
	for table, columns := range map[string]string{
		"events":          "event_id, type, license_id, endpoint, received_at, receipt_count, size, length(hash)",
		"bodies":          "length(body)",
		"receipts":        "event, endpoint",
		"quarantine":      "state, reason, event_id, conflict_with, received_at",
		"work_items":      "queue, event, attempts, due_at, worker, finished_at, last_error",
		"attempts":        "item, outcome, error",
		"licenses":        "license_id, version, status, expires_at, customer_email",
		"license_changes": "license, version, status, cause",
		"mappings":        "license_id, order_id, line_id, customer_id, note",
		"operations":      "effect, license_id, order_id, state, held_until, result",
		"operation_steps": "operation, what, actor",
		"tokens":          "name, role, length(hash)",
		"audit":           "actor, action, target, note",
	} {
		rows := old.column(fmt.Sprintf("SELECT '%s ' || id || ' ' || %s FROM %[1]s", table, strings.ReplaceAll(columns, ", ", " || ' ' || ")))
		if all = append(all, rows...); len(rows) == 0 {
			panic("the fixture has no " + table)
		}
	}
	return all
}

// serve upgrades the database a moment after the kill.
func (old *oldDatabase) serve(t tester) *world {
	w := newWorld(t, onSQLite, withQueue("audit", newQueue(false, false, "*")), func(s *model.Settings) {
		s.Sources = map[string]model.SourceSettings{shop: s.Sources[shop]}
	})
	w.db.clock.Store(old.At.Add(time.Second).UnixMicro())
	w = w.at(old.backend, old.place)
	w.configure()
	check(w.Housekeep(ctx))
	return w
}

func (old *oldDatabase) upgrade(ctx context.Context, log *slog.Logger) error {
	opened := old.backend.open(old.place)
	defer opened.Close()
	return store.Upgrade(ctx, opened, log)
}

func (old *oldDatabase) checkKept(t tester, before []string) {
	after := old.records()
	is(t, "records that the upgrade lost", slices.DeleteFunc(before, func(record string) bool { return slices.Contains(after, record) }), nil)
}

func TestAFormat1DatabaseThatWasKilledInABurstGoesOn(t *testing.T) {
	onBoth(t, func(t *testing.T, b backend) {
		old := newOldDatabase(t, b)
		behind := old.column("SELECT event_id FROM events WHERE id > (SELECT settled FROM state)")
		is(t, "the fixture has events that were not settled", slices.Contains(behind, "evt_revocation") && slices.Contains(behind, "evt_last"), true)
		before := old.records()
		check(old.upgrade(ctx, quiet))
		old.checkKept(t, before)

		w := old.serve(t)
		w.checkCounts()
		is(t, "held as a restore", w.summary().RestoredFrom, 0)
		for _, id := range append(old.Acknowledged, "evt_last") {
			is(t, "items of "+id, len(everything(w.ListWork, model.WorkFilter{EventID: id})), 2)
		}
		body := must(w.EventBody(ctx, operator, key("evt_done")))
		is(t, "a repeat", w.receive(withBody(delivery("evt_done", "license.created", "done"), string(body))), model.Duplicate)
		is(t, "access", w.access("done", "changed", "imported", "revoked", "last"), "granted denied granted unknown unknown")
		is(t, "a paused queue", labels(w.leaseFrom("audit", 1)), "")

		for license, want := range map[string]model.OperationState{"done": model.Succeeded, "imported": model.Succeeded, "dead": model.Uncertain, "leased": model.Held} {
			is(t, "the effect for "+license, decision(w.begin(byLicense(license))), want)
		}
		is(t, "the hold is lost", w.finish(store.Begun{Token: old.Hold}, succeeded), false)
		is(t, "work beside the live lease", labels(w.drain()), "reconciled:changed")
		is(t, "lost on extending it", must(w.ExtendWork(ctx, worker, []string{old.Lease}, leaseTime)), nil)
		is(t, "lost on completing it", must(w.CompleteWork(ctx, worker, []string{old.Lease}, "")), nil)
		is(t, "the item behind it", labels(w.drain()), "evt_behind")

		for _, l := range w.licenses(shop, model.AnyLicense) {
			if l.Version != 0 {
				w.vendor[l.LicenseID] = l.VendorState
			}
		}
		w.vendor["revoked"] = revoked
		w.put("last")
		w.advance(2 * time.Hour)
		w.fetchAll()
		is(t, "the rest of the work", joined(w.drain(), func(l *store.Lease) string { return label(l.Item) + ":" + string(l.License.Access()) }),
			"evt_retrying:granted "+map[bool]string{true: "evt_last:granted evt_revocation:denied", false: "evt_revocation:denied evt_last:granted"}[w.itemOf("evt_last").ID < w.itemOf("evt_revocation").ID])
		is(t, "an erased license", w.license("erased").Erased, true)
		w.checkCounts()
	})
}

// stopAt cancels an upgrade when it logs its nth line.
type stopAt struct {
	slog.Handler
	left *int
	stop func()
}

func (s stopAt) Enabled(context.Context, slog.Level) bool { return true }

func (s stopAt) Handle(context.Context, slog.Record) error {
	if *s.left--; *s.left == 0 {
		s.stop()
	}
	return nil
}

func TestAnUpgradeThatIsCutShortAnywhereGoesOn(t *testing.T) {
	onBoth(t, func(t *testing.T, b backend) {
		old := newOldDatabase(t, b)
		before, cuts := old.records(), 0
		for ; ; cuts++ {
			// Each try gets one step or one table further.
			cut, stop := context.WithCancel(ctx)
			err := old.upgrade(cut, slog.New(stopAt{slog.DiscardHandler, new(2), stop}))
			if stop(); err == nil {
				break
			}
			failsWith(t, failure(store.Open(ctx, b.open(old.place), quiet)), "only licensehook serve upgrades")
			is(t, "an older release sees a newer format", old.column("SELECT CAST(max(version) AS TEXT) FROM schema_versions")[0] != "1", true)
			is(t, "it gets on", cuts < 50, true)
		}
		is(t, "it was cut in every step", cuts > 15, true)
		old.checkKept(t, before)
		old.serve(t).checkCounts()
	})
}

func TestOnlyAServerChangesTheSchema(t *testing.T) {
	onBoth(t, func(t *testing.T, b backend) {
		old := newOldDatabase(t, b)
		failsWith(t, failure(store.Open(ctx, b.open(old.place), quiet)), "run this command with the release that serves it")
		opened := b.open(old.place)
		// A file is copied as it is. From PostgreSQL, only this release's tables can be.
		if err := sqlite.Backup(ctx, opened, onSQLite.newPlace(t)); b == onSQLite {
			check(err)
		} else {
			failsWith(t, err, "run this command with the release that serves it")
		}
		check(opened.Close())
		is(t, "format", old.column("SELECT CAST(max(version) AS TEXT) FROM schema_versions"), []string{"1"})
	})
}

func TestAFormat1BackupIsServedAsARestore(t *testing.T) {
	on(t, onSQLite, func(t *testing.T) {
		old := newOldDatabase(t, onSQLite)
		check(os.WriteFile(old.place, unpack("backup.db"), 0o600))
		w := old.serve(t).serve()
		is(t, "held, and access", []any{w.summary().RestoredFrom != 0, len(w.lease()), w.access("done")}, []any{true, 0, model.Unknown})
		check(w.ConfirmRestore(ctx, operator, ""))
		w.fetchAll()
		is(t, "the worker hears of an imported license", strings.Contains(labels(w.drain()), "reconciled:imported"), true)
		w.checkCounts()
	})
}
