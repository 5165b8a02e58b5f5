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
	line      int // from 1
	end       int // the offset of the next line
	separator rune
	bareCR    bool // lines end in CR alone
	cells     []string
	index     [len(columnNames)]int // each column's place in a row, or -1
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

// columnOf returns the column that a heading names, in any case and spacing, or -1.
func columnOf(heading string, among map[string]int) int {
	letters := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
	if column, ok := among[letters]; ok {
		return column
	}
	return -1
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
func findHeader(start string) (header, error) {
	switch {
	case strings.TrimSpace(start) == "":
		return header{}, errors.New("the file is empty")
	case strings.HasPrefix(start, "PK\x03\x04"), strings.HasPrefix(start, "\xd0\xcf\x11\xe0"):
		return header{}, errors.New(`this is a workbook or an archive: save the sheet as "CSV UTF-8"`)
	}
	problem := fmt.Errorf("no header in the first %d lines: one column must be named license_id, and the others order_id, line_id, customer_id or note", maxHeaderLine)
	end := 0
	for i, line := range linePattern.FindAllStringSubmatch(start, maxHeaderLine) {
		end += len(line[0])
		for _, separator := range ",;\t|" {
			reader := newCSV(strings.NewReader(line[1]), separator)
			reader.LazyQuotes = true
			cells, _ := reader.Read() // a line that is not CSV is not the header
			h := header{line: i + 1, end: end, separator: separator, bareCR: line[2] == "\r", cells: cells}
			twice := h.locateColumns()
			switch {
			case h.index[LicenseID] < 0:
			case max(h.index[OrderID], h.index[CustomerID], h.index[Note]) < 0:
				problem = fmt.Errorf("line %d names license_id, but no column order_id, customer_id or note: rename one of its columns", h.line)
			case twice != "":
				return header{}, fmt.Errorf("line %d: two columns are named %s: rename or remove one", h.line, twice)
			default:
				return h, nil
			}
		}
	}
	return header{}, problem
}

// locateColumns fills in the index, and returns a column that is named twice, if any.
func (h *header) locateColumns() (twice string) {
	for column := range h.index {
		h.index[column] = -1
	}
	for _, among := range []map[string]int{headings, shortHeadings} {
		before := h.index
		for place, cell := range h.cells {
			if column := columnOf(cell, among); column >= 0 && before[column] < 0 {
				if h.index[column] >= 0 {
					twice = columnNames[column]
				}
				h.index[column] = place
			}
		}
	}
	return twice
}

// Columns returns the names of the columns that are read, and the headings of those that are not.
func (r *Reader) Columns() (read, ignored []string) {
	for column, place := range r.header.index {
		if place >= 0 {
			read = append(read, columnNames[column])
		}
	}
	for place, cell := range r.header.cells {
		if !blank(cell) && !slices.Contains(r.header.index[:], place) {
			ignored = append(ignored, strings.TrimSpace(cell))
		}
	}
	return read, ignored
}
