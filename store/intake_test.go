package store_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/model"
)

func TestAnEventKeepsItsBytesAndCountsItsDeliveries(t *testing.T) {
	each(t, func(w *world) {
		d := withBody(delivery(`evt_'"?_é😀`, "never.heard_of", ""), "\x00\xff😀\\u2028 9007199254740993\n")
		is(w, "first", w.receive(d), model.Accepted)
		d.Endpoint = "second"
		for range 24 {
			is(w, "repeat", w.receive(d), model.Duplicate)
		}
		is(w, "the same ID in another source", w.receive(from(other, altered(d))), model.Accepted)
		w.restart()

		event := must(w.GetEvent(ctx, key(d.EventID)))
		is(w, "receipt count", event.ReceiptCount, 25)
		is(w, "listed receipts", len(event.Receipts), 20)
		is(w, "endpoints", event.Receipts[0].Endpoint+" "+event.Receipts[1].Endpoint, "main second")
		is(w, "body", must(w.EventBody(ctx, operator, key(d.EventID))), d.Body)
		is(w, "audit", only(everything(w.ListAudit, model.AuditFilter{})).Action, "event.read_body")
		is(w, "leased body", only(must(w.LeaseWork(ctx, store.LeaseRequest{Queue: queue, Source: shop, MaxItems: 5, Duration: leaseTime})).Items).Body, d.Body)
		refused(w, failure(w.GetEvent(ctx, key("evt_none"))), "EVENT_NOT_FOUND")
	})
}

func TestQueuesTakeEventsByPatternAndSource(t *testing.T) {
	theirs := newQueue(false, false, "*")
	theirs.Sources = []string{other}
	each(t, func(w *world) {
		w.send("a", "license.created", "lic_1")
		w.send("b", "order.paid", "")
		w.send("c", "order.paid.late", "")
		w.receive(from(other, delivery("d", "ping", "")))
		for name, want := range map[string]string{queue: "d c b a", "licenses": "a", "paid": "b", "theirs": "d"} {
			is(w, name, joined(everything(w.ListWork, model.WorkFilter{Queue: name}), label), want)
		}
	}, withQueue("licenses", newQueue(true, true, "license.*")), withQueue("paid", newQueue(true, true, "order.paid")), withQueue("theirs", theirs))
}

// race sends 50 deliveries under one ID at once, half of them with other bytes.
func race(stores ...*world) {
	w, d := stores[0], delivery("evt_1", "ping", "")
	verdicts := make([]model.Verdict, 50)
	together(50, func(i int) {
		verdicts[i] = stores[i/2%len(stores)].receive([]*model.Delivery{d, altered(d)}[i%2])
	})
	counted := map[model.Verdict]int{}
	for _, verdict := range verdicts {
		counted[verdict]++
	}
	is(w, "verdicts", counted, map[model.Verdict]int{model.Accepted: 1, model.Duplicate: 24, model.Conflict: 25})
	is(w, "receipts", must(w.GetEvent(ctx, key("evt_1"))).ReceiptCount, 25)
	is(w, "conflicts", only(w.entries(model.EntryOpen)).ReceiptCount, 25)
	is(w, "work", labels(w.drain()), "evt_1")
}

func TestCopiesAndRivalsAtOnce(t *testing.T) { each(t, func(w *world) { race(w) }) }

// stall keeps the writer inside a batch until the returned function is called.
func (w *world) stall(then func(db.Statement) error) (release func()) {
	entered, gate := make(chan struct{}), make(chan struct{})
	var stalled atomic.Bool
	w.db.intercept(func(s db.Statement) error {
		if !stalled.Swap(true) {
			close(entered)
			<-gate
		}
		return then(s)
	})
	done := make(chan error)
	go func() { done <- w.Housekeep(ctx) }()
	<-entered
	return func() {
		close(gate)
		check(<-done)
	}
}

// queued is a context that tells when its request waits for a batch's end,
// which is the second time that the store asks for Done.
type queued struct {
	context.Context
	asked   atomic.Int64
	waiting *atomic.Int64
}

func (q *queued) Done() <-chan struct{} {
	if q.asked.Add(1) == 2 {
		q.waiting.Add(1)
	}
	return q.Context.Done()
}

func TestOneBadRequestDoesNotFailItsNeighbours(t *testing.T) {
	each(t, func(w *world) {
		w.put("lic_taken")
		poison := errors.New("this row cannot be stored")
		release := w.stall(func(s db.Statement) error {
			if s.Write != nil && strings.Contains(fmt.Sprint(s.Write.Rows), "poison") {
				return poison
			}
			return nil
		})
		cancelled, cancel := context.WithCancel(ctx)
		defer cancel()
		var waiting atomic.Int64
		gaveUp := make(chan struct{})
		errs := make([]error, 24)
		together(len(errs)+1, func(i int) {
			c := &queued{Context: ctx, waiting: &waiting}
			switch i {
			case 0:
				errs[i] = failure(w.Receive(c, delivery("poison", "ping", "")))
			case 1:
				errs[i] = failure(w.PutMapping(c, operator, key("poison"), owner("x"), store.MappingChange{}))
			case 2:
				errs[i] = failure(w.PutMapping(c, operator, key("lic_taken"), owner("x"), store.MappingChange{}))
			case 3:
				errs[i] = failure(w.CreateToken(c, operator, store.NewToken{Keep: func() error { panic("a bug") }}))
			case 4:
				c.Context = cancelled
				errs[i] = failure(w.PutMapping(c, operator, key("lic_cancelled"), owner("x"), store.MappingChange{}))
				close(gaveUp)
			case len(errs):
				eventually(w, "a full batch", func() bool { return waiting.Load() >= int64(len(errs)) })
				cancel()
				<-gaveUp
				release()
			default:
				errs[i] = failure(w.Receive(c, delivery(fmt.Sprint("evt_", i), "ping", "")))
			}
		})
		is(w, "bad delivery", errs[0], poison)
		is(w, "bad write", errs[1], poison)
		refused(w, errs[2], "MAPPING_EXISTS")
		failsWith(w, errs[3], "a bug")
		is(w, "cancelled write", errs[4], context.Canceled)
		is(w, "neighbours", errors.Join(errs[5:]...), nil)
		is(w, "work", len(w.drain()), len(errs)-5)
		is(w, "mappings", only(everything(w.ListMappings, model.MappingFilter{})).LicenseID, "lic_taken")
		is(w, "readiness", w.Ready(), nil)
	})
}

func TestAFailingDatabaseIsNotReadyUntilItRecovers(t *testing.T) {
	each(t, func(w *world) {
		w.serve()
		w.db.intercept(func(s db.Statement) error {
			if s.Scan == nil {
				return fmt.Errorf("%w: the disk is full", model.ErrUnavailable)
			}
			return nil
		})
		failsWith(w, failure(w.Receive(ctx, delivery("evt_1", "ping", ""))), "the disk is full")
		failsWith(w, w.Ready(), "the disk is full")
		is(w, "counters meanwhile", len(w.summary().Counts), 0)
		w.db.intercept(nil)
		eventually(w, "recovery", func() bool { return w.Ready() == nil })
		w.send("evt_1", "ping", "")
	})
}

func TestALostCommitReplyIsAnErrorAndItsRetryADuplicate(t *testing.T) {
	each(t, func(w *world) {
		d := delivery("evt_1", "ping", "")
		w.db.committed.Store(new(func([]string) error { return model.ErrUnavailable }))
		is(w, "lost reply", failure(w.Receive(ctx, d)), model.ErrUnavailable)
		w.db.committed.Store(nil)
		is(w, "retry", w.receive(d), model.Duplicate)
		is(w, "work", labels(w.drain()), "evt_1")
	})
}
