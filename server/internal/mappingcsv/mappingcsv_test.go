package mappingcsv

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func readAll(file string) (rows []Row, problems []string, err error) {
	reader, err := NewReader(strings.NewReader(file), nil)
	for err == nil {
		var row Row
		var problem *Problem
		if row, err = reader.Read(); errors.As(err, &problem) {
			problems, err = append(problems, problem.Error()), nil
		} else if err == nil {
			rows = append(rows, row)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return rows, problems, err
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "license_id,order_id,line_id,customer_id\nlic_1,00417,1,Müller\nlic_2,1002,,cus_8\n"
	want := []Row{{"lic_1", "00417", "1", "Müller"}, {"lic_2", "1002", "", "cus_8"}}
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(swap(",", "\t", "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	for name, file := range map[string]string{
		"clean":               clean,
		"byte order mark":     "\uFEFF" + clean,
		"Unicode text":        utf16,
		"CRLF":                swap("\n", "\r\n"),
		"CR":                  swap("\n", "\r"),
		"no last line end":    strings.TrimSpace(clean),
		"semicolons":          swap(",", ";"),
		"spaces":              swap(",", " , "),
		"separator hint":      "sep=;\n" + swap(",", ";"),
		"headings as words":   swap("license_id", "Licence ID ", "order_id", "Order-Id", "customer_id", "CustomerID"),
		"short headings":      swap("_id", ""),
		"short beside full":   "Customer,License,Order,Line,Customer ID\nAnn,lic_1,00417,1,Müller\nBo,lic_2,1002,,cus_8",
		"title":               "Licenses, 12\" edition\nLicense ID\n,,,\n" + clean,
		"empty rows":          swap("\n", "\n\n , ,,\n"),
		"trailing separators": swap("\n", ",,\n"),
		"joined files":        swap("\nlic_2", "\n\uFEFFlicense_id,order_id,line_id,customer_id\nlic_2"),
		"text formula":        swap("00417", `"=""00417"""`),
		"other columns":       "Customer ID,Price,line_id,order_id,license_id\nMüller,\"9,90 \x80\",1,00417,lic_1\ncus_8,1E+15,,1002,lic_2",
	} {
		if rows, problems, err := readAll(file); err != nil || problems != nil || !slices.Equal(rows, want) {
			t.Errorf("%s: %q, %q, %v", name, rows, problems, err)
		}
	}
}

func TestBadRowsAreNamedByLine(t *testing.T) {
	for row, cause := range map[string]string{
		"lic_2,1.23457E+15": "order_id is 1.23457E+15, which looks like an ID that a spreadsheet has changed",
		`"1,23457E+15",7`:   "license_id is 1,23457E+15",
		"lic_2,1E+15":       "order_id is 1E+15",
		"lic_2,1001.0":      "order_id is 1001.0",
		"lic_2,#N/A":        "order_id is #N/A",
		"lic_2\u200b,7":     "license_id holds the invisible character U+200B",
		"lic\u00ad_2,7":     "license_id holds the invisible character U+00AD",
		",7":                "license_id is empty",
		"lic_2,7,a, b":      "it has 4 cells and the header has 3",
		"lic_2,M\xfcller":   "order_id is not UTF-8",
		`lic_2,7,12" disk`:  "a quote is out of place",
	} {
		rows, problems, err := readAll("Orders\r\n\r\nlicense_id,order_id,note\nlic_1,12e45,\"two\nlines\"\n\n" + row + "\nlic_3,'1001.0,1E+15\n")
		if err != nil || len(problems) != 1 || !strings.HasPrefix(problems[0], "line 7: "+cause) {
			t.Errorf("%s: %q, %v", row, problems, err)
		}
		if want := []Row{{"lic_1", "12e45", Note: "two\nlines"}, {"lic_3", "1001.0", Note: "1E+15"}}; !slices.Equal(rows, want) {
			t.Errorf("%s: its neighbours came out as %q", row, rows)
		}
	}
}

func TestUnreadableFiles(t *testing.T) {
	for cause, file := range map[string]string{
		"the file is empty":              "\r\n",
		"workbook":                       "PK\x03\x04rest",
		"no header":                      "lic_1,1001\n",
		"but no column order_id":         "license_id,Order No\nlic_1,1001\n",
		"two columns are named order_id": "license_id,order_id,Order ID\n",
		"after line 2 is longer than":    "license_id,note\nlic_1,a\nlic_2,\"b\n" + strings.Repeat("lic_3,c\n", 200_000),
	} {
		if _, _, err := readAll(file); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("want %q, got %v", cause, err)
		}
	}
}

func TestAnyTextRoundTripsAndNoneIsAFormula(t *testing.T) {
	pieces := []string{"=", "+", "-", "@", "'", `"`, " ", "\t", "\r", "\n", ";", ",", "\u00a0", "a", "ü", "1001.0", "1E+15", "#N/A", `="7"`}
	random := rand.New(rand.NewPCG(1, 2))
	var file bytes.Buffer
	var want []Row
	writer := NewWriter(&file)
	for range 5000 {
		row := Row{"lic"}
		for column := OrderID; column <= Note; column++ {
			for range random.IntN(5) {
				row[column] += pieces[random.IntN(len(pieces))]
			}
		}
		if want = append(want, row); writer.Write(row) != nil {
			t.Fatal("cannot write")
		}
	}
	if err := writer.Flush(); err != nil {
		t.Fatal(err)
	}
	got, problems, err := readAll(file.String())
	if err != nil || problems != nil || len(got) != len(want) {
		t.Fatalf("%d rows, %q, %v", len(got), problems, err)
	}
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("wrote %q, read %q", want[i], got[i])
		}
	}

	records, err := csv.NewReader(&file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, cell := range slices.Concat(records...) {
		for part := range strings.FieldsFuncSeq(cell, func(r rune) bool { return strings.ContainsRune(";\t\r\n", r) }) {
			if strings.IndexAny(strings.TrimLeft(part, `" `), "=+-@") == 0 {
				t.Fatalf("a spreadsheet could run %q", cell)
			}
		}
	}
}
