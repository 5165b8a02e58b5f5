package cli

import (
	"github.com/spf13/cobra"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
)

// tokensCommand takes further subcommands, for those that work on the database itself.
func tokensCommand(more ...*cobra.Command) *cobra.Command {
	return commandGroup("tokens", "Create, list, expire and revoke API tokens", append([]*cobra.Command{
		answer(rpc{
			use: "create NAME", short: "Make a token, and show its secret this once", method: pb.AccessService_CreateToken_FullMethodName,
			long: "Make a token. Its secret is shown this once, alone on standard output.\nThe audit log and each attempt show its name.",
			examples: []string{
				"licensehook tokens create shop --role worker --queue default",
				"(umask 077; licensehook tokens create support --role support --lifetime 90d > support.token)",
			},
			arg: "name", flags: []fieldFlag{
				mandatory("role", "role", "what it may do"),
				optional("queue", "queues", "let a worker use only this queue; may be repeated"),
				optional("source", "source", "let it see only this source"),
				optional("lifetime", "lifetime", "how long it works, such as 12h or 90d (default: until revoked)"),
			},
		}, func(s *session, reply *pb.CreateTokenResponse) {
			s.remark("Made token %d with the role %s. Keep its secret now: it cannot be shown again.", reply.Token.GetId(), wordOf(reply.Token.GetRole()))
			s.out.line("%s", reply.Secret)
		}),
		rpc{
			use: "list", short: "List tokens, newest first", method: pb.AccessService_ListTokens_FullMethodName,
			examples: []string{"licensehook tokens list"},
		}.list("id", "name", "role", "source", "queues", "created_at", "last_used_at", "expires_at", "revoked_at"),
		rpc{
			use: "whoami", short: "Show the token in use", method: pb.AccessService_GetCaller_FullMethodName,
			examples: []string{"licensehook tokens whoami"},
		}.record(),
		rpc{
			use: "expire ID", short: "Set when a token stops working", method: pb.AccessService_ExpireToken_FullMethodName,
			examples: []string{`licensehook tokens expire 1798881221565397 --after 1d --note "replaced by token 1798967621204518"`},
			arg:      "id", flags: []fieldFlag{optional("after", "after", "how long it still works (default: it stops now)"), optionalNote},
		}.record(),
		rpc{
			use: "revoke ID", short: "Stop a token and its console sign-ins for good", method: pb.AccessService_RevokeToken_FullMethodName,
			examples: []string{`licensehook tokens revoke 1798881221565397 --note "laptop lost"`},
			arg:      "id", flags: []fieldFlag{optionalNote},
		}.record(),
	}, more...)...)
}

func auditCommand() *cobra.Command {
	return rpc{
		use: "audit", short: "List what operators did, newest first", method: pb.AccessService_ListAudit_FullMethodName,
		examples: []string{"licensehook audit", "licensehook audit --action event.read_body --all --json"},
		flags: []fieldFlag{
			optional("actor", "actor", "only this token's name"), optional("action", "action", "only this action, such as work.retry"),
			optional("target", "target", "only this ID or name"), onlySource,
		},
	}.list("at", "actor", "action", "target", "source", "detail", "note")
}

func consoleLinkCommand() *cobra.Command {
	return answer(rpc{
		use: "console", short: "Print a link that signs in to the console once", method: pb.AccessService_CreateSignInLink_FullMethodName,
		examples: []string{"licensehook console", `xdg-open "$(licensehook console)"`},
	}, func(s *session, reply *pb.CreateSignInLinkResponse) {
		s.out.line("%s", reply.Url)
		s.remark("The link works once, until %s, with this token's rights.", timeText(reply.ExpiresAt))
	})
}
