package store_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

var (
	someLicenses = []string{"lic_0", "lic_1", "lic_2"}
	someQueues   = []string{queue, "eager", "revocations"}
)

// walker makes random calls, and remembers what a worker would have seen.
type walker struct {
	*world
	leases  []*store.Lease
	fetches []model.Fetch
	holds   []store.Begun
	// events holds the license of each event that was accepted.
	events map[string]string
	// given is the last version that was leased with a fresh view, by queue and license.
	given map[[2]string]int64
	// declined marks the queues and licenses whose change an operator cancelled, and imported those that began silently.
	declined map[[2]string]int64
	imported map[string]bool
	// unfetched marks the licenses with an event that no fetch has begun after.
	unfetched map[string]bool
}

func pick[T any](t *rapid.T, from ...T) T {
	if len(from) == 0 {
		t.Skip()
	}
	return from[rapid.IntRange(0, len(from)-1).Draw(t, "choice")]
}

// recent prefers the last few, which are the ones that may still hold.
func recent[T any](t *rapid.T, all []T) T { return pick(t, all[max(0, len(all)-4):]...) }

func (m *walker) take(name string, n int) []*store.Lease {
	leases := m.leaseFrom(name, n)
	settings := m.settings.Queues[name]
	for _, l := range leases {
		if l.License == nil {
			continue
		}
		is(m, "leased without its mapping", settings.WaitForMapping && l.Mapping == nil, false)
		is(m, "leased without its view", settings.WaitForState && l.License.Access() == model.Unknown, false)
		is(m, "an event did not make the view stale", m.unfetched[l.Event.LicenseID] && l.License.Access() != model.Unknown, false)
		if lane := [2]string{name, l.Event.LicenseID}; l.License.Access() != model.Unknown {
			is(m, "the version fell", l.License.Version < m.given[lane], false)
			m.given[lane] = l.License.Version
		}
	}
	m.leases = append(m.leases, leases...)
	return leases
}

func (m *walker) deliver(t *rapid.T) {
	n := rapid.IntRange(0, 40).Draw(t, "event")
	d := delivery(fmt.Sprint("evt_", n), []string{"license.renewed", "license.revoked"}[n%2], someLicenses[n%3])
	if n%10 == 9 {
		d = delivery(d.EventID, "ping", "")
	}
	if d = pick(t, d, d, d, d, altered(d), failing(d, model.StaleTimestamp)); m.receive(d) == model.Accepted {
		m.events[d.EventID], m.unfetched[d.LicenseID] = d.LicenseID, true
	}
}

func (m *walker) claimSome(n int) {
	for _, f := range m.claim(n) {
		m.unfetched[f.ID], m.fetches = false, append(m.fetches, f)
	}
}

func (m *walker) fetchEverything() {
	from := len(m.fetches)
	m.claimSome(10)
	for _, f := range m.fetches[from:] {
		m.answer(f)
	}
}

func (m *walker) actOnItem(t *rapid.T) {
	item := pick(t, everything(m.ListWork, model.WorkFilter{})...)
	if pick(t, true, false) {
		_, _ = m.ActOnItem(ctx, operator, store.Action{ItemAction: model.Retry}, item.ID, "")
	} else if _, err := m.ActOnItem(ctx, operator, store.Action{ItemAction: model.Cancel, DropChange: pick(t, true, false)}, item.ID, ""); err == nil && item.LicenseRow != 0 {
		m.declined[[2]string{item.Queue, item.Event.LicenseID}] = m.license(item.Event.LicenseID).Version
	}
}

func (m *walker) actions() map[string]func(*rapid.T) {
	leaseToken := func(t *rapid.T) []string { return tokens(recent(t, m.leases)) }
	lease := func(t *rapid.T) { m.take(pick(t, someQueues...), pick(t, 1, 5)) }
	return map[string]func(*rapid.T){
		"deliver": m.deliver, "deliver too": m.deliver, "lease": lease, "lease too": lease, "act": m.actOnItem,
		"fetch":  func(*rapid.T) { m.fetchEverything() },
		"claim":  func(*rapid.T) { m.claimSome(1) },
		"answer": func(t *rapid.T) { m.answer(recent(t, m.fetches)) },
		"fail fetch": func(t *rapid.T) {
			check(m.FailFetch(ctx, recent(t, m.fetches), pick(t, outage, notFound, rateLimited)))
		},
		"change": func(t *rapid.T) {
			m.vendor[pick(t, someLicenses...)] = pick(t, active, revoked, model.VendorState{Status: "active", ExpiresAt: m.in(time.Hour)})
			must(m.ReconcileAll(ctx, operator, shop, ""))
		},
		"map": func(t *rapid.T) {
			switch id := pick(t, someLicenses...); pick(t, "put", "put", "import", "delete") {
			case "put":
				m.put(id)
			case "import":
				must(m.ImportMappings(ctx, store.Import{Source: shop, Rows: []model.Mapping{{LicenseID: id, Owner: owner(id)}}}))
				m.imported[id] = true
			default:
				_ = m.DeleteMapping(ctx, operator, key(id), store.MappingChange{}, "")
			}
		},
		"complete":  func(t *rapid.T) { must(m.CompleteWork(ctx, worker, leaseToken(t), "")) },
		"hand back": func(t *rapid.T) { must(m.HandBackWork(ctx, worker, leaseToken(t))) },
		"fail": func(t *rapid.T) {
			must(m.FailWork(ctx, worker, leaseToken(t), model.Failure{Permanent: pick(t, false, true)}))
		},
		"begin": func(t *rapid.T) {
			b := byOrder(pick(t, someLicenses[:2]...))
			b.LeaseToken = pick(t, "", leaseToken(t)[0])
			if begun, _ := m.BeginOperation(ctx, b); begun.Token != "" {
				m.holds = append(m.holds, begun)
			}
		},
		"finish": func(t *rapid.T) { m.finish(recent(t, m.holds), pick(t, notPerformed, unknown, succeeded)) },
		"replay": func(t *rapid.T) {
			must(m.Replay(ctx, operator, key(pick(t, everything(m.ListEvents, model.EventFilter{})...).EventID), pick(t, someQueues...), ""))
		},
		"release": func(*rapid.T) { must(m.BulkRelease(ctx, store.Bulk{}, model.QuarantineFilter{}, passes)) },
		"wait":    func(t *rapid.T) { m.advance(pick(t, 3*time.Second, secondFetch, leaseTime, day)) },
		"configure": func(t *rapid.T) {
			m.configure(withQueue("eager", newQueue(pick(t, false, true), pick(t, false, true), "*")))
		},
	}
}

// settleDown is a day on which everything works: all is mapped, the vendor answers and workers finish.
func (m *walker) settleDown() {
	m.put(someLicenses...)
	for range 3 {
		m.advance(day)
		m.fetchEverything()
	}
	for _, op := range everything(m.ListOperations, model.OperationFilter{State: model.Uncertain}) {
		must(m.ResolveOperation(ctx, operator, op.ID, succeeded, ""))
	}
	for _, name := range someQueues {
		for leases := m.take(name, 5); len(leases) > 0; leases = m.take(name, 5) {
			m.complete(leases...)
		}
	}
}

// checkLanes finds an item that waits for its turn in a lane where none is ahead of it.
func (m *walker) checkLanes() {
	heads, inTurn := map[model.LaneKey]int{}, map[model.LaneKey]int64{}
	for _, item := range everything(m.ListWork, model.WorkFilter{States: model.Unfinished}) {
		if item.WaitReason == model.WaitTurn {
			inTurn[item.Lane()] = item.ID
		} else if item.State == model.Ready || item.State == model.Leased {
			heads[item.Lane()]++
		}
	}
	for lane, id := range inTurn {
		is(m, fmt.Sprint("items ahead of ", id), heads[lane], 1)
	}
}

func (m *walker) checkOutcome() {
	queued := map[string]bool{}
	for _, item := range everything(m.ListWork, model.WorkFilter{}) {
		if !slices.Contains([]model.ItemState{model.Done, model.Dead, model.Cancelled}, item.State) {
			m.Fatalf("an item is stuck: %+v", item)
		}
		queued[item.Queue+" "+item.Event.EventID] = true
	}
	for id := range m.events {
		is(m, "work for "+id, queued[queue+" "+id] && queued["eager "+id], true)
	}
	for _, id := range someLicenses {
		l := m.license(id)
		is(m, "view of "+id, []any{l.Stale, l.VendorState}, []any{false, cmp.Or(m.vendor[id], active)})
		history := pages(50, func(p store.Page) (store.List[store.Moment], error) { return m.Timeline(ctx, key(id), p) })
		for _, name := range someQueues {
			lane := [2]string{name, id}
			silent := m.imported[id] && l.Access() == model.Granted && len(history) == 1+len(everything(m.ListOperations, model.OperationFilter{LicenseID: id}))
			if !silent && m.declined[lane] != l.Version {
				is(m, fmt.Sprint("last version given to ", lane), m.given[lane], l.Version)
			}
		}
	}
	sweep := m.source().Sweep
	is(m, "progress of the last sweep", sweep.Done, sweep.Total)
}

// checkPaging holds small pages of filtered lists against the whole lists.
func (m *walker) checkPaging(t *rapid.T) {
	size, license, name := rapid.IntRange(1, 4).Draw(t, "page size"), pick(t, "", "lic_0", "lic_1"), pick(t, "", queue, "eager")
	states := model.StatesOf(pick(t, model.ItemState(""), model.Waiting, model.Ready, model.Done))
	items := slices.DeleteFunc(everything(m.ListWork, model.WorkFilter{}), func(i *model.Item) bool {
		return !fits(license, i.Event.LicenseID) || !fits(name, i.Queue) || len(states) > 0 && !slices.Contains(states, i.State)
	})
	is(m, "pages of work", mapped(pages(size, func(p store.Page) (store.List[model.Item], error) {
		return m.ListWork(ctx, model.WorkFilter{LicenseID: license, Queue: name, States: states}, p)
	}), itemID), mapped(items, itemID))

	kind := pick(t, "", "license.revoked")
	events := slices.DeleteFunc(everything(m.ListEvents, model.EventFilter{}), func(e *model.Event) bool { return !fits(license, e.LicenseID) || !fits(kind, e.Type) })
	if license != "" {
		// One license's events come in the order of their admission, which a release from quarantine makes differ from that of arrival.
		slices.SortFunc(events, func(a, b *model.Event) int { return cmp.Compare(b.ID, a.ID) })
	}
	is(m, "pages of events", mapped(pages(size, func(p store.Page) (store.List[model.Event], error) {
		return m.ListEvents(ctx, model.EventFilter{Source: shop, LicenseID: license, Type: kind}, p)
	}), eventID), mapped(events, eventID))
}

func fits(filter, value string) bool { return filter == "" || filter == value }
func itemID(i *model.Item) int64     { return i.ID }
func eventID(e *model.Event) string  { return e.EventID }

func TestAnySequenceOfCallsSettles(t *testing.T) {
	onBoth(t, func(t *testing.T, b backend) {
		rapid.Check(t, func(t *rapid.T) {
			m := &walker{
				world:  newWorld(t, b, withQueue("eager", newQueue(false, false, "*")), withQueue("revocations", newQueue(false, true, "license.revoked"))),
				events: map[string]string{}, given: map[[2]string]int64{}, declined: map[[2]string]int64{},
				imported: map[string]bool{}, unfetched: map[string]bool{},
			}
			actions := m.actions()
			actions[""] = func(*rapid.T) { m.checkLanes() }
			t.Repeat(actions)
			m.checkCounts()
			m.checkPaging(t)
			m.settleDown()
			m.checkOutcome()
			m.checkCounts()
			m.checkPaging(t)
		})
	})
}
