package cli

import (
	"strings"

	"github.com/spf13/cobra"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
)

func customersCommand() *cobra.Command {
	byEmail := optional("by-email", "by_email", "CUSTOMER is the email address that the vendor has")
	return commandGroup("customers", "Check a customer's access, and export or erase their data",
		answer(rpc{
			use: "get CUSTOMER", short: "Show whether a customer is entitled", method: pb.CustomerService_GetCustomer_FullMethodName,
			examples: []string{"licensehook customers get c-1042 --product prod_editor"},
			arg:      "customer_id", flags: []fieldFlag{optional("product", "product_id", "only licenses for this product"), whichSource},
		}, func(s *session, customer *pb.CustomerAccess) {
			s.out.line("Access is %s, from %s.", wordOf(customer.Access), countOf(int64(len(customer.Licenses)), "license", "licenses"))
			for _, l := range customer.Licenses {
				s.out.line("%s: %s, order %s", l.LicenseId, wordOf(l.Access), l.Mapping.GetOrderId())
			}
		}),
		rpc{
			use: "export CUSTOMER", short: "Print all that is held about a person, as JSON", method: pb.CustomerService_ExportCustomer_FullMethodName,
			examples: []string{"licensehook customers export c-1042 > c-1042.json"}, timeout: bulkTimeout,
			arg: "customer_id", flags: []fieldFlag{byEmail, optionalNote, whichSource},
		}.file(),
		answer(rpc{
			use: "erase CUSTOMER", short: "Remove a person's data from all their licenses for good", method: pb.CustomerService_EraseCustomer_FullMethodName,
			examples: []string{`licensehook customers erase c-1042 --note "erasure request 2026-118"`}, timeout: bulkTimeout,
			arg: "customer_id", flags: []fieldFlag{byEmail, requiredNote, whichSource}, confirm: "Erase all personal data of %s for good?",
		}, func(s *session, erased *pb.EraseCustomerResponse) {
			s.out.line("Erased %s, with %s.", strings.Join(erased.LicenseIds, ", "), countOf(erased.Bodies, "body", "bodies"))
		}),
	)
}
