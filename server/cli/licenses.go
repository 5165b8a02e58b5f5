package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
)

func licensesCommand() *cobra.Command {
	return commandGroup("licenses", "Look at licenses, fetch them again, retire them, or erase their personal data",
		rpc{
			use: "list", short: "List licenses, newest first", method: pb.LicenseService_ListLicenses_FullMethodName,
			examples: []string{"licensehook licenses list --condition unmapped"},
			flags:    []fieldFlag{optional("condition", "condition", "only licenses that are"), onlySource},
		}.list("LICENSE=license_id", "access", "status", "stale", "mapped", "plan", "expires_at", "fetched_at", "source", "last_error"),
		rpc{
			use: "get LICENSE_ID", short: "Show our view of a license, without calling the vendor", method: pb.LicenseService_GetLicense_FullMethodName,
			examples: []string{"licensehook licenses get lic_4f2a", "licensehook licenses get lic_4f2a --json | jq -r .access"},
			arg:      "license_id", flags: []fieldFlag{whichSource},
		}.record(),
		rpc{
			use: "timeline LICENSE_ID", short: "List a license's events, changes, work and operations, newest first",
			method:   pb.StatusService_GetTimeline_FullMethodName,
			examples: []string{"licensehook licenses timeline lic_4f2a"},
			arg:      "license_id", flags: []fieldFlag{whichSource},
		}.listWith(printTimeline),
		reconcileCommand(),
		rpc{
			use: "retire LICENSE_ID", short: "Deny a license that the vendor has deleted", method: pb.LicenseService_RetireLicense_FullMethodName,
			long: `Deny a license that the vendor has deleted. Workers hear of that, its waiting work
flows, and its alarm ends. Its fetches must be failing; a later one that succeeds
lifts this.`,
			examples: []string{`licensehook licenses retire lic_4f2a --note "deleted in the vendor's dashboard"`},
			arg:      "license_id", flags: []fieldFlag{requiredNote, whichSource},
		}.record(),
		answer(rpc{
			use: "erase LICENSE_ID", short: "Remove a license's personal data for good", method: pb.LicenseService_EraseLicense_FullMethodName,
			long: `Remove a license's personal data for good: bodies, customer details, the
mapping's customer and note, operation results and workers' error texts.
Its work must be done or cancelled. It asks first; off a terminal it needs --yes.`,
			examples: []string{`licensehook licenses erase lic_4f2a --note "erasure request 2026-118"`},
			arg:      "license_id", flags: []fieldFlag{requiredNote, whichSource},
			confirm: "Erase the personal data of %s for good?",
		}, printErased[*pb.EraseLicenseResponse]),
	)
}

func printErased[Reply interface{ GetBodies() int64 }](s *session, reply Reply) {
	s.out.line("Erased, with %s.", countOf(reply.GetBodies(), "body", "bodies"))
}

func printTimeline(p *printer, page protoreflect.List) {
	rows := [][]string{{"AT", "KIND", "ID", "WHAT"}}
	for i := range page.Len() {
		entry := page.Get(i).Message().Interface().(*pb.TimelineEntry)
		add := func(kind string, id any, words ...string) {
			rows = append(rows, []string{timeText(entry.At), kind, fmt.Sprint(id), strings.TrimSpace(strings.Join(words, " "))})
		}
		switch it := entry.Entry.(type) {
		case *pb.TimelineEntry_Event:
			add("event", it.Event.EventId, it.Event.Type)
		case *pb.TimelineEntry_Change:
			add("change", it.Change.Version, wordOf(it.Change.Access)+": status", it.Change.Status+", found by", it.Change.Cause)
		case *pb.TimelineEntry_WorkItem:
			add("work", it.WorkItem.Id, wordOf(it.WorkItem.State)+":", it.WorkItem.Event.GetType(), "in queue", it.WorkItem.Queue)
		case *pb.TimelineEntry_Operation:
			add("operation", it.Operation.Id, wordOf(it.Operation.State)+":", it.Operation.Effect, it.Operation.Reference)
		}
	}
	p.rows(rows)
}

func reconcileCommand() *cobra.Command {
	var (
		all, noWait bool
		request     pb.ReconcileAllRequest
	)
	cmd := &cobra.Command{
		Use:   "reconcile {LICENSE_ID | --all}",
		Short: "Fetch a license, or all of them, from the vendor now",
		Long: `Fetch a license from the vendor now, and show the view.

With --all the server fetches every license of a source, within its rate limit.
The command follows the progress; interrupting it does not stop the server.`,
		Example: exampleLines("licensehook licenses reconcile lic_4f2a", `licensehook licenses reconcile --all --note "the endpoint was switched off"`),
		Args: func(cmd *cobra.Command, args []string) error {
			if all {
				return namedArgs()(cmd, args)
			}
			return namedArgs("LICENSE_ID, or --all")(cmd, args)
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "fetch every license of the source")
	cmd.Flags().BoolVar(&noWait, "no-wait", false, "with --all: start it and return")
	bindFlags(cmd, request.ProtoReflect(), []fieldFlag{optional("note", "note", "with --all: why, for the audit log"), whichSource})
	return withSession(cmd, usualTimeout, func(s *session, args []string) error {
		if all {
			return reconcileAll(s, &request, !noWait)
		}
		license, err := s.Licenses.Reconcile(s.ctx, &pb.ReconcileRequest{Source: request.Source, LicenseId: args[0]})
		if err != nil {
			return err
		}
		return s.show(license, func() { s.out.record(license) })
	})
}

func reconcileAll(s *session, request *pb.ReconcileAllRequest, wait bool) error {
	progress, err := s.Licenses.ReconcileAll(s.ctx, request)
	if err != nil {
		return err
	}
	if wait {
		if progress, err = followReconcile(s, request.Source, progress); err != nil {
			return fmt.Errorf("stopped watching; the server goes on, and \"licensehook status\" shows how far it is: %w", err)
		}
	}
	return s.show(progress, func() { s.out.line("Reconciling everything: %s.", progressText(progress)) })
}

func followReconcile(s *session, source string, progress *pb.ReconcileProgress) (*pb.ReconcileProgress, error) {
	bar := newProgress(s.cmd.ErrOrStderr(), "Fetching", progress.Total)
	defer bar.Close()
	var lastError string
	for pause := 50 * time.Millisecond; progress.GetFinishedAt() == nil; pause = min(2*pause, time.Second) {
		select {
		case <-s.ctx.Done():
			return nil, s.ctx.Err()
		case <-time.After(pause):
		}
		status, err := s.Status.GetStatus(s.ctx, &pb.GetStatusRequest{Source: source})
		if err != nil {
			return nil, err
		}
		// ReconcileAll has accepted the source, so there is exactly one.
		for _, each := range status.Sources {
			progress = cmp.Or(each.Reconcile, progress)
			if each.LastFetchError != "" && lastError == "" {
				_ = bar.Clear()
				lastError = each.LastFetchError
				s.remark("A fetch failed, and the server keeps trying: %s", safeCell(lastError))
			}
		}
		_ = bar.Set64(progress.Done) // drawing is best effort
	}
	return progress, nil
}

func progressText(progress *pb.ReconcileProgress) string {
	text := fmt.Sprintf("%d of %s fetched", progress.Done, countOf(progress.Total, "license", "licenses"))
	if progress.NotFound > 0 {
		text += fmt.Sprintf(", %d not found at the vendor", progress.NotFound)
	}
	if progress.Failed > 0 {
		text += fmt.Sprintf(", %d given up on because they keep failing", progress.Failed)
	}
	if progress.FinishedAt == nil {
		return text + ", still running"
	}
	return text + ", finished at " + timeText(progress.FinishedAt)
}
