package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"
)

type report struct {
	setting  *table
	caveat   string
	failed   []string
	findings []finding
	tables   []*table
	panels   []panel
}

type table struct {
	title, note string
	head        []string
	rows        [][]string
}

// table adds an empty table to the report.
func (r *report) table(title, note string, head ...string) *table {
	t := &table{title: title, note: note, head: head}
	r.tables = append(r.tables, t)
	return t
}

func (t *table) add(cells ...string) { t.rows = append(t.rows, cells) }

// markdown pads the cells, so that it reads in a terminal too.
func (t *table) markdown() string {
	const widestPadding = 56
	rows := append([][]string{t.head, nil}, t.rows...)
	widths := make([]int, len(t.head))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], min(utf8.RuneCountInString(cell), widestPadding))
		}
	}
	rows[1] = each(widths, func(width int) string { return strings.Repeat("-", width) })
	var text strings.Builder
	fmt.Fprintf(&text, "\n## %s\n\n", t.title)
	if t.note != "" {
		fmt.Fprintf(&text, "%s\n\n", t.note)
	}
	for _, row := range rows {
		for i, cell := range row {
			fmt.Fprintf(&text, "| %-*s ", widths[i], cell)
		}
		text.WriteString("|\n")
	}
	return text.String()
}

const method = `
## Method

- Every receiver is its own process. The peers put licensehook's checks (HMAC, freshness, envelope, headers, environment)
  in front of embedded NATS JetStream (file store, sync always, message-ID dedupe, in-process connection) or River (unique
  insert; SQLite with WAL and synchronous FULL; PostgreSQL with its defaults and 16 connections).
- licensehook is the real binary on its default settings, fetching licenses from the simulator, unless a table says otherwise.
- Receivers take turns within each round, on new data. Afterwards each is killed and started again, and the IDs, count and
  sizes of what it holds must equal what it acknowledged. That finds what a crash loses, not what a power cut would.
- Senders use keep-alive connections on loopback and share the cores with the receiver. Each waits for its answer before
  it sends again, so a stall delays only the deliveries in flight. A 503 is sent again, and its time runs on.
- Rates and quantiles are medians over the rounds; max is the worst of any round. CPU includes the process's start.
  Memory is the receiver's own, without PostgreSQL's.
`

func (r *report) save(dir string) error {
	if dir == "" {
		return nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	text := "# Benchmark results\n" + r.goalTable().markdown()
	var err error
	if len(r.panels) > 0 {
		text += "\n![Deliveries a second, by receiver](results.svg)\n"
		err = os.WriteFile(filepath.Join(dir, "results.svg"), []byte(chart(r.panels)), 0o644)
	}
	text += strings.Join(each(r.tables, (*table).markdown), "") + r.setting.markdown() + method
	return errors.Join(err, os.WriteFile(filepath.Join(dir, "results.md"), []byte(text), 0o644))
}
