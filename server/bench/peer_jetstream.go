package main

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// jetStream is an embedded server that syncs every message, reached with no socket.
// Several streams sync side by side, and give up the order between them.
type jetStream struct {
	js      jetstream.JetStream
	names   []string
	streams []jetstream.Stream
}

func openJetStream(streams int) func(context.Context, string) (backEnd, error) {
	return func(ctx context.Context, dir string) (backEnd, error) {
		server, err := natsserver.NewServer(&natsserver.Options{
			JetStream: true, StoreDir: dir, SyncAlways: true, DontListen: true, NoSigs: true, MaxPayload: 2 * bodyLimit,
		})
		if err != nil {
			return nil, err
		}
		if server.Start(); !server.ReadyForConnections(time.Minute) {
			return nil, errors.New("JetStream did not start")
		}
		conn, err := nats.Connect("", nats.InProcessServer(server))
		if err != nil {
			return nil, err
		}
		j := &jetStream{}
		if j.js, err = jetstream.New(conn, jetstream.WithDefaultTimeout(time.Minute)); err != nil {
			return nil, err
		}
		for i := range streams {
			name := fmt.Sprint("events", i)
			// The window covers the vendor's retries.
			stream, err := j.js.CreateOrUpdateStream(ctx, jetstream.StreamConfig{Name: name, Storage: jetstream.FileStorage, Duplicates: 24 * time.Hour})
			if err != nil {
				return nil, err
			}
			j.names, j.streams = append(j.names, name), append(j.streams, stream)
		}
		return j, nil
	}
}

func (j *jetStream) put(ctx context.Context, id string, body []byte) error {
	_, err := j.js.Publish(ctx, j.names[crc32.ChecksumIEEE([]byte(id))%uint32(len(j.names))], body, jetstream.WithMsgID(id))
	return err
}

func (j *jetStream) inventory(ctx context.Context) (stored inventory, err error) {
	for _, stream := range j.streams {
		consumer, err := stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{})
		if err != nil {
			return stored, err
		}
		messages, err := consumer.Messages(jetstream.PullMaxBytes(8 * bodyLimit))
		if err != nil {
			return stored, err
		}
		defer messages.Stop()
		for range stream.CachedInfo().State.Msgs {
			m, err := messages.Next(jetstream.NextMaxWait(time.Minute))
			if err != nil {
				return stored, err
			}
			stored.add(m.Headers().Get(jetstream.MsgIDHeader), len(m.Data()))
		}
	}
	return stored, nil
}

func (j *jetStream) consume(ctx context.Context, work func(context.Context, []byte) error) error {
	durable, err := j.streams[0].CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{Durable: "work", AckPolicy: jetstream.AckExplicitPolicy})
	if err != nil {
		return err
	}
	messages := make(chan jetstream.Msg, peerWorkers)
	for range peerWorkers {
		go func() {
			for m := range messages {
				if work(ctx, m.Data()) == nil {
					// A lost acknowledgement brings the event again, which the check at the end would find.
					_ = m.Ack()
				}
			}
		}()
	}
	_, err = durable.Consume(func(m jetstream.Msg) { messages <- m })
	return err
}
