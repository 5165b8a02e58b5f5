package client

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"time"
)

// Causes of a cancelled context, as context.Cause gives them.
var (
	// ErrLeaseLost means that another worker may have the item by now.
	ErrLeaseLost = errors.New("the lease was lost")
	// ErrHoldLost means that the ledger no longer counts the effect as running.
	ErrHoldLost = errors.New("the hold on the operation was lost")
	// ErrShutdown means that the worker is stopping, and its DrainTimeout has passed.
	ErrShutdown = errors.New("the worker shut down")
)

// Errors of Do. After ErrBusy and ErrUncertain the server has ended the item's
// lease and will hand the item out again: return the error from the handler.
var (
	// ErrBusy means that someone else is performing the effect.
	ErrBusy = errors.New("someone else holds the operation")
	// ErrUncertain means that nobody knows whether an earlier try happened.
	ErrUncertain = errors.New("the operation is uncertain, and waits for an operator")
)

// ErrHandBack is what a handler returns for an item that it has not started. The item goes back at no attempt.
var ErrHandBack = errors.New("the item was handed back")

var (
	errPostponed    = errors.New("postponed")
	errPermanent    = errors.New("permanent")
	errNotPerformed = errors.New("not performed")
)

// Permanent marks a handler's error as one that no retry can help. The item ends dead.
// Like the other marks, it leaves nil as it is and may be combined with them.
func Permanent(err error) error { return mark(err, errPermanent) }

// NotPerformed marks an effect's error as proof that nothing happened, so that the
// effect may be tried again. A refused connection is such proof. A timeout is not.
func NotPerformed(err error) error { return mark(err, errNotPerformed) }

// RetryAfter marks a handler's error with the time until the next attempt, up to 7 days.
func RetryAfter(wait time.Duration, err error) error {
	return mark(err, retryWait(min(max(wait, time.Millisecond), 7*24*time.Hour)))
}

// Postpone is RetryAfter for a fault that is not the item's, such as an outage of your own system. The attempt does not count.
func Postpone(wait time.Duration, err error) error { return mark(RetryAfter(wait, err), errPostponed) }

type retryWait time.Duration

func (w retryWait) Error() string { return "retry after " + time.Duration(w).String() }

// marked is an error with a mark that errors.Is finds and its text leaves out.
type marked struct{ err, mark error }

func (m marked) Error() string   { return m.err.Error() }
func (m marked) Unwrap() []error { return []error{m.mark, m.err} }

func mark(err, with error) error {
	if err == nil {
		return nil
	}
	return marked{err, with}
}

// protect turns a panic or a runtime.Goexit in the user's code into an error.
func protect(run func() error) error {
	done := make(chan error, 1)
	go func() {
		err := errors.New("the goroutine exited without returning")
		defer func() {
			if value := recover(); value != nil {
				err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
			}
			done <- err
		}()
		err = run()
	}()
	return <-done
}

// clip makes text fit for a request, so that an odd byte never costs us a report.
func clip(text string, limit int) string {
	text = strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}
