package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/internal/mappingcsv"
)

// shownProblems is how many bad rows are listed; the rest are counted.
const shownProblems = 100

func importCommand() *cobra.Command {
	var request pb.ImportMappingsRequest
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Import existing orders from CSV",
		Long: `Import existing orders from a CSV file, or from standard input if FILE is -.

Its header names license_id, and any of order_id, line_id, customer_id and note.
For other headings, use --column.
Commas, semicolons or tabs may separate the cells; other columns, empty rows and
a title above the header are passed over.

Every row is checked first. If one is bad, it is reported by line and nothing is
written. Importing a file again is harmless.

Name each once-only effect that these orders have had with --done. Otherwise the
next event of an old license makes a worker send its purchase email again.`,
		Example: exampleLines(
			"licensehook mappings import orders.csv --done purchase_email",
			"licensehook mappings import orders.csv --dry-run",
			`licensehook mappings import corrected.csv --replace --note "customers merged"`),
		Args:              namedArgs("FILE"),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
	}
	bindFlags(cmd, request.ProtoReflect(), []fieldFlag{
		optional("done", "done_effects", "record this `effect` as done, once, for every license; may be repeated"),
		optional("dry-run", "dry_run", "check the file and write nothing"),
		optional("replace", "replace", "change existing mappings that differ"),
		optionalNote, whichSource,
	})
	columns := mappingcsv.Chosen{}
	cmd.Flags().Func("column", "read a column from another heading, as `order_id=Name`; may be repeated", columns.Choose)
	return withSession(cmd, usualTimeout, func(s *session, args []string) error {
		for _, effect := range request.DoneEffects {
			// Taken as one name, a list would leave every effect in it undone.
			if strings.Contains(effect, ",") {
				return exitWith(exitUsage, "--done takes one effect, not %q: repeat the flag for each", effect)
			}
		}
		file, err := openTwiceReadable(s.cmd.InOrStdin(), args[0])
		if err != nil {
			return exitError{exitUsage, err}
		}
		defer file.Close()
		return (&mappingImport{session: s, request: &request, file: file, columns: columns, seen: map[rowHash]firstRow{}}).run()
	})
}

func (im *mappingImport) run() error {
	dryRun := im.request.DryRun
	checked, err := im.pass(true)
	if err == nil && len(checked.problems) > 0 {
		return im.refuse(checked)
	}
	if err == nil && checked.rows() == 0 {
		err = exitWith(exitUsage, "the file has a header and no rows")
	}
	if err != nil {
		return fmt.Errorf("nothing was written: %w", err)
	}
	result, summary := checked, "Checked %s, and wrote nothing: %s."
	if !dryRun {
		result, err = im.pass(false)
		if err == nil && len(result.problems) > 0 {
			err = exitWith(exitRefused, "something changed after the check: %w", &result.problems[0])
		}
		if err != nil {
			return fmt.Errorf("stopped after %d of %d rows; run the same command again to finish: %w", result.rows(), checked.rows(), err)
		}
		summary = "Imported %s: %s."
	}
	if result.repeats > 0 {
		im.remark("Passed over %s.", countOf(result.repeats, "row that repeats an earlier one", "rows that repeat earlier ones"))
	}
	if len(im.request.DoneEffects) == 0 && result.counts.Created > 0 {
		im.remark("No effect is recorded as done. If these orders have had their purchase email, import with --done EFFECT.")
	}
	counts := &result.counts
	return im.show(counts, func() {
		im.out.line(summary, countOf(result.rows(), "row", "rows"),
			fmt.Sprintf("%d new, %d unchanged, %d replaced", counts.Created, counts.Unchanged, counts.Replaced))
	})
}

// refuse lists the bad rows. In JSON, a problem's row is its line in the file.
func (im *mappingImport) refuse(checked *importTally) error {
	checked.trim()
	var reply pb.ImportMappingsResponse
	for _, problem := range checked.problems {
		reply.Problems = append(reply.Problems, &pb.ImportProblem{Row: int32(problem.Line), Message: problem.Message})
	}
	err := im.show(&reply, func() {
		for _, problem := range checked.problems {
			im.out.line("%s", &problem)
		}
	})
	count := countOf(checked.badRows, "row is bad", "rows are bad")
	if checked.badRows > shownProblems {
		count += fmt.Sprintf(" (the first %d are shown)", shownProblems)
	}
	return cmp.Or(err, exitWith(exitUsage, "nothing was written: %s", count))
}

// importTally is what one pass over the file found.
type importTally struct {
	counts           pb.ImportMappingsResponse
	repeats, badRows int
	problems         []mappingcsv.Problem
}

func (t *importTally) rows() int {
	return int(t.counts.Created + t.counts.Unchanged + t.counts.Replaced)
}

func (t *importTally) reject(line int, message string) {
	t.badRows++
	if t.problems = append(t.problems, mappingcsv.Problem{Line: line, Message: message}); len(t.problems) > 10*shownProblems {
		t.trim()
	}
}

// trim keeps the earliest problems. The server's come a batch later than our own.
func (t *importTally) trim() {
	slices.SortStableFunc(t.problems, func(a, b mappingcsv.Problem) int { return a.Line - b.Line })
	t.problems = t.problems[:min(len(t.problems), shownProblems)]
}

// openTwiceReadable opens a file. What comes through a pipe goes to a private temporary file first.
func openTwiceReadable(stdin io.Reader, path string) (io.ReadSeekCloser, error) {
	if path == "-" {
		return spool(stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		return file, nil
	}
	defer file.Close()
	return spool(file)
}

func spool(r io.Reader) (io.ReadSeekCloser, error) {
	const limit = 1 << 30
	file, err := os.CreateTemp("", "licensehook-import-*.csv")
	if err != nil {
		return nil, err
	}
	size, err := io.Copy(file, io.LimitReader(r, limit+1))
	if size > limit {
		err = errors.New("the input is larger than 1 GiB: split it")
	}
	if err != nil {
		return nil, errors.Join(err, temporaryFile{file}.Close())
	}
	return temporaryFile{file}, nil
}

// temporaryFile is removed when it is closed.
type temporaryFile struct{ *os.File }

func (f temporaryFile) Close() error { return errors.Join(f.File.Close(), os.Remove(f.Name())) }
