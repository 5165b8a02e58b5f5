package store_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/licensehook/licensehook/store"
)

var (
	someLicenses = []string{"lic_0", "lic_1", "lic_2"}
	someQueues   = []string{queue, "eager", "revocations"}
)

// model makes random calls, and remembers what a worker would have seen.
type model struct {
	*world
	leases  []*store.Lease
	fetches []store.Fetch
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

func (m *model) take(name string, n int) []*store.Lease {
	leases := m.leaseFrom(name, n)
	settings := m.settings.Queues[name]
	for _, l := range leases {
		if l.License == nil {
			continue
		}
		is(m, "leased without its mapping", settings.WaitForMapping && l.Mapping == nil, false)
		is(m, "leased without its view", settings.WaitForState && l.License.Access == store.Unknown, false)
		is(m, "an event did not make the view stale", m.unfetched[l.LicenseID] && l.License.Access != store.Unknown, false)
		if lane := [2]string{name, l.LicenseID}; l.License.Access != store.Unknown {
			is(m, "the version fell", l.License.Version < m.given[lane], false)
			m.given[lane] = l.License.Version
		}
	}
	m.leases = append(m.leases, leases...)
	return leases
}

func (m *model) deliver(t *rapid.T) {
	n := rapid.IntRange(0, 40).Draw(t, "event")
	d := delivery(fmt.Sprint("evt_", n), []string{"license.renewed", "license.revoked"}[n%2], someLicenses[n%3])
	if n%10 == 9 {
		d = delivery(d.EventID, "ping", "")
	}
	if d = pick(t, d, d, d, d, altered(d), failing(d, store.StaleTimestamp)); m.receive(d) == store.Accepted {
		m.events[d.EventID], m.unfetched[d.LicenseID] = d.LicenseID, true
	}
}

func (m *model) claimSome(n int) {
	for _, f := range m.claim(n) {
		m.unfetched[f.ID], m.fetches = false, append(m.fetches, f)
	}
}

func (m *model) fetchEverything() {
	from := len(m.fetches)
	m.claimSome(10)
	for _, f := range m.fetches[from:] {
		m.answer(f)
	}
}

func (m *model) actOnItem(t *rapid.T) {
	item := pick(t, everything(m.ListWork, store.WorkFilter{})...)
	if pick(t, true, false) {
		_, _ = m.ActOnItem(ctx, operator, store.Retry, item.ID, "")
	} else if _, err := m.ActOnItem(ctx, operator, store.Cancel, item.ID, ""); err == nil && item.Event.Type == store.Reconciled {
		m.declined[[2]string{item.Queue, item.LicenseID}] = m.license(item.LicenseID).Version
	}
}

func (m *model) actions() map[string]func(*rapid.T) {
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
			m.vendor[pick(t, someLicenses...)] = pick(t, active, revoked, store.VendorState{Status: "active", ExpiresAt: m.in(time.Hour)})
			must(m.ReconcileAll(ctx, operator, shop, ""))
		},
		"map": func(t *rapid.T) {
			switch id := pick(t, someLicenses...); pick(t, "put", "put", "import", "delete") {
			case "put":
				m.put(id)
			case "import":
				must(m.ImportMappings(ctx, store.Import{Source: shop, Rows: []store.Mapping{{LicenseID: id, Owner: owner(id)}}}))
				m.imported[id] = true
			default:
				_ = m.DeleteMapping(ctx, operator, key(id), "")
			}
		},
		"complete":  func(t *rapid.T) { must(m.CompleteWork(ctx, worker, leaseToken(t))) },
		"hand back": func(t *rapid.T) { must(m.HandBackWork(ctx, worker, leaseToken(t))) },
		"fail": func(t *rapid.T) {
			must(m.FailWork(ctx, worker, leaseToken(t), store.Failure{Permanent: pick(t, false, true)}))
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
			must(m.Replay(ctx, operator, key(pick(t, everything(m.ListEvents, store.EventFilter{})...).EventID), pick(t, someQueues...), ""))
		},
		"release": func(*rapid.T) { must(m.BulkRelease(ctx, store.Bulk{}, store.QuarantineFilter{}, passes)) },
		"wait":    func(t *rapid.T) { m.advance(pick(t, 3*time.Second, secondFetch, leaseTime, day)) },
		"configure": func(t *rapid.T) {
			m.configure(withQueue("eager", newQueue(pick(t, false, true), pick(t, false, true), "*")))
		},
	}
}

// settleDown is a day on which everything works: all is mapped, the vendor answers and workers finish.
func (m *model) settleDown() {
	m.put(someLicenses...)
	for range 3 {
		m.advance(day)
		m.fetchEverything()
	}
	for _, op := range everything(m.ListOperations, store.OperationFilter{State: store.Uncertain}) {
		must(m.ResolveOperation(ctx, operator, op.ID, succeeded, ""))
	}
	for _, name := range someQueues {
		for leases := m.take(name, 5); len(leases) > 0; leases = m.take(name, 5) {
			m.complete(leases...)
		}
	}
}

func (m *model) checkExclusion() {
	leased := map[[2]string]bool{}
	for _, item := range everything(m.ListWork, store.WorkFilter{States: []string{store.Leased}}) {
		lane := [2]string{item.Queue, item.LicenseID}
		is(m, "a license has two items leased", leased[lane], false)
		leased[lane] = item.LicenseID != ""
	}
}

func (m *model) checkOutcome() {
	queued := map[string]bool{}
	for _, item := range everything(m.ListWork, store.WorkFilter{}) {
		if !slices.Contains([]string{store.Done, store.Dead, store.Cancelled}, item.State) {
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
			silent := m.imported[id] && l.Access == store.Granted && len(history) == 1+len(everything(m.ListOperations, store.OperationFilter{LicenseID: id}))
			if !silent && m.declined[lane] != l.Version {
				is(m, fmt.Sprint("last version given to ", lane), m.given[lane], l.Version)
			}
		}
	}
	sweep := m.source().Sweep
	is(m, "progress of the last sweep", sweep.Done, sweep.Total)
}

// checkPaging holds small pages of filtered lists against the whole lists.
func (m *model) checkPaging(t *rapid.T) {
	size, license, name := rapid.IntRange(1, 4).Draw(t, "page size"), pick(t, "", "lic_0", "lic_1"), pick(t, "", queue, "eager")
	states := store.StatesOf(pick(t, "", store.Waiting, store.Ready, store.Done))
	items := slices.DeleteFunc(everything(m.ListWork, store.WorkFilter{}), func(i *store.Item) bool {
		return !fits(license, i.LicenseID) || !fits(name, i.Queue) || len(states) > 0 && !slices.Contains(states, i.State)
	})
	is(m, "pages of work", mapped(pages(size, func(p store.Page) (store.List[store.Item], error) {
		return m.ListWork(ctx, store.WorkFilter{LicenseID: license, Queue: name, States: states}, p)
	}), itemID), mapped(items, itemID))

	kind := pick(t, "", "license.revoked")
	events := slices.DeleteFunc(everything(m.ListEvents, store.EventFilter{}), func(e *store.Event) bool { return !fits(license, e.LicenseID) || !fits(kind, e.Type) })
	is(m, "pages of events", mapped(pages(size, func(p store.Page) (store.List[store.Event], error) {
		return m.ListEvents(ctx, store.EventFilter{Source: shop, LicenseID: license, Type: kind}, p)
	}), eventID), mapped(events, eventID))
}

func fits(filter, value string) bool { return filter == "" || filter == value }
func itemID(i *store.Item) int64     { return i.ID }
func eventID(e *store.Event) string  { return e.EventID }

func TestAnySequenceOfCallsSettles(t *testing.T) {
	onBoth(t, func(t *testing.T, b backend) {
		rapid.Check(t, func(t *rapid.T) {
			m := &model{
				world:  newWorld(t, b, withQueue("eager", newQueue(false, false, "*")), withQueue("revocations", newQueue(false, true, "license.revoked"))),
				events: map[string]string{}, given: map[[2]string]int64{}, declined: map[[2]string]int64{},
				imported: map[string]bool{}, unfetched: map[string]bool{},
			}
			actions := m.actions()
			actions[""] = func(*rapid.T) {
				// Reading settles new events, so most steps must go unobserved.
				if len(m.leases)%3 == 2 {
					m.checkExclusion()
				}
			}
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
