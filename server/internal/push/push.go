// Package push works a queue from inside the server, by posting each item to the user's
// HTTP handler. It is a worker like any other, so it has the same leases and ledger.
package push

import (
	"context"
	"log/slog"
	"math"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/licensehook/licensehook/server/client"
	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/internal/tracing"
	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

// pusher pushes one queue under one configuration.
type pusher struct {
	Queue    string
	Settings config.Push
	// Client calls this server's own API.
	Client *client.Client
	Store  *store.Store
	Tracer *tracing.Tracer
	// Drain is how long requests under way get once Run is told to stop.
	Drain time.Duration

	destination *Destination
	rate        *rate.Limiter
	health      health
}

// Run returns when ctx has ended and the requests under way are answered.
func (p *pusher) Run(ctx context.Context) {
	name := "push of " + p.Queue
	var err error
	if p.destination, err = NewDestination(p.Settings); err != nil {
		p.Store.Report(name, err)
		return
	}
	defer p.destination.Close()
	defer p.Store.Report(name, nil)
	p.rate = rate.NewLimiter(rate.Limit(p.Settings.Rate), int(min(math.Ceil(p.Settings.Rate/10), 1000)))
	for ctx.Err() == nil {
		pause, concurrency := p.health.nextPause(), p.Settings.Concurrency
		if pause > 0 {
			concurrency = 1
		}
		sleep(ctx, pause)
		if err := p.work(ctx, concurrency, pause > 0); err != nil {
			p.Store.Report(name, err)
			sleep(ctx, longestPause)
		}
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// work pushes until the destination is found down, or for a probe until it has been tried once.
func (p *pusher) work(ctx context.Context, concurrency int, probe bool) error {
	leasing, stop := context.WithCancel(ctx)
	defer stop()
	// The store logs each failed attempt, without the destination's words.
	worker := client.Worker{Queue: p.Queue, Name: "push", Concurrency: concurrency, DrainTimeout: p.Drain, Logger: slog.New(slog.DiscardHandler)}
	return p.Client.Run(leasing, worker, func(ctx context.Context, item *client.Item) error {
		if p.Settings.Takes(item) {
			if err := p.rate.Wait(leasing); err != nil {
				return client.ErrHandBack
			}
		}
		return p.Settings.Handle(ctx, item, client.Effect{}, func(ctx context.Context) (client.Result, error) {
			text, err := p.send(ctx, item)
			if probe || p.health.down() {
				stop()
			}
			return client.Result{Text: text}, err
		})
	})
}

// send returns the text of an answer that took the item.
func (p *pusher) send(ctx context.Context, item *client.Item) (string, error) {
	end := p.Tracer.Push(item.LeasedItem)
	answer := p.destination.Send(ctx, item.LeasedItem)
	end(answer.String(), answer.took())
	item.Note = answer.String()
	if answer.took() {
		p.Store.Report("push of "+p.Queue, nil)
		p.Store.Tally(model.Tally{Kind: model.TallyPush, Subject: p.Queue, Detail: model.PushTaken, LastText: answer.String()})
		for ids := range slices.Chunk(p.health.success(), 500) {
			// At worst they sit out their wait.
			_ = p.Store.EndWait(ctx, ids)
		}
		return answer.Text, answer.err()
	}
	if ctx.Err() != nil {
		// We cut it short, so it says nothing of the destination.
		return "", answer.err()
	}
	postpone := p.health.failure(item.Id, item.Attempt, answer)
	if p.health.down() {
		p.Store.Tally(model.Tally{Kind: model.TallyPush, Subject: p.Queue, Detail: model.PushDown, LastText: answer.String()})
	}
	if postpone > 0 {
		return "", client.Postpone(max(postpone, answer.RetryAfter), answer.err())
	}
	return "", answer.err()
}
