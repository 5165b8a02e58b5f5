package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/licensehook/licensehook/server/client"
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
	program       itemProgram
	effect        client.Effect
	referencePath string
	access        string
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
	flags.DurationVar(&w.program.timeout, "timeout", 5*time.Minute, "kill a command that runs longer; 0 for no limit")
	flags.StringVar(&w.access, "access", "", "run only for items that are granted or denied, and complete the rest; or any (default: any, but granted with --effect)")
	flags.StringVar(&w.effect.Name, "effect", "", "run under the ledger, as the effect with this `name`")
	flags.BoolVar(&w.effect.Once, "once", false, "the effect happens once for each license")
	flags.StringVar(&w.referencePath, "reference", "", "the effect happens once for each value at this `path` in the body")
	flags.BoolVar(&w.effect.Idempotent, "idempotent", false, "repeating the effect is harmless")
	flags.DurationVar(&worker.LeaseDuration, "lease", time.Minute, "how long the items of a crashed worker stay away from others")
	flags.DurationVar(&worker.DrainTimeout, "drain", 20*time.Second, "how long running commands get at shutdown")
	flags.StringVar(&worker.Name, "name", "", "the worker's name, kept with each attempt (default: host and process ID)")
	flags.StringVar(&worker.Source, "source", "", "only this source")
	server.register(cmd)
	_ = cmd.MarkFlagRequired("queue") // it exists
	completeWith(cmd, "access", "granted", "denied", "any")
	return cmd
}

func (w *commandWorker) check(argv []string) error {
	ledger := w.effect.Name != ""
	if ledger && w.access == "" {
		w.access = "granted"
	}
	switch {
	case len(argv) == 0:
		return errors.New("missing the command to run: give it after --")
	case !slices.Contains([]string{"", "any", "granted", "denied"}, w.access):
		return fmt.Errorf("--access must be granted, denied or any, not %q", w.access)
	case ledger && w.effect.Once == (w.referencePath != ""):
		return errors.New("--effect needs either --once or --reference")
	case !ledger && (w.effect.Once || w.effect.Idempotent || w.referencePath != ""):
		return errors.New("--once, --reference and --idempotent need --effect")
	case w.program.timeout < 0:
		return errors.New("--timeout must not be negative")
	}
	// A mistyped name would otherwise cost every item an attempt.
	_, err := exec.LookPath(argv[0])
	return err
}

func (w *commandWorker) handle(ctx context.Context, item *client.Item) error {
	if (w.access == "granted" || w.access == "denied") && wordOf(item.Access()) != w.access {
		return nil
	}
	var err error
	if w.effect.Name == "" {
		err = w.program.run(ctx, item, w.program.stdout)
	} else {
		err = w.runUnderLedger(ctx, item)
	}
	if errors.Is(err, errNothingToDo) {
		return nil
	}
	return err
}

func (w *commandWorker) runUnderLedger(ctx context.Context, item *client.Item) error {
	effect := w.effect
	if item.Event.GetLicenseId() == "" {
		return nil // an effect belongs to a license
	}
	if w.referencePath != "" {
		if item.Event.GetEventId() == "" {
			return nil // license.reconciled has no body, and so names no occurrence
		}
		var err error
		if effect.Reference, err = referenceIn(item.Body, w.referencePath); err != nil {
			return client.Permanent(err)
		}
	}
	_, err := item.Do(ctx, effect, func(ctx context.Context) (client.Result, error) {
		result := headBuffer{limit: client.MaxResultSize}
		err := w.program.run(ctx, item, &result)
		return client.Result{Text: strings.TrimSpace(string(result.kept))}, err
	})
	return err
}

func referenceIn(body []byte, path string) (string, error) {
	switch value := gjson.GetBytes(body, path); {
	case value.Type == gjson.Number:
		return value.Raw, nil // its own digits, however many
	case value.Type == gjson.String && value.Str != "":
		return value.Str, nil
	}
	return "", fmt.Errorf("the body has no text or number at %s: correct --reference, or give this worker a queue that takes only events which have it", path)
}
