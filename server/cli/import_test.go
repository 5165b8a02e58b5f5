package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func ordersCSV(rows int) string {
	var file strings.Builder
	file.WriteString("Orders\r\nLicense ID;Order ID;Line ID;Price\r\n")
	for i := range rows {
		fmt.Fprintf(&file, "lic_%d;%d;1;9,90\r\n", i, i)
	}
	return file.String()
}

func TestImportAcrossBatchesAndPages(t *testing.T) {
	d := newOperatorDesk(t)
	d.stdin = ordersCSV(1200) + "lic_3;3;1;free\n"
	d.expect(0, "mappings import - --dry-run", `Ignoring Price(?s:.*)Checked 1200 rows, and wrote nothing: 1200 new`)
	d.expect(0, "mappings list", "Nothing found")
	d.expect(exitUsage, "mappings import - --done email,sms", "repeat the flag")
	d.expect(0, "mappings import - --done email --done sms", `1 row that repeats(?s:.*)Imported 1200 rows: 1200 new`)
	d.expect(0, "mappings import -", "0 new, 1200 unchanged")
	d.expect(0, "operations list --license lic_1199", `sms +succeeded(?s:.*)email +succeeded`)

	for line, want := range map[string]string{"mappings list": "50", "mappings list --limit 1001": "1001", "mappings list --all": "1200"} {
		if got := d.query(line, "mappings.#"); got != want {
			t.Errorf("%s gave %s", line, got)
		}
	}
	if got := d.query("mappings list --all --page-token "+d.query("mappings list", "next_page_token"), "mappings.#"); got != "1150" {
		t.Errorf("%s after the first page", got)
	}
}

func TestOneBadRowWritesNothing(t *testing.T) {
	d := newOperatorDesk(t)
	d.run(0, "mappings", "put", "lic_taken", "--order", "1")
	d.stdin = ordersCSV(1200) + "lic_taken;2\nlic_x;1,23457E+15\nlic_7;other\nlic_bare\n"
	d.expect(exitUsage, "mappings import -", `nothing was written: 4 rows are bad\n`+
		`line 1203: .*replace.*\nline 1204: .*spreadsheet.*\nline 1205: license lic_7 is on line 10 too.*\nline 1206: `)
	d.await("mappings list", "mappings.#", "1")

	d.stdin = "license_id,order_id\n" + strings.Repeat(",1\n", 5000)
	d.expect(exitUsage, "mappings import -", `5000 rows are bad \(the first 100 are shown\)(?s:.*)line 101: .*\n$`)
	d.stdin = "license_id,order_id\n"
	d.expect(exitUsage, "mappings import -", "no rows")
	d.stdin += "lic_taken,2\n"
	d.expect(0, "mappings import - --replace", "1 replaced")
}

func TestExportRoundTrips(t *testing.T) {
	from := newOperatorDesk(t)
	for i, note := range []string{"=1+1", "'=1+1", " padded ", "two\r\nlines;=2+2", `"Müller", press`} {
		from.run(0, "mappings", "put", fmt.Sprint("lic_", i), "--order", "1001.0", "--line", fmt.Sprint(-i), "--customer", "@cus", "--note", note)
	}
	records := func(d *operatorDesk) []string {
		lines := strings.Split(strings.Trim(d.query("mappings list", "mappings.#.[license_id,order_id,line_id,customer_id,note]|@ugly"), "[]"), "],[")
		return slices.Sorted(slices.Values(lines))
	}
	want, path := records(from), filepath.Join(t.TempDir(), "mappings.csv")
	from.run(0, "mappings", "export", path)
	from.run(exitUsage, "mappings", "export", path)
	if file, err := os.ReadFile(path); err != nil || !strings.Contains(string(file), "\nlic_0,'1001.0,0,'@cus,'=1+1\n") {
		t.Errorf("wrote %s, %v", file, err)
	}

	to := newOperatorDesk(t)
	to.run(0, "mappings", "import", path)
	if got := records(to); len(got) != 5 || !slices.Equal(got, want) {
		t.Errorf("exported %q\nimported %q", want, got)
	}
}

func TestAFooterIsNoLicense(t *testing.T) {
	d := newOperatorDesk(t)
	d.stdin = "License,Order\nlic_1,1001\nTotal,1\n"
	d.expect(exitUsage, "mappings import -", `line 3: license_id is "Total", which looks like a spreadsheet's total`)
	d.expect(0, "mappings list", "Nothing found")
	d.stdin = "License,Order\nlic_1,1001\nlic_2,1002\ntotal_17,1003\n"
	d.expect(0, "mappings import -", "3 new")
}
