package store_test

import (
	"testing"
	"time"

	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

const (
	proceed  = "proceed"
	holdTime = 30 * time.Minute
)

func byLicense(license string) model.Begin {
	return model.Begin{By: worker, Duration: holdTime, Effect: model.Effect{Source: shop, Name: "email", LicenseID: license}}
}

// byOrder names the effect by the order line that put maps the license to.
func byOrder(license string) model.Begin {
	b, o := byLicense(""), owner(license)
	b.OrderID, b.LineID, b.CustomerID = o.OrderID, o.LineID, o.CustomerID
	return b
}

func decision(b store.Begun) model.OperationState {
	if b.Token != "" {
		return proceed
	}
	return b.State
}

func (w *world) begin(b model.Begin) store.Begun { return must(w.BeginOperation(ctx, b)) }

func (w *world) finish(b store.Begun, o model.Outcome) (lost bool) {
	_, lost, err := w.FinishOperation(ctx, worker, b.Token, o)
	return must(lost, err)
}

var (
	succeeded    = model.Outcome{State: model.Succeeded, Result: "sent"}
	notPerformed = model.Outcome{State: model.NotPerformed}
	unknown      = model.Outcome{State: model.Uncertain}
)

// raceToBegin begins one effect many times at once, under both of its names.
func raceToBegin(stores ...*world) {
	w := stores[0]
	w.put("lic_1")
	decisions := make([]model.OperationState, 20)
	together(20, func(i int) {
		decisions[i] = decision(stores[i/2%len(stores)].begin([]model.Begin{byLicense("lic_1"), byOrder("lic_1")}[i%2]))
	})
	counted := map[model.OperationState]int{}
	for _, d := range decisions {
		counted[d]++
	}
	is(w, "decisions", counted, map[model.OperationState]int{proceed: 1, model.Held: 19})
}

func TestOneOfManyCallersProceeds(t *testing.T) { each(t, func(w *world) { raceToBegin(w) }) }

func TestAnEffectRunsOncePerReference(t *testing.T) {
	each(t, func(w *world) {
		b := byLicense("lic_1")
		refused(w, failure(w.BeginOperation(ctx, b)), "LICENSE_NOT_MAPPED")
		w.put("lic_1")
		w.finish(w.begin(b), notPerformed)
		second := w.begin(b)
		is(w, "lost", []bool{w.finish(second, succeeded), w.finish(second, succeeded), w.finish(second, notPerformed)}, []bool{false, false, true})
		w.restart()
		done := w.begin(b)
		is(w, "again", []any{decision(done), done.Result}, []any{model.Succeeded, "sent"})
		b.Reference = "next year's invoice"
		is(w, "another reference", decision(w.begin(b)), proceed)
		b.OrderID = "another order"
		refused(w, failure(w.BeginOperation(ctx, b)), "MAPPING_DIFFERS")
		refused(w, failure(w.ExtendOperation(ctx, model.Actor{Source: other}, second.Token, day)), "TOKEN_NOT_FOUND")
		refused(w, failure(w.ExtendOperation(ctx, worker, second.Token+"0", day)), "TOKEN_NOT_FOUND")
	})
}

func TestAnEffectIsTheSameUnderAnyOfItsNames(t *testing.T) {
	each(t, func(w *world) {
		w.finish(w.begin(byOrder("lic_1")), succeeded)
		w.put("lic_1", "lic_2")
		w.finish(w.begin(byLicense("lic_2")), succeeded)
		for _, id := range []string{"lic_1", "lic_2"} {
			is(w, "by license", decision(w.begin(byLicense(id))), model.Succeeded)
			is(w, "by order", decision(w.begin(byOrder(id))), model.Succeeded)
			must(w.PutMapping(ctx, operator, key(id), owner("new_"+id), store.MappingChange{Replace: true}))
			is(w, "with a replaced mapping", decision(w.begin(byLicense(id))), model.Succeeded)
			is(w, "by the new order", decision(w.begin(byOrder("new_"+id))), model.Succeeded)
			check(w.DeleteMapping(ctx, operator, key(id), store.MappingChange{}, ""))
			must(w.PutMapping(ctx, operator, key(id), model.Owner{Note: "by hand"}, store.MappingChange{}))
			is(w, "mapped anew", decision(w.begin(byLicense(id))), model.Succeeded)
			is(w, "listed", len(everything(w.ListOperations, model.OperationFilter{LicenseID: id})), 1)
		}
		for _, id := range []string{"seat_1", "seat_2"} {
			must(w.PutMapping(ctx, worker, key(id), owner("seats"), store.MappingChange{}))
			is(w, "each license of one line", decision(w.begin(byLicense(id))), proceed)
		}
	})
}

func TestAnEffectCountsForWhatItsPerformerNamed(t *testing.T) {
	each(t, func(w *world) {
		for _, id := range []string{"seat_1", "seat_2"} {
			must(w.PutMapping(ctx, worker, key(id), owner("seats"), store.MappingChange{}))
		}
		first := w.begin(byLicense("seat_1"))
		w.finish(first, notPerformed)
		w.finish(w.begin(byOrder("seats")), succeeded)
		is(w, "the first holder's token is lost", w.finish(first, unknown), true)
		for _, id := range []string{"seat_1", "seat_2"} {
			is(w, id, decision(w.begin(byLicense(id))), model.Succeeded)
		}

		line, one, another := byOrder("seats"), byLicense("seat_1"), byLicense("seat_2")
		line.Name, one.Name, another.Name = "key", "key", "key"
		w.finish(w.begin(line), notPerformed)
		w.finish(w.begin(one), succeeded)
		is(w, "the line", decision(w.begin(line)), model.Succeeded)
		is(w, "the license that nobody served", decision(w.begin(another)), proceed)
	})
}

func TestARepeatedRequestGetsTheSameToken(t *testing.T) {
	each(t, func(w *world) {
		b := byOrder("lic_1")
		b.RequestID = "request_1"
		first := w.begin(b)
		is(w, "repeat", w.begin(b).Token, first.Token)
		b.RequestID = "request_2"
		is(w, "another request", decision(w.begin(b)), model.Held)
	})
}

func TestAHoldThatRunsOutIsUncertainUntilItsHolderReports(t *testing.T) {
	each(t, func(w *world) {
		b := byOrder("lic_1")
		held := w.begin(b)
		is(w, "lost on extending", must(w.ExtendOperation(ctx, worker, held.Token, 3*holdTime)), false)
		w.advance(2 * holdTime)
		refused(w, failure(w.ResolveOperation(ctx, operator, held.ID, succeeded, "")), "NOT_UNCERTAIN")
		w.advance(holdTime)
		is(w, "run out", decision(w.begin(b)), model.Uncertain)
		is(w, "lost on extending late", must(w.ExtendOperation(ctx, worker, held.Token, holdTime)), true)
		w.finish(held, model.Outcome{State: model.Uncertain, Result: "timed out", LicenseID: "lic_1"})
		is(w, "what the holder knew", w.begin(b).Result, "timed out")
		is(w, "the license that it made", must(w.GetMapping(ctx, key("lic_1"))).Owner, owner("lic_1"))
		is(w, "lost on a late report", w.finish(held, succeeded), false)
		is(w, "afterwards", decision(w.begin(b)), model.Succeeded)
	})
}

func TestAnOldHoldersReportIsRecordedAndChangesNothing(t *testing.T) {
	each(t, func(w *world) {
		for _, id := range []string{"resolved", "idempotent"} {
			b := byOrder(id)
			b.Idempotent = id == "idempotent"
			old := w.begin(b)
			if w.advance(holdTime); !b.Idempotent {
				must(w.ResolveOperation(ctx, operator, old.ID, notPerformed, "checked"))
			}
			current := w.begin(b)
			is(w, "the next caller", decision(current), proceed)
			is(w, "lost", w.finish(old, notPerformed), true)
			op := must(w.GetOperation(ctx, operator, old.ID))
			is(w, "operation", []any{op.State, op.Steps[len(op.Steps)-1].What}, []any{model.Held, "ignored a late report of not performed"})
			w.finish(current, unknown)
			is(w, "proceeds after an unknown outcome", decision(w.begin(b)) == proceed, b.Idempotent)
		}
	})
}

func TestItemsWaitForTheirOperationAtNoAttempt(t *testing.T) {
	each(t, func(w *world) {
		w.purchase("evt_1", "lic_1")
		held := w.begin(byOrder("lic_1"))
		b := byLicense("lic_1")
		blocked := func(want model.OperationState) {
			w.Helper()
			l := only(w.lease())
			b.LeaseToken = l.Token
			is(w, "decision and its repeat", []any{decision(w.begin(b)), decision(w.begin(b))}, []any{want, want})
			is(w, "completing it", must(w.CompleteWork(ctx, worker, tokens(l), "")), tokens(l))
			item := w.item(l.ID)
			is(w, "item", []any{item.WaitReason, item.AttemptCount}, []any{model.WaitOperation, 0})
		}
		blocked(model.Held)
		w.advance(time.Minute)
		refused(w, failure(w.BeginOperation(ctx, b)), "LEASE_LOST")
		blocked(model.Held)
		w.advance(holdTime)
		blocked(model.Uncertain)
		w.advance(10 * day)
		is(w, "while uncertain", labels(w.lease()), "")
		must(w.ResolveOperation(ctx, operator, held.ID, succeeded, "it went out"))
		l := only(w.lease())
		b.LeaseToken = l.Token
		is(w, "once resolved", decision(w.begin(b)), model.Succeeded)
		w.complete(l)
	})
}

func TestACreatedLicenseIsMappedWithTheOutcome(t *testing.T) {
	each(t, func(w *world) {
		w.put("lic_taken")
		w.send("evt_1", "license.created", "lic_1")
		w.fetchAll()
		held := w.begin(byOrder("lic_1"))
		_, _, err := w.FinishOperation(ctx, worker, held.Token, model.Outcome{State: model.Succeeded, LicenseID: "lic_taken"})
		refused(w, err, "MAPPING_EXISTS")
		is(w, "after the refusal", decision(w.begin(byOrder("lic_1"))), model.Held)
		w.finish(held, model.Outcome{State: model.Succeeded, LicenseID: "lic_1"})
		is(w, "mapping", only(w.lease()).Mapping.Owner, owner("lic_1"))
		is(w, "by license", decision(w.begin(byLicense("lic_1"))), model.Succeeded)
	})
}

func TestAnEffectOutsideTheLedgerCanBeRecorded(t *testing.T) {
	each(t, func(w *world) {
		held := w.begin(byOrder("held"))
		for _, id := range []string{"new", "held"} {
			must(w.RecordOperation(ctx, operator, byOrder(id).Effect, "by hand"))
			is(w, id, decision(w.begin(byOrder(id))), model.Succeeded)
		}
		is(w, "the holder is lost", w.finish(held, notPerformed), true)
	})
}

func TestARequestIDRepeatsNoEffectUnderAnotherLease(t *testing.T) {
	each(t, func(w *world) {
		w.purchase("evt_1", "lic_1")
		begin := byLicense("lic_1")
		first := only(w.lease())
		begin.RequestID, begin.LeaseToken = "the item's ID", first.Token
		is(w, "first", decision(w.begin(begin)), proceed)
		w.fail(first, model.Failure{RetryAfter: new(time.Duration(0))})
		begin.LeaseToken = only(w.lease()).Token
		is(w, "under the next lease", decision(w.begin(begin)), model.Held)
	})
}

func TestReopeningReplacesTheToken(t *testing.T) {
	each(t, func(w *world) {
		w.put("lic_1")
		begin := byLicense("lic_1")
		begin.Idempotent = true
		first := w.begin(begin)
		w.advance(2 * holdTime)
		is(w, "the late report is lost", w.finish(first, succeeded), true)
		is(w, "next", decision(w.begin(begin)), proceed)
	})
}
