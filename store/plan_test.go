package store_test

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/model"
)

// everydayCalls makes the calls of workers, fetchers and the console, with every kind of filter.
func (w *world) everydayCalls() {
	w.busyShop()
	w.refetch("lic_2", model.VendorState{Status: "active", ExpiresAt: w.in(time.Hour)})
	w.lease()
	w.begin(byLicense("lic_2"))
	w.advance(leaseTime)
	w.drain()
	p := store.Page{Size: 2}
	for _, source := range []string{"", shop} {
		must(w.Summarize(ctx, source))
		must(w.Series(ctx, source, time.Minute, 60))
		must(w.Search(ctx, source, "lic_1", true, 0))
		for _, condition := range []model.Condition{model.AnyLicense, model.Unmapped, model.Stale, model.Failing, model.Missing} {
			must(w.ListLicenses(ctx, source, condition, p))
		}
		for bits := range 16 {
			license, event, order := given(bits, 0, "lic_1"), given(bits, 1, "evt_0"), given(bits, 1, "order_lic_1")
			must(w.ListEvents(ctx, model.EventFilter{Source: source, LicenseID: license, Type: given(bits, 1, "license.created")}, p))
			must(w.ListWork(ctx, model.WorkFilter{Source: source, LicenseID: license, EventID: event, Queue: given(bits, 2, queue), States: model.StatesOf(given(bits, 3, model.Done))}, p))
			must(w.ListQuarantine(ctx, model.QuarantineFilter{Source: source, State: model.EntryOpen, LicenseID: license, EventID: event, Reason: given(bits, 2, model.Conflict)}, p))
			must(w.ListMappings(ctx, model.MappingFilter{Source: source, OrderID: order, CustomerID: given(bits, 0, "customer")}, p))
			must(w.ListOperations(ctx, model.OperationFilter{Source: source, LicenseID: license, OrderID: order, State: given(bits, 2, model.Held), Effect: given(bits, 3, "email")}, p))
			must(w.ListAudit(ctx, model.AuditFilter{Source: source, Target: license, Actor: given(bits, 1, "operator"), Action: given(bits, 2, "token.create")}, p))
		}
	}
	must(w.Timeline(ctx, key("lic_1"), p))
	must(w.GetEvent(ctx, key("evt_0")))
	w.item(w.itemOf("evt_1").ID)
}

// given is the value if a bit is set, and otherwise no filter.
func given[T any](bits, bit int, value T) T { return []T{*new(T), value}[bits>>bit&1] }

// statementsOf collects one of each statement that calls makes, other than rows to write.
func (w *world) statementsOf(calls func()) (all []db.Statement) {
	var seen sync.Map
	w.db.intercept(func(s db.Statement) error {
		if s.Write == nil {
			seen.LoadOrStore(s.SQL, s)
		}
		return nil
	})
	calls()
	w.db.intercept(nil)
	for _, s := range seen.Range {
		all = append(all, s.(db.Statement))
	}
	return all
}

// plan returns the steps in which the database would run a statement.
func (w *world) plan(s db.Statement) (steps []string) {
	type step struct {
		ID      int64  `db:"id"`
		Parent  int64  `db:"parent"`
		NotUsed int64  `db:"notused"`
		Detail  string `db:"detail"`
	}
	var found []*step
	explain := db.Select[step]("EXPLAIN QUERY PLAN "+s.SQL, s.Args...).Into(&found)
	if w.backend == onPostgres {
		explain = db.Column[string]("EXPLAIN "+s.SQL, s.Args...).Into(&steps)
	}
	explain.List = s.List
	check(w.db.Read(ctx, explain))
	return append(steps, mapped(found, func(s *step) string { return s.Detail })...)
}

var (
	// small are the tables whose size follows the configuration.
	small = regexp.MustCompile(`(SCAN|SEARCH|Scan .*on) (state|sources|queues|q|walks|counts|jobs|notices|tallies|json_each|CONSTANT)\b`)
	// grows is a step that reads or sorts a whole table.
	grows = regexp.MustCompile(`^SCAN|AUTOMATIC|TEMP B-TREE|Seq Scan|\bSort  `)
	// bounded are statements that read all of an index which holds few rows, or sort what one license or one day has.
	bounded = regexp.MustCompile(`DISTINCT operation|GROUP BY expires_at|FROM (jobs|counts|tallies) `)
)

func TestEverydayCallsNeitherScanNorSortATable(t *testing.T) {
	onBoth(t, func(t *testing.T, b backend) {
		w := newWorld(t, b, withQueue("mapping", newQueue(true, false, "*")))
		statements := w.statementsOf(w.everydayCalls)
		for _, s := range statements {
			plan := w.plan(s)
			fault := slices.IndexFunc(plan, func(step string) bool { return grows.MatchString(step) && !small.MatchString(step) })
			// A lane has one head, so to sort that is no work.
			sortsHead := fault >= 0 && fault < 2 && strings.Contains(plan[fault], "Sort") && strings.Contains(strings.Join(plan, " "), "one_head_per_lane")
			if fault >= 0 && !sortsHead && !bounded.MatchString(s.SQL) {
				t.Errorf("%q in the plan of\n%s\n%s", plan[fault], s.SQL, strings.Join(plan, "\n"))
			}
		}
		is(t, "statements were seen", len(statements) > 80, true)
	})
}
