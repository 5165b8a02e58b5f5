package api

import (
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/licensehook/licensehook/store/model"
)

const (
	maxListLength = 1000
	maxErrorBytes = 4096
)

// freeText is the fields that hold prose, with their limits in bytes. Every other string is an ID or a name.
var freeText = map[protoreflect.Name]int{"note": 2000, "result": 16 << 10, "query": 1000}

// validate applies the rules that hold for every request, so that no handler can forget them.
func validate(m protoreflect.Message, prefix string) (err error) {
	if unknown := m.GetUnknown(); len(unknown) > 0 {
		number, _, _ := protowire.ConsumeTag(unknown)
		return invalid(strings.TrimSuffix(prefix+string(m.Descriptor().Name()), "."), "has no field number %d: the client is newer than this server", number)
	}
	m.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		name := prefix + string(field.Name())
		switch {
		case !field.IsList():
			err = validateValue(field, value, name)
		case value.List().Len() > maxListLength:
			err = invalid(name, "has %d entries, and the limit is %d", value.List().Len(), maxListLength)
		// An import reports its bad rows one by one.
		case field.Name() != "rows":
			for i := 0; i < value.List().Len() && err == nil; i++ {
				err = validateValue(field, value.List().Get(i), name)
			}
		}
		return err == nil
	})
	return err
}

func validateValue(field protoreflect.FieldDescriptor, value protoreflect.Value, name string) error {
	switch field.Kind() {
	case protoreflect.StringKind:
		return validateText(field.Name(), value.String(), name)
	case protoreflect.EnumKind:
		if field.Enum().Values().ByNumber(value.Enum()) == nil {
			return invalid(name, "%d is no value of %s", value.Enum(), field.Enum().Name())
		}
	case protoreflect.Int32Kind, protoreflect.Int64Kind:
		if value.Int() < 0 {
			return invalid(name, "must not be negative")
		}
	case protoreflect.MessageKind:
		switch known := value.Message().Interface().(type) {
		case *durationpb.Duration:
			if !known.IsValid() || known.AsDuration() < 0 {
				return invalid(name, "must be a duration that is not negative, such as \"30s\"")
			}
		case *timestamppb.Timestamp:
			if !known.IsValid() {
				return invalid(name, "must be a time between the years 1 and 9999")
			}
		default:
			return validate(value.Message(), name+".")
		}
	}
	return nil
}

func validateText(field protoreflect.Name, text, name string) error {
	limit, free := freeText[field]
	switch {
	case field == "error":
		// A worker's report of a failure is trimmed, never refused.
	case free && len(text) > limit:
		return invalid(name, "is %d bytes long, and the limit is %d", len(text), limit)
	case free && strings.ContainsRune(text, 0):
		return invalid(name, "holds a control character")
	case !free && model.IDFault(text) != "":
		return invalid(name, "%s", model.IDFault(text))
	}
	return nil
}

func trimError(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), maxErrorBytes)], "\x00", ""), "")
}
