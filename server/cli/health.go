package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/licensehook/licensehook/server/internal/config"
)

func healthCommand() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "health",
		Short: "Check that the server on this machine is ready",
		Long: `Check that the server on this machine can store deliveries, as a container's
health check would. It needs the same variables and file as serve, and no token.
The exit status is 0 if the server is ready, and otherwise 1.`,
		Example: exampleLines("licensehook health"),
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkHealth(cmd.Context(), config.LoadListeners(path, os.Environ())); err != nil {
				// Docker reserves every other status.
				return exitWith(exitFailed, "not ready: %s", err.Error())
			}
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "ready")
			return err
		},
	}
	cmd.Flags().StringVar(&path, "config", "", "YAML file (default: LICENSEHOOK_CONFIG, or none)")
	return cmd
}

func checkHealth(ctx context.Context, cfg *config.Config) error {
	host, port, err := net.SplitHostPort(cfg.GRPCAddr)
	if err != nil {
		return err
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	transport := insecure.NewCredentials()
	if cfg.TLS.APICertFile != "" {
		// The certificate names the public host, and this call carries no secret.
		transport = credentials.NewTLS(&tls.Config{InsecureSkipVerify: true})
	}
	conn, err := grpc.NewClient("passthrough:///"+net.JoinHostPort(host, port), grpc.WithTransportCredentials(transport), grpc.WithNoProxy())
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	reply, err := grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
	if err == nil && reply.Status != grpc_health_v1.HealthCheckResponse_SERVING {
		return errors.New("the server cannot store deliveries, or is shutting down")
	}
	return err
}
