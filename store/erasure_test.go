package store_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
	"github.com/licensehook/licensehook/store/sqlite"
)

// A marker is repeated through its text, so that a fragment of the text is found too.
var marker = regexp.MustCompile(`<(body|name|email):\d+>`)

// remains returns the markers in a SQLite store's files, which it closes.
// It reads the log first: closing would delete that, and opening the main file beside a live store would drop its locks.
func (w *world) remains() map[string]bool {
	data := must(os.ReadFile(w.place + "-wal"))
	check(w.Close())
	found := map[string]bool{}
	for _, m := range marker.FindAll(append(data, must(os.ReadFile(w.place))...), -1) {
		found[string(m)] = true
	}
	w.restart()
	return found
}

func TestRemovedDataIsGoneFromTheFiles(t *testing.T) {
	const perRound, rounds = 400, 4
	// Each removes the data of some licenses, and returns the kinds of marker that have to be gone.
	for name, remove := range map[string]func(w *world, leases []*store.Lease) []string{
		"purge": func(w *world, leases []*store.Lease) []string {
			w.advance(31 * day)
			is(w, "purged bodies", must(w.Purge(ctx, 30*day)).Bodies, int64(len(leases)))
			return []string{"body"}
		},
		"erase": func(w *world, leases []*store.Lease) []string {
			for _, l := range leases {
				must(w.Erase(ctx, operator, key(l.Event.LicenseID), ""))
			}
			// The purge that follows an erasure compacts the file.
			must(w.Purge(ctx, 1000*day))
			return []string{"body", "name", "email"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			on(t, onSQLite, func(t *testing.T) {
				w := newWorld(t, onSQLite, withQueue(queue, newQueue(false, true, "*")), withSource(func(s *model.SourceSettings) {
					s.SecondFetchDelay, s.SweepInterval = 0, 1000*day
				}))
				random := rand.New(rand.NewPCG(1, 2))
				var held []*store.Lease
				var gone []string
				for round := range rounds {
					for i := round * perRound; i < (round+1)*perRound; i++ {
						id, size := fmt.Sprint(i), []int{10, 30, 30, 60, 60, 900}[random.IntN(6)]
						w.vendor[id] = model.VendorState{Status: "active", CustomerName: "<name:" + id + ">", CustomerEmail: "<email:" + id + ">@example.com"}
						w.receive(withBody(delivery("evt_"+id, "license.created", id), strings.Repeat("<body:"+id+">", 1+random.IntN(size))))
					}
					w.fetchAll()
					held = append(held, must(w.LeaseWork(ctx, store.LeaseRequest{Queue: queue, MaxItems: perRound, Duration: 1000 * day})).Items...)
					random.Shuffle(len(held), func(i, j int) { held[i], held[j] = held[j], held[i] })
					var leaving []*store.Lease
					leaving, held = held[:len(held)/2], held[len(held)/2:]
					w.complete(leaving...)
					for _, kind := range remove(w, leaving) {
						gone = append(gone, mapped(leaving, func(l *store.Lease) string { return "<" + kind + ":" + l.Event.LicenseID + ">" })...)
					}
				}
				check(w.db.Database.(*sqlite.DB).Check(ctx))
				found := w.remains()
				for _, l := range held {
					is(w, "a kept body is found", found["<body:"+l.Event.LicenseID+">"], true)
				}
				var left []string
				for _, m := range gone {
					if found[m] {
						left = append(left, m)
					}
				}
				if len(left) > 0 {
					t.Errorf("%d of %d removed values are still in the files: %v", len(left), len(gone), left)
				}
			})
		})
	}
}
