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
var mangled = regexp.MustCompile(`^(\d([.,]\d+)?[eE]\+\d+|\d[.,]\d+[eE]\d+|\d+[.,]00?|#(N/A|NAME\?|GETTING_DATA|\pL[\pL/0_]*!|NV|N/B|N/D)|#¡[\pL/0]+!|Err:\d+|####+)$`)

// null matches what databases and data tools write for no value.
var null = regexp.MustCompile(`(?i)^(\\N|[(<\[]?(null|nil)[)>\]]?|none|undefined|nan|<?n/?a>?)$`)

// several matches more than one ID in a cell.
var several = regexp.MustCompile(`[,;|\r\n]|\S[\s/&+]+lic_`)

// doubt says why a column's text is unlikely to be meant as it stands, or returns "".
func doubt(column int, text string) string {
	switch {
	case column == Note:
	case mangled.MatchString(text):
		return "an ID that a spreadsheet has changed: export it again with that column as text"
	case null.MatchString(text):
		return "a marker for no value: leave the cell empty"
	case column == LicenseID && several.MatchString(text):
		return "several IDs: give each a row of its own"
	}
	return ""
}

// literal tells whether reading would trim or refuse the text if it had no guard.
func literal(column int, text string) bool {
	text = strings.TrimLeft(text, "'")
	return text != strings.TrimSpace(text) || doubt(column, text) != "" || mangled.MatchString(text)
}

func encodeCell(column int, text string) string {
	text = formula.ReplaceAllString(text, "$1'$2")
	if literal(column, text) {
		text = "'" + text
	}
	// encoding/csv drops one CR before each LF that it reads, even inside quotes.
	return strings.ReplaceAll(text, "\r\n", "\r\r\n")
}

// decodeCell returns a cell's text, and any doubt about it.
func decodeCell(column int, cell string) (text, suspicion string) {
	text, guarded := strings.CutPrefix(cell, "'")
	if !guarded || !literal(column, text) {
		text = strings.TrimSpace(cell)
		suspicion = doubt(column, text)
		// ="00123" is how other programs keep a spreadsheet from touching a number.
		if digits := textFormula.FindStringSubmatch(text); digits != nil {
			text = digits[1]
		}
	}
	if strings.Contains(text, "'") {
		text = guardedFormula.ReplaceAllString(text, "$1$2")
	}
	return text, suspicion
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
