package cli

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"log/slog"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/licensehook/licensehook/server/simulator"
)

func simulateCommand() *cobra.Command {
	var (
		opts     simulator.Options
		endpoint simulator.Endpoint
	)
	cmd := &cobra.Command{
		Use:   "simulate",
		Short: "Run a stand-in for KDPika, to develop and test against",
		Long: `Run a stand-in for KDPika. It holds licenses in memory, answers get license,
and posts signed webhooks by the vendor's delivery rules.

It prints the variables that point "licensehook serve" at it, then logs each
attempt. Drive it with curl through its control API, which has no
authentication: keep it on loopback or a private network.`,
		Example: `  licensehook simulate
  licensehook simulate --speed 600 --duplicates 0.2 --lost-webhooks 0.1 --lag 5s

  curl 127.0.0.1:8090/control/licenses -d '{"license_id":"lic_1"}'
  curl -X POST 127.0.0.1:8090/control/licenses/lic_1/revoke
  curl -X PATCH 127.0.0.1:8090/control/switches -d '{"outage":true}'
  curl 127.0.0.1:8090/control/deliveries`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			endpoint.Secret = cmp.Or(endpoint.Secret, rand.Text())
			opts.Endpoints = []simulator.Endpoint{endpoint}
			opts.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			sim, err := simulator.Start(opts)
			if err != nil {
				return fmt.Errorf("starting the simulator: %w", err)
			}
			defer sim.Close()
			if _, err := fmt.Fprint(cmd.OutOrStdout(), simulatorGreeting(sim, endpoint)); err != nil {
				return err
			}
			<-cmd.Context().Done()
			return nil
		},
	}
	flags, sw := cmd.Flags(), &opts.Switches
	flags.SortFlags = false
	flags.StringVar(&opts.Addr, "addr", "127.0.0.1:8090", "where the license API and the control API listen")
	flags.StringVar(&endpoint.URL, "webhook-url", "http://127.0.0.1:8080/webhooks/default", "where webhooks go")
	flags.StringVar(&endpoint.Secret, "secret", "", "made-up signing secret; it is printed (default: random)")
	flags.StringVar(&opts.APIKey, "api-key", "", "made-up key for the license API; it is printed (default: random)")
	flags.StringVar(&opts.Environment, "environment", "sandbox", "sandbox or live")
	flags.StringVar((*string)(&opts.Shape), "shape", string(simulator.DefaultShape), "default, or alternative for a layout that licensehook does not assume")
	flags.Float64Var(&opts.Speed, "speed", 1, "divide the waits between attempts by this")
	flags.Uint64Var(&opts.Seed, "seed", 0, "repeat a run's IDs and faults (default: random)")
	flags.Float64Var(&sw.Duplicates, "duplicates", 0, "chance, 0 to 1, that a webhook comes twice")
	flags.Float64Var(&sw.Reorder, "reorder", 0, "chance that a webhook is held back while later ones pass")
	flags.Float64Var(&sw.LostReplies, "lost-replies", 0, "chance that the receiver's reply is lost")
	flags.Float64Var(&sw.LostWebhooks, "lost-webhooks", 0, "chance that a webhook is never sent")
	spanFlag(flags, &sw.Lag, "lag", 0, "how long the license API shows the old state after a change")
	flags.Float64Var(&sw.RateLimit, "rate-limit", 0, "license API calls a second before it answers 429 (default: no limit)")
	return cmd
}

// simulatorGreeting is a shell script, so that it can be pasted or sourced.
func simulatorGreeting(sim *simulator.Simulator, endpoint simulator.Endpoint) string {
	return fmt.Sprintf(`# Simulating KDPika with seed %d. Webhooks go to %s
# In another terminal, set these and run: licensehook serve
export LICENSEHOOK_ENVIRONMENT=%s
export LICENSEHOOK_SECRET=%s
export LICENSEHOOK_API_KEY=%s
export LICENSEHOOK_API_URL=%s
# Then create a license: curl -X POST %[6]s/control/licenses
`, sim.Seed(), endpoint.URL, sim.Environment(), shellWord(endpoint.Secret), shellWord(sim.APIKey()), shellWord(sim.URL()))
}

var plainShellWord = regexp.MustCompile(`^[\w./:-]+$`)

func shellWord(text string) string {
	if plainShellWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
