package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
)

func statusCommand() *cobra.Command {
	r := rpc{
		use: "status", short: "Show what needs attention, and the counts behind it", method: pb.StatusService_GetStatus_FullMethodName,
		long:     "Show what needs attention, and the counts behind it.\nThe exit status is 7 if anything does, so that cron or a monitor can call it.",
		examples: []string{"licensehook status", "licensehook status --json | jq -r '.attention[].title'"},
		flags:    []fieldFlag{onlySource},
	}
	return r.command(nil, func(s *session, request protoreflect.Message) error {
		reply, err := r.call(s, request)
		if err != nil {
			return err
		}
		status := reply.Interface().(*pb.Status)
		if err := s.show(status, func() { printStatus(s.out, status) }); err != nil || len(status.Attention) == 0 {
			return err
		}
		return exitError{status: exitAttention}
	})
}

func printStatus(p *printer, status *pb.Status) {
	p.line("licensehook %s on %s, at %s", status.Version, status.Database, timeText(status.Now))
	p.line("")
	if len(status.Attention) == 0 {
		p.line("Nothing needs attention.")
	}
	for _, item := range status.Attention {
		level := "Attention"
		if item.Critical {
			level = "CRITICAL"
		}
		p.line("%s: %s", level, item.Title)
		if item.Cause != "" {
			p.line("  Why:  %s", item.Cause)
		}
		p.line("  Next: %s", item.NextStep)
	}

	section := func(field string, columns ...string) {
		m := status.ProtoReflect()
		if records := m.Get(fieldNamed(m, field)).List(); records.Len() > 0 {
			p.line("")
			p.table(records, columns)
		}
	}
	section("sources", "SOURCE=name", "environment", "events", "licenses", "UNMAPPED=unmapped_licenses", "FAILING=failing_licenses",
		"QUARANTINE=open_quarantine", "UNCERTAIN=uncertain_operations", "last_fetch_at", "fetches_paused_until")
	for _, source := range status.Sources {
		if source.AwaitedFetches > 0 {
			p.line("Waiting for a fetch in %s: %s, for about %s.", source.Name,
				countOf(source.AwaitedFetches, "license", "licenses"), max(source.FetchWait.AsDuration().Round(time.Second), time.Second))
		}
		if source.Reconcile != nil {
			p.line("Reconciling everything in %s: %s.", source.Name, progressText(source.Reconcile))
		}
	}
	section("queues", queueColumns...)

	rows := [][]string{{"ENDPOINT", "SECRET", "LAST VERIFIED", "URL"}}
	for _, endpoint := range status.Endpoints {
		for _, secret := range endpoint.Secrets {
			verified := "never"
			if secret.LastVerifiedAt != nil {
				verified = timeText(secret.LastVerifiedAt)
			}
			rows = append(rows, []string{endpoint.Name, fmt.Sprint(secret.Position), verified, endpoint.Url})
		}
	}
	p.line("")
	p.rows(rows)
	section("rejections", "REJECTED AS=cause", "endpoint", "count", "last_at", "last_path")
}

func searchCommand() *cobra.Command {
	r := rpc{
		use: "search TEXT", short: "Find an event, license, order or customer ID, or an email address", method: pb.StatusService_Search_FullMethodName,
		long:     "Find an exact event, license, order or customer ID. Support and operators may also\ngive an email address. The exit status is 3 if nothing matches.",
		examples: []string{"licensehook search lic_4f2a", "licensehook search buyer@example.com"},
		arg:      "query", flags: []fieldFlag{onlySource},
	}
	return r.command(nil, func(s *session, request protoreflect.Message) error {
		reply, err := r.call(s, request)
		if err != nil {
			return err
		}
		for all := reply.Interface().(*pb.SearchResponse); all.NextPageToken != ""; {
			request.Interface().(*pb.SearchRequest).PageToken = all.NextPageToken
			more, err := s.Status.Search(s.ctx, request.Interface().(*pb.SearchRequest))
			if err != nil {
				return err
			}
			all.Hits, all.NextPageToken = append(all.Hits, more.Hits...), more.NextPageToken
		}
		hits := reply.Get(listField(reply)).List()
		err = s.show(reply.Interface(), func() {
			if hits.Len() > 0 {
				s.out.table(hits, []string{"kind", "id", "matched", "source"})
			}
		})
		if err == nil && hits.Len() == 0 {
			return exitWith(exitNotFound, "nothing matches; an ID must be given whole")
		}
		return err
	})
}
