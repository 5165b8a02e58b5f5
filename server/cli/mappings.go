package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
)

func mappingsCommand() *cobra.Command {
	leaveOperations := optional("leave-operations", "leave_operations", "the old mapping was a mistake: what was done for its order line does not count for the license")
	return commandGroup("mappings", "Tie licenses to your own orders, one by one or from CSV",
		rpc{
			use: "list", short: "List mappings, newest first", method: pb.MappingService_ListMappings_FullMethodName,
			examples: []string{"licensehook mappings list --order 1001"},
			flags:    []fieldFlag{onlyOrder, optional("customer", "customer_id", "only this customer"), onlySource},
		}.list("LICENSE=license_id", "ORDER=order_id", "LINE=line_id", "CUSTOMER=customer_id", "updated_at", "source", "note"),
		rpc{
			use: "get LICENSE_ID", short: "Show a license's mapping", method: pb.MappingService_GetMapping_FullMethodName,
			examples: []string{"licensehook mappings get lic_4f2a"},
			arg:      "license_id", flags: []fieldFlag{whichSource},
		}.record(),
		rpc{
			use: "put LICENSE_ID", short: "Record whose a license is", method: pb.MappingService_PutMapping_FullMethodName,
			long: "Record whose a license is, and free the work that waited for that.\nIt needs --order, --customer or --note.",
			examples: []string{
				"licensehook mappings put lic_4f2a --order 1001 --line 1 --customer cus_7",
				`licensehook mappings put lic_77b1 --note "press copy, made by hand"`,
			},
			arg: "license_id", flags: []fieldFlag{
				optional("order", "order_id", "your order"), optional("line", "line_id", "the line of that order"),
				optional("customer", "customer_id", "your customer"), optional("note", "note", "free text, kept with the mapping"),
				optional("replace", "replace", "change an existing mapping, all of its fields"), leaveOperations, whichSource,
			},
			prepare: chooseAboutOperations,
		}.record(),
		answer(rpc{
			use: "delete LICENSE_ID", short: "Remove a mapping", method: pb.MappingService_DeleteMapping_FullMethodName,
			examples: []string{`licensehook mappings delete lic_4f2a --note "wrong license"`},
			arg:      "license_id", flags: []fieldFlag{optionalNote, leaveOperations, whichSource},
			prepare: chooseAboutOperations,
		}, func(s *session, _ *pb.DeleteMappingResponse) {
			s.out.line("Deleted. Workers that have the license hear of that, and its events wait for a new mapping.")
		}),
		importCommand(),
		exportCommand(),
	)
}

// chooseAboutOperations shows the effects that would go with a license from its order line to its
// next owner. A person at a terminal is asked whether they should; for a script they do, as in the API.
func chooseAboutOperations(s *session, request protoreflect.Message) error {
	text := func(field string) string { return request.Get(fieldNamed(request, field)).String() }
	put, isPut := request.Interface().(*pb.PutMappingRequest)
	if isPut && !put.Replace || s.cmd.Flags().Changed("leave-operations") {
		return nil
	}
	old, err := s.Mappings.GetMapping(s.ctx, &pb.GetMappingRequest{Source: text("source"), LicenseId: text("license_id")})
	// Whatever is wrong, the call itself says it best.
	if err != nil || old.OrderId == "" || isPut && old.OrderId == put.OrderId && old.LineId == put.LineId {
		return nil
	}
	listed, err := s.Operations.ListOperations(s.ctx, &pb.ListOperationsRequest{Source: old.Source, LicenseId: old.LicenseId})
	if err != nil {
		return nil
	}
	following := slices.DeleteFunc(listed.Operations, func(op *pb.Operation) bool { return op.OrderId != old.OrderId || op.LineId != old.LineId })
	if len(following) == 0 {
		return nil
	}
	s.remark("These effects are on record for order %s, and count for this license:", safeCell(old.OrderId))
	for _, op := range following {
		s.remark("  %d  %s  %s", op.Id, safeCell(strings.TrimSpace(op.Effect+" "+op.Reference)), wordOf(op.State))
	}
	if !isTerminal(s.cmd.InOrStdin()) {
		s.remark("They go on counting, so none is repeated. If the mapping was a mistake, undo that with \"licensehook operations detach\".")
		return nil
	}
	mistake, err := s.ask("Was the mapping a mistake, so that they are still to be done for this license?")
	request.Set(fieldNamed(request, "leave_operations"), protoreflect.ValueOfBool(mistake))
	return err
}
