package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/licensehook/licensehook/server/client"
)

// serverFlags say how to reach the server. Each overrides its variable.
type serverFlags struct {
	options client.Options
	timeout time.Duration
}

func (f *serverFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.options.Addr, "addr", "", "the server's gRPC `host:port` (LICENSEHOOK_ADDR; default "+client.DefaultAddr+")")
	flags.StringVar(&f.options.TokenFile, "token-file", "", "`file` that holds the API token (LICENSEHOOK_TOKEN_FILE)")
	flags.StringVar(&f.options.Token, "token", "", "the API token (LICENSEHOOK_TOKEN, which other users cannot see)")
	flags.StringVar((*string)(&f.options.TLS), "tls", "", "TLS `mode`: true, false, or auto for all but loopback (LICENSEHOOK_TLS)")
	flags.StringVar(&f.options.CAFile, "ca-file", "", "trust the certificates in this `file` only (LICENSEHOOK_CA_FILE)")
}

// registerWithTimeout is for commands that end by themselves.
func (f *serverFlags) registerWithTimeout(cmd *cobra.Command, timeout time.Duration) {
	f.register(cmd)
	spanFlag(cmd.Flags(), &f.timeout, "timeout", timeout, "how long each call to the server may take")
}

func (f *serverFlags) dial() (*client.Client, error) {
	opts := client.OptionsFromEnv()
	opts.Addr = cmp.Or(f.options.Addr, opts.Addr, client.DefaultAddr)
	opts.TLS = cmp.Or(f.options.TLS, opts.TLS)
	opts.CAFile = cmp.Or(f.options.CAFile, opts.CAFile)
	if f.options.Token != "" || f.options.TokenFile != "" {
		opts.Token, opts.TokenFile = f.options.Token, f.options.TokenFile
	}
	c, err := client.Dial(opts, grpc.WithUnaryInterceptor(limitAndExplain(opts.Addr, f.timeout)))
	switch {
	case errors.Is(err, client.ErrNoToken):
		return nil, exitError{exitAuth, err}
	case err != nil:
		return nil, exitError{exitUsage, err}
	}
	return c, nil
}

// limitAndExplain gives each call its timeout, and says what to check when no server answers.
func limitAndExplain(addr string, timeout time.Duration) grpc.UnaryClientInterceptor {
	return func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
		if timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, timeout)
			defer cancel()
		}
		var reached peer.Peer
		err := invoke(ctx, method, request, reply, conn, append(opts, grpc.Peer(&reached))...)
		switch code := status.Code(err); {
		case code == codes.Unavailable && reached.Addr == nil:
			return fmt.Errorf("cannot reach the server at %s. Check that it runs, that this is its gRPC port, and LICENSEHOOK_TLS: %w", addr, err)
		case code == codes.DeadlineExceeded && timeout > 0:
			return fmt.Errorf("no answer from %s within the --timeout of %s; a change may still have been made: %w", addr, timeout, err)
		}
		return err
	}
}

// session is one run of a command that talks to the server.
type session struct {
	*client.Client
	cmd  *cobra.Command
	ctx  context.Context
	out  *printer
	json bool
}

const (
	usualTimeout = time.Minute
	bulkTimeout  = 30 * time.Minute
)

// withSession gives a command the connection's flags and --json, and runs it connected.
func withSession(cmd *cobra.Command, timeout time.Duration, run func(s *session, args []string) error) *cobra.Command {
	var server serverFlags
	asJSON := cmd.Flags().Bool("json", false, "print JSON, as the REST API gives it")
	server.registerWithTimeout(cmd, timeout)
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := server.dial()
		if err != nil {
			return err
		}
		defer c.Close()
		out := newPrinter(cmd.OutOrStdout())
		err = run(&session{Client: c, cmd: cmd, ctx: cmd.Context(), out: out, json: *asJSON}, args)
		return cmp.Or(out.Flush(), err)
	}
	return cmd
}

// remark tells the person something without spoiling the output for a pipe.
func (s *session) remark(format string, args ...any) {
	_ = s.out.Flush() // the error is kept, and reported at the end
	fmt.Fprintln(s.cmd.ErrOrStderr(), safeLines(fmt.Sprintf(format, args...)))
}
