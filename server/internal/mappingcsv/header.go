package mappingcsv

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// header is the line that names the columns.
type header struct {
	line, lastLine int // from 1; a heading may hold a line break
	end            int // the offset of the next line
	separator      rune
	bareCR         bool // lines end in CR alone
	cells          []string
	index          [len(columnNames)]int // each column's place in a row, or -1
}

var headings = map[string]int{
	"licenseid": LicenseID, "licenceid": LicenseID,
	"orderid": OrderID,
	"lineid":  LineID, "orderlineid": LineID,
	"customerid": CustomerID,
	"note":       Note, "notes": Note,
}

// shortHeadings count only where no heading names the same column in full:
// beside "Customer ID", "Customer" is probably a name.
var shortHeadings = map[string]int{"license": LicenseID, "licence": LicenseID, "order": OrderID, "line": LineID, "customer": CustomerID}

// Chosen gives columns their headings, where those are not the usual ones. With "", a column is not read.
type Chosen map[int]string

// Choose takes a column's name, an equals sign and a heading.
func (c Chosen) Choose(text string) error {
	name, heading, complete := strings.Cut(text, "=")
	column := slices.Index(columnNames[:], name)
	if _, twice := c[column]; !complete || column < 0 || twice {
		return fmt.Errorf("it must be COLUMN=HEADING, once for each of %s", strings.Join(columnNames[:], ", "))
	}
	c[column] = heading
	return nil
}

// letters is a heading without its case and spacing.
func letters(heading string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
}

func newCSV(r io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(r)
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = separator != '\t' // it would swallow empty cells between tabs
	return reader
}

var linePattern = regexp.MustCompile(`([^\r\n]*)(\r\n|\n|\r|$)`)

// findHeader takes the first line that names the license ID and something to map it to.
func findHeader(start string, chosen Chosen) (header, error) {
	switch {
	case strings.TrimSpace(start) == "":
		return header{}, errors.New("the file is empty")
	case strings.HasPrefix(start, "PK\x03\x04"), strings.HasPrefix(start, "\xd0\xcf\x11\xe0"):
		return header{}, errors.New(`this is a workbook or an archive: save the sheet as "CSV UTF-8"`)
	}
	problem := fmt.Errorf("no header in the first %d lines: one column must be named license_id, and the others order_id, line_id, customer_id or note; or give your own headings with --column", maxHeaderLine)
	offset := 0
	for i, line := range linePattern.FindAllStringSubmatch(start, maxHeaderLine) {
		text, bareCR := start[offset:], line[2] == "\r"
		if bareCR {
			text = strings.ReplaceAll(text, "\r", "\n")
		}
		for _, separator := range ",;\t|" {
			if line[1] == "" {
				break
			}
			reader := newCSV(strings.NewReader(text), separator)
			reader.LazyQuotes = true
			cells, _ := reader.Read() // a line that is not CSV is not the header
			length := int(reader.InputOffset())
			h := header{line: i + 1, end: offset + length, separator: separator, bareCR: bareCR, cells: cells}
			h.lastLine = h.line + strings.Count(strings.TrimSuffix(text[:length], "\n"), "\n")
			twice := h.locateColumns(chosen)
			switch {
			case h.index[LicenseID] < 0:
			case max(h.index[OrderID], h.index[CustomerID], h.index[Note]) < 0:
				problem = fmt.Errorf("line %d names license_id, but no column order_id, customer_id or note: name one, as in --column order_id=HEADING", h.line)
			case twice != "":
				return header{}, fmt.Errorf("line %d: two columns are named %s: rename or remove one", h.line, twice)
			default:
				return h, h.checkComplete(chosen)
			}
		}
		offset += len(line[0])
	}
	return header{}, problem
}

// locateColumns fills in the index, and returns a column that is named twice, if any.
func (h *header) locateColumns(chosen Chosen) (twice string) {
	for column := range h.index {
		h.index[column] = -1
	}
	take := func(column, place int) {
		if h.index[column] >= 0 {
			twice = columnNames[column]
		}
		h.index[column] = place
	}
	for column, heading := range chosen {
		for place, cell := range h.cells {
			if heading != "" && strings.EqualFold(strings.Join(strings.Fields(cell), " "), strings.Join(strings.Fields(heading), " ")) {
				take(column, place)
			}
		}
	}
	for _, among := range []map[string]int{headings, shortHeadings} {
		before := h.index
		for place, cell := range h.cells {
			column, known := among[letters(cell)]
			if _, taken := chosen[column]; known && !taken && before[column] < 0 && !slices.Contains(before[:], place) {
				take(column, place)
			}
		}
	}
	return twice
}

// checkComplete refuses a header that would have rows imported without what the file says of them.
func (h *header) checkComplete(chosen Chosen) error {
	unread := h.unread()
	for column, heading := range chosen {
		if heading != "" && h.index[column] < 0 {
			return fmt.Errorf("line %d has no heading %q, only %.500q", h.line, heading, h.cells)
		}
	}
	mayHoldOrders := func(heading string) bool {
		return h.index[CustomerID] < 0 || strings.Contains(letters(heading), "order")
	}
	if _, decided := chosen[OrderID]; !decided && h.index[OrderID] < 0 && slices.ContainsFunc(unread, mayHoldOrders) {
		return fmt.Errorf("line %d: no order column was found among %.100q: name it with --column order_id=HEADING, or say that there is none with --column order_id=", h.line, unread)
	}
	return nil
}

func (h *header) unread() (headings []string) {
	for place, cell := range h.cells {
		if !blank(cell) && !slices.Contains(h.index[:], place) {
			headings = append(headings, strings.TrimSpace(cell))
		}
	}
	return headings
}

// Columns returns the names of the columns that are read, and the headings of those that are not.
func (r *Reader) Columns() (read, ignored []string) {
	for column, place := range r.header.index {
		if place >= 0 {
			read = append(read, columnNames[column])
		}
	}
	return read, r.header.unread()
}
