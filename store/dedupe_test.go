package store_test

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/model"
	"github.com/licensehook/licensehook/store/sqlite"
)

// beside opens a second store on the same database.
func (w *world) beside() *world {
	second := *w
	if w.backend == onSQLite {
		second.start(must(sqlite.Open(w.place, sqlite.Shared)))
	} else {
		second.start(w.backend.open(w.place))
	}
	second.configure()
	return &second
}

func TestAnEventIDIsKnownAfterAnySequenceOfCalls(t *testing.T) {
	onBoth(t, func(t *testing.T, b backend) {
		rapid.Check(t, func(t *rapid.T) {
			w := newWorld(t, b)
			stores, sent := []*world{w, w.beside()}, 0
			event := func(n int) *model.Delivery { return delivery(fmt.Sprint("evt_", n), "ping", "") }
			known := func(w *world, n int) {
				must(w.GetEvent(ctx, key(event(n).EventID)))
				is(t, "verdict on a repeat", w.receive(event(n)), model.Duplicate)
			}
			t.Repeat(map[string]func(*rapid.T){
				"send": func(t *rapid.T) {
					w, n := pick(t, stores...), pick(t, 1, 1, 30)
					together(n, func(i int) { is(t, "verdict", w.receive(event(sent+i)), model.Accepted) })
					sent += n
				},
				"repeat": func(t *rapid.T) {
					if sent == 0 {
						t.Skip()
					}
					known(pick(t, stores...), sent-1-rapid.IntRange(0, sent-1).Draw(t, "age"))
				},
				"roll back": func(t *rapid.T) {
					w := pick(t, stores...)
					w.db.intercept(func(s db.Statement) error {
						if s.Write != nil && s.Write.Table == "bodies" {
							return model.ErrUnavailable
						}
						return nil
					})
					is(t, "error", failure(w.Receive(ctx, event(sent))), model.ErrUnavailable)
					w.db.intercept(nil)
				},
				"lose a reply": func(t *rapid.T) {
					w := pick(t, stores...)
					w.db.committed.Store(new(func([]string) error { return model.ErrUnavailable }))
					is(t, "error", failure(w.Receive(ctx, event(sent))), model.ErrUnavailable)
					w.db.committed.Store(nil)
					sent++
				},
				"restart": func(t *rapid.T) {
					if pick(t, true, false, false) {
						check(stores[1].Close())
						stores[1] = w.beside()
					}
				},
			})
			together(sent, func(n int) { known(stores[n%2], n) })
			is(t, "events", len(everything(w.ListEvents, model.EventFilter{})), sent)
		})
	})
}
