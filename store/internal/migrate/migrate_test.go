package migrate

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"
	"testing"
)

// A database that has made a step never makes it again, so an edit would reach only new ones.
func TestTheSchemaOfFormat2NeverChanges(t *testing.T) {
	for name, want := range map[string]string{"schema/tables.sql": "834bd898", "schema/indexes.sql": "c3ead699"} {
		text, err := files.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		words := strings.Fields(regexp.MustCompile(`--.*`).ReplaceAllString(string(text), ""))
		if got := fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(strings.Join(words, " ")))); got != want {
			t.Errorf("%s has the checksum %s, not %s: add a step instead of editing it, as docs/architecture.md says", name, got, want)
		}
	}
}
