package cli

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/internal/mappingcsv"
)

func exportCommand() *cobra.Command {
	var request pb.ListMappingsRequest
	cmd := &cobra.Command{
		Use:   "export [FILE]",
		Short: "Write a source's mappings as CSV",
		Long: `Write a source's mappings as CSV, to standard output or to a new private FILE.
"mappings import" reads it back exactly. Text that a spreadsheet would run as a
formula gets an apostrophe before it, which the import takes off again.`,
		Example:           exampleLines("licensehook mappings export mappings.csv", "licensehook mappings export --source live | gzip > live.csv.gz"),
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
	}
	bindFlags(cmd, request.ProtoReflect(), []fieldFlag{whichSource})
	withSession(cmd, usualTimeout, func(s *session, args []string) error {
		if s.json {
			return exitWith(exitUsage, `this writes CSV; for JSON use "licensehook mappings list --all --json"`)
		}
		caller, err := s.Access.GetCaller(s.ctx, &pb.GetCallerRequest{})
		if err != nil {
			return err
		}
		if caller.Role == pb.Role_ROLE_VIEWER {
			s.remark("A viewer's token cannot read notes, so they are left out.")
		}
		if len(args) == 0 || args[0] == "-" {
			_, err := exportMappings(s, &request, s.out, isTerminal(cmd.OutOrStdout()))
			return err
		}
		return exportToFile(s, &request, args[0])
	})
	_ = cmd.Flags().MarkHidden("json") // it exists
	return cmd
}

// exportToFile gives the file its name only when it is whole.
func exportToFile(s *session, request *pb.ListMappingsRequest, path string) error {
	if _, err := os.Lstat(path); err == nil {
		return exitWith(exitUsage, "%s exists: remove it, or choose another name", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.part")
	if err != nil {
		return exitError{exitUsage, err}
	}
	defer os.Remove(file.Name())
	count, err := exportMappings(s, request, file, false)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	s.out.line("Wrote %s to %s.", countOf(count, "mapping", "mappings"), path)
	return nil
}

func exportMappings(s *session, request *pb.ListMappingsRequest, to io.Writer, toTerminal bool) (count int, err error) {
	progressTo := s.cmd.ErrOrStderr()
	if toTerminal {
		progressTo = io.Discard
	}
	bar := newProgress(progressTo, "Exporting", -1)
	defer bar.Close()
	rows := mappingcsv.NewWriter(to)
	var source string
	for request.PageSize = maxPageSize; ; {
		page, err := s.Mappings.ListMappings(s.ctx, request)
		if err != nil {
			return count, err
		}
		for _, m := range page.Mappings {
			// The file names no source, so an import would pour them all into one.
			if count++; count > 1 && m.Source != source {
				return count, exitWith(exitUsage, "there are mappings in both %s and %s: export each with --source", source, m.Source)
			}
			source = m.Source
			row := mappingcsv.Row{m.LicenseId, m.OrderId, m.LineId, m.CustomerId, m.Note}
			for i := 0; toTerminal && i < len(row); i++ {
				row[i] = safeCell(row[i])
			}
			if err := rows.Write(row); err != nil {
				return count, err
			}
		}
		_ = bar.Set(count) // drawing is best effort
		if request.PageToken = page.NextPageToken; request.PageToken == "" {
			return count, rows.Flush()
		}
	}
}
