package api

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/licensehook/licensehook/server/internal/auth"
	"github.com/licensehook/licensehook/store/model"
)

var codeOfKind = map[error]codes.Code{
	model.ErrInvalid:        codes.InvalidArgument,
	model.ErrNotFound:       codes.NotFound,
	model.ErrExists:         codes.AlreadyExists,
	model.ErrRefused:        codes.FailedPrecondition,
	model.ErrForbidden:      codes.PermissionDenied,
	model.ErrUnavailable:    codes.Unavailable,
	auth.ErrUnauthenticated: codes.Unauthenticated,
}

// toStatus is the one place where errors become statuses. Only a refusal's own words reach the caller.
func (a *API) toStatus(method string, err error) error {
	switch refusal, refused := errors.AsType[*model.Error](err); {
	case err == nil:
		return nil
	case refused:
		return withReason(codeOfKind[refusal.Kind], refusal.Reason, refusal.Message)
	case errors.Is(err, model.ErrUnavailable):
		return withReason(codes.Unavailable, "STORE_UNAVAILABLE", "the database is unavailable, and the call may or may not have taken effect: try again")
	case errors.Is(err, context.Canceled):
		return withReason(codes.Canceled, "CANCELLED", "the call was cancelled")
	case errors.Is(err, context.DeadlineExceeded):
		return withReason(codes.DeadlineExceeded, "DEADLINE_EXCEEDED", "the call ran out of time: try again")
	}
	a.Log.Error("a call failed", "method", method, "error", err)
	return withReason(codes.Internal, "INTERNAL", "the server failed: its log has the cause")
}

func withReason(code codes.Code, reason, message string) error {
	s, err := status.New(code, message).WithDetails(&errdetails.ErrorInfo{Reason: reason, Domain: "licensehook"})
	if err != nil {
		return status.Error(code, message)
	}
	return s.Err()
}

func invalid(field, format string, args ...any) error {
	return &model.Error{Kind: model.ErrInvalid, Reason: "INVALID_FIELD", Message: field + ": " + fmt.Sprintf(format, args...)}
}

func forbidden(format string, args ...any) error {
	return &model.Error{Kind: model.ErrForbidden, Reason: "NOT_ALLOWED", Message: fmt.Sprintf(format, args...)}
}
