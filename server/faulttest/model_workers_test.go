package faulttest

import (
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
)

// A crash is played by cutting a long hold to the shortest there is, and then saying nothing.
var longHold, shortHold = durationpb.New(10 * time.Minute), durationpb.New(time.Second)

func (w *world) mapAny() { w.putMapping(w.anyLicense()) }

func (w *world) putMapping(l *license) {
	must(w.Mappings.PutMapping(w.Context(), &pb.PutMappingRequest{LicenseId: l.id, OrderId: l.id, LineId: "1"}))(w.run)
	l.mapped = true
}

func (w *world) licenseOf(item *pb.LeasedItem) *license {
	return w.licenses[slices.IndexFunc(w.licenses, func(l *license) bool { return l.id == item.Event.LicenseId })]
}

func (w *world) heldFor(l *license) int {
	return slices.IndexFunc(w.held, func(item *pb.LeasedItem) bool { return item.Event.LicenseId == l.id })
}

func (w *world) takeHeld(i int) *pb.LeasedItem {
	item := w.held[i]
	w.held = slices.Delete(w.held, i, i+1)
	return item
}

func (w *world) leaseSome() { w.lease(choose[int32](w, "items", 1, 100)) }

func (w *world) lease(n int32) {
	request := &pb.LeaseWorkRequest{Queue: "default", MaxItems: n, LeaseDuration: longHold, Wait: durationpb.New(10 * time.Millisecond)}
	for _, item := range must(w.Work.LeaseWork(w.Context(), request))(w.run).Items {
		l := w.licenseOf(item)
		if w.heldFor(l) >= 0 || !l.mapped {
			w.Fatalf("%s is unmapped, or has two items leased", l.id)
		}
		w.require(neverPayload, item.License.Access != pb.Access_ACCESS_UNKNOWN, "an item of %s did not wait for its state", l.id)
		w.checkView(l, item.License)
		w.held = append(w.held, item)
	}
}

// apply is the worker's own write.
func (w *world) apply(item *pb.LeasedItem) {
	l, view := w.licenseOf(item), item.License
	w.require(webhookHeals, view.Version != l.applied.GetVersion() || view.Plan == l.applied.Plan, "%s changed under version %d", l.id, view.Version)
	if view.Version > l.applied.GetVersion() {
		l.applied = view
	}
}

func (w *world) complete(item *pb.LeasedItem) {
	w.apply(item)
	if lost := must(w.Work.CompleteWork(w.Context(), &pb.CompleteWorkRequest{LeaseTokens: []string{item.LeaseToken}}))(w.run).LostLeaseTokens; len(lost) > 0 {
		w.Fatalf("the lease of item %d was lost before its time", item.Id)
	}
}

func (w *world) endLease() {
	which, how := w.anyIndex(), choose(w, "end", "complete", "crash", "crash after its write", "fail", "hand back")
	if len(w.held) == 0 {
		if w.lease(1); len(w.held) == 0 {
			return
		}
	}
	item := w.takeHeld(which % len(w.held))
	tokens := []string{item.LeaseToken}
	switch how {
	case "complete":
		w.complete(item)
	case "fail":
		must(w.Work.FailWork(w.Context(), &pb.FailWorkRequest{LeaseTokens: tokens, Error: "made up"}))(w.run)
	case "hand back":
		must(w.Work.HandBackWork(w.Context(), &pb.HandBackWorkRequest{LeaseTokens: tokens}))(w.run)
	default:
		must(w.Work.ExtendWork(w.Context(), &pb.ExtendWorkRequest{LeaseTokens: tokens, LeaseDuration: shortHold}))(w.run)
		if how != "crash" {
			w.apply(item)
			w.abandoned = append(w.abandoned, item.LeaseToken)
		}
	}
}

// reportLate has workers that were only slow complete their items, which others may have by now.
func (w *world) reportLate() {
	if len(w.abandoned) > 0 {
		must(w.Work.CompleteWork(w.Context(), &pb.CompleteWorkRequest{LeaseTokens: w.abandoned}))(w.run)
		w.abandoned = nil
	}
}

type operationKey struct{ order, effect string }

// operation is the truth about one effect.
type operation struct {
	performed bool
	// unknown is set while the ledger cannot know whether it was.
	unknown bool
}

const idempotentEffect = "sync"

// tryEffect asks the ledger, as the shop by order line or as a worker by license.
func (w *world) tryEffect() {
	l, effect := w.anyLicense(), choose(w, "effect", "email", "renewal", idempotentEffect)
	byLicense, replyLost, performs := w.flip("by license") && l.mapped, w.flip("reply lost"), w.flip("performs")
	report := choose(w, "reports", "unknown", "the truth", "nothing")

	key := operationKey{l.id, effect}
	if w.operations[key] == nil {
		w.operations[key] = &operation{}
	}
	op, held := w.operations[key], w.heldFor(l)
	w.requests++
	request := &pb.BeginOperationRequest{Effect: effect, Once: true, Idempotent: effect == idempotentEffect, LeaseDuration: longHold, RequestId: fmt.Sprint(w.requests)}
	if !byLicense {
		request.OrderId, request.LineId = l.id, "1"
	} else if request.LicenseId = l.id; held >= 0 {
		request.LeaseToken = w.held[held].LeaseToken
	}
	begun := must(w.Operations.BeginOperation(w.Context(), request))(w.run)
	if replyLost && begun.Decision == pb.Decision_DECISION_PROCEED {
		again := must(w.Operations.BeginOperation(w.Context(), request))(w.run)
		w.require(effectOnce, again.Token == begun.Token, "the same request for %v got %s and another token", key, again.Decision)
	}
	switch begun.Decision {
	case pb.Decision_DECISION_DONE:
		w.require(effectOnce, op.performed, "%v counts as done, and never ran", key)
	case pb.Decision_DECISION_PROCEED:
		allowed := !op.performed && !op.unknown || request.Idempotent && op.unknown
		w.require(effectOnce, allowed, "%v may run again, though it is %+v", key, *op)
		op.performed = op.performed || performs
		w.finishEffect(op, begun.Token, report)
	default:
		w.require(effectOnce, op.unknown, "%v is %s, though its outcome was reported", key, begun.Decision)
		if request.LeaseToken != "" {
			w.takeHeld(held)
		}
	}
}

func (w *world) finishEffect(op *operation, token, report string) {
	op.unknown = report != "the truth"
	outcome := pb.Outcome_OUTCOME_NOT_PERFORMED
	switch {
	case report == "nothing":
		must(w.Operations.ExtendOperation(w.Context(), &pb.ExtendOperationRequest{Token: token, LeaseDuration: shortHold}))(w.run)
		return
	case op.unknown:
		outcome = pb.Outcome_OUTCOME_UNKNOWN
	case op.performed:
		outcome = pb.Outcome_OUTCOME_SUCCEEDED
	}
	must(w.Operations.FinishOperation(w.Context(), &pb.FinishOperationRequest{Token: token, Outcome: outcome}))(w.run)
}

func (w *world) resolve() {
	resolveUncertain(w.run, w.Client, func(listed *pb.Operation) bool {
		op := w.operations[operationKey{listed.OrderId, listed.Effect}]
		op.unknown = false
		return op.performed
	})
}

// settleOperations requires that every unknown outcome is put to an operator, unless the effect is idempotent.
func (w *world) settleOperations() {
	var unasked operationKey
	asked := within(func() bool {
		w.resolve()
		for key, op := range w.operations {
			if unasked = key; op.unknown && key.effect != idempotentEffect {
				return false
			}
		}
		return true
	})
	w.require(effectOnce, asked, "nobody is asked about %v", unasked)
}
