package cli

import (
	"github.com/spf13/cobra"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
)

func mappingsCommand() *cobra.Command {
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
				optional("replace", "replace", "change an existing mapping, all of its fields"), whichSource,
			},
		}.record(),
		answer(rpc{
			use: "delete LICENSE_ID", short: "Remove a mapping", method: pb.MappingService_DeleteMapping_FullMethodName,
			examples: []string{`licensehook mappings delete lic_4f2a --note "wrong license"`},
			arg:      "license_id", flags: []fieldFlag{optionalNote, whichSource},
		}, func(s *session, _ *pb.DeleteMappingResponse) {
			s.out.line("Deleted. The license's work waits for a new mapping.")
		}),
		importCommand(),
		exportCommand(),
	)
}
