package doctor

import (
	"context"
	"maps"
	"slices"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/client"
	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/internal/push"
)

func checkDestinations(ctx context.Context, report *Report, cfg *config.Config) {
	for _, name := range slices.Sorted(maps.Keys(cfg.Queues)) {
		if settings := cfg.Queues[name].Push; settings.URL != "" {
			verdict, finding := tryDestination(ctx, name, settings)
			report.add(verdict, "", "push", "queue %s, to %s: %s", name, settings.Host(), finding)
		}
	}
}

// tryDestination sends an item about no license, on which a handler changes nothing.
func tryDestination(ctx context.Context, queue string, settings config.Push) (Verdict, string) {
	destination, err := push.NewDestination(settings)
	if err != nil {
		return Problem, err.Error()
	}
	defer destination.Close()
	item := &pb.LeasedItem{Queue: queue, Event: &pb.Event{Type: "licensehook.test"}}
	// A handler that is promised only granted items may act on whatever it is sent.
	if !settings.Takes(&client.Item{LeasedItem: item}) {
		if answer := destination.Reach(ctx); answer.Status == 0 {
			return Problem, answer.String()
		}
		return OK, "it can be reached; no test item was sent, since its handler acts on every item"
	}
	switch answer := destination.Send(ctx, item); answer.Status / 100 {
	case 2:
		return OK, "it took a signed test item"
	case 3:
		return Problem, answer.String() + "; redirects are never followed, so set the URL that it leads to"
	case 4:
		return Problem, answer.String() + "; check the URL's path, and that the handler has the same secret and verifies the raw body"
	default:
		return Problem, answer.String()
	}
}
