package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// printer writes the API's messages for people or as JSON. Flush returns the first write error.
type printer struct{ *bufio.Writer }

func newPrinter(w io.Writer) *printer { return &printer{bufio.NewWriter(w)} }

// line prints our own words around the server's, which may hold anything.
func (p *printer) line(format string, args ...any) {
	fmt.Fprintln(p, safeCell(fmt.Sprintf(format, args...)))
}

// rows prints aligned cells. It is the only way that a table's text gets out.
func (p *printer) rows(rows [][]string) {
	table := tabwriter.NewWriter(p, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = safeCell(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush() // the error stays in p
}

// table prints records under headings, with long texts cut.
func (p *printer) table(records protoreflect.List, columns []string) {
	p.rows(tableRows(records, columns, 80))
}

// tableRows leaves out columns that are empty in every row. A column is a field's path, or HEADING=path.
func tableRows(records protoreflect.List, columns []string, width int) [][]string {
	rows := make([][]string, records.Len()+1)
	for _, column := range columns {
		heading, path, renamed := strings.Cut(column, "=")
		if !renamed {
			heading, path = strings.ToUpper(fieldLabel(column)), column
		}
		cells := make([]string, records.Len())
		for i := range cells {
			cells[i] = fieldText(records.Get(i).Message(), path)
		}
		if cmp.Or(cells...) == "" {
			continue
		}
		rows[0] = append(rows[0], heading)
		for i, cell := range cells {
			rows[i+1] = append(rows[i+1], shorten(cmp.Or(cell, "-"), path, width))
		}
	}
	return rows
}

// shorten keeps prose from pushing a table off the screen. IDs stay whole, to be copied.
func shorten(cell, path string, width int) string {
	if runes := []rune(cell); len(runes) > width && !strings.HasSuffix(path, "id") {
		return string(runes[:width-1]) + "…"
	}
	return cell
}

// record prints each field that is set on a line, and then its lists of records as tables.
func (p *printer) record(message proto.Message) {
	m := message.ProtoReflect()
	p.rows(recordRows(m, ""))
	for _, field := range fieldsOf(m.Descriptor()) {
		if field.IsList() && field.Message() != nil && m.Has(field) {
			var columns []string
			for _, column := range fieldsOf(field.Message()) {
				columns = append(columns, string(column.Name()))
			}
			p.line("")
			p.line("%s:", field.Name())
			p.rows(tableRows(m.Get(field).List(), columns, math.MaxInt))
		}
	}
}

func recordRows(m protoreflect.Message, prefix string) (rows [][]string) {
	for _, field := range fieldsOf(m.Descriptor()) {
		name := prefix + fieldLabel(string(field.Name()))
		switch {
		case !m.Has(field), field.IsList() && field.Message() != nil:
		case field.Message() != nil && field.Message().ParentFile().Package() != "google.protobuf":
			rows = append(rows, recordRows(m.Get(field).Message(), name+" ")...)
		default:
			// A stack trace keeps its lines, each inside the value's column.
			for line := range strings.Lines(fieldText(m, string(field.Name()))) {
				rows = append(rows, []string{name, strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "  ")})
				name = ""
			}
		}
	}
	return rows
}

func fieldsOf(message protoreflect.MessageDescriptor) []protoreflect.FieldDescriptor {
	fields := make([]protoreflect.FieldDescriptor, message.Fields().Len())
	for i := range fields {
		fields[i] = message.Fields().Get(i)
	}
	return fields
}

// fieldNamed panics on a name that the API lacks, which any test of the command shows.
func fieldNamed(m protoreflect.Message, name string) protoreflect.FieldDescriptor {
	field := m.Descriptor().Fields().ByName(protoreflect.Name(name))
	if field == nil {
		panic(fmt.Sprintf("%s has no field %s", m.Descriptor().Name(), name))
	}
	return field
}

func fieldLabel(path string) string {
	return strings.ReplaceAll(strings.TrimSuffix(path[strings.LastIndex(path, ".")+1:], "_at"), "_", " ")
}

// fieldText words the field at a dotted path. It is empty for one that is not set.
func fieldText(m protoreflect.Message, path string) string {
	name, rest, nested := strings.Cut(path, ".")
	field := fieldNamed(m, name)
	value := m.Get(field)
	switch {
	case nested:
		return fieldText(value.Message(), rest)
	case field.IsList():
		var texts []string
		for i := range value.List().Len() {
			texts = append(texts, value.List().Get(i).String())
		}
		return strings.Join(texts, ", ")
	case field.Enum() != nil:
		return enumWord(field.Enum(), value.Enum())
	case field.Kind() == protoreflect.BoolKind && value.Bool():
		return "yes"
	case field.Kind() == protoreflect.BoolKind, field.HasPresence() && !m.Has(field):
		return ""
	case field.Message() == nil:
		return value.String()
	}
	switch known := value.Message().Interface().(type) {
	case *timestamppb.Timestamp:
		return timeText(known)
	case *durationpb.Duration:
		return known.AsDuration().Round(time.Millisecond).String()
	}
	panic("no text form for " + field.FullName())
}

func timeText(at *timestamppb.Timestamp) string { return at.AsTime().Format(time.RFC3339) }

// enumWord turns WORK_STATE_DEAD into "dead", and the unspecified value into nothing.
func enumWord(enum protoreflect.EnumDescriptor, number protoreflect.EnumNumber) string {
	value := enum.Values().ByNumber(number)
	switch {
	case number == 0:
		return ""
	case value == nil:
		return fmt.Sprint(number) // a newer server's
	}
	prefix := strings.TrimSuffix(string(enum.Values().ByNumber(0).Name()), "UNSPECIFIED")
	return strings.ToLower(strings.TrimPrefix(string(value.Name()), prefix))
}

func wordOf(value protoreflect.Enum) string { return enumWord(value.Descriptor(), value.Number()) }

// restJSON encodes a message as the REST API does.
var restJSON = protojson.MarshalOptions{UseProtoNames: true, EmitUnpopulated: true}

// json prints a message as indented JSON, with every line after its first behind prefix.
func (p *printer) json(message proto.Message, prefix string) error {
	compact, err := restJSON.Marshal(message)
	if err != nil {
		return err
	}
	var indented bytes.Buffer
	if err := json.Indent(&indented, compact, prefix, "  "); err != nil {
		return err
	}
	// JSON lets C1 controls and bidi marks through. As escapes they mean the same, and are safe to show.
	for _, r := range indented.String() {
		if r == '\n' || unicode.IsGraphic(r) {
			p.WriteRune(r) //nolint:errcheck // the error stays in p
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(p, `\u%04x`, unit)
		}
	}
	return nil
}

// show prints a reply as JSON if that was asked for, and otherwise through forPeople.
func (s *session) show(reply proto.Message, forPeople func()) error {
	if !s.json {
		forPeople()
		return nil
	}
	defer s.out.line("")
	return s.out.json(reply, "")
}
