package config

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestTheManifestsConfigurationsLoad(t *testing.T) {
	for _, name := range []string{"sqlite", "postgres"} {
		text, err := os.ReadFile("../../../docs/kubernetes/" + name + ".yaml")
		var configMap struct{ Data map[string]string }
		if err != nil || yaml.Unmarshal(text, &configMap) != nil {
			t.Fatal(name, err)
		}
		settings := strings.Replace(configMap.Data["licensehook.yaml"], "/secrets/database", file(t, "postgres://db.example/licensehook"), 1)
		c := load(t, regexp.MustCompile(`/secrets/[\w-]+`).ReplaceAllLiteralString(settings, file(t, "made-up-secret\n")))
		equal(t, c.Postgres(), name == "postgres")
	}
}
