package store_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

// busyShop leaves records of every kind, in several states and both sources.
func (w *world) busyShop() {
	w.vendor["lic_1"] = model.VendorState{Status: "active", CustomerID: "vendors_id", CustomerName: "A Name", CustomerEmail: "Buyer@Example.com"}
	w.put("lic_1", "lic_2")
	for i, name := range []string{"license.created", "license.created", "license.renewed", "license.renewed", "license.renewed"} {
		w.send(fmt.Sprint("evt_", i), name, fmt.Sprint("lic_", 1+i%2))
	}
	w.send("unmapped", "license.created", "lic_3")
	w.receive(from(other, delivery("theirs", "license.created", "lic_1")))
	w.fetchAll()
	leases := w.lease()
	w.complete(leases[0])
	w.fail(leases[1], model.Failure{Error: "it broke", Permanent: true})
	w.receive(altered(delivery("evt_0", "license.created", "lic_1")))
	w.receive(failing(withBody(delivery("", "", ""), ""), model.Malformed))
	w.finish(w.begin(byLicense("lic_1")), succeeded)
	w.finish(w.begin(byOrder("lic_9")), unknown)
	must(w.CreateToken(ctx, operator, store.NewToken{Token: model.Token{Hash: []byte("hash"), Name: "ci", Role: "worker"}}))
}

func TestEventsAreFilteredAndPaged(t *testing.T) {
	each(t, func(w *world) {
		w.busyShop()
		at := func(id string) model.Time { return must(w.GetEvent(ctx, key(id))).ReceivedAt }
		for filter, want := range map[model.EventFilter]string{
			{}:                                 "theirs unmapped evt_4 evt_3 evt_2 evt_1 evt_0",
			{Source: other}:                    "theirs",
			{Source: "nobody"}:                 "",
			{Type: "license.created"}:          "theirs unmapped evt_1 evt_0",
			{Type: "%"}:                        "",
			{LicenseID: "lic_1"}:               "theirs evt_4 evt_2 evt_0",
			{Source: shop, LicenseID: "lic_2"}: "evt_3 evt_1",
			{LicenseID: "lic_1", Type: "license.created"}:                "theirs evt_0",
			{Since: at("evt_1"), Until: at("evt_4")}:                     "evt_3 evt_2 evt_1",
			{Since: at("evt_1"), Until: at("evt_4"), LicenseID: "lic_1"}: "evt_2",
		} {
			for _, size := range []int{1, 2, 50} {
				got := pages(size, func(p store.Page) (store.List[model.Event], error) { return w.ListEvents(ctx, filter, p) })
				is(w, fmt.Sprintf("%+v by %d", filter, size), joined(got, eventID), want)
			}
		}
	})
}

func TestOtherListsAreFiltered(t *testing.T) {
	each(t, func(w *world) {
		w.busyShop()
		for want, filter := range map[string]model.WorkFilter{
			"theirs unmapped evt_4": {States: model.StatesOf(model.Waiting)},
			"evt_3 evt_2":           {Source: shop, Queue: queue, States: model.StatesOf(model.Ready)},
			"evt_1":                 {LicenseID: "lic_2", States: []model.ItemState{model.Dead}},
			"evt_2":                 {EventID: "evt_2", LicenseID: "lic_1"},
			"":                      {EventID: "evt_2", Source: other},
		} {
			is(w, filter.String(), joined(everything(w.ListWork, filter), label), want)
		}
		for filter, want := range map[model.MappingFilter]string{
			{}: "lic_2 lic_1", {Source: other}: "", {OrderID: "order_lic_1"}: "lic_1", {CustomerID: "customer_lic_2"}: "lic_2",
			{OrderID: "order_lic_1", CustomerID: "customer_lic_2"}: "",
		} {
			is(w, fmt.Sprint(filter), joined(everything(w.ListMappings, filter), func(m *model.Mapping) string { return m.LicenseID }), want)
		}
		for filter, want := range map[model.OperationFilter]string{
			{Effect: "email"}: "uncertain succeeded", {Effect: "other"}: "", {State: model.Uncertain}: "uncertain", {Source: other}: "",
			{LicenseID: "lic_1"}: "succeeded", {OrderID: "order_lic_9"}: "uncertain", {LicenseID: "lic_1", State: model.Held}: "",
		} {
			is(w, fmt.Sprint(filter), joined(everything(w.ListOperations, filter), func(op *model.Operation) any { return op.State }), want)
		}
		for filter, want := range map[model.QuarantineFilter]string{
			{}: "malformed conflict", {EventID: "evt_0"}: "conflict", {LicenseID: "lic_1"}: "conflict", {LicenseID: "lic_1", Source: other}: "",
		} {
			filter.State = model.EntryOpen
			is(w, filter.String(), joined(everything(w.ListQuarantine, filter), func(e *model.Entry) any { return e.Reason }), want)
		}
		for filter, want := range map[model.AuditFilter]int{{Actor: "operator", Action: "token.create"}: 1, {Actor: "worker"}: 0, {Source: other}: 0} {
			is(w, fmt.Sprint(filter), len(everything(w.ListAudit, filter)), want)
		}
		is(w, "stale", only(w.licenses("", model.Stale)).Source, other)
		is(w, "oldest ready", only(w.summary().Queues).OldestReadyAt, w.itemOf("evt_2").CreatedAt)
		is(w, "oldest unmapped", w.source().OldestUnmapped.ID, w.license("lic_3").ID)
		is(w, "one source's counters", must(w.Summarize(ctx, other)).Counts.Of(model.CountEvents, "", "").Sum(), 1)
	})
}

func TestSearchFindsAnyID(t *testing.T) {
	each(t, func(w *world) {
		w.busyShop()
		search := func(source, text string, emails bool) string {
			return joined(must(w.Search(ctx, source, text, emails, 0)).Records, func(h *store.Hit) string { return h.Kind + ":" + h.Matched })
		}
		for text, want := range map[string]string{
			"evt_0": "event:event_id quarantine:event_id", "lic_1": "license:license_id quarantine:license_id",
			"order_lic_2": "license:order_id", "customer_lic_2": "license:customer_id", "vendors_id": "license:customer_id",
			"buyer@EXAMPLE.com": "license:email", "order_lic_9": "operation:order_id", "lic_%": "", "theirs": "",
		} {
			is(w, text, search(shop, text, true), want)
		}
		is(w, "an email without the right to it", search("", "buyer@example.com", false), "")
		is(w, "an email in another source", search(other, "buyer@example.com", true), "")
	})
}

func TestATimelineMergesALicensesRecords(t *testing.T) {
	each(t, func(w *world) {
		w.busyShop()
		for _, size := range []int{1, 3, 50} {
			moments := pages(size, func(p store.Page) (store.List[store.Moment], error) { return w.Timeline(ctx, key("lic_1"), p) })
			is(w, "timeline", joined(moments, func(m *store.Moment) string { return fmt.Sprintf("%T", m.Record)[len("*model."):] }),
				"Operation Change Item Event Item Event Item Event")
		}
	})
}

func TestBulkActionsTakeOnlyWhatMatches(t *testing.T) {
	each(t, func(w *world) {
		w.sendMany(600, "lic_1")
		w.send("kept", "ping", "")
		held := w.leaseFrom(queue, 1)
		b := store.Bulk{By: operator, Note: "a bad deploy"}
		act := func(what model.ItemAction, f model.WorkFilter, want int64) {
			w.Helper()
			action := store.Action{ItemAction: what}
			is(w, "dry run", must(w.ActOnItems(ctx, store.Bulk{DryRun: true}, action, f)), store.BulkResult{Matched: want})
			is(w, "result", must(w.ActOnItems(ctx, b, action, f)), store.BulkResult{Matched: want, Changed: want})
		}
		act(model.Cancel, model.WorkFilter{Queue: "typo"}, 0)
		act(model.Cancel, model.WorkFilter{Queue: queue, LicenseID: "lic_1"}, 600)
		is(w, "the holder's lease", must(w.CompleteWork(ctx, worker, tokens(held...), "")), tokens(held...))
		is(w, "left", labels(w.drain()), "kept")
		act(model.Retry, model.WorkFilter{}, 0)
		refused(w, failure(w.ActOnItems(ctx, b, store.Action{ItemAction: model.Retry}, model.WorkFilter{States: []model.ItemState{model.Done}})), "WRONG_STATE")
		act(model.Retry, model.WorkFilter{States: []model.ItemState{model.Cancelled}}, 600)
		is(w, "retried", len(w.lease()), 1)
		act(model.Cancel, model.WorkFilter{Source: shop}, 1201)
		is(w, "audited", slices.ContainsFunc(everything(w.ListAudit, model.AuditFilter{Action: "work.bulk_retry"}), func(e *model.AuditEntry) bool { return e.Note == b.Note }), true)
	}, noWaits, withQueue("second", newQueue(true, true, "*")))
}

func TestStatisticsAddUpOverRestarts(t *testing.T) {
	each(t, func(w *world) {
		for i := range int64(3) {
			w.restart()
			w.Observe(shop, model.MetricDone, 10*i)
			w.Observe(other, model.MetricDone, 100)
			w.Tally(model.Tally{Kind: model.TallyRejection, Subject: "main", Detail: "wrong", LastValue: i})
		}
		for _, step := range []time.Duration{time.Minute, time.Hour} {
			var sum model.Sample
			for _, p := range must(w.Series(ctx, shop, step, 10)) {
				s := p.Metrics[model.MetricDone]
				sum = model.Sample{N: sum.N + s.N, Total: sum.Total + s.Total, Peak: max(sum.Peak, s.Peak)}
			}
			is(w, "series", sum, model.Sample{N: 3, Total: 30, Peak: 20})
		}
		is(w, "tally", w.summary().Tallies.Latest(model.TallyRejection, "main").N, 3)
	})
}

func TestALicensesHistoryPages(t *testing.T) {
	each(t, func(w *world) {
		var want []string
		for i := range 120 {
			id, name := fmt.Sprint("evt_", i), "license.renewed"
			if i%17 == 0 {
				name, want = "license.restored", append(want, id)
			}
			w.send(id, name, "lic_1")
			w.send(fmt.Sprint("other_", i), "license.restored", "lic_2")
		}
		slices.Reverse(want)
		replay := must(w.Replay(ctx, operator, key("evt_0"), queue, ""))
		for range 2 {
			restored := pages(3, func(p store.Page) (store.List[model.Event], error) {
				return w.ListEvents(ctx, model.EventFilter{LicenseID: "lic_1", Type: "license.restored"}, p)
			})
			is(w, "events of a type", mapped(restored, func(e *model.Event) string { return e.EventID }), want)
			work := pages(7, func(p store.Page) (store.List[model.Item], error) {
				return w.ListWork(ctx, model.WorkFilter{LicenseID: "lic_1"}, p)
			})
			is(w, "items", []any{len(work), work[0].ID, label(work[1]), label(work[120])}, []any{121, replay.ID, "evt_119", "evt_0"})
			w.restart()
		}
	})
}
