package store_test

import (
	"fmt"
	"testing"

	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

func TestEachReasonKeepsTheBodyOnceAndMakesNoWork(t *testing.T) {
	each(t, func(w *world) {
		for _, reason := range []model.Verdict{model.NoLicenseID, model.StaleTimestamp, model.HeaderMismatch, model.EnvironmentMismatch, model.Malformed} {
			d := failing(delivery("evt_"+string(reason), "license.created", ""), reason)
			if d.ClockOffset = -400; reason == model.Malformed {
				d = failing(withBody(delivery("", "", ""), ""), reason)
			}
			for range 3 {
				is(w, "verdict", w.receive(d), reason)
			}
			e := only(everything(w.ListQuarantine, model.QuarantineFilter{State: model.EntryOpen, Reason: reason}))
			is(w, "entry", []any{e.EventID, e.Detail, e.ClockOffset, e.ReceiptCount}, []any{d.EventID, d.Detail, d.ClockOffset, 3})
			is(w, "body", must(w.EntryBody(ctx, operator, e.ID)), d.Body)
			refused(w, failure(w.EntryBody(ctx, model.Actor{Source: other}, e.ID)), "ENTRY_NOT_FOUND")
		}
		is(w, "work", len(everything(w.ListWork, model.WorkFilter{})), 0)
	})
}

func TestBytesInTheInboxNeedNoEntry(t *testing.T) {
	each(t, func(w *world) {
		d := delivery("evt_1", "ping", "")
		w.receive(failing(d, model.StaleTimestamp))
		is(w, "a later, fresh delivery", w.receive(d), model.Accepted)
		is(w, "a replay", w.receive(failing(d, model.HeaderMismatch)), model.HeaderMismatch)
		is(w, "a known ID comes before the license ID", w.receive(failing(d, model.NoLicenseID)), model.Duplicate)
		is(w, "open entries", len(w.entries(model.EntryOpen)), 0)
		refused(w, failure(w.Dismiss(ctx, operator, only(w.entries(model.EntryAccepted)).ID, "")), "ENTRY_CLOSED")
		is(w, "other bytes", w.receive(failing(altered(d), model.NoLicenseID)), model.Conflict)
	})
}

func TestOnlyANewReasonReopensADismissedEntry(t *testing.T) {
	each(t, func(w *world) {
		d := delivery("evt_1", "ping", "")
		for _, reason := range []model.Verdict{model.StaleTimestamp, model.HeaderMismatch} {
			w.receive(failing(d, reason))
			e := only(w.entries(model.EntryOpen))
			is(w, "reason", e.Reason, reason)
			is(w, "note", must(w.Dismiss(ctx, operator, e.ID, "a test")).Note, "a test")
			w.receive(failing(d, reason))
			w.receive(failing(d, model.StaleTimestamp))
			is(w, "open after replays", len(w.entries(model.EntryOpen)), 0)
		}
	})
}

func TestAConflictLeavesTheFirstBodyAndFetchesItsLicense(t *testing.T) {
	each(t, func(w *world) {
		w.purchase("evt_1", "lic_1")
		d := delivery("evt_1", "license.created", "lic_1")
		is(w, "verdict", w.receive(altered(d)), model.Conflict)
		is(w, "body", must(w.EventBody(ctx, operator, key("evt_1"))), d.Body)
		is(w, "fetch", only(w.claim(5)).ID, "lic_1")

		w.receive(failing(altered(d), model.StaleTimestamp))
		e := only(w.entries(model.EntryOpen))
		is(w, "reason", e.Reason, model.Conflict)
		refused(w, failure(w.Release(ctx, operator, e.ID, "", "", passes)), "CONFLICT")
		is(w, "dismissed", must(w.Dismiss(ctx, operator, e.ID, "")).State, model.EntryDismissed)
		is(w, "work", labels(w.drain()), "evt_1")
	})
}

func TestReleaseChecksAgainAndAdmitsOnce(t *testing.T) {
	each(t, func(w *world) {
		w.put("lic_1")
		d := delivery("evt_1", "license.created", "lic_1")
		w.receive(failing(d, model.StaleTimestamp))
		id := only(w.entries(model.EntryOpen)).ID
		stillWrong := func(string, []byte) *model.Delivery { return failing(d, model.EnvironmentMismatch) }
		refused(w, failure(w.Release(ctx, operator, id, "", "", stillWrong)), "STILL_QUARANTINED")
		is(w, "new reason", must(w.GetEntry(ctx, operator, id)).Reason, model.EnvironmentMismatch)

		w.receive(failing(altered(d), model.StaleTimestamp))
		rival := w.entries(model.EntryOpen)[0].ID
		for range 2 {
			is(w, "state", must(w.Release(ctx, operator, id, "", "fixed", passes)).State, model.EntryReleased)
		}
		refused(w, failure(w.Release(ctx, operator, rival, "", "", passes)), "CONFLICT")
		is(w, "the rival's reason", only(w.entries(model.EntryOpen)).Reason, model.Conflict)
		is(w, "receipts", must(w.GetEvent(ctx, key("evt_1"))).ReceiptCount, 1)
		is(w, "work before the fetch", labels(w.lease()), "")
		w.fetchAll()
		is(w, "work", labels(w.drain()), "evt_1")
	})
}

func TestBulkReleaseAndDismissTakeOnlyWhatMatches(t *testing.T) {
	each(t, func(w *world) {
		together(120, func(i int) { w.receive(failing(delivery(fmt.Sprint("evt_", i), "ping", ""), model.StaleTimestamp)) })
		w.receive(failing(altered(delivery("evt_7", "ping", "")), model.StaleTimestamp))
		w.receive(failing(delivery("evt_header", "ping", ""), model.HeaderMismatch))
		w.receive(from(other, failing(delivery("evt_theirs", "ping", ""), model.StaleTimestamp)))
		filter := model.QuarantineFilter{Source: shop, Reason: model.StaleTimestamp}
		is(w, "dry run", must(w.BulkRelease(ctx, store.Bulk{DryRun: true}, filter, passes)), store.BulkResult{Matched: 121})
		result := must(w.BulkRelease(ctx, store.Bulk{By: operator, Note: "clock"}, filter, passes))
		is(w, "result", []any{result.Matched, result.Changed, len(result.Skipped)}, []any{121, 120, 1})
		is(w, "work", len(w.drain()), 120)
		is(w, "dismissed", must(w.BulkDismiss(ctx, store.Bulk{By: operator}, model.QuarantineFilter{Source: shop})).Changed, 2)
		is(w, "left", only(w.entries(model.EntryOpen)).EventID, "evt_theirs")
	})
}

func TestLatestDeliveryIsTheNewestOfInboxAndQuarantine(t *testing.T) {
	each(t, func(w *world) {
		latest := func() *model.Delivery {
			d, _, err := w.LatestDelivery(ctx, operator, shop)
			return must(d, err)
		}
		is(w, "at first", latest(), nil)
		w.send("evt_1", "ping", "")
		is(w, "an event", latest().Body, delivery("evt_1", "ping", "").Body)
		w.receive(failing(delivery("evt_2", "ping", ""), model.Malformed))
		is(w, "an entry", latest().Reason, model.Malformed)
	})
}
