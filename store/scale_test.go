package store_test

import (
	"context"
	"flag"
	"fmt"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/model"
)

var fullSize = flag.Bool("full", false, "run the tests of scale with millions of records")

func sized(small, full int) int { return map[bool]int{false: small, true: full}[*fullSize] }

// rowsNamedBy counts the rows that calls writes or asks for by key. The test of query plans covers the rest.
func (w *world) rowsNamedBy(calls func()) int64 {
	var n atomic.Int64
	w.db.intercept(func(s db.Statement) error {
		if s.Write != nil && s.Write.Table != "counts" {
			n.Add(int64(len(s.Write.Rows)))
		} else if s.List != nil {
			n.Add(int64(reflect.ValueOf(s.List).Len()))
		}
		return nil
	})
	defer w.db.intercept(nil)
	calls()
	return n.Load()
}

// pileUp sends events about lic_0 and so on, in turn.
func (w *world) pileUp(prefix string, events, licenses int) {
	const senders = 1000
	together(senders, func(sender int) {
		for i := sender; i < events; i += senders {
			w.receive(delivery(fmt.Sprint(prefix, i), "license.renewed", fmt.Sprint("lic_", i%licenses)))
		}
	})
}

func TestALongLaneCostsNoMoreThanAShortOne(t *testing.T) {
	each(t, func(w *world) {
		w.pileUp("backlog_", 1000, 1)
		w.send("first", "license.renewed", "short")
		w.send("second", "license.renewed", "short")
		w.fetchAll()
		cost := func(license string) []int64 {
			return []int64{
				w.rowsNamedBy(func() { w.put(license) }),
				w.rowsNamedBy(func() { w.send("evt_"+license, "license.renewed", license) }),
				w.rowsNamedBy(func() { w.fetchAll() }),
				w.rowsNamedBy(func() { w.complete(only(w.lease())) }),
				w.rowsNamedBy(func() { only(w.lease()) }),
			}
		}
		is(w, "rows for a mapping, an event, a fetch, a completion and a lease", cost("lic_0"), cost("short"))
	})
}

func TestABacklogHoldsUpNoDeliveryImportOrStart(t *testing.T) {
	onBoth(t, func(t *testing.T, b backend) {
		const licenses = 250
		w := newWorld(t, b)
		w.pileUp("backlog_", sized(5000, 2_000_000), licenses)
		w.fetchAll()
		for what, step := range []func(){
			func() { must(w.ImportMappings(ctx, store.Import{Source: shop, Rows: rows(licenses)})) },
			func() { w.pileUp("one_more_", licenses, licenses) },
			func() { w.reopen(); w.configure() },
			func() { w.fetchAll() },
		} {
			began := time.Now()
			is(t, fmt.Sprint("step ", what, " follows the licenses, not the items"), w.rowsNamedBy(step) < 12*licenses, true)
			t.Logf("step %d took %s", what, time.Since(began))
		}
		is(t, "ready", w.summary().Counts.Work("", queue, model.Ready), licenses)
	})
}

func TestALargeBackupIsServedAtOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, b backend) {
		licenses := sized(3000, 1_200_000)
		w := newWorld(t, onSQLite)
		all := rows(licenses)
		for from := 0; from < licenses; from += 1000 {
			must(w.ImportMappings(ctx, store.Import{Source: shop, Rows: all[from : from+1000]}))
		}
		backup, place := w.at(onSQLite, w.backUp()), b.newPlace(t)
		check(backup.Close())
		check(backup.copyTo(b, place))

		r := w.at(b, place)
		var largest atomic.Int64
		r.db.intercept(func(s db.Statement) error {
			if s.Write != nil && int64(len(s.Write.Rows)) > largest.Load() {
				largest.Store(int64(len(s.Write.Rows)))
			}
			return nil
		})
		began := time.Now()
		r.serve().send("evt_1", "ping", "")
		t.Logf("it took a delivery after %s", time.Since(began))
		for r.source().Joining {
			time.Sleep(10 * time.Millisecond)
		}
		is(t, "licenses to fetch again, and the most rows in a step", []any{r.source().Total, largest.Load() <= 500}, []any{licenses, true})
	})
}

func TestIdleWorkersCostNoWriteAndAnItemWakesOne(t *testing.T) {
	each(t, func(w *world) {
		var looks, writes atomic.Int64
		w.db.committed.Store(new(func([]string) error { writes.Add(1); return nil }))
		w.db.intercept(func(s db.Statement) error {
			if strings.Contains(s.SQL, "FROM work_items") && len(s.Args) > 0 && s.Args[0] == shop {
				looks.Add(1)
			}
			return nil
		})
		workers, stop := sized(300, 3000), make(chan struct{})
		var leased atomic.Int64
		together(workers+1, func(i int) {
			if i < workers {
				r := store.LeaseRequest{Queue: queue, MaxItems: 1, Duration: leaseTime, Wait: time.Hour, Stop: stop}
				leased.Add(int64(len(must(w.LeaseWork(ctx, r)).Items)))
				return
			}
			defer close(stop)
			eventually(w, "all to wait", func() bool { return looks.Load() == int64(workers) && w.db.reading.Load() == 0 })
			is(w, "writes while they wait", writes.Load(), 0)
			w.send("evt_1", "ping", "")
			eventually(w, "the lease", func() bool { return leased.Load() == 1 })
			is(w, "writes, and further looks for work", []int64{writes.Load(), looks.Load() - int64(workers)}, []int64{2, 2})
		})
	})
}

func TestALongReadHoldsUpNoErasureOrPurge(t *testing.T) {
	on(t, onSQLite, func(t *testing.T) {
		w := newWorld(t, onSQLite)
		w.put("lic_1")
		w.receive(withBody(delivery("evt_1", "license.created", "lic_1"), "<body:1>"))
		w.receive(withBody(delivery("evt_2", "ping", ""), "<body:2>"))
		w.fetchAll()
		w.drain()
		reader := must(w.db.Snapshot(ctx))
		must(db.Column[int64]("SELECT count(*) FROM bodies").All(db.NewSession(ctx, w.db.Dialect(), reader.Run)))

		limited, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		is(t, "erased", must(w.Erase(limited, operator, key("lic_1"), "")), 1)
		w.advance(31 * day)
		is(t, "purged", must(w.Purge(limited, 30*day)).Bodies, 1)
		is(t, "the log is kept for the reader", w.summary().LogSize > 0, true)
		reader.Rollback()
		check(w.Housekeep(ctx))
		is(t, "what is left in the files afterwards", len(w.remains()), 0)
	})
}
