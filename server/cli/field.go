package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/licensehook/licensehook/server/internal/config"
)

// fieldFlag is a flag that sets one field of a request.
type fieldFlag struct {
	name, field, usage string
	required           bool
	choices            []string // for an enum; default: all its values
}

func optional(name, field, usage string) fieldFlag {
	return fieldFlag{name: name, field: field, usage: usage}
}

func mandatory(name, field, usage string, choices ...string) fieldFlag {
	return fieldFlag{name: name, field: field, usage: usage + " (required)", required: true, choices: choices}
}

// Flags that many commands share.
var (
	onlySource   = optional("source", "source", "only this source")
	whichSource  = optional("source", "source", "the source, where there are several")
	onlyLicense  = optional("license", "license_id", "only this license")
	onlyEvent    = optional("event", "event_id", "only this event")
	onlyOrder    = optional("order", "order_id", "only this order")
	optionalNote = optional("note", "note", "why, for the audit log")
	requiredNote = mandatory("note", "note", "why, for the audit log")
)

// bindFlags makes each flag write its field of m.
func bindFlags(cmd *cobra.Command, m protoreflect.Message, flags []fieldFlag) {
	for _, flag := range flags {
		value := &fieldValue{message: m, field: fieldNamed(m, flag.field), choices: flag.choices}
		usage := flag.usage
		if enum := value.field.Enum(); enum != nil {
			for i := 1; flag.choices == nil && i < enum.Values().Len(); i++ {
				value.choices = append(value.choices, enumWord(enum, enum.Values().Get(i).Number()))
			}
			usage += ": " + strings.Join(value.choices, ", ")
		}
		added := cmd.Flags().VarPF(value, flag.name, "", usage)
		if value.field.Kind() == protoreflect.BoolKind {
			added.NoOptDefVal = "true"
		}
		if flag.required {
			_ = cmd.MarkFlagRequired(flag.name) // it exists
		}
		completeWith(cmd, flag.name, value.choices...)
	}
}

// fieldValue parses text into a field, by the field's type.
type fieldValue struct {
	message protoreflect.Message
	field   protoreflect.FieldDescriptor
	choices []string
	given   string
}

func (v *fieldValue) String() string { return v.given }

func (v *fieldValue) Type() string {
	switch {
	case v.field.Kind() == protoreflect.BoolKind:
		return "bool"
	case v.field.Message() != nil:
		return strings.ToLower(string(v.field.Message().Name()))
	}
	return "string"
}

func (v *fieldValue) Set(text string) error {
	switch {
	case text == "":
		// An unset shell variable must not turn a filter into "everything".
		return errors.New("it is empty")
	case !utf8.ValidString(text):
		return errors.New("it is not UTF-8")
	case v.given != "" && !v.field.IsList():
		return errors.New("it may be given only once")
	}
	value, err := v.parse(text)
	if err != nil {
		return err
	}
	if v.given = text; v.field.IsList() {
		v.message.Mutable(v.field).List().Append(value)
	} else {
		v.message.Set(v.field, value)
	}
	return nil
}

func (v *fieldValue) parse(text string) (protoreflect.Value, error) {
	switch {
	case v.field.Enum() != nil:
		return v.parseEnum(text)
	case v.field.Kind() == protoreflect.Int64Kind:
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			err = errors.New("it must be a whole number")
		}
		return protoreflect.ValueOfInt64(n), err
	case v.Type() == "bool":
		b, err := strconv.ParseBool(text)
		return protoreflect.ValueOfBool(b), err
	case v.Type() == "duration":
		d, err := parseSpan(text)
		return protoreflect.ValueOfMessage(durationpb.New(d).ProtoReflect()), err
	case v.Type() == "timestamp":
		at, err := parseMoment(text)
		return protoreflect.ValueOfMessage(timestamppb.New(at).ProtoReflect()), err
	}
	return protoreflect.ValueOfString(text), nil
}

func (v *fieldValue) parseEnum(text string) (protoreflect.Value, error) {
	text = strings.ReplaceAll(text, "-", "_")
	values := v.field.Enum().Values()
	for i := range values.Len() {
		value := values.Get(i)
		word := enumWord(v.field.Enum(), value.Number())
		if slices.Contains(v.choices, word) && (strings.EqualFold(text, word) || text == string(value.Name())) {
			return protoreflect.ValueOfEnum(value.Number()), nil
		}
	}
	return protoreflect.Value{}, fmt.Errorf("it must be one of %s", strings.Join(v.choices, ", "))
}

// parseSpan is time.ParseDuration with days.
func parseSpan(text string) (time.Duration, error) {
	if d, err := config.ParseDuration(text); err == nil && d >= 0 {
		return d, nil
	}
	return 0, errors.New("it must be a duration such as 90s, 12h or 30d")
}

// spanValue is a flag that takes such a duration.
type spanValue time.Duration

func spanFlag(flags *pflag.FlagSet, to *time.Duration, name string, byDefault time.Duration, usage string) {
	*to = byDefault
	flags.Var((*spanValue)(to), name, usage)
}

func (v *spanValue) String() string { return time.Duration(*v).String() }
func (v *spanValue) Type() string   { return "duration" }

func (v *spanValue) Set(text string) error {
	d, err := parseSpan(text)
	*v = spanValue(d)
	return err
}

func parseMoment(text string) (time.Time, error) {
	if ago, err := parseSpan(text); err == nil {
		return time.Now().Add(-ago), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil {
			return at, nil
		}
	}
	return time.Time{}, errors.New("it must be a time ago such as 2h or 7d, a date in UTC such as 2026-03-01, or a time such as 2026-03-01T09:30:00+01:00")
}
