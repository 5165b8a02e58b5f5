package api

import (
	"cmp"
	"encoding/hex"
	"strings"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

// enum pairs an API enum with the store's words: WORK_STATE_READY is "ready". The unspecified value is "".
type enum[E ~int32, W ~string] struct {
	values map[W]E
	words  map[E]W
}

func newEnum[E ~int32, W ~string](names map[int32]string) enum[E, W] {
	e := enum[E, W]{map[W]E{}, map[E]W{}}
	prefix := strings.TrimSuffix(names[0], "UNSPECIFIED")
	for number, name := range names {
		if number != 0 {
			word := W(strings.ToLower(strings.TrimPrefix(name, prefix)))
			e.values[word], e.words[E(number)] = E(number), word
		}
	}
	return e
}

var (
	accesses        = newEnum[pb.Access, model.Access](pb.Access_name)
	conditions      = newEnum[pb.LicenseCondition, model.Condition](pb.LicenseCondition_name)
	workStates      = newEnum[pb.WorkState, model.ItemState](pb.WorkState_name)
	waitReasons     = newEnum[pb.WaitReason, model.WaitReason](pb.WaitReason_name)
	reasons         = newEnum[pb.QuarantineReason, model.Verdict](pb.QuarantineReason_name)
	entryStates     = newEnum[pb.QuarantineState, model.EntryState](pb.QuarantineState_name)
	operationStates = newEnum[pb.OperationState, model.OperationState](pb.OperationState_name)
	attentionKinds  = newEnum[pb.AttentionKind, string](pb.AttentionKind_name)
	roles           = newEnum[pb.Role, string](pb.Role_name)
)

// The years 1 to 9999, which are all that a Timestamp may hold.
const firstTime, lastTime = -62135596800e6, 253402300799e6

func timestamp(at model.Time) *timestamppb.Timestamp {
	if at == 0 {
		return nil
	}
	return timestamppb.New(min(max(at, firstTime), lastTime).UTC())
}

// timeOf is 0 only for a time that is not set.
func timeOf(at *timestamppb.Timestamp) model.Time {
	if at == nil {
		return 0
	}
	return max(1, model.TimeOf(at.AsTime()))
}

func seconds(n int64) *durationpb.Duration { return &durationpb.Duration{Seconds: n} }

func each[S, R any](all []S, convert func(S) R) []R {
	converted := make([]R, len(all))
	for i, s := range all {
		converted[i] = convert(s)
	}
	return converted
}

func toBulkResult(r store.BulkResult) *pb.BulkResult {
	return &pb.BulkResult{Matched: r.Matched, Changed: r.Changed, Skipped: r.Skipped, ResumeToken: pageToken(r.Next)}
}

func toEvent(e *model.Event) *pb.Event {
	return &pb.Event{
		Source: e.Source, EventId: e.EventID, Type: e.Type, LicenseId: e.LicenseID, ReceiptCount: int32(e.ReceiptCount),
		ReceivedAt: timestamp(e.ReceivedAt), Endpoint: e.Endpoint, BodySize: int32(e.Size), BodySha256: hex.EncodeToString(e.Hash),
		BodyPurged: e.BodyPurged,
		Receipts: each(e.Receipts, func(r *model.Receipt) *pb.Receipt {
			return &pb.Receipt{ReceivedAt: timestamp(r.At), Endpoint: r.Endpoint}
		}),
	}
}

func (c *call) toEntry(e *model.Entry) *pb.QuarantineEntry {
	entry := &pb.QuarantineEntry{
		Id: e.ID, Source: e.Source, Reason: reasons.values[e.Reason], Detail: e.Detail, State: entryStates.values[e.State],
		EventId: e.EventID, Type: e.Type, LicenseId: e.LicenseID, Endpoint: e.Endpoint, ReceiptCount: int32(e.ReceiptCount),
		ReceivedAt: timestamp(e.ReceivedAt), LastReceivedAt: timestamp(e.LastAt), ClosedAt: timestamp(e.ClosedAt), Note: c.detail(e.Note),
		BodySize: int32(e.Size), BodySha256: hex.EncodeToString(e.Hash), CanRelease: e.CanRelease(), CanDismiss: e.CanDismiss(),
	}
	if e.Reason == model.StaleTimestamp {
		entry.ClockOffset = seconds(e.ClockOffset)
	}
	return entry
}

func (c *call) toMapping(m *model.Mapping) *pb.Mapping {
	if m == nil {
		return nil
	}
	return &pb.Mapping{
		Source: m.Source, LicenseId: m.LicenseID, OrderId: m.OrderID, LineId: m.LineID, CustomerId: m.CustomerID,
		Note: c.detail(m.Note), CreatedAt: timestamp(m.CreatedAt), UpdatedAt: timestamp(m.UpdatedAt), Removed: m.Removed,
	}
}

func (c *call) toLicense(l *model.License) *pb.License {
	if l == nil {
		return nil
	}
	view := &pb.License{
		Source: l.Source, LicenseId: l.LicenseID, Status: l.Status, Access: accesses.values[l.Access()], Version: l.Version, Stale: l.Stale,
		StartsAt: timestamp(l.StartsAt), ExpiresAt: timestamp(l.ExpiresAt), ProductId: l.ProductID, Plan: l.Plan, FeaturesJson: l.Features,
		FetchedAt: timestamp(l.FetchedAt), LastError: l.LastError, FailingSince: timestamp(l.FailingSince),
		NextFetchAt: timestamp(l.DueAt), Mapped: l.Mapped, CreatedAt: timestamp(l.CreatedAt), Erased: l.Erased,
		LastKnownAccess: accesses.values[l.LastKnownAccess()], EntitlementsJson: cmp.Or(l.Entitlements, "{}"),
		RetiredAt: timestamp(l.RetiredAt), Missing: l.Missing, CanRetire: l.CanRetire(),
	}
	if l.HasMaxDevices {
		view.MaxDevices = &l.MaxDevices
	}
	if c.SeesDetails() && l.CustomerID+l.CustomerName+l.CustomerEmail != "" {
		view.Customer = &pb.Customer{Id: l.CustomerID, Name: l.CustomerName, Email: l.CustomerEmail}
	}
	if source := c.config.Sources[l.Source]; source == nil || source.APIKey == "" {
		view.LastError, view.NextFetchAt = model.NoAPIKey, nil
	}
	return view
}

func (c *call) toItem(i *model.Item) *pb.WorkItem {
	return &pb.WorkItem{
		Id: i.ID, Queue: i.Queue, Source: i.Source, State: workStates.values[i.State.Public()],
		WaitReason: waitReasons.values[i.WaitReason], WaitDetail: i.WaitDetail, Event: toEvent(i.Event), AttemptCount: int32(i.AttemptCount),
		CreatedAt: timestamp(i.CreatedAt), DueAt: timestamp(i.DueAt), FinishedAt: timestamp(i.FinishedAt),
		LastError: c.detail(i.LastError), OperationId: i.Operation,
		CanRetry: model.Retry.AppliesTo(i.State), CanCancel: model.Cancel.AppliesTo(i.State), CarriesChange: i.CarriesChange,
		Attempts: each(i.Attempts, func(a *model.Attempt) *pb.Attempt {
			return &pb.Attempt{Worker: a.Worker, StartedAt: timestamp(a.StartedAt), EndedAt: timestamp(a.EndedAt), Outcome: a.Outcome, Error: c.detail(a.Error), Note: c.detail(a.Note)}
		}),
	}
}

func (c *call) toOperation(o *model.Operation) *pb.Operation {
	return &pb.Operation{
		Id: o.ID, Source: o.Source, Effect: o.Effect, Reference: o.Reference, LicenseId: o.LicenseID, OrderId: o.OrderID, LineId: o.LineID,
		State: operationStates.values[o.State], Idempotent: o.Idempotent, Result: c.detail(o.Result),
		CreatedAt: timestamp(o.CreatedAt), UpdatedAt: timestamp(o.UpdatedAt), HeldUntil: timestamp(o.HeldUntil), CanResolve: o.CanResolve(),
		Steps: each(o.Steps, func(s *model.Step) *pb.OperationStep {
			return &pb.OperationStep{At: timestamp(s.At), What: s.What, Actor: s.Actor, Note: c.detail(s.Note)}
		}),
	}
}

func toProgress(w model.Sweep) *pb.ReconcileProgress {
	if w.StartedAt == 0 {
		return nil
	}
	return &pb.ReconcileProgress{
		StartedAt: timestamp(w.StartedAt), FinishedAt: timestamp(w.FinishedAt), Cause: w.Cause, Total: w.Total, Done: w.Done, NotFound: w.NotFound, Failed: w.Failed,
	}
}
