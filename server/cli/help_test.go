package cli

import (
	"regexp"
	"testing"

	"github.com/spf13/cobra"
)

func TestExamplesHaveIDsOfRealLength(t *testing.T) {
	short := regexp.MustCompile(`licensehook \w+ \w+ \d{1,15}\b`)
	for _, group := range []*cobra.Command{workCommand(), quarantineCommand(), operationsCommand(), tokensCommand(recoverCommand())} {
		for _, cmd := range group.Commands() {
			if example := short.FindString(cmd.Example); example != "" {
				t.Errorf("a short ID in %q", example)
			}
		}
	}
}
