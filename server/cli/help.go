package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// helpGroups orders the root's help. A command that is in none goes last.
var helpGroups = []struct {
	title    string
	commands []string
}{
	{"Run:", []string{"serve", "health", "worker"}},
	{"Try and check:", []string{"demo", "simulate", "send", "doctor"}},
	{"Look and act:", []string{"status", "search", "console", "events", "work", "queues", "quarantine", "operations", "customers", "licenses", "mappings"}},
	{"Administer:", []string{"tokens", "audit", "backup", "restore", "migrate", "compact", "sources"}},
}

func describeRoot(root *cobra.Command) {
	root.Long = root.Short + `.

Commands that talk to a server read LICENSEHOOK_ADDR (its gRPC listener) and
LICENSEHOOK_TOKEN or LICENSEHOOK_TOKEN_FILE.

` + exitStatusHelp
	root.Example = `  licensehook serve
  licensehook status
  licensehook search lic_4f2a`
	for _, group := range helpGroups {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range root.Commands() {
			if slices.Contains(group.commands, cmd.Name()) {
				cmd.GroupID = group.title
			}
		}
	}
}

// commandGroup is a command that only holds others. Its examples are the first of each.
func commandGroup(name, short string, children ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{
		Use: name + " COMMAND", Short: short, DisableFlagsInUseLine: true, SuggestionsMinimumDistance: 2,
		// Left alone, cobra answers a mistyped subcommand with help and exit status 0.
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				return fmt.Errorf("unknown command %q; did you mean %s?", args[0], strings.Join(near, " or "))
			}
			return fmt.Errorf("unknown command %q", args[0])
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	var examples []string
	for _, child := range children {
		first, _, _ := strings.Cut(child.Example, "\n")
		examples = append(examples, first)
	}
	group.Example = strings.Join(examples, "\n")
	group.AddCommand(children...)
	return group
}

// exampleLines indents command lines as cobra's help wants them.
func exampleLines(lines ...string) string { return "  " + strings.Join(lines, "\n  ") }

// namedArgs demands one argument for each name.
func namedArgs(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return fmt.Errorf("missing %s", names[len(args)])
		case len(args) > len(names):
			return fmt.Errorf("unexpected argument %q", args[len(names)])
		}
		return nil
	}
}

// completeWith offers fixed values for a flag in the shell.
func completeWith(cmd *cobra.Command, flag string, values ...string) {
	// This fails only for a flag that does not exist or is registered twice.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}
