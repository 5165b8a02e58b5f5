package store_test

import (
	"testing"
	"time"

	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

func TestChangingAMappingNeedsReplace(t *testing.T) {
	each(t, func(w *world) {
		w.put("lic_1", "lic_1")
		refused(w, failure(w.PutMapping(ctx, operator, key("lic_1"), owner("new"), store.MappingChange{})), "MAPPING_EXISTS")
		is(w, "owner", must(w.GetMapping(ctx, key("lic_1"))).Owner, owner("lic_1"))
		must(w.PutMapping(ctx, operator, key("lic_1"), owner("new"), store.MappingChange{Replace: true}))
		is(w, "replaced", must(w.GetMapping(ctx, key("lic_1"))).Owner, owner("new"))
		refused(w, failure(w.GetMapping(ctx, model.Key{Source: other, ID: "lic_1"})), "MAPPING_NOT_FOUND")
		check(w.DeleteMapping(ctx, operator, key("lic_1"), store.MappingChange{}, ""))
		refused(w, w.DeleteMapping(ctx, operator, key("lic_1"), store.MappingChange{}, ""), "MAPPING_NOT_FOUND")
		is(w, "audit", joined(everything(w.ListAudit, model.AuditFilter{}), func(e *model.AuditEntry) string { return e.Action }), "mapping.delete mapping.replace")
	})
}

func TestAMappingWhoseWebhookNeverComesIsReported(t *testing.T) {
	each(t, func(w *world) {
		w.put("lic_1")
		is(w, "fetches while the webhook may come", w.fetchAll(), 0)
		is(w, "access", w.license("lic_1").Access(), model.Unknown)
		w.advance(2 * time.Second)
		w.fetchAll()
		l := only(w.drain())
		is(w, "item", []any{label(l.Item), l.License.Access(), len(l.Body), l.Event.BodyPurged}, []any{"reconciled:lic_1", model.Granted, 0, false})
	})
}

func TestAnImportIsSilentUnlessSomethingIsNews(t *testing.T) {
	each(t, func(w *world) {
		w.vendor["lic_1"] = revoked
		w.vendor["lic_2"] = model.VendorState{Status: "active", ExpiresAt: w.in(time.Hour)}
		w.known(5)
		is(w, "found denied", labels(w.drain()), "reconciled:lic_1")
		w.advance(time.Hour)
		w.fetchAll()
		is(w, "expired", labels(w.drain()), "reconciled:lic_2")
		w.refetch("lic_3", model.VendorState{Status: "active", Plan: "pro"})
		is(w, "changed", labels(w.drain()), "reconciled:lic_3")
		w.send("evt_1", "license.renewed", "lic_4")
		w.fetchAll()
		is(w, "announced", labels(w.drain()), "evt_1")
		w.advance(day)
		is(w, "swept", w.fetchAll(), 5)
		is(w, "unchanged", labels(w.drain()), "")
	})
}

func TestAnImportWritesAllOrNothing(t *testing.T) {
	each(t, func(w *world) {
		w.put("lic_0")
		must(w.PutMapping(ctx, worker, key("lic_1"), model.Owner{OrderID: "old", Note: "by hand"}, store.MappingChange{}))
		w.send("evt_1", "license.created", "lic_2")
		w.fetchAll()
		in := store.Import{Source: shop, Rows: rows(100), DoneEffects: []string{"email"}}
		failed := must(w.ImportMappings(ctx, in))
		is(w, "problems", []any{len(failed.Problems), failed.Problems[1] != ""}, []any{1, true})
		in.Replace, in.DryRun = true, true
		want := store.Imported{Created: 98, Unchanged: 1, Replaced: 1}
		is(w, "dry run", must(w.ImportMappings(ctx, in)), want)
		is(w, "mappings so far", len(everything(w.ListMappings, model.MappingFilter{})), 2)

		in.DryRun = false
		is(w, "import", must(w.ImportMappings(ctx, in)), want)
		is(w, "again", must(w.ImportMappings(ctx, in)), store.Imported{Unchanged: 100})
		is(w, "the old note", must(w.GetMapping(ctx, key("lic_1"))).Note, "by hand")
		is(w, "work that waited", labels(w.drain()), "evt_1")
		is(w, "operations", len(everything(w.ListOperations, model.OperationFilter{})), 100)
		is(w, "by license", decision(w.begin(byLicense("lic_9"))), model.Succeeded)
		is(w, "by order", decision(w.begin(byOrder("lic_9"))), model.Succeeded)

		in.Rows = nil
		is(w, "no rows", must(w.ImportMappings(ctx, in)), store.Imported{})
	})
}
