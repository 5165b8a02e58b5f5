package demo

import (
	"context"
	"fmt"
	"slices"
	"time"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/simulator"
)

// story is what the scenes act through. It keeps the first error and does nothing
// after it, so that a scene reads as its steps alone.
type story struct {
	*demo
	ctx context.Context
	err error
	// purchase is the first scene's event, to which later ones come back.
	purchase simulator.Event
}

// do runs a step, unless an earlier one failed.
func do[T any](s *story, step func() (T, error)) (result T) {
	if s.err == nil {
		result, s.err = step()
	}
	return result
}

func (s *story) narrate(format string, args ...any) {
	if s.err == nil {
		s.say("       "+format, args...)
	}
}

// await waits until an outcome holds. It may have to settle, or to reach the statistics.
func (s *story) await(outcome string, holds func() bool) {
	if s.err != nil {
		return
	}
	for s.err == nil && !holds() {
		select {
		case <-time.After(20 * time.Millisecond):
		case <-s.ctx.Done():
			s.err = s.ctx.Err()
		}
	}
	if s.err != nil {
		s.err = fmt.Errorf("never saw %q: %w", outcome, s.err)
	}
}

// expect prints an outcome once it has been seen to hold.
func (s *story) expect(outcome string, holds func() bool) {
	if s.await(outcome, holds); s.err == nil {
		s.say("   ok  %s", outcome)
	}
}

// deliver has the vendor post an event, and demands that answer.
func (s *story) deliver(event simulator.Event, want int, options ...simulator.SendOption) {
	reply := do(s, func() (simulator.Reply, error) { return s.vendor.Send(s.ctx, event, options...) })
	if s.err == nil && reply.Status != want {
		s.err = fmt.Errorf("%s was answered %d, not %d", event.Name, reply.Status, want)
	}
}

// fetchAt sets how many calls a second the server makes to the vendor.
func (s *story) fetchAt(rate float64) {
	s.config.Sources[config.DefaultName].APIRate = rate
	do(s, func() (any, error) { return nil, s.server.Reload(s.ctx, s.config.Clone()) })
}

// create makes a license at the vendor, and returns its event unsent.
func (s *story) create() simulator.Event {
	return do(s, func() (simulator.Event, error) { return s.vendor.Create(yearLicense(), simulator.Silent) })
}

// change is create for the vendor's other actions.
func (s *story) change(action func(string, ...simulator.Mode) (simulator.Event, error), licenseID string) simulator.Event {
	return do(s, func() (simulator.Event, error) { return action(licenseID, simulator.Silent) })
}

func (s *story) recordOrder(licenseID string) *pb.Mapping {
	return do(s, func() (*pb.Mapping, error) { return s.shop.recordOrder(s.ctx, licenseID) })
}

// sell goes through a purchase without incident, and returns its license's ID.
func (s *story) sell() string {
	created := s.create()
	s.deliver(created, 204)
	s.recordOrder(created.License.ID)
	s.await("a purchase's work done", func() bool { return s.done(created) })
	return created.License.ID
}

func (s *story) items(filter *pb.ListWorkItemsRequest) []*pb.WorkItem {
	filter.Queue = config.DefaultName
	return do(s, func() (*pb.ListWorkItemsResponse, error) { return s.admin.Work.ListWorkItems(s.ctx, filter) }).GetItems()
}

// item returns an event's work item, or nil unless it has exactly one.
func (s *story) item(event simulator.Event) *pb.WorkItem {
	if items := s.items(&pb.ListWorkItemsRequest{EventId: event.ID}); len(items) == 1 {
		return items[0]
	}
	return nil
}

func (s *story) done(event simulator.Event) bool {
	return s.item(event).GetState() == pb.WorkState_WORK_STATE_DONE
}

func (s *story) license(id string) *pb.License {
	return do(s, func() (*pb.License, error) {
		return s.admin.Licenses.GetLicense(s.ctx, &pb.GetLicenseRequest{LicenseId: id})
	})
}

// agreed reports whether the view gives that access, and the shop has it at the view's version.
func (s *story) agreed(id string, access pb.Access) bool {
	view := s.license(id)
	have, _ := s.shop.records(id)
	return view.GetAccess() == access && have == seat{access == pb.Access_ACCESS_GRANTED, view.GetVersion()}
}

// ledgerHas reports whether a license has one operation for an effect, in that state.
func (s *story) ledgerHas(id, effect string, state pb.OperationState) bool {
	operations := do(s, func() (*pb.ListOperationsResponse, error) {
		return s.admin.Operations.ListOperations(s.ctx, &pb.ListOperationsRequest{LicenseId: id, Effect: effect})
	}).GetOperations()
	return len(operations) == 1 && operations[0].State == state
}

func (s *story) emailedOnce(id string) bool {
	_, emails := s.shop.records(id)
	return emails == 1 && s.ledgerHas(id, purchaseEmail, pb.OperationState_OPERATION_STATE_SUCCEEDED)
}

func (s *story) quarantined(event simulator.Event) []*pb.QuarantineEntry {
	return do(s, func() (*pb.ListQuarantineResponse, error) {
		return s.admin.Quarantine.ListQuarantine(s.ctx, &pb.ListQuarantineRequest{EventId: event.ID})
	}).GetEntries()
}

func (s *story) inbox(licenseID string) []*pb.Event {
	return do(s, func() (*pb.ListEventsResponse, error) {
		return s.admin.Inbox.ListEvents(s.ctx, &pb.ListEventsRequest{LicenseId: licenseID})
	}).GetEvents()
}

func (s *story) rejected(cause string) bool {
	status := do(s, func() (*pb.Status, error) { return s.admin.Status.GetStatus(s.ctx, &pb.GetStatusRequest{}) })
	return slices.ContainsFunc(status.GetRejections(), func(r *pb.Rejection) bool { return r.Cause == cause && r.Count == 1 })
}
