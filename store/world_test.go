package store_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

const (
	shop  = "default"
	other = "other"
	queue = "default"
	day   = 24 * time.Hour

	// Long, so that no amount of real time in a test reaches them.
	secondFetch  = 10 * time.Minute
	fetchTimeout = 10 * time.Minute
	leaseTime    = time.Hour
)

var (
	operator = model.Actor{Name: "operator", Audited: true}
	worker   = model.Actor{Name: "worker"}
	active   = model.VendorState{Status: "active"}
	revoked  = model.VendorState{Status: "revoked"}
)

func newQueue(waitForMapping, waitForState bool, events ...string) model.QueueSettings {
	return model.QueueSettings{
		Events: events, WaitForMapping: waitForMapping, WaitForState: waitForState,
		MaxAttempts: 20, RetryDelay: time.Second, MaxRetryDelay: 18 * time.Hour,
	}
}

func withQueue(name string, q model.QueueSettings) func(*model.Settings) {
	return func(s *model.Settings) { s.Queues[name] = q }
}

func withSource(change func(*model.SourceSettings)) func(*model.Settings) {
	return func(s *model.Settings) {
		source := s.Sources[shop]
		change(&source)
		s.Sources[shop] = source
	}
}

// world is a store with a clock and a vendor that the test controls.
// Nothing runs in the background unless the test calls serve.
type world struct {
	tester
	*store.Store
	backend  backend
	place    string
	db       *database
	settings model.Settings
	// vendor holds the licenses that are not plainly active.
	vendor map[string]model.VendorState
}

func newWorld(t tester, b backend, tune ...func(*model.Settings)) *world {
	source := model.SourceSettings{
		Environment: "sandbox", HasAPIKey: true, Rate: 1e9, FetchTimeout: fetchTimeout, SecondFetchDelay: secondFetch,
		SweepInterval: day, StaleAfter: day, MaxPause: time.Hour,
	}
	w := &world{tester: t, db: &database{clock: new(atomic.Int64)}, vendor: map[string]model.VendorState{}, settings: model.Settings{
		Sources:         map[string]model.SourceSettings{shop: source, other: source},
		Queues:          map[string]model.QueueSettings{queue: newQueue(true, true, "*")},
		OutageThreshold: 1000 * day,
	}}
	w.db.clock.Store(time.Now().UnixMicro())
	w = w.at(b, b.newPlace(t))
	w.configure(tune...)
	return w
}

// at opens another store with the same clock and vendor, and does not configure it.
func (w *world) at(b backend, place string) *world {
	next := *w
	next.backend, next.place = b, place
	next.start(b.open(place))
	return &next
}

func (w *world) start(opened store.Database) {
	check(store.Upgrade(ctx, opened, quiet))
	w.db = &database{Database: opened, clock: w.db.clock}
	s := must(store.Open(ctx, w.db, quiet))
	w.Cleanup(func() { s.Close() })
	w.Store = s
}

func (w *world) tuned(tune ...func(*model.Settings)) model.Settings {
	settings := w.settings
	settings.Sources, settings.Queues = maps.Clone(settings.Sources), maps.Clone(settings.Queues)
	for _, change := range tune {
		change(&settings)
	}
	return settings
}

func (w *world) configure(tune ...func(*model.Settings)) {
	w.settings = w.tuned(tune...)
	check(w.Configure(ctx, w.settings))
}

func (w *world) serve() *world {
	check(w.Serve(ctx, w.settings))
	return w
}

func (w *world) reopen() {
	check(w.Close())
	*w = *w.at(w.backend, w.place)
}

func (w *world) restart() {
	w.reopen()
	w.configure()
}

func (w *world) now() model.Time { return model.Time(w.db.clock.Load()) }

func (w *world) in(d time.Duration) model.Time { return w.now().Add(d) }

func (w *world) until(at model.Time) time.Duration { return at.Sub(w.now()) }

func (w *world) advance(d time.Duration) {
	w.db.clock.Add(d.Microseconds())
	check(w.Housekeep(ctx))
}

// is compares values as they print. An empty slice counts as nil.
func is(t tester, what string, got, want any) {
	t.Helper()
	if g, w := fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want); g != w && (want != nil || g != "[]") {
		t.Fatalf("%s: got %.2000s, want %.2000s", what, g, w)
	}
}

func between(t tester, what string, got, least, most time.Duration) {
	t.Helper()
	if got < least || got > most {
		t.Fatalf("%s: got %s, want from %s to %s", what, got, least, most)
	}
}

func refused(t tester, err error, reason string) {
	t.Helper()
	if e, ok := errors.AsType[*model.Error](err); !ok || e.Reason != reason {
		t.Fatalf("got error %v, want a refusal for %s", err, reason)
	}
}

func failsWith(t tester, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one that says %q", err, text)
	}
}

func eventually(t tester, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func only[T any](all []T) T {
	if len(all) != 1 {
		panic(fmt.Sprintf("got %d records, want one: %+v", len(all), all))
	}
	return all[0]
}

func mapped[T, V any](all []T, get func(T) V) (values []V) {
	for _, v := range all {
		values = append(values, get(v))
	}
	return values
}

func joined[T, V any](all []T, get func(T) V) string {
	return strings.Join(mapped(all, func(one T) string { return fmt.Sprint(get(one)) }), " ")
}

// pages reads a list to its end.
func pages[T any](size int, list func(store.Page) (store.List[T], error)) (all []*T) {
	for p := (store.Page{Size: size}); ; {
		page := must(list(p))
		if all = append(all, page.Records...); page.Next == 0 {
			return all
		}
		if len(page.Records) != size {
			panic(fmt.Sprintf("a page of %d that is not the last has %d records", size, len(page.Records)))
		}
		p.Before = page.Next
	}
}

func everything[F, T any](list func(context.Context, F, store.Page) (store.List[T], error), filter F) []*T {
	return pages(500, func(p store.Page) (store.List[T], error) { return list(ctx, filter, p) })
}

func key(id string) model.Key { return model.Key{Source: shop, ID: id} }

// delivery is about a license, unless that is empty.
func delivery(eventID, name, license string) *model.Delivery {
	d := &model.Delivery{Source: shop, Endpoint: "main", EventID: eventID, Type: name, LicenseID: license, Denying: name == "license.revoked"}
	return withBody(d, fmt.Sprintf("%s|%s|%s|", eventID, name, license))
}

func withBody(d *model.Delivery, body string) *model.Delivery {
	changed, hash := *d, sha256.Sum256([]byte(body))
	changed.Body, changed.Hash = []byte(body), hash[:]
	return &changed
}

func altered(d *model.Delivery) *model.Delivery { return withBody(d, string(d.Body)+"altered") }

func failing(d *model.Delivery, reason model.Verdict) *model.Delivery {
	changed := *d
	changed.Reason, changed.Detail = reason, "it is "+string(reason)
	return &changed
}

func from(source string, d *model.Delivery) *model.Delivery {
	changed := *d
	changed.Source = source
	return &changed
}

// passes is a store.Check that finds nothing wrong with a body made by delivery.
func passes(source string, body []byte) *model.Delivery {
	parts := strings.Split(string(body), "|")
	return from(source, withBody(delivery(parts[0], parts[1], parts[2]), string(body)))
}

func (w *world) receive(d *model.Delivery) model.Verdict { return must(w.Receive(ctx, d)) }

func (w *world) send(eventID, name, license string) {
	w.Helper()
	is(w, "verdict on "+eventID, w.receive(delivery(eventID, name, license)), model.Accepted)
}

// sendMany sends evt_0 and so on, in no order.
func (w *world) sendMany(n int, license string) {
	together(n, func(i int) { w.receive(delivery(fmt.Sprint("evt_", i), "license.renewed", license)) })
}

func owner(license string) model.Owner {
	return model.Owner{OrderID: "order_" + license, LineID: "1", CustomerID: "customer_" + license}
}

func (w *world) put(licenses ...string) {
	for _, id := range licenses {
		must(w.PutMapping(ctx, worker, key(id), owner(id), store.MappingChange{}))
	}
}

func rows(n int) (all []model.Mapping) {
	for i := range n {
		id := fmt.Sprint("lic_", i)
		all = append(all, model.Mapping{LicenseID: id, Owner: owner(id)})
	}
	return all
}

// known imports lic_0 and so on, and fetches them.
func (w *world) known(n int) {
	must(w.ImportMappings(ctx, store.Import{Source: shop, Rows: rows(n)}))
	w.fetchAll()
}

func (w *world) claim(limit int) []model.Fetch { return must(w.ClaimFetches(ctx, shop, limit)).Fetches }

func (w *world) answer(f model.Fetch) {
	state, ok := w.vendor[f.ID]
	if !ok {
		state = active
	}
	check(w.FinishFetch(ctx, f, state))
}

// fetchAll answers every fetch that is due, and returns how many there were.
func (w *world) fetchAll() (n int) {
	for {
		due := w.claim(500)
		if len(due) == 0 {
			return n
		}
		if n += len(due); n > 10000 {
			panic("fetches never stop falling due")
		}
		for _, f := range due {
			w.answer(f)
		}
	}
}

// refetch has the vendor change a license without a webhook, and a sweep find that.
func (w *world) refetch(license string, state model.VendorState) {
	w.vendor[license] = state
	must(w.ReconcileAll(ctx, operator, shop, ""))
	w.fetchAll()
}

// purchase leaves a mapped, fetched license with one event.
func (w *world) purchase(eventID, license string) {
	w.put(license)
	w.send(eventID, "license.created", license)
	w.fetchAll()
}

func (w *world) license(id string) *model.License { return must(w.GetLicense(ctx, key(id))) }

func (w *world) access(licenses ...string) string {
	return joined(licenses, func(id string) model.Access { return w.license(id).Access() })
}

func (w *world) summary() *store.Summary { return must(w.Summarize(ctx, "")) }

func (w *world) source() *store.SourceSummary { return only(must(w.Summarize(ctx, shop)).Sources) }

func (w *world) leaseFrom(name string, n int) []*store.Lease {
	return must(w.LeaseWork(ctx, store.LeaseRequest{By: worker, Queue: name, Worker: "w1", MaxItems: n, Duration: leaseTime})).Items
}

func (w *world) lease() []*store.Lease { return w.leaseFrom(queue, 100) }

func tokens(leases ...*store.Lease) []string {
	return mapped(leases, func(l *store.Lease) string { return l.Token })
}

func label(item *model.Item) string {
	if item.Event.Type == model.Reconciled {
		return "reconciled:" + item.Event.LicenseID
	}
	return item.Event.EventID
}

func labels(leases []*store.Lease) string {
	return joined(leases, func(l *store.Lease) string { return label(l.Item) })
}

func (w *world) complete(leases ...*store.Lease) {
	w.Helper()
	is(w, "lost on completing", must(w.CompleteWork(ctx, worker, tokens(leases...), "")), nil)
}

func (w *world) fail(l *store.Lease, f model.Failure) {
	w.Helper()
	is(w, "lost on failing", must(w.FailWork(ctx, worker, tokens(l), f)), nil)
}

func (w *world) drainFrom(name string) (all []*store.Lease) {
	for leases := w.leaseFrom(name, 100); len(leases) > 0; leases = w.leaseFrom(name, 100) {
		w.complete(leases...)
		all = append(all, leases...)
	}
	return all
}

func (w *world) drain() []*store.Lease { return w.drainFrom(queue) }

func (w *world) item(id int64) *model.Item { return must(w.GetItem(ctx, operator, id)) }

func (w *world) itemOf(eventID string) *model.Item {
	return only(everything(w.ListWork, model.WorkFilter{Queue: queue, EventID: eventID}))
}

func (w *world) act(action model.ItemAction, id int64) {
	must(w.ActOnItem(ctx, operator, store.Action{ItemAction: action, DropChange: true}, id, "a note"))
}

func (w *world) entries(state model.EntryState) []*model.Entry {
	return everything(w.ListQuarantine, model.QuarantineFilter{State: state})
}

func (w *world) licenses(source string, condition model.Condition) []*model.License {
	return pages(500, func(p store.Page) (store.List[model.License], error) {
		return w.ListLicenses(ctx, source, condition, p)
	})
}

// checkCounts holds every counter against the records that it counts, both by a recount and through the lists.
func (w *world) checkCounts() {
	w.Helper()
	is(w, "miscounts", must(w.Recount(ctx)), nil)
	counted, listed := map[model.Counter]int64{}, map[model.Counter]int64{}
	for _, c := range w.summary().Counts {
		counted[c.Counter] = c.N
	}
	counters := slices.Concat(
		mapped(everything(w.ListEvents, model.EventFilter{}), (*model.Event).Counter),
		mapped(everything(w.ListWork, model.WorkFilter{}), (*model.Item).Counter),
		mapped(everything(w.ListOperations, model.OperationFilter{}), (*model.Operation).Counter),
		mapped(everything(w.ListMappings, model.MappingFilter{}), (*model.Mapping).Counter),
		slices.Concat(mapped(w.licenses("", model.AnyLicense), func(l *model.License) []model.Counter { return l.Stored.Counters() })...),
	)
	for _, state := range []model.EntryState{model.EntryOpen, model.EntryReleased, model.EntryDismissed, model.EntryAccepted} {
		counters = append(counters, mapped(w.entries(state), (*model.Entry).Counter)...)
	}
	for _, counter := range counters {
		listed[counter]++
	}
	is(w, "counters", counted, listed)
}
