package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/client"
)

// product is a running licensehook, with an admin's client.
type product struct {
	*process
	*client.Client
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
	return &product{p, admin}, err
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

// serveNew is serve on an empty database, whose path it also returns.
func (b *bench) serveNew(env ...string) (*product, string, error) {
	database, err := b.newPath("licensehook.db")
	if err != nil {
		return nil, "", err
	}
	p, err := b.serve(database, env...)
	return p, database, err
}

// configFile returns the variable that names a new file with this YAML.
func (b *bench) configFile(yaml string) (string, error) {
	path, err := b.newPath("licensehook.yaml")
	if err != nil {
		return "", err
	}
	return "LICENSEHOOK_CONFIG=" + path, os.WriteFile(path, []byte(yaml), 0o600)
}

func (p *product) queue(ctx context.Context, name string) (*pb.Queue, error) {
	list, err := p.Work.ListQueues(ctx, &pb.ListQueuesRequest{})
	for _, q := range list.GetQueues() {
		if q.Name == name {
			return q, nil
		}
	}
	return nil, errors.Join(err, fmt.Errorf("found no queue %s", name))
}

var restClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1000}}

// rest returns the body of a 200.
func (p *product) rest(ctx context.Context, method, path, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, p.Console+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+adminToken)
	request.Header.Set("Content-Type", "application/json")
	reply, err := restClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %s: %s: %s", method, path, reply.Status, text)
	}
	return text, err
}

func (p *product) get(ctx context.Context, path string) ([]byte, error) {
	return p.rest(ctx, http.MethodGet, path, "")
}
