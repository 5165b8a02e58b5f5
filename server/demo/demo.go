// Package demo runs the real server beside the simulator and a sample shop, and
// takes them through what goes wrong with webhooks, checking each outcome.
package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server"
	"github.com/licensehook/licensehook/server/client"
	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/simulator"
)

const (
	// storyTimeout leaves time to shut down within half a minute.
	storyTimeout = 25 * time.Second
	storySweep   = 2 * time.Second
	demoRate     = 50
)

type demo struct {
	out    io.Writer
	log    *slog.Logger
	config *config.Config
	vendor *simulator.Simulator
	server *server.Server
	// admin plays the operator who looks at the outcomes. The shop has a token of its own.
	admin *client.Client
	shop  *shop
	crm   *crm
}

// Run tells the story on out, and returns an error if any outcome is not as told.
// Unless once is set, it then serves until ctx ends. It leaves nothing behind.
func Run(ctx context.Context, out io.Writer, log *slog.Logger, once bool) error {
	err := with(ctx, out, log, func(ctx context.Context, d *demo) error {
		link, err := d.admin.Access.CreateSignInLink(ctx, &pb.CreateSignInLinkRequest{})
		if err != nil {
			return err
		}
		d.introduce(link.Url)
		if err := d.tell(ctx, scenes); err != nil || once {
			return err
		}
		d.invite(link)
		return d.trade(ctx)
	})
	// Ctrl-C is how serving ends, but it proves nothing of a story that it cuts short.
	if !once && ctx.Err() != nil && (errors.Is(err, context.Canceled) || status.Code(err) == codes.Canceled) {
		return nil
	}
	return err
}

// with calls play while the vendor, the server and the shop's worker run.
func with(ctx context.Context, out io.Writer, log *slog.Logger, play func(context.Context, *demo) error) (err error) {
	d := &demo{out: out, log: log}
	folder, err := os.MkdirTemp("", "licensehook-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()

	if d.vendor, err = simulator.Start(simulator.Options{Speed: 60}); err != nil {
		return err
	}
	defer d.vendor.Close()

	secret := rand.Text()
	d.crm = startCRM()
	defer d.crm.Close()
	d.config = configure(folder, d.vendor, secret)
	d.config.Queues[crmQueue] = d.crm.queue()
	if d.server, err = server.Start(ctx, d.config.Clone(), log); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.server.Close()) }()
	if err := d.vendor.SetEndpoint(simulator.Endpoint{URL: d.webhookURL(), Secret: secret}); err != nil {
		return err
	}

	if d.admin, err = client.Dial(client.Options{Addr: d.server.GRPCAddr(), Token: d.server.AdminToken()}); err != nil {
		return err
	}
	defer d.admin.Close()
	token, err := d.admin.Access.CreateToken(ctx, &pb.CreateTokenRequest{Name: "sample shop", Role: pb.Role_ROLE_WORKER})
	if err != nil {
		return err
	}
	worker, err := client.Dial(client.Options{Addr: d.server.GRPCAddr(), Token: token.Secret})
	if err != nil {
		return err
	}
	defer worker.Close()
	d.shop = newShop(worker)

	ctx, stop := context.WithCancel(ctx)
	var working sync.WaitGroup
	var workErr error
	working.Go(func() {
		defer stop()
		workErr = worker.Run(ctx, client.Worker{Queue: config.DefaultName, Name: "sample worker", Logger: log}, d.shop.handle)
	})
	err = play(ctx, d)
	stop()
	working.Wait()
	return errors.Join(workErr, err)
}

// configure starts from the defaults and never from the environment, so the
// demo cannot meet a real database, port or API key.
func configure(folder string, vendor *simulator.Simulator, secret string) *config.Config {
	source := config.DefaultSource()
	source.Environment, source.APIURL, source.APIKey = vendor.Environment(), vendor.URL(), config.Secret(vendor.APIKey())
	// Nobody would watch for the default half minute and day.
	source.SecondFetchDelay, source.SweepInterval, source.APIRate = 500*time.Millisecond, storySweep, demoRate

	cfg := config.Default()
	cfg.Database, cfg.AdminTokenPath = config.Secret(filepath.Join(folder, "demo.db")), filepath.Join(folder, "admin-token")
	cfg.IngressAddr, cfg.ConsoleAddr, cfg.GRPCAddr = "127.0.0.1:0", "127.0.0.1:0", "127.0.0.1:0"
	cfg.ShutdownTimeout = 3 * time.Second
	cfg.Attention.UnmappedAfter = 30 * time.Second
	cfg.Sources = map[string]*config.Source{config.DefaultName: source}
	cfg.Endpoints = map[string]*config.Endpoint{
		config.DefaultName: {Source: config.DefaultName, Secrets: []config.Secret{config.Secret(secret)}},
	}
	return cfg
}

func (d *demo) webhookURL() string { return d.server.IngressURL() + "/webhooks/" + config.DefaultName }

func (d *demo) say(format string, args ...any) { fmt.Fprintf(d.out, format+"\n", args...) }

func (d *demo) introduce(link string) {
	d.say(`licensehook demo: the real server, a simulated KDPika and a sample shop

  Webhooks   %s
  Console    %s (REST under /v1)
  gRPC       %s
  Simulator  %s
  Database   %s (removed at the end)
  Token      %s
  Sign in    %s`,
		d.webhookURL(), d.server.ConsoleURL(), d.server.GRPCAddr(), d.vendor.URL(), d.config.DatabaseName(), d.server.AdminToken(), link)
}

func (d *demo) invite(link *pb.CreateSignInLinkResponse) {
	d.say(`
Serving with light traffic until Ctrl-C. The conflict and the uncertain renewal wait
for you in the console. This link signs in once, until %s; the token does at any time:

  %s

Or, in another terminal:

  export LICENSEHOOK_ADDR=%s LICENSEHOOK_TOKEN=%s
  licensehook status`, link.ExpiresAt.AsTime().Local().Format("15:04"), link.Url, d.server.GRPCAddr(), d.server.AdminToken())
}

// tell plays the scenes in order, and stops at the first whose outcome is wrong.
func (d *demo) tell(ctx context.Context, scenes []scene) error {
	ctx, cancel := context.WithTimeout(ctx, storyTimeout)
	defer cancel()
	s := &story{demo: d, ctx: ctx}
	for i, scene := range scenes {
		d.say("\n%d. %s", i+1, scene.title)
		if scene.play(s); s.err != nil {
			return fmt.Errorf("scene %d: %w", i+1, s.err)
		}
	}
	d.say("\nAll %d outcomes hold, each checked through the API.", len(scenes))
	return nil
}
