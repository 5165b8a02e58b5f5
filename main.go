// Command licensehook receives KDPika Licensing webhooks and hands out safe work.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/licensehook/licensehook/server/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
