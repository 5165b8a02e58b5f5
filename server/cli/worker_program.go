package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/licensehook/licensehook/server/client"
	"github.com/licensehook/licensehook/server/internal/handling"
)

// What a worker's command may exit with. The numbers lie above those of curl and
// sysexits.h and below the shell's, so that a script does not pass one on by accident.
const (
	commandNothingToDo           = 110
	commandNotPerformed          = 111
	commandPermanent             = 112
	commandPermanentNotPerformed = 113
)

var errNothingToDo = errors.New("the command had nothing to do")

// itemProgram is the user's command.
type itemProgram struct {
	argv           []string
	timeout        time.Duration
	stdout, stderr io.Writer
}

// run runs the command on one item, and turns its exit status into a handler's error.
func (p itemProgram) run(ctx context.Context, item *client.Item, stdout io.Writer) error {
	input, err := handling.JSON(item.LeasedItem)
	if err != nil {
		return client.NotPerformed(err)
	}
	if p.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, p.timeout, fmt.Errorf("it ran past the --timeout of %s", p.timeout))
		defer cancel()
	}
	complaint := tailBuffer{limit: 2000}
	cmd := exec.CommandContext(ctx, p.argv[0], p.argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), stdout, io.MultiWriter(&complaint, p.stderr)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(strings.ToUpper(variable), "LICENSEHOOK_")
	})
	cmd.WaitDelay = 2 * time.Second // for a child left in the background with our pipes open
	killWithChildren(cmd)
	if err := cmd.Start(); err != nil {
		return client.NotPerformed(fmt.Errorf("starting the command: %w", err))
	}
	// The exit status alone says what happened, whatever became of the pipes.
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return err
	}
	err = errors.New(strings.TrimSuffix(fmt.Sprintf("%s: %s", cmd.ProcessState, bytes.TrimSpace(complaint.kept)), ": "))
	switch cmd.ProcessState.ExitCode() {
	case 0:
		return nil
	case commandNothingToDo:
		return client.NotPerformed(errNothingToDo)
	case commandNotPerformed:
		return client.NotPerformed(err)
	case commandPermanent:
		return client.Permanent(err)
	case commandPermanentNotPerformed:
		return client.Permanent(client.NotPerformed(err))
	}
	if ctx.Err() != nil {
		return fmt.Errorf("the command was killed: %w (%w)", context.Cause(ctx), err)
	}
	return err
}

// headBuffer keeps the start of what is written to it.
type headBuffer struct {
	limit int
	kept  []byte
}

func (b *headBuffer) Write(data []byte) (int, error) {
	b.kept = append(b.kept, data[:min(len(data), b.limit-len(b.kept))]...)
	return len(data), nil
}

// tailBuffer keeps the end of what is written to it.
type tailBuffer headBuffer

func (b *tailBuffer) Write(data []byte) (int, error) {
	b.kept = append(b.kept, data...)
	b.kept = b.kept[max(len(b.kept)-b.limit, 0):]
	return len(data), nil
}

// shareOutput makes the worker's two streams safe for several commands at once.
// A write that fails is told to broken and not to the command, which may be in
// the middle of an effect.
func shareOutput(stdout, stderr io.Writer, broken func(error)) (io.Writer, io.Writer) {
	// Go would end the process on a closed pipe. Commands would inherit signal.Ignore.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	var mu sync.Mutex
	return sharedWriter{&mu, stdout, broken}, sharedWriter{&mu, stderr, broken}
}

type sharedWriter struct {
	mu     *sync.Mutex
	w      io.Writer
	broken func(error)
}

func (s sharedWriter) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := s.w.Write(data); err != nil {
		s.broken(err)
	}
	return len(data), nil
}
