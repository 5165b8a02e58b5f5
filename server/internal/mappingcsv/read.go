// Package mappingcsv reads mappings from CSV as spreadsheets and people save it, and writes them back.
package mappingcsv

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// The columns, as indexes of a Row.
const (
	LicenseID = iota
	OrderID
	LineID
	CustomerID
	Note
)

var columnNames = [...]string{"license_id", "order_id", "line_id", "customer_id", "note"}

// Row is one mapping.
type Row [len(columnNames)]string

const (
	maxHeaderLine = 50
	maxRowBytes   = 1 << 20
)

// Problem is what is wrong with one row. Reading can go on after it.
type Problem struct {
	Line    int
	Message string
}

func (p *Problem) Error() string { return fmt.Sprintf("line %d: %s", p.Line, p.Message) }

// Reader reads one row at a time.
type Reader struct {
	header header
	csv    *csv.Reader
	budget *io.LimitedReader // stops an unclosed quote from taking the whole file into memory
	line   int
}

// NewReader finds the header. The text is UTF-8, or what its byte order mark says.
func NewReader(file io.Reader, chosen Chosen) (*Reader, error) {
	buffered := bufio.NewReaderSize(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxRowBytes)
	start, err := buffered.Peek(maxRowBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	h, err := findHeader(string(start), chosen)
	if err != nil {
		return nil, err
	}
	_, _ = buffered.Discard(h.end) // those bytes are buffered
	var rest io.Reader = buffered
	if h.bareCR {
		rest = transform.NewReader(rest, runes.Map(func(r rune) rune {
			if r == '\r' {
				return '\n'
			}
			return r
		}))
	}
	r := &Reader{header: h, line: h.lastLine, budget: &io.LimitedReader{R: &formulaQuoter{lines: bufio.NewReaderSize(rest, 64<<10)}}}
	r.csv = newCSV(r.budget, h.separator)
	return r, nil
}

// Line is the line on which the last row began.
func (r *Reader) Line() int { return r.line }

// Read returns the next row, a *Problem, or io.EOF at the end. Any other error ends the reading.
func (r *Reader) Read() (Row, error) {
	for {
		r.budget.N = maxRowBytes
		cells, err := r.csv.Read()
		var syntax *csv.ParseError
		switch {
		case r.budget.N == 0:
			return Row{}, fmt.Errorf("the row after line %d is longer than 1 MiB: look for a quote that is never closed", r.line)
		case errors.As(err, &syntax):
			r.line = r.header.lastLine + syntax.StartLine
			return Row{}, r.problem(`a quote is out of place or never closed: put the whole cell in quotes, and write " inside it as ""`)
		case err != nil:
			return Row{}, err
		}
		line, _ := r.csv.FieldPos(0)
		r.line = r.header.lastLine + line
		// Files that were joined end to end repeat their header.
		if !blank(cells...) && !slices.EqualFunc(cells, r.header.cells, sameHeading) {
			return r.row(cells)
		}
	}
}

func sameHeading(cell, heading string) bool { return strings.TrimPrefix(cell, "\uFEFF") == heading }

func (r *Reader) row(cells []string) (row Row, err error) {
	if width := len(r.header.cells); len(cells) > width && !blank(cells[width:]...) {
		return row, r.problem("it has %d cells and the header has %d: put text that holds %q in quotes", len(cells), width, r.header.separator)
	}
	for column, place := range r.header.index {
		if place < 0 || place >= len(cells) {
			continue
		}
		text, suspicion := decodeCell(column, cells[place])
		switch name := columnNames[column]; {
		case !utf8.ValidString(text), r.header.bareCR && strings.ContainsRune(text, utf8.RuneError):
			return row, r.problem(`%s is not UTF-8: save the file as "CSV UTF-8"`, name)
		case suspicion != "":
			return row, r.problem("%s is %.200s, which looks like %s, or write '%.200[2]s if it is right", name, text, suspicion)
		}
		row[column] = text
	}
	if row[LicenseID] == "" {
		return row, r.problem("license_id is empty")
	}
	if footer.MatchString(row[LicenseID]) {
		return row, r.problem("license_id is %.100q, which looks like a spreadsheet's total: remove the row", row[LicenseID])
	}
	if char := invisible(row[LicenseID]); char != 0 {
		return row, r.problem("license_id holds the invisible character %U, so it would match no license: type the ID again", char)
	}
	return row, nil
}

func (r *Reader) problem(format string, args ...any) error {
	return &Problem{r.line, fmt.Sprintf(format, args...)}
}

func blank(cells ...string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
}
