package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"log"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/licensehook/licensehook/server/internal/kdpika"
)

// load is a crowd of senders, each of which waits for its answer before it sends again.
type load struct {
	series
	senders int
	// It ends after length, or after count events. One of them is set.
	length time.Duration
	count  int
	// repeats is the share of deliveries that bring an earlier event again.
	repeats float64
	// tls, if set, makes a new connection with a full handshake for each delivery.
	tls *tls.Config
	// want is the expected status, if not 204.
	want int
	// distant puts PostgreSQL behind a proxy that delays each answer by 1 ms.
	distant bool
}

func (b *bench) usualLoad() load {
	return load{series: b.newSeries(), senders: b.senders, length: b.roundLength()}
}

// outcome is a finished load. Every one of its events was acknowledged.
type outcome struct {
	events, refused int
	took            time.Duration
	latencies       latencies
}

func (o outcome) rate() float64 { return float64(len(o.latencies)) / o.took.Seconds() }

func (l load) send(ctx context.Context, addr string) (outcome, error) {
	var next, refused atomic.Int64
	each := make([]latencies, l.senders)
	began := time.Now()
	err := together(ctx, l.senders, func(ctx context.Context, i int) error {
		s := sender{load: l, addr: addr}
		defer s.hangUp()
		for ctx.Err() == nil && (l.count > 0 || len(each[i]) == 0 || time.Since(began) < l.length) {
			n := next.Load()
			if n > 0 && rand.Float64() < l.repeats {
				n = rand.Int64N(n)
			} else if n = next.Add(1) - 1; l.count > 0 && n >= int64(l.count) {
				break
			} else if l.count > 0 && n > 0 && n%250_000 == 0 {
				log.Printf("  sent %s of %s", whole(n), whole(l.count))
			}
			took, err := s.deliver(l.event(int(n)))
			if err != nil {
				return err
			}
			each[i] = append(each[i], took)
		}
		refused.Add(int64(s.refused))
		return ctx.Err()
	})
	o := outcome{took: time.Since(began), events: int(next.Load()), refused: int(refused.Load()), latencies: slices.Concat(each...)}
	if l.count > 0 {
		o.events = l.count
	}
	return o, err
}

// sender speaks just enough HTTP, because it shares the cores with what it measures.
type sender struct {
	load
	addr             string
	conn             net.Conn
	replies          *bufio.Reader
	payload, request []byte
	refused          int
}

// deliver returns the time until the acknowledgement. It tries again after a 503, and that time counts.
func (s *sender) deliver(e event) (time.Duration, error) {
	s.payload = s.body(s.payload, e)
	s.request = appendAll(s.request[:0], "POST /webhooks/default HTTP/1.1\r\nHost: ", s.addr,
		"\r\nUser-Agent: "+kdpika.UserAgent+"\r\nContent-Type: application/json\r\nContent-Length: ", strconv.Itoa(len(s.payload)),
		"\r\nX-LMP-Event-ID: ", e.id, "\r\nX-LMP-Event: ", e.name,
		"\r\nX-LMP-Signature: ", kdpika.Sign(secret, time.Now().Unix(), s.payload), "\r\n\r\n")
	s.request = append(s.request, s.payload...)
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		status, err := s.exchange()
		took := time.Since(began)
		// Only a 204 is sure to have no body left to read.
		if status != 204 || s.tls != nil {
			s.hangUp()
		}
		switch {
		case err != nil:
			return 0, err
		case status == s.want, status == 204 && s.want == 0:
			return took, nil
		case status != 503 || took > time.Minute:
			return 0, fmt.Errorf("a delivery was answered with %d", status)
		}
		s.refused++
	}
}

func (s *sender) exchange() (status int, err error) {
	if s.conn == nil {
		if s.conn, err = net.Dial("tcp", s.addr); err != nil {
			return 0, err
		}
		if s.tls != nil {
			s.conn = tls.Client(s.conn, s.tls)
		}
		s.replies = bufio.NewReaderSize(s.conn, 512)
	}
	if _, err := s.conn.Write(s.request); err != nil {
		return 0, err
	}
	line, err := s.replies.ReadSlice('\n')
	if code, ok := bytes.CutPrefix(line, []byte("HTTP/1.1 ")); ok && len(code) > 3 {
		status, err = strconv.Atoi(string(code[:3]))
	}
	for err == nil && len(line) > len("\r\n") {
		line, err = s.replies.ReadSlice('\n')
	}
	return status, err
}

func (s *sender) hangUp() {
	if s.conn != nil {
		s.conn.Close()
		s.conn = nil
	}
}
