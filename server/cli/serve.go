package cli

import (
	"errors"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/licensehook/licensehook/server"
	"github.com/licensehook/licensehook/server/internal/config"
)

func serveCommand() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Receive webhooks, and serve the API and the console",
		Long: `Receive webhooks, and serve the API and the console.

LICENSEHOOK_SECRET and LICENSEHOOK_ENVIRONMENT are enough to start. Work about
licenses also needs LICENSEHOOK_API_KEY. A YAML file adds several sources,
endpoints and queues, and every limit. A change to the file or to a secret's file
applies within seconds, or at once on SIGHUP. SIGTERM answers the requests under
way and stops.`,
		Example: `  LICENSEHOOK_SECRET_FILE=secret.txt LICENSEHOOK_API_KEY_FILE=key.txt LICENSEHOOK_ENVIRONMENT=live licensehook serve
  licensehook serve --config licensehook.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return serve(cmd, path) },
	}
	cmd.Flags().StringVar(&path, "config", "", "YAML file (default: LICENSEHOOK_CONFIG, or none)")
	return cmd
}

func serve(cmd *cobra.Command, path string) error {
	// From the first moment, since the default for SIGHUP is to die.
	hangUp := make(chan os.Signal, 1)
	signal.Notify(hangUp, syscall.SIGHUP)
	defer signal.Stop(hangUp)
	// Go would end the process at the next log line once the reader of standard error has gone.
	signal.Ignore(syscall.SIGPIPE)

	cfg, err := loadToServe(config.Load, path)
	if err != nil {
		return exitError{exitUsage, err}
	}
	var level slog.LevelVar
	level.Set(cfg.LogLevel)
	log := newLogger(cmd.ErrOrStderr(), cfg.LogFormat, &level)
	tuneCollector(cfg)
	s, err := server.Start(cmd.Context(), cfg, log)
	if err != nil {
		return err
	}
	files := watch{applied: reading{config: cfg.Clone()}}
	reload := func(next reading) {
		files.applied = next
		if s.ReloadFrom(cmd.Context(), next.result) == nil {
			level.Set(next.config.LogLevel)
		}
	}
	for look := time.Tick(watchInterval); ; {
		select {
		case <-hangUp:
			reload(readingOf(loadToServe(config.Load, path)))
		case <-look:
			if now := readingOf(loadToServe(config.LoadAgain, path)); files.settlesOn(now) {
				reload(now)
			}
		case err := <-s.Failed():
			return errors.Join(err, s.Close())
		case <-cmd.Context().Done():
			log.Info("shutting down")
			return s.Close()
		}
	}
}

func newLogger(to io.Writer, format string, level slog.Leveler) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if format == "text" {
		return slog.New(slog.NewTextHandler(to, options))
	}
	return slog.New(slog.NewJSONHandler(to, options))
}

// tuneCollector lets a small heap grow further between collections, and has a
// large one, as under a flood of big bodies, collected sooner. GOGC and GOMEMLIMIT win.
func tuneCollector(cfg *config.Config) {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(300)
		debug.SetMemoryLimit(cfg.Limits.BodyMemory + 96<<20)
	}
}

// loadToServe adds the one default that depends on who runs the server.
func loadToServe(load func(string, []string) (*config.Config, error), path string) (*config.Config, error) {
	cfg, err := load(path, os.Environ())
	if err == nil && cfg.MarkDirectory == "" {
		cfg.MarkDirectory = config.DefaultMarkDirectory()
	}
	return cfg, err
}
