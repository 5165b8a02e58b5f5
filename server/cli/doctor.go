package cli

import (
	"context"
	"encoding/json"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/licensehook/licensehook/server"
	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/internal/doctor"
	"github.com/licensehook/licensehook/store"
)

func doctorCommand() *cobra.Command {
	var (
		path    string
		asJSON  bool
		options doctor.Options
	)
	cmd := &cobra.Command{
		Use:   "doctor [LICENSE_ID]",
		Short: "Check the set-up, and our assumptions about the vendor",
		Long: `Check the configuration, the database, its counters and the clock, look at real
deliveries, and fetch a license from the vendor: the one given, else one that
fails to fetch, else the latest delivery's. Try each push destination.
For each assumption that turns out wrong, print the setting that cures it.

Run it with the same variables, file and working directory as serve, while the
server runs or not. The exit status is 1 if it finds a problem.`,
		Example: exampleLines("licensehook doctor", "licensehook doctor --config licensehook.yaml --source live lic_4f2a"),
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options.LicenseID = strings.Join(args, "")
			options.Load = func() (*config.Config, error) { return config.Load(path, os.Environ()) }
			options.OpenStore = func(ctx context.Context, cfg *config.Config) (*store.Store, error) {
				return server.OpenStore(ctx, string(cfg.Database), warningsOf(cmd))
			}
			report, err := doctor.Run(cmd.Context(), options)
			if err != nil {
				return exitError{exitUsage, err}
			}
			if err := cmd.Context().Err(); err != nil {
				return err
			}
			out := newPrinter(cmd.OutOrStdout())
			if asJSON {
				encoder := json.NewEncoder(out)
				encoder.SetIndent("", "  ")
				_ = encoder.Encode(report) // the error stays in out
			} else {
				printFindings(out, report.Findings)
				printAdvice(out, report)
			}
			if err := out.Flush(); err != nil || report.Problems == 0 {
				return err
			}
			return exitError{status: exitFailed}
		},
	}
	cmd.Flags().StringVar(&path, "config", "", "YAML file (default: LICENSEHOOK_CONFIG, or none)")
	cmd.Flags().StringVar(&options.Source, "source", "", "check only this source")
	cmd.Flags().BoolVar(&options.Repair, "repair", false, "correct the counters that differ from the records")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printFindings(out *printer, findings []doctor.Finding) {
	const columns, fieldsWidth = "%-8s %-14s %s", 76
	source := ""
	for _, f := range findings {
		if f.Source != source {
			source = f.Source
			out.line("")
			out.line("Source %s", source)
		}
		out.line(columns, f.Verdict, f.Check, f.Message)
		line := "fields:"
		for _, path := range f.Fields {
			if len(line)+len(path) >= fieldsWidth {
				out.line(columns, "", "", line)
				line = "       "
			}
			line += " " + path
		}
		if len(f.Fields) > 0 {
			out.line(columns, "", "", line)
		}
	}
}

// printAdvice leaves the YAML and the commands unindented, to be pasted as they are.
func printAdvice(out *printer, report *doctor.Report) {
	paragraph := func(text string) {
		out.line("")
		for line := range strings.Lines(text) {
			out.line("%s", strings.TrimSuffix(line, "\n"))
		}
	}
	if report.YAML != "" {
		paragraph("Merge this into the configuration file, which the server reads again by itself.\nIf it has no file yet, save this as one and restart it with --config.")
		paragraph(report.YAML)
	}
	if len(report.Commands) > 0 {
		paragraph("Once the server has the right settings, release what is in quarantine:")
		paragraph(strings.Join(report.Commands, "\n"))
	}
	if report.Problems == 0 {
		paragraph("No problems.")
	} else {
		paragraph(countOf(report.Problems, "problem", "problems") + ".")
	}
}
