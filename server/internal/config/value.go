package config

import (
	"errors"
	"log/slog"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// setValue parses text into a setting of any type but a list.
func setValue(setting any, text string) (err error) {
	want := ""
	switch p := setting.(type) {
	case *string:
		*p = text
	case *Secret:
		*p, err = parseSecret(text)
		return err
	case *bool:
		*p, err = strconv.ParseBool(text)
		want = "true or false"
	case *int:
		*p, err = strconv.Atoi(text)
		want = "a whole number"
	case *float64:
		*p, err = strconv.ParseFloat(text, 64)
		want = "a number"
	case *int64:
		var size uint64
		size, err = humanize.ParseBytes(text)
		*p, want = int64(min(size, math.MaxInt64)), "a size such as 65536, 64KiB or 1MiB"
	case *time.Duration:
		*p, err = ParseDuration(text)
		want = "a duration with a unit, such as 30s, 15m, 12h or 30d"
	case *slog.Level:
		err = p.UnmarshalText([]byte(text))
		want = "debug, info, warn or error"
	default:
		panic("config: no parser for " + reflect.TypeOf(setting).String())
	}
	if err != nil {
		return errors.New("must be " + want)
	}
	return nil
}

var leadingDays = regexp.MustCompile(`^(\d+(?:\.\d+)?)d(\d.*)?$`)

// ParseDuration is time.ParseDuration with days, which come first.
func ParseDuration(text string) (time.Duration, error) {
	if match := leadingDays.FindStringSubmatch(text); match != nil {
		days, err := strconv.ParseFloat(match[1], 64)
		if err != nil {
			return 0, err
		}
		text = strconv.FormatFloat(days*24, 'f', -1, 64) + "h" + match[2]
	}
	return time.ParseDuration(text)
}

// field is one key of a section, with a pointer to its value.
type field struct {
	key     string
	setting any
}

// fieldsOf lists the keys of the struct that section points to.
func fieldsOf(section any) []field {
	var fields []field
	for description, value := range reflect.ValueOf(section).Elem().Fields() {
		if setting := value.Addr().Interface(); description.Anonymous {
			fields = append(fields, fieldsOf(setting)...)
		} else {
			fields = append(fields, field{description.Tag.Get("yaml"), setting})
		}
	}
	return fields
}

func isSection(setting any) bool { return reflect.TypeOf(setting).Elem().Kind() == reflect.Struct }

// settingsOf lists the keys of a section and its subsections by their full paths.
func settingsOf(path string, section any) []field {
	var fields []field
	for _, f := range fieldsOf(section) {
		if f.key = join(path, f.key); isSection(f.setting) {
			fields = append(fields, settingsOf(f.key, f.setting)...)
		} else {
			fields = append(fields, f)
		}
	}
	return fields
}

func join(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }

// suggestion offers the known name that is at most two slips from a wrong one.
func suggestion(wrong string, known []string) string {
	best, fewest := "", 3
	for _, name := range known {
		if slips := editDistance(strings.ToLower(wrong), strings.ToLower(name)); slips < fewest {
			best, fewest = name, slips
		}
	}
	if best == "" {
		return "; docs/configuration.md lists them all"
	}
	return "; did you mean " + best + "?"
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
