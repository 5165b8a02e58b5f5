package model

import (
	"errors"
	"fmt"
)

// The kinds of error that callers tell apart with errors.Is.
var (
	ErrNotFound    = errors.New("not found")
	ErrExists      = errors.New("already exists")
	ErrInvalid     = errors.New("invalid")
	ErrForbidden   = errors.New("forbidden")
	ErrRefused     = errors.New("refused in this state")
	ErrUnavailable = errors.New("the store is unavailable")
)

// Error is a refusal whose message is meant for the caller. It changed nothing.
type Error struct {
	Kind error
	// Reason is a constant that programs can branch on.
	Reason  string
	Message string
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.Kind }

// Refuse makes an *Error.
func Refuse(kind error, reason, format string, args ...any) error {
	return &Error{Kind: kind, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// IsRefusal tells a refusal from a failure.
func IsRefusal(err error) bool {
	_, ok := errors.AsType[*Error](err)
	return ok
}
