package faulttest

import (
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/client"
)

const pageSize = 500

func allPages[T any, Page interface{ GetNextPageToken() string }](t testing.TB, records func(Page) []T, list func(token string) (Page, error)) (all []T) {
	t.Helper()
	for token := ""; ; {
		page := must(list(token))(t)
		all = append(all, records(page)...)
		if token = page.GetNextPageToken(); token == "" {
			return all
		}
	}
}

func allEvents(t testing.TB, c *client.Client) []*pb.Event {
	t.Helper()
	return allPages(t, (*pb.ListEventsResponse).GetEvents, func(token string) (*pb.ListEventsResponse, error) {
		return c.Inbox.ListEvents(t.Context(), &pb.ListEventsRequest{PageSize: pageSize, PageToken: token})
	})
}

func allItems(t testing.TB, c *client.Client) []*pb.WorkItem {
	t.Helper()
	return allPages(t, (*pb.ListWorkItemsResponse).GetItems, func(token string) (*pb.ListWorkItemsResponse, error) {
		return c.Work.ListWorkItems(t.Context(), &pb.ListWorkItemsRequest{PageSize: pageSize, PageToken: token})
	})
}

func allOperations(t testing.TB, c *client.Client, state pb.OperationState) []*pb.Operation {
	t.Helper()
	return allPages(t, (*pb.ListOperationsResponse).GetOperations, func(token string) (*pb.ListOperationsResponse, error) {
		return c.Operations.ListOperations(t.Context(), &pb.ListOperationsRequest{State: state, PageSize: pageSize, PageToken: token})
	})
}

func statusOf(t testing.TB, c *client.Client) *pb.Status {
	t.Helper()
	return must(c.Status.GetStatus(t.Context(), &pb.GetStatusRequest{}))(t)
}

// unfinished counts the items of the only queue that are still to be done.
func unfinished(t testing.TB, c *client.Client) int64 {
	t.Helper()
	q := statusOf(t, c).Queues[0]
	return q.Waiting + q.Ready + q.Leased
}

// resolveUncertain is an operator who finds out what really happened.
func resolveUncertain(t testing.TB, c *client.Client, happened func(*pb.Operation) bool) (resolved int) {
	t.Helper()
	for _, op := range allOperations(t, c, pb.OperationState_OPERATION_STATE_UNCERTAIN) {
		outcome := pb.Outcome_OUTCOME_NOT_PERFORMED
		if happened(op) {
			outcome = pb.Outcome_OUTCOME_SUCCEEDED
		}
		_, err := c.Operations.ResolveOperation(t.Context(), &pb.ResolveOperationRequest{Id: op.Id, Outcome: outcome, Note: "looked it up"})
		// Its holder may have reported late meanwhile.
		if status.Code(err) != codes.FailedPrecondition {
			check(t, err)
			resolved++
		}
	}
	return resolved
}
