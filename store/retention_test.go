package store_test

import (
	"testing"
	"time"

	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

func (w *world) purgeAfter(d time.Duration) store.Purged {
	w.advance(d)
	return must(w.Purge(ctx, 30*day))
}

func TestAPurgedEventStillKnowsItsBytes(t *testing.T) {
	each(t, func(w *world) {
		w.sendMany(600, "")
		w.drain()
		is(w, "within the time", w.purgeAfter(29*day), store.Purged{})
		is(w, "after it", w.purgeAfter(2*day), store.Purged{Items: 600, Bodies: 600})
		d := delivery("evt_1", "license.renewed", "")
		is(w, "the same bytes", w.receive(d), model.Duplicate)
		is(w, "other bytes", w.receive(altered(d)), model.Conflict)
		is(w, "marked as purged", must(w.GetEvent(ctx, key("evt_1"))).BodyPurged, true)
		refused(w, failure(w.EventBody(ctx, operator, key("evt_1"))), "BODY_PURGED")
		refused(w, failure(w.Replay(ctx, operator, key("evt_1"), queue, "")), "BODY_PURGED")
		is(w, "work", labels(w.lease()), "")
	})
}

func TestABodyStaysWhileSomethingNeedsIt(t *testing.T) {
	each(t, func(w *world) {
		w.send("dead", "ping", "")
		w.fail(only(w.lease()), model.Failure{Permanent: true})
		w.send("disputed", "ping", "")
		w.drain()
		w.receive(altered(delivery("disputed", "ping", "")))
		w.send("waiting", "license.created", "lic_1")
		is(w, "while needed", w.purgeAfter(31*day), store.Purged{Items: 1})

		dead := w.itemOf("dead").ID
		w.act(model.Cancel, dead)
		must(w.Dismiss(ctx, operator, only(w.entries(model.EntryOpen)).ID, ""))
		is(w, "just closed", w.purgeAfter(day), store.Purged{Bodies: 2})
		refused(w, failure(w.ActOnItem(ctx, operator, store.Action{ItemAction: model.Retry}, dead, "")), "BODY_PURGED")
		is(w, "long closed", w.purgeAfter(30*day), store.Purged{Items: 1, Entries: 1, Bodies: 1})
		w.put("lic_1")
		w.fetchAll()
		is(w, "the waiting body", only(w.drain()).Body, delivery("waiting", "license.created", "lic_1").Body)
		w.purgeAfter(31 * day)
		w.fetchAll()
		is(w, "a version is not given again once its item is purged", labels(w.drain()), "")
	})
}

func TestErasingRemovesThePersonAndKeepsTheGuarantees(t *testing.T) {
	each(t, func(w *world) {
		w.busyShop()
		refused(w, failure(w.Erase(ctx, operator, key("lic_1"), "")), "WORK_UNFINISHED")
		refused(w, failure(w.Erase(ctx, operator, key("typo"), "")), "LICENSE_NOT_FOUND")
		failed := w.lease()[0]
		w.fail(failed, model.Failure{Error: "no mailbox for A Name", RetryAfter: new(time.Duration(0))})
		w.drain()
		is(w, "bodies", must(w.Erase(ctx, operator, key("lic_1"), "on request")), 4)

		w.refetch("lic_1", w.vendor["lic_1"])
		l := w.license("lic_1")
		is(w, "view after a fetch", []any{l.Erased, l.Access(), l.VendorState}, []any{true, model.Granted, active})
		is(w, "mapping", must(w.GetMapping(ctx, key("lic_1"))).Owner, model.Owner{OrderID: "order_lic_1", LineID: "1"})
		is(w, "search", must(w.Search(ctx, "", "buyer@example.com", true, 0)).Records, nil)
		item, done := w.item(failed.ID), w.begin(byLicense("lic_1"))
		is(w, "texts", item.LastError+item.Attempts[0].Error+done.Result, "")
		is(w, "ledger", decision(done), model.Succeeded)
		d := delivery("evt_0", "license.created", "lic_1")
		is(w, "verdicts", w.receive(d)+" "+w.receive(altered(d)), "duplicate conflict")
		refused(w, failure(w.EventBody(ctx, operator, key("evt_0"))), "BODY_PURGED")
		refused(w, failure(w.EntryBody(ctx, operator, only(w.entries(model.EntryDismissed)).ID)), "BODY_PURGED")
		must(w.EventBody(ctx, operator, model.Key{Source: other, ID: "theirs"}))
		is(w, "work", labels(w.drain()), "")
	})
}

func TestErasingReachesABodyThatWasOnceDismissed(t *testing.T) {
	each(t, func(w *world) {
		d := delivery("evt_1", "license.created", "lic_1")
		unread := failing(d, model.NoLicenseID)
		unread.LicenseID = ""
		w.receive(unread)
		e := must(w.Dismiss(ctx, operator, only(w.entries(model.EntryOpen)).ID, ""))
		w.purchase("evt_1", "lic_1")
		w.drain()
		must(w.Erase(ctx, operator, key("lic_1"), ""))
		refused(w, failure(w.EntryBody(ctx, operator, e.ID)), "BODY_PURGED")
	})
}

func TestWhatComesAfterAnErasureGoesOnceItIsDealtWith(t *testing.T) {
	each(t, func(w *world) {
		w.purchase("evt_1", "lic_1")
		w.drain()
		must(w.Erase(ctx, operator, key("lic_1"), ""))
		w.send("evt_2", "license.renewed", "lic_1")
		w.fetchAll()
		w.advance(time.Minute)
		is(w, "the worker still gets the body", len(only(w.drain()).Body) > 0, true)
		w.advance(time.Minute)
		refused(w, failure(w.EventBody(ctx, operator, key("evt_2"))), "BODY_PURGED")

		w.receive(failing(delivery("evt_3", "license.renewed", "lic_1"), model.StaleTimestamp))
		w.advance(time.Minute)
		entry := only(w.entries(model.EntryOpen))
		must(w.EntryBody(ctx, operator, entry.ID))
		must(w.Dismiss(ctx, operator, entry.ID, ""))
		w.advance(time.Minute)
		refused(w, failure(w.EntryBody(ctx, operator, entry.ID)), "BODY_PURGED")
	})
}
