package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Exit statuses. Scripts depend on them, so a number never changes its meaning.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitNotFound    = 3
	exitAuth        = 4
	exitUnreachable = 5
	exitRefused     = 6
	exitAttention   = 7
	exitInterrupted = 130
)

const exitStatusHelp = `Exit status:
  0    done
  1    failed for another reason
  2    a bad argument, flag or input file
  3    no such record, queue or source
  4    the token is missing, wrong, or not allowed to do this
  5    the server, or the vendor behind it, is not answering
  6    refused as things stand, or not confirmed
  7    "status" found something that needs attention
  130  interrupted`

// exitError is an error with its exit status. With a nil err, the command has already said it all.
type exitError struct {
	status int
	err    error
}

func (e exitError) Error() string { return fmt.Sprint(e.err) }
func (e exitError) Unwrap() error { return e.err }

func exitWith(status int, format string, args ...any) error {
	return exitError{status, fmt.Errorf(format, args...)}
}

var exitStatusOfCode = map[codes.Code]int{
	codes.InvalidArgument:    exitUsage,
	codes.OutOfRange:         exitUsage,
	codes.NotFound:           exitNotFound,
	codes.Unauthenticated:    exitAuth,
	codes.PermissionDenied:   exitAuth,
	codes.Unavailable:        exitUnreachable,
	codes.DeadlineExceeded:   exitUnreachable,
	codes.FailedPrecondition: exitRefused,
	codes.AlreadyExists:      exitRefused,
	codes.Aborted:            exitRefused,
	codes.ResourceExhausted:  exitRefused,
}

// execute runs the command line, says what went wrong, and returns the exit status.
func execute(ctx context.Context, root *cobra.Command) int {
	// Cobra's own complaints are plain errors; we know them by the command not having started.
	started := false
	eachCommand(root, func(cmd *cobra.Command) {
		if run := cmd.RunE; run != nil {
			cmd.RunE = func(cmd *cobra.Command, args []string) error {
				started = true
				return run(cmd, args)
			}
		}
	})
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case !started:
		err = exitWith(exitUsage, "%s\nSee '%s --help'.", strings.TrimSpace(err.Error()), cmd.CommandPath())
	case ctx.Err() != nil && (errors.Is(err, context.Canceled) || status.Code(err) == codes.Canceled):
		err = exitError{exitInterrupted, err}
	}
	return reportError(root.ErrOrStderr(), err)
}

func reportError(stderr io.Writer, err error) int {
	exit, text := exitFailed, err.Error()
	var rpc interface{ GRPCStatus() *status.Status }
	if errors.As(err, &rpc) {
		// The server's message says what to do. gRPC's wrapping around it is noise.
		text = strings.Replace(text, rpc.GRPCStatus().String(), rpc.GRPCStatus().Message(), 1)
		if known, ok := exitStatusOfCode[rpc.GRPCStatus().Code()]; ok {
			exit = known
		}
	}
	var chosen exitError
	if errors.As(err, &chosen) {
		if exit = chosen.status; chosen.err == nil {
			return exit
		}
	}
	fmt.Fprintln(stderr, "licensehook:", safeLines(text))
	return exit
}

func eachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, child := range cmd.Commands() {
		eachCommand(child, visit)
	}
}
