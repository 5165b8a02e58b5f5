package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/client"
	"github.com/licensehook/licensehook/server/simulator"
)

type scene struct {
	title string
	play  func(*story)
}

var scenes = []scene{
	{"A purchase whose webhook beats its mapping", earlyWebhook},
	{"A duplicate", duplicate},
	{"A conflict", conflict},
	{"A forged signature", forgery},
	{"A late license.restored", lateRestore},
	{"A repeated purchase with a new event ID", repeatedPurchase},
	{"A renewal cut off halfway", brokenRenewal},
	{"A revocation with no webhook", lostWebhook},
	{"A web app that only offers a URL", pushToWebApp},
	{"A revocation behind a burst of renewals", revocationInBurst},
}

func earlyWebhook(s *story) {
	s.purchase = s.create()
	id := s.purchase.License.ID
	s.narrate("license.created arrives for %s before the shop has saved its order.", id)
	s.deliver(s.purchase, http.StatusNoContent)
	s.expect("204: the event is stored, and its work waits for a mapping", func() bool {
		return s.item(s.purchase).GetWaitReason() == pb.WaitReason_WAIT_REASON_MAPPING
	})
	s.narrate("The shop maps the license to %s.", s.recordOrder(id).GetOrderId())
	s.expect("the worker granted access and sent the purchase email", func() bool {
		return s.done(s.purchase) && s.agreed(id, client.Granted) && s.emailedOnce(id)
	})
}

func duplicate(s *story) {
	s.narrate("The vendor missed our answer, and sends the same event again.")
	s.deliver(s.purchase, http.StatusNoContent)
	s.expect("204: one event with two receipts, and still one work item", func() bool {
		events := s.inbox(s.purchase.License.ID)
		return len(events) == 1 && events[0].ReceiptCount == 2 && s.done(s.purchase)
	})
}

func conflict(s *story) {
	s.narrate("That event ID comes a third time, properly signed, with other bytes.")
	s.deliver(s.purchase.Conflicting(), http.StatusAccepted)
	s.expect("202: the conflict is in quarantine, and the first body stands", func() bool {
		entries := s.quarantined(s.purchase)
		stored := do(s, func() (*pb.GetEventBodyResponse, error) {
			return s.admin.Inbox.GetEventBody(s.ctx, &pb.GetEventBodyRequest{EventId: s.purchase.ID})
		})
		return len(entries) == 1 && entries[0].Reason == pb.QuarantineReason_QUARANTINE_REASON_CONFLICT &&
			bytes.Equal(stored.GetBody(), s.purchase.Body)
	})
}

func forgery(s *story) {
	s.narrate("Someone without the secret announces a license of their own.")
	forged := s.create()
	s.deliver(forged, http.StatusUnauthorized, simulator.WithSecret("a guess"))
	s.expect("401: refused and counted, with nothing stored", func() bool {
		return s.rejected("signature_wrong") && len(s.inbox(forged.License.ID)) == 0 && len(s.quarantined(forged)) == 0
	})
}

func lateRestore(s *story) {
	id := s.sell()
	restored, revoked := s.change(s.vendor.Restore, id), s.change(s.vendor.Revoke, id)
	s.narrate("%s is restored, then revoked. The revocation's webhook comes first.", id)
	s.deliver(revoked, http.StatusNoContent)
	s.expect("the worker took access away", func() bool { return s.done(revoked) && s.agreed(id, client.Denied) })
	s.narrate("Now the older license.restored arrives. Its payload says %q.", restored.License.Status)
	s.deliver(restored, http.StatusNoContent)
	s.expect("the license stays denied: the vendor's API decides, never a payload", func() bool {
		return s.done(restored) && s.agreed(id, client.Denied)
	})
}

func repeatedPurchase(s *story) {
	id := s.purchase.License.ID
	s.narrate("The first purchase is announced again under a new event ID, so it is no duplicate.")
	again := do(s, func() (simulator.Event, error) { return s.vendor.NewEvent(s.purchase.Name, id) })
	s.deliver(again, http.StatusNoContent)
	s.expect("the worker handled both events, and the ledger let one email out", func() bool {
		return s.done(s.purchase) && s.done(again) && s.emailedOnce(id)
	})
}

func brokenRenewal(s *story) {
	id, lostReply := s.purchase.License.ID, errors.New("the connection broke before the vendor's reply")
	effect := client.Effect{Name: "renewal", Reference: "invoice-2001", LicenseID: id}
	renew := func() error {
		_, err := s.shop.Do(s.ctx, effect, func(context.Context) (client.Result, error) {
			_, err := s.vendor.Renew(id, year)
			return client.Result{}, errors.Join(err, lostReply)
		})
		return err
	}
	s.narrate("The shop renews for %s. The vendor adds a year, but its reply is lost.", effect.Reference)
	first := renew()
	s.expect("the operation is uncertain, and waits for an operator", func() bool {
		return errors.Is(first, lostReply) && s.ledgerHas(id, effect.Name, pb.OperationState_OPERATION_STATE_UNCERTAIN)
	})
	s.narrate("The shop's billing job tries that invoice again.")
	second := renew()
	s.expect("it is not repeated: the license gained one year, not two", func() bool {
		gained := s.license(id).GetExpiresAt().AsTime().Sub(s.purchase.License.ExpiresAt)
		return errors.Is(second, client.ErrUncertain) && gained == year
	})
}

func lostWebhook(s *story) {
	id := s.sell()
	// Otherwise the purchase's own second fetch would find the revocation.
	s.await("the second fetch", func() bool { return s.vendor.GetCallsFor(id) >= 2 })
	s.change(s.vendor.Revoke, id)
	s.narrate("%s is revoked, and no webhook is ever sent.", id)
	s.narrate("The sweep refetches each license: daily by default, every %s here.", storySweep)
	s.expect("a license.reconciled item reached the worker, which took access away", func() bool {
		items := s.items(&pb.ListWorkItemsRequest{LicenseId: id, State: pb.WorkState_WORK_STATE_DONE})
		return s.agreed(id, client.Denied) && len(s.inbox(id)) == 1 &&
			slices.ContainsFunc(items, func(item *pb.WorkItem) bool { return item.Event.Type == "license.reconciled" })
	})
}

func pushToWebApp(s *story) {
	id := s.sell()
	s.narrate("The shop's CRM has one HTTP handler and no worker. %s is sold, and then refunded.", id)
	s.expect("a signed push gave the CRM its seat", func() bool { return s.crm.seat(id).granted })
	s.deliver(s.change(s.vendor.Revoke, id), http.StatusNoContent)
	s.expect("the next push took the seat away", func() bool { return !s.crm.seat(id).granted })
}

func revocationInBurst(s *story) {
	const renewals = 60
	id := s.sell()
	// So slow that even a slow machine sends faster than we fetch.
	s.fetchAt(2)
	defer s.fetchAt(demoRate)
	for range renewals {
		sold := s.vendor.Put(yearLicense())
		do(s, func() (*pb.Mapping, error) {
			return s.shop.Mappings.PutMapping(s.ctx, &pb.PutMappingRequest{LicenseId: sold.ID, Note: "sold last year"})
		})
		s.deliver(do(s, func() (simulator.Event, error) { return s.vendor.Renew(sold.ID, year, simulator.Silent) }), http.StatusNoContent)
	}
	s.narrate("%d renewals arrive, each needing a call to the vendor's API. Then %s is revoked.", renewals, id)
	revoked := s.change(s.vendor.Revoke, id)
	s.deliver(revoked, http.StatusNoContent)
	s.await("the revocation's work done", func() bool { return s.done(revoked) })
	waiting := s.items(&pb.ListWorkItemsRequest{State: pb.WorkState_WORK_STATE_WAITING, PageSize: renewals})
	s.expect(fmt.Sprintf("the worker took access away while %d renewals were still waiting", len(waiting)), func() bool {
		return len(waiting) > 0 && s.agreed(id, client.Denied)
	})
}
