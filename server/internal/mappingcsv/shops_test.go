package mappingcsv

import (
	"fmt"
	"strings"
	"testing"
)

func TestFilesAsShopsAndDatabasesExportThem(t *testing.T) {
	const head = "license_id,order_id\n"
	for _, c := range []struct{ file, column, want string }{
		{head + "lic_a,NULL", "", "line 2: order_id is NULL, which looks like a marker for no value"},
		{head + `lic_a,\N`, "", "a marker for no value"},
		{head + "lic_a,#DIV/0!", "", "a spreadsheet has changed"},
		{head + "#SPILL!,1", "", "a spreadsheet has changed"},
		{head + "lic_a,#WERT!", "", "a spreadsheet has changed"},
		{head + "lic_a,#1001", "", "[lic_a #1001 "},
		{head + "lic_a,'NULL", "", "[lic_a NULL "},
		{head + `"lic_a, lic_b",1001`, "", "line 2: license_id is lic_a, lic_b, which looks like several IDs"},
		{head + "lic_a lic_b,1001", "", "several IDs"},
		{head + `="lic_a",="00123"`, "", "[lic_a 00123 "},
		{"\"License\nID\",\"Order\r\nID\"\r\nlic_a,1\r\n", "", "[lic_a 1 "},
		{"\"License\nID\",order_id\n,1\n", "", "line 3: license_id is empty"},
		{"License ID,Name,Notes\nlic_a,#1001,gift", "", "no order column was found"},
		{"License ID,Order Number,Customer\nlic_a,1001,ann", "", "no order column was found"},
		{"License ID,Name,Notes\nlic_a,#1001,gift", "order_id=name", "[lic_a #1001   gift]"},
		{"License ID,Name,Notes\nlic_a,Ann,gift", "order_id=", "[lic_a    gift]"},
		{"License ID,Name,Notes\nlic_a,#1001,gift", "order_id=Title", `has no heading "Title"`},
		{"Key,order_id\nlic_a,1", "license_id=Key", "[lic_a 1 "},
	} {
		chosen, row := Chosen{}, Row{}
		if c.column != "" && chosen.Choose(c.column) != nil {
			t.Fatalf("%s is refused", c.column)
		}
		reader, err := NewReader(strings.NewReader(c.file), chosen)
		if err == nil {
			row, err = reader.Read()
		}
		if got := fmt.Sprint(row, err); !strings.Contains(got, c.want) || (err == nil) != strings.HasPrefix(c.want, "[") {
			t.Errorf("%q gave %s, want %s", c.file, got, c.want)
		}
	}
}
