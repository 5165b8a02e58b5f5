package mappingcsv

import (
	"regexp"
	"strings"
	"unicode"
)

// An apostrophe guards two kinds of text in an exported cell. Each guard comes off
// exactly where it would be put on, so any text survives the round trip, and an
// apostrophe anywhere else is just text.

// A spreadsheet takes = + - @ at the start of a cell for a formula. One that
// expects another separator than ours starts cells after these characters too.
var (
	formula        = regexp.MustCompile(`(^|[;\t\r\n])(['" ]*[=+@-])`)
	guardedFormula = regexp.MustCompile(`(^|[;\t\r\n])'(['" ]*[=+@-])`)
)

// mangled matches what a spreadsheet leaves of a numeric ID: 1.23457E+15, 1001.0, #N/A.
var mangled = regexp.MustCompile(`^(\d([.,]\d+)?[eE]\+\d+|\d[.,]\d+[eE]\d+|\d+[.,]00?|#(N/A|NAME\?|NUM!|REF!|VALUE!)|####+)$`)

// literal tells whether reading would trim or refuse the text if it had no guard.
func literal(text string) bool {
	text = strings.TrimLeft(text, "'")
	return text != strings.TrimSpace(text) || mangled.MatchString(text)
}

func encodeCell(text string) string {
	text = formula.ReplaceAllString(text, "$1'$2")
	if literal(text) {
		text = "'" + text
	}
	// encoding/csv drops one CR before each LF that it reads, even inside quotes.
	return strings.ReplaceAll(text, "\r\n", "\r\r\n")
}

// decodeCell returns a cell's text, and whether it looks like a spreadsheet's damage.
func decodeCell(cell string) (text string, suspect bool) {
	text, guarded := strings.CutPrefix(cell, "'")
	if !guarded || !literal(text) {
		text = strings.TrimSpace(cell)
		suspect = mangled.MatchString(text)
		// ="00123" is how other programs keep a spreadsheet from touching a number.
		if digits := textFormula.FindStringSubmatch(text); digits != nil {
			text = digits[1]
		}
	}
	if strings.Contains(text, "'") {
		text = guardedFormula.ReplaceAllString(text, "$1$2")
	}
	return text, suspect
}

var textFormula = regexp.MustCompile(`^="([^"]*)"$`)

var footer = regexp.MustCompile(`(?i)^((grand |sub-?)?totals?|sum|count)($|[ :])`)

// invisible returns the first character of text that shows as nothing, or 0.
func invisible(text string) rune {
	for _, r := range text {
		if r > unicode.MaxASCII && unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
			return r
		}
	}
	return 0
}
