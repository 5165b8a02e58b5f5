package client

import (
	"context"
	"math/rand/v2"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	firstPause   = 50 * time.Millisecond
	longestPause = 3 * time.Second
	callTimeout  = 15 * time.Second
)

// transient tells whether the same call may succeed later.
func transient(err error) bool {
	switch status.Code(err) {
	case codes.Unavailable, codes.DeadlineExceeded, codes.ResourceExhausted, codes.Internal, codes.Unknown:
		return true
	}
	return false
}

// reasonOf returns the server's constant for why it refused a call, if there is one.
func reasonOf(err error) string {
	for _, detail := range status.Convert(err).Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok {
			return info.Reason
		}
	}
	return ""
}

// retry repeats call, each try within timeout, until it succeeds, is refused or ctx ends.
func retry[T any](ctx context.Context, timeout time.Duration, call func(context.Context) (T, error)) (T, error) {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		try, cancel := context.WithTimeout(ctx, timeout)
		reply, err := call(try)
		cancel()
		if err == nil || !transient(err) || !sleep(ctx, pause/2+rand.N(pause/2)) {
			return reply, err
		}
	}
}

// sleep waits for d, and tells whether ctx outlived the wait.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return ctx.Err() == nil
	}
}

// outlive returns a context that ends a while after ctx does.
func outlive(ctx context.Context, by func() time.Duration) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		sleep(later, by())
		cancel()
	})
	return later, func() { stop(); cancel() }
}
