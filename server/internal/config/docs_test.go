package config

import (
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	// A row of a table of keys: key, default, meaning.
	keyRow = regexp.MustCompile("(?m)^\\| `([a-z_.NAME]+)` \\| (.*?) \\| (.*) \\|$")
	code   = regexp.MustCompile("`([^`]*)`")
)

func manual(t *testing.T) string {
	text, err := os.ReadFile("../../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func TestEveryKeyIsDocumentedWithItsDefault(t *testing.T) {
	rows := map[string][]string{}
	for _, row := range keyRow.FindAllStringSubmatch(manual(t), -1) {
		rows[row[1]] = row
	}
	for _, f := range slices.Concat(
		settingsOf("", Default()), settingsOf("sources.NAME", DefaultSource()),
		settingsOf("endpoints.NAME", newEndpointKeys()), settingsOf("queues.NAME", DefaultQueue()),
	) {
		actual := reflect.ValueOf(f.setting).Elem()
		if actual.Kind() == reflect.Map {
			continue
		}
		row := rows[f.key]
		delete(rows, f.key)
		if row == nil {
			t.Errorf("%s is not documented", f.key)
			continue
		}
		// A default in words, such as "none", stands for the zero value.
		documented := reflect.New(actual.Type())
		for _, span := range code.FindAllStringSubmatch(row[2], -1) {
			if list, ok := documented.Interface().(*[]string); ok {
				*list = append(*list, span[1])
			} else if err := setValue(documented.Interface(), span[1]); err != nil {
				t.Errorf("%s: the documented default %v", f.key, err)
			}
		}
		if !reflect.DeepEqual(documented.Interface(), f.setting) {
			t.Errorf("%s: the manual says %s, the code %v", f.key, row[2], actual)
		}
		if _, isSecret := f.setting.(*Secret); isSecret != strings.HasPrefix(row[3], "Secret.") {
			t.Errorf("%s: the manual is wrong about its being a secret", f.key)
		}
		if restart := strings.HasPrefix(f.key, "tls.") || slices.Contains(fixedAtStart, f.key); restart != strings.HasSuffix(row[3], "Restart.") {
			t.Errorf("%s: the manual is wrong about its needing a restart", f.key)
		}
	}
	for key := range rows {
		t.Errorf("%s is documented, but is no key", key)
	}
}

func TestEveryVariableIsDocumented(t *testing.T) {
	text := manual(t)
	for _, v := range knownVariables {
		if row := "| `" + prefix + v.name + "` | `" + v.key + "` |"; !strings.Contains(text, row) {
			t.Errorf("the manual lacks %s", row)
		}
	}
}

func TestDocumentedExampleLoads(t *testing.T) {
	_, example, _ := strings.Cut(manual(t), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	c := load(t, regexp.MustCompile(`/run/secrets/\S+`).ReplaceAllLiteralString(example, file(t, "hunter2\n")))
	equal(t, []int{len(c.Sources), len(c.Endpoints), len(c.Queues)}, []int{2, 2, 2})
}
