package store_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
	"github.com/licensehook/licensehook/store/sqlite"
)

func (w *world) backUp() string {
	path := onSQLite.newPlace(w)
	check(sqlite.Backup(ctx, w.db.Database, path))
	return path
}

func TestYesterdaysBackupIsServedWithCare(t *testing.T) {
	each(t, func(w *world) {
		w.purchase("evt_1", "lic_1")
		w.put("lic_2")
		w.finish(w.begin(byLicense("lic_2")), succeeded)
		check(w.CreateSignIn(ctx, operator, store.SignIn{Hash: []byte("cookie"), TokenHash: []byte("token"), Lifetime: 9 * day}))
		path := w.backUp()
		is(w, "files", must(filepath.Glob(path+"*")), []string{path})
		checkPrivate(w, path)
		failsWith(w, sqlite.Backup(ctx, w.db.Database, path), "overwrites nothing")

		w.advance(day)
		w.finish(w.begin(byLicense("lic_1")), succeeded)
		w.refetch("lic_1", revoked)
		seen := w.drain()[0].License.Version
		is(w, "the live database is no restore", w.summary().RestoredFrom, 0)

		w.vendor["lic_1"] = active
		r := w.at(onSQLite, path).serve()
		is(w, "access", r.license("lic_1").Access(), model.Unknown)
		is(w, "sign-in", must(r.FindSignIn(ctx, []byte("cookie"))), nil)
		is(w, "a known event", r.receive(delivery("evt_1", "license.created", "lic_1")), model.Duplicate)
		r.send("evt_2", "ping", "")
		is(w, "fetches", r.fetchAll(), 2)
		is(w, "sweep", r.sweep(), []any{"restore", 2, 2, true})
		r.reopen()
		r.serve()
		is(w, "work before confirming", labels(r.lease()), "")
		refused(w, failure(r.BeginOperation(ctx, byLicense("lic_1"))), "RESTORE_UNCONFIRMED")
		is(w, "an effect that the backup knows", decision(r.begin(byLicense("lic_2"))), model.Succeeded)

		check(r.ConfirmRestore(ctx, operator, "checked the mail log"))
		refused(w, r.ConfirmRestore(ctx, operator, ""), "NO_RESTORE")
		l := r.drain()[0]
		is(w, "work", []any{label(l.Item), l.License.Access(), l.License.Version > seen}, []any{"evt_1", model.Granted, true})
		r.checkCounts()
	})
}

func TestABackupUnderLoadIsOneMoment(t *testing.T) {
	each(t, func(w *world) {
		w.send("before", "license.created", "lic_1")
		var path string
		together(5, func(i int) {
			if i == 0 {
				path = w.backUp()
				return
			}
			for n := range 50 {
				w.receive(delivery(fmt.Sprint("evt_", i, "_", n), "license.renewed", "lic_1"))
			}
		})
		r := w.at(onSQLite, path).serve()
		must(r.GetEvent(ctx, key("before")))
		is(w, "items", len(everything(r.ListWork, model.WorkFilter{})), len(everything(r.ListEvents, model.EventFilter{})))
		r.checkCounts()
	})
}

// copyTo copies a closed store's database.
func (w *world) copyTo(b backend, place string) error {
	source, target := w.backend.open(w.place), b.open(place)
	file, ok := source.(*sqlite.DB)
	if !ok {
		file = target.(*sqlite.DB)
	}
	var done, total int64
	err := store.Copy(ctx, source, target, file.Tables, func(d, t int64) { done, total = d, t })
	is(w, "progress at the end", done, total)
	return errors.Join(err, source.Close(), target.Close())
}

func (w *world) dump() string {
	var text strings.Builder
	for _, item := range everything(w.ListWork, model.WorkFilter{}) {
		fmt.Fprintln(&text, item.ID, item.State, item.LastError, *item.Event, string(must(w.EventBody(ctx, worker, model.Key{Source: item.Source, ID: item.Event.EventID}))))
	}
	for _, e := range w.entries(model.EntryOpen) {
		fmt.Fprintln(&text, *e, string(must(w.EntryBody(ctx, worker, e.ID))))
	}
	for _, l := range w.licenses("", model.AnyLicense) {
		fmt.Fprintln(&text, l.ID, l.Version, l.Access(), l.VendorState)
	}
	for _, op := range everything(w.ListOperations, model.OperationFilter{}) {
		fmt.Fprintln(&text, *op)
	}
	fmt.Fprintln(&text, *must(w.FindToken(ctx, []byte("hash"))))
	return text.String()
}

func TestCopyGoesBothWaysAndOnlyIntoAnEmptyDatabase(t *testing.T) {
	t.Parallel()
	on(t, onPostgres, func(t *testing.T) {
		w := newWorld(t, onSQLite)
		w.busyShop()
		together(1100, func(i int) { w.receive(delivery(fmt.Sprint("many_", i), "ping", "")) })
		for _, b := range []backend{onPostgres, onSQLite} {
			want, place := w.dump(), b.newPlace(t)
			check(w.Close())
			check(w.copyTo(b, place))
			failsWith(t, w.copyTo(b, place), "not empty")
			w = w.at(b, place)
			w.configure()
			is(t, "records", w.dump(), want)
			is(t, "a known event", w.receive(delivery("many_700", "ping", "")), model.Duplicate)
			w.checkCounts()
		}
		is(t, "a copy is no restore", len(w.lease()), 100)
	})
}

func TestARestoreTellsWorkersOfALicenseThatTheyMayHaveSeenDenied(t *testing.T) {
	each(t, func(w *world) {
		w.known(1)
		path := w.backUp()
		w.refetch("lic_0", model.VendorState{Status: "suspended"})
		denied := only(w.drain())
		w.vendor["lic_0"] = active

		r := w.at(onSQLite, path).serve()
		check(r.ConfirmRestore(ctx, operator, ""))
		eventually(w, "the sweep", func() bool { return r.fetchAll() > 0 })
		r.expectChange(denied, model.Granted)
	})
}
