package demo

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/simulator"
)

func run(t *testing.T, play func(context.Context, *demo) error) (string, error) {
	var out strings.Builder
	err := with(t.Context(), &out, slog.New(slog.DiscardHandler), play)
	return out.String(), err
}

func TestAWrongAnswerEndsTheStory(t *testing.T) {
	out, err := run(t, func(ctx context.Context, d *demo) error {
		if err := d.vendor.UpdateEndpoint(simulator.DefaultEndpoint, func(e *simulator.Endpoint) { e.Secret = "another" }); err != nil {
			return err
		}
		return d.tell(ctx, scenes)
	})
	if err == nil || !strings.Contains(err.Error(), "scene 1: license.created was answered 401, not 204") || strings.Contains(out, " ok ") {
		t.Fatalf("got error %v after:\n%s", err, out)
	}
}

func TestAnOutcomeThatNeverHoldsIsNotTold(t *testing.T) {
	out, err := run(t, func(ctx context.Context, d *demo) error {
		ctx, giveUp := context.WithCancel(ctx)
		defer giveUp()
		return d.tell(ctx, []scene{{"Work on a license with no mapping", func(s *story) {
			created := s.create()
			s.deliver(created, http.StatusNoContent)
			s.expect("it is done", func() bool {
				defer giveUp()
				return s.done(created)
			})
		}}})
	})
	if err == nil || !strings.Contains(err.Error(), `never saw "it is done"`) || strings.Contains(out, "it is done") {
		t.Fatalf("got error %v after:\n%s", err, out)
	}
}

func TestTrafficLeavesDeadWorkThatARetryCures(t *testing.T) {
	_, err := run(t, func(ctx context.Context, d *demo) error {
		tr := &traffic{demo: d}
		if err := tr.leaveChores(ctx); err != nil {
			return err
		}
		return d.tell(ctx, []scene{{"Chores", func(s *story) {
			dead := &pb.ListWorkItemsRequest{State: pb.WorkState_WORK_STATE_DEAD}
			s.expect("three dead items", func() bool { return len(s.items(dead)) == 3 })
			do(s, func() (*pb.BulkResult, error) {
				return d.admin.Work.BulkRetryWork(ctx, &pb.BulkRetryWorkRequest{Filter: &pb.WorkFilter{State: dead.State}, Note: "cured"})
			})
			for _, id := range tr.sold {
				s.expect("an email", func() bool { return s.emailedOnce(id) })
			}
			for range 50 {
				s.err = errors.Join(s.err, tr.step(ctx))
			}
		}}})
	})
	if err != nil {
		t.Fatal(err)
	}
}
