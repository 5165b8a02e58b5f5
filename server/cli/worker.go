package cli

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os/exec"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/licensehook/licensehook/server/client"
	"github.com/licensehook/licensehook/server/internal/handling"
)

const workerHelp = `Run a command for each item of a queue, so that a worker can be in any language.

The command gets the item as one line of JSON on standard input: the fields that
the REST API gives, and "payload", the event's body as JSON. It branches on
.license.access and fences its own writes with .license.version. It does not get
the LICENSEHOOK_* variables. It is killed, with its children, when the lease is
lost or the --timeout passes.

The command's exit status is the outcome:

  status  the item      the effect, with --effect
  0       is done       happened
  110     is done       did not happen
  111     is retried    did not happen
  112     ends dead     may have happened
  113     ends dead     did not happen
  other   is retried    may have happened

With --effect the command runs under the ledger: only for granted items unless
--access says otherwise, and only if the effect has not happened. One that may
have happened waits for an operator, unless it is --idempotent. What the command
prints on standard output is kept as the result.`

// commandWorker runs a command for each item.
type commandWorker struct {
	program itemProgram
	effect  client.Effect
	rules   handling.Rules
}

func workerCommand() *cobra.Command {
	var (
		w      commandWorker
		worker client.Worker
		server serverFlags
	)
	cmd := &cobra.Command{
		Use:   "worker --queue QUEUE [flags] -- COMMAND [ARG...]",
		Short: "Run a command for each work item",
		Long:  workerHelp,
		Example: exampleLines(
			"licensehook worker --queue default -- cat",
			"licensehook worker --queue access -- php set-access.php",
			"licensehook worker --queue email --effect purchase_email --once -- ./send-email.sh",
			"licensehook worker --queue renewals --effect receipt --reference data.invoice_id -- ./receipt.py"),
		Args: func(_ *cobra.Command, args []string) error { return w.check(args) },
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := actAsInit(); err != nil {
				return err
			}
			c, err := server.dial()
			if err != nil {
				return err
			}
			defer c.Close()
			ctx, drain := context.WithCancelCause(cmd.Context())
			defer drain(nil)
			w.program.argv = args
			w.program.stdout, w.program.stderr = shareOutput(cmd.OutOrStdout(), cmd.ErrOrStderr(), func(err error) {
				drain(exitWith(exitFailed, "stopped, because output cannot be written: %s", err.Error()))
			})
			w.effect.HoldDuration = worker.LeaseDuration
			worker.Logger = slog.New(slog.NewTextHandler(w.program.stderr, nil))
			if err := worker.Check(); err != nil {
				return exitError{exitUsage, err}
			}
			worker.Logger.Info("waiting for work", "queue", worker.Queue)
			if err := c.Run(ctx, worker, w.handle); err != nil || cmd.Context().Err() != nil {
				return err
			}
			return context.Cause(ctx)
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&worker.Queue, "queue", "", "the queue to work on (required)")
	flags.IntVar(&worker.Concurrency, "concurrency", 4, "how many commands run at once")
	spanFlag(flags, &w.program.timeout, "timeout", 5*time.Minute, "kill a command that runs longer; 0 for no limit")
	flags.StringVar(&w.rules.Access, "access", "", "run only for items that are granted or denied, and complete the rest; or any (default: any, but granted with --effect)")
	flags.StringVar(&w.rules.Effect, "effect", "", "run under the ledger, as the effect with this `name`")
	flags.BoolVar(&w.rules.Once, "once", false, "the effect happens once for each license")
	flags.StringVar(&w.rules.Reference, "reference", "", "the effect happens once for each value at this `path` in the body")
	flags.BoolVar(&w.rules.Idempotent, "idempotent", false, "repeating the effect is harmless")
	spanFlag(flags, &worker.LeaseDuration, "lease", time.Minute, "how long the items of a crashed worker stay away from others")
	spanFlag(flags, &worker.DrainTimeout, "drain", 20*time.Second, "how long running commands get at shutdown")
	flags.StringVar(&worker.Name, "name", "", "the worker's name, kept with each attempt (default: host and process ID)")
	flags.StringVar(&worker.Source, "source", "", "only this source")
	server.register(cmd)
	_ = cmd.MarkFlagRequired("queue") // it exists
	completeWith(cmd, "access", "granted", "denied", "any")
	return cmd
}

func (w *commandWorker) check(argv []string) error {
	if len(argv) == 0 {
		return errors.New("missing the command to run: give it after --")
	}
	// A mistyped name would otherwise cost every item an attempt.
	_, err := exec.LookPath(argv[0])
	return cmp.Or(w.rules.Check("--"), err)
}

func (w *commandWorker) handle(ctx context.Context, item *client.Item) error {
	err := w.rules.Handle(ctx, item, w.effect, func(ctx context.Context) (client.Result, error) {
		if w.rules.Effect == "" {
			return client.Result{}, w.program.run(ctx, item, w.program.stdout)
		}
		result := headBuffer{limit: client.MaxResultSize}
		err := w.program.run(ctx, item, &result)
		return client.Result{Text: strings.TrimSpace(string(result.kept))}, err
	})
	if errors.Is(err, errNothingToDo) {
		return nil
	}
	return err
}
