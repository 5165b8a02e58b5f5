package simulator

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"
)

// retryWaits are the vendor's waits after failures one to five.
var retryWaits = [...]time.Duration{time.Minute, 5 * time.Minute, 30 * time.Minute, 2 * time.Hour, 12 * time.Hour}

const maxAttempts = len(retryWaits) + 1

var errLostReply = errors.New("the reply was lost (simulated)")

type delivery struct {
	Delivery
	body     []byte
	endpoint *endpoint
	extra    bool       // a copy made by the Duplicates switch
	dice     *rand.Rand // its own, so that lost replies do not depend on goroutine order
	sending  bool
	timer    *time.Timer
	turns    int
}

// A turn is a delivery's place in a queue. A manual retry voids it by counting
// on, so no queue is ever searched.
type turn struct {
	delivery *delivery
	number   int
}

func (t turn) valid() bool { return t.number == t.delivery.turns }

func (d *delivery) cancelTurn() {
	d.turns++
	if d.timer != nil {
		d.timer.Stop()
		d.timer = nil
	}
}

// Enqueue delivers an event to every endpoint in the background, by the
// vendor's rules and subject to the switches. Enqueueing it again makes new
// deliveries of the same bytes.
func (s *Simulator) Enqueue(event Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.enqueue(event)
}

// Settle waits until every delivery has succeeded, spent its six attempts, or
// fallen due at a disabled endpoint. A failing receiver makes that 14.6 hours
// divided by Options.Speed, unless SkipWaits is called.
func (s *Simulator) Settle(ctx context.Context) error {
	for s.ctx.Err() == nil {
		s.mu.Lock()
		left, settled := len(s.unsettled), s.settled
		s.mu.Unlock()
		if left == 0 {
			return nil
		}
		if ctx.Err() != nil {
			return fmt.Errorf("unsettled deliveries: %d: %w", left, ctx.Err())
		}
		select {
		case <-settled:
		case <-ctx.Done():
		case <-s.ctx.Done():
		}
	}
	return ErrClosed
}

// SkipWaits makes every delivery that is waiting for its time due now.
func (s *Simulator) SkipWaits() {
	s.mu.Lock()
	defer s.mu.Unlock()
	byID := func(a, b *delivery) int { return cmp.Compare(a.ID, b.ID) }
	for _, d := range slices.SortedFunc(maps.Keys(s.unsettled), byID) {
		if d.timer != nil {
			s.schedule(d, 0)
		}
	}
}

// Retry is the vendor's Retry button: it makes one of the delivery's six
// attempts now, and returns the delivery as that attempt left it.
func (s *Simulator) Retry(ctx context.Context, deliveryID int) (Delivery, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if deliveryID < 1 || deliveryID > len(s.deliveries) {
		return Delivery{}, fmt.Errorf("delivery %d %w", deliveryID, ErrNotFound)
	}
	d := s.deliveries[deliveryID-1]
	var reason string
	switch {
	case s.ctx.Err() != nil:
		return d.snapshot(), ErrClosed
	case d.Status == Delivered:
		reason = "it was delivered"
	case d.Attempts == maxAttempts:
		reason = "its six attempts are spent"
	case d.sending:
		reason = "an attempt is under way"
	case d.endpoint.Disabled:
		reason = "its endpoint is disabled"
	default:
		s.attempt(ctx, d)
		return d.snapshot(), nil
	}
	return d.snapshot(), fmt.Errorf("delivery %d %w: %s", deliveryID, ErrNoRetry, reason)
}

// The methods below need s.mu, except for work.

func (s *Simulator) enqueue(event Event) {
	if s.dice.Float64() < s.switches.LostWebhooks {
		return
	}
	body := bytes.Clone(event.Body)
	for _, e := range s.endpoints {
		add := func(id int) *delivery {
			d := &delivery{
				Delivery: Delivery{
					ID: id, EventID: event.ID, EventName: event.Name, LicenseID: event.License.ID,
					Endpoint: e.Name, Status: Pending,
				},
				body: body, endpoint: e, dice: rand.New(rand.NewPCG(s.dice.Uint64(), 0)),
			}
			s.schedule(d, s.firstWait())
			return d
		}
		id := len(s.deliveries) + 1
		s.deliveries = append(s.deliveries, add(id))
		if s.dice.Float64() < s.switches.Duplicates {
			add(id).extra = true
		}
	}
}

func (s *Simulator) firstWait() time.Duration {
	if s.dice.Float64() >= s.switches.Reorder {
		return 0
	}
	half := cmp.Or(s.switches.ReorderDelay, time.Second) / 2
	return half + time.Duration(s.dice.Float64()*float64(half))
}

// schedule gives the delivery its next turn, in place of any that it had.
func (s *Simulator) schedule(d *delivery, wait time.Duration) {
	if s.ctx.Err() != nil {
		return
	}
	d.cancelTurn()
	d.NextAttemptAt = time.Now().Add(wait).UTC()
	s.markUnsettled(d)
	if wait == 0 {
		s.due = append(s.due, turn{d, d.turns})
		if s.senders < s.opts.Concurrency {
			s.senders++
			s.running.Go(s.work)
		}
		return
	}
	t := turn{d, d.turns}
	d.timer = time.AfterFunc(wait, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if t.valid() {
			s.schedule(d, 0)
		}
	})
}

// work is one sender. It ends when nothing is due.
func (s *Simulator) work() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.due) > 0 && s.ctx.Err() == nil {
		t := s.due[0]
		s.due = s.due[1:]
		switch d := t.delivery; {
		case !t.valid():
		case d.endpoint.Disabled:
			d.endpoint.paused = append(d.endpoint.paused, t)
			s.markSettled(d)
		default:
			s.attempt(s.ctx, d)
		}
	}
	s.senders--
}

// attempt spends one attempt. It lets go of s.mu while the request is out.
func (s *Simulator) attempt(ctx context.Context, d *delivery) {
	d.cancelTurn()
	d.sending = true
	s.markUnsettled(d)
	target, event := d.endpoint.Endpoint, Event{ID: d.EventID, Name: d.EventName, Body: d.body}
	loseReply := d.dice.Float64() < s.switches.LostReplies
	log := s.opts.Logger.With("delivery", d.ID, "event", d.EventName, "event_id", d.EventID, "attempt", d.Attempts+1)
	if d.extra {
		log = log.With("duplicate", true)
	}

	s.mu.Unlock()
	reply, err := s.post(ctx, target.URL, Sign(target.Secret, time.Now(), event.Body), event)
	if err == nil && loseReply {
		reply, err = Reply{}, errLostReply
	}
	status, problem := Failed, ""
	switch {
	case err != nil:
		problem = clip(err.Error())
		log.Warn("failed", "error", problem)
	case reply.Status/100 != 2:
		log.Warn("failed", "status", reply.Status)
	default:
		status = Delivered
		log.Info("delivered", "status", reply.Status)
	}
	s.mu.Lock()

	d.sending = false
	d.Attempts++
	d.Status, d.Reply, d.Error = status, reply, problem
	if status == Failed && d.Attempts < maxAttempts && !d.extra {
		s.schedule(d, time.Duration(float64(retryWaits[d.Attempts-1])/s.opts.Speed))
		return
	}
	d.NextAttemptAt, d.body = time.Time{}, nil
	s.markSettled(d)
}

func (s *Simulator) markUnsettled(d *delivery) {
	if len(s.unsettled) == 0 {
		s.settled = make(chan struct{})
	}
	s.unsettled[d] = struct{}{}
}

func (s *Simulator) markSettled(d *delivery) {
	delete(s.unsettled, d)
	if len(s.unsettled) == 0 {
		close(s.settled)
	}
}
