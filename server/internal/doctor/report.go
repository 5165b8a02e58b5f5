package doctor

import (
	"fmt"
	"maps"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Verdict is how one check came out.
type Verdict string

// A Warning is something that could not be checked, or is not a fault yet.
const (
	OK      Verdict = "ok"
	Warning Verdict = "warning"
	Problem Verdict = "problem"
)

// Finding is the outcome of one check. It may name a license and an event, but
// holds no secret and no other value from a body.
type Finding struct {
	Verdict Verdict `json:"verdict"`
	Source  string  `json:"source,omitempty"`
	Check   string  `json:"check"`
	Message string  `json:"message"`
	// Fields are the paths in the body that was examined.
	Fields []string `json:"fields,omitempty"`
}

// Report is all that one run found.
type Report struct {
	Problems int       `json:"problems"`
	Findings []Finding `json:"findings"`
	// YAML is the configuration that cures the mismatches, or "".
	YAML string `json:"yaml"`
	// Commands release what is in quarantine, once the server runs with the YAML.
	Commands []string `json:"commands"`
}

// corrections are the assumptions of one source that turned out wrong.
type corrections struct {
	EnvironmentPaths   []string `yaml:"environment_paths,flow,omitempty"`
	LicenseIDPaths     []string `yaml:"license_id_paths,flow,omitempty"`
	GetLicensePath     string   `yaml:"get_license_path,omitempty"`
	LicenseObjectPaths []string `yaml:"license_object_paths,flow,omitempty"`
	LicenseIDFields    []string `yaml:"license_id_fields,flow,omitempty"`
}

func (r *Report) add(verdict Verdict, source, check, format string, args ...any) *Finding {
	if verdict == Problem {
		r.Problems++
	}
	r.Findings = append(r.Findings, Finding{Verdict: verdict, Source: source, Check: check, Message: fmt.Sprintf(format, args...)})
	return &r.Findings[len(r.Findings)-1]
}

func correctionsYAML(bySource map[string]corrections) string {
	maps.DeleteFunc(bySource, func(_ string, c corrections) bool { return reflect.ValueOf(c).IsZero() })
	if len(bySource) == 0 {
		return ""
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	// Strings always encode, and a Builder takes every write.
	_ = encoder.Encode(map[string]any{"sources": bySource})
	_ = encoder.Close()
	return text.String()
}
