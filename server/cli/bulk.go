package cli

import (
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
)

// bulk counts what the filter flags match, asks, and then acts.
// The noun and verb complete "3 items match. Retry them?".
func (r rpc) bulk(one, many, verb string, filters ...fieldFlag) *cobra.Command {
	var dryRun bool
	r.timeout = bulkTimeout
	r.long += "\n\nIt shows the count first and asks; off a terminal it needs --yes. It needs a note"
	if len(filters) > 0 {
		r.long += ",\nand at least one filter"
	}
	r.long += "."
	addFlags := func(cmd *cobra.Command, request protoreflect.Message) {
		bindFlags(cmd, request, []fieldFlag{optional("note", "note", "why, for the audit log (required, except in a dry run)")})
		cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only count what matches")
		addYesFlag(cmd)
		var names []string
		for _, filter := range filters {
			names = append(names, filter.name)
		}
		if len(filters) > 0 {
			bindFlags(cmd, request.Mutable(fieldNamed(request, "filter")).Message(), filters)
			cmd.MarkFlagsOneRequired(names...)
		}
		cmd.MarkFlagsOneRequired("note", "dry-run")
	}
	return r.command(addFlags, func(s *session, request protoreflect.Message) error {
		call := func(dry bool) (*pb.BulkResult, error) {
			request.Set(fieldNamed(request, "dry_run"), protoreflect.ValueOfBool(dry))
			reply, err := r.call(s, request)
			return reply.Interface().(*pb.BulkResult), err
		}
		result, err := call(true)
		if err != nil {
			return err
		}
		count := countOf(result.Matched, one+" matches.", many+" match.")
		if result.Warning != "" {
			s.remark("%s", result.Warning)
		}
		if dryRun || result.Matched == 0 && len(filters) > 0 {
			return s.show(result, func() { s.out.line("%s Nothing was changed.", count) })
		}
		s.remark("%s", count)
		if err := s.confirm(verb + " all that match?"); err != nil {
			return err
		}
		if result, err = inParts(s, request, result.Matched, func() (*pb.BulkResult, error) { return call(false) }); err != nil {
			return err
		}
		err = s.show(result, func() {
			s.out.line("Changed %d of %s.", result.Changed, countOf(result.Matched, one, many))
			for _, reason := range slices.Sorted(maps.Keys(result.Skipped)) {
				s.out.line("Left %d: %s", result.Skipped[reason], reason)
			}
		})
		if err == nil && len(result.Skipped) > 0 {
			return exitError{status: exitRefused}
		}
		return err
	})
}

// stepsPerPart is a second or two of the server's work.
const stepsPerPart = 50

// inParts calls until the action is complete, and shows its progress, if the request can be resumed.
func inParts(s *session, request protoreflect.Message, expected int64, call func() (*pb.BulkResult, error)) (*pb.BulkResult, error) {
	resume := request.Descriptor().Fields().ByName("resume_token")
	if resume == nil {
		return call()
	}
	request.Set(fieldNamed(request, "steps"), protoreflect.ValueOfInt32(stepsPerPart))
	total := &pb.BulkResult{Skipped: map[string]int64{}}
	for {
		part, err := call()
		if err != nil {
			return nil, err
		}
		total.Matched += part.Matched
		total.Changed += part.Changed
		for reason, n := range part.Skipped {
			total.Skipped[reason] += n
		}
		if part.ResumeToken == "" {
			return total, nil
		}
		s.remark("%d of %d", total.Matched, expected)
		request.Set(resume, protoreflect.ValueOfString(part.ResumeToken))
	}
}
