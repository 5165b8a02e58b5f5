package store_test

import (
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/licensehook/licensehook/store"
)

// everydayCalls makes the calls of workers, fetchers and the console, with every kind of filter.
func (w *world) everydayCalls() {
	w.busyShop()
	w.refetch("lic_2", store.VendorState{Status: "active", ExpiresAt: w.in(time.Hour)})
	w.lease()
	w.begin(byLicense("lic_2"))
	w.advance(leaseTime)
	w.drain()
	p := store.Page{Size: 2}
	for _, source := range []string{"", shop} {
		must(w.Summarize(ctx, source))
		must(w.Series(ctx, source, time.Minute, 60))
		must(w.Search(ctx, source, "lic_1", true))
		for _, condition := range []string{store.AnyLicense, store.Unmapped, store.Stale, store.Failing} {
			must(w.ListLicenses(ctx, source, condition, p))
		}
		for bits := range 16 {
			given := func(bit int, value string) string { return []string{"", value}[bits>>bit&1] }
			license, event, order := given(0, "lic_1"), given(1, "evt_0"), given(1, "order_lic_1")
			must(w.ListEvents(ctx, store.EventFilter{Source: source, LicenseID: license, Type: given(1, "license.created")}, p))
			must(w.ListWork(ctx, store.WorkFilter{Source: source, LicenseID: license, EventID: event, Queue: given(2, queue), States: store.StatesOf(given(3, store.Done))}, p))
			must(w.ListQuarantine(ctx, store.QuarantineFilter{Source: source, State: store.EntryOpen, LicenseID: license, EventID: event, Reason: given(2, store.Conflict)}, p))
			must(w.ListMappings(ctx, store.MappingFilter{Source: source, OrderID: order, CustomerID: given(0, "customer")}, p))
			must(w.ListOperations(ctx, store.OperationFilter{Source: source, LicenseID: license, OrderID: order, State: given(2, store.Held), Effect: given(3, "email")}, p))
			must(w.ListAudit(ctx, store.AuditFilter{Source: source, Target: license, Actor: given(1, "operator"), Action: given(2, "token.create")}, p))
		}
	}
	must(w.Timeline(ctx, key("lic_1"), p))
	must(w.GetEvent(ctx, key("evt_0")))
	w.item(w.itemOf("evt_1").ID)
}

var (
	// small are the tables whose size follows the configuration, and a statement's own rows.
	small = regexp.MustCompile(`^(SCAN|SEARCH) (state|sources|queues|counts|jobs|v|json_each|CONSTANT|\d+.(CONSTANT|ROW)|\(subquery)`)
	// broad is a lookup that only narrows a table to a source, a queue or a span of ids.
	broad = regexp.MustCompile(`^SEARCH \w+ USING [^(]*\(((source|queue)=\?|rowid[<>]\?| AND )*\)$`)
	// unfiltered is a page whose every row matches, or a look at the events that are not yet settled or indexed.
	unfiltered = regexp.MustCompile(`WHERE (TRUE|source == \?( AND TRUE)?) AND id > \? AND id < \? ORDER BY|FROM events WHERE id > |FROM work_items WHERE id > \? AND`)
	// byKey sorts only rows that were named by their key, or that belong to one license, event or order.
	byKey = regexp.MustCompile(`id = ANY\(\?\)|(id|event) IN \(|event = \?`)
)

func TestEverydayCallsNeitherScanNorSortATable(t *testing.T) {
	on(t, onSQLite, func(t *testing.T) {
		w := newWorld(t, onSQLite, withQueue("mapping", newQueue(true, false, "*")))
		var seen sync.Map
		w.db.intercept(func(s store.Statement) error {
			seen.LoadOrStore(s.SQL, append([]any{}, s.Args...))
			return nil
		})
		w.everydayCalls()
		w.db.intercept(nil)
		n := 0
		for key, args := range seen.Range {
			sql := key.(string)
			var ignored int64
			var step string
			var plan, faults []string
			check(w.db.Read(ctx, store.Statement{SQL: "EXPLAIN QUERY PLAN " + sql, Args: args.([]any), Into: []any{&ignored, &ignored, &ignored, &step}, Each: func() {
				plan = append(plan, step)
				n++
				switch {
				case small.MatchString(step):
				case strings.HasPrefix(step, "SCAN"), strings.Contains(step, "AUTOMATIC"),
					broad.MatchString(step) && !unfiltered.MatchString(sql),
					strings.Contains(step, "TEMP B-TREE") && !byKey.MatchString(sql):
					faults = append(faults, step)
				}
			}}))
			if len(faults) > 0 {
				t.Errorf("%q in the plan of\n%s\n%s", faults, sql, strings.Join(plan, "\n"))
			}
		}
		is(t, "plans were read", n > 100, true)
	})
}
