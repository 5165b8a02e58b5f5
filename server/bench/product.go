package main

import (
	"context"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/client"
)

// product is a running licensehook, with an admin's client.
type product struct {
	*process
	*client.Client
	database string
}

// serve starts the real binary. Its settings are the defaults, but for env.
func (b *bench) serve(database string, env ...string) (*product, error) {
	p, err := b.startProcess(b.command(append([]string{
		"LICENSEHOOK_DATABASE=" + database,
		"LICENSEHOOK_SECRET=" + secret,
		"LICENSEHOOK_ADMIN_TOKEN=" + adminToken,
		"LICENSEHOOK_ENVIRONMENT=" + b.vendor.Environment(),
		"LICENSEHOOK_API_URL=" + b.vendorURL,
		"LICENSEHOOK_API_KEY=" + b.vendor.APIKey(),
		"LICENSEHOOK_INGRESS_ADDR=127.0.0.1:0",
		"LICENSEHOOK_CONSOLE_ADDR=127.0.0.1:0",
		"LICENSEHOOK_GRPC_ADDR=127.0.0.1:0",
	}, env...), b.binary, "serve"))
	if err != nil {
		return nil, err
	}
	admin, err := b.dial(p, adminToken)
	return &product{p, admin, database}, err
}

func (b *bench) dial(p *process, token string) (*client.Client, error) {
	c, err := client.Dial(client.Options{Addr: p.GRPC, Token: token})
	if err == nil {
		b.cleanUp(func() { c.Close() })
	}
	return c, err
}

// newest takes stock of the latest n events.
func (p *product) newest(ctx context.Context, n int) (stored inventory, err error) {
	for request := (&pb.ListEventsRequest{}); stored.Events < n; {
		request.PageSize = int32(min(1000, n-stored.Events))
		page, err := p.Inbox.ListEvents(ctx, request)
		if err != nil {
			return stored, err
		}
		for _, e := range page.Events {
			stored.add(e.EventId, int(e.BodySize))
		}
		if request.PageToken = page.NextPageToken; request.PageToken == "" {
			break
		}
	}
	return stored, nil
}
