// Package metrics serves Prometheus metrics. Every label's values come from the
// configuration or from a fixed list, never from a request.
package metrics

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/licensehook/licensehook/server/internal/attention"
	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

// Metrics holds one server's counters.
type Metrics struct {
	Deliveries      *prometheus.CounterVec
	DeliverySeconds prometheus.Histogram
	Fetches         *prometheus.CounterVec
	Calls           *prometheus.CounterVec
	Handler         http.Handler
}

// New registers the counters, and gauges that are read from the store at each scrape.
func New(st *store.Store, cfg func() *config.Config, replica func() attention.Replica, version string) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), gauges{st, cfg, replica, version})
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: "licensehook_" + name, Help: help}, labels)
	}
	return &Metrics{
		Deliveries: counter("deliveries_total", "Deliveries to this replica, by what became of them.", "endpoint", "verdict"),
		Fetches:    counter("fetches_total", "Calls of the vendor's get license by this replica.", "source", "result"),
		Calls:      counter("api_calls_total", "Calls of this replica's API, over gRPC and REST.", "method", "code"),
		DeliverySeconds: promauto.With(registry).NewHistogram(prometheus.HistogramOpts{
			Name:    "licensehook_commit_seconds",
			Help:    "Time from an authentic body's last byte to its answer.",
			Buckets: []float64{.001, .0025, .005, .01, .025, .1, .25, 1, 2.5, 8},
		}),
		Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
	}
}

type gauges struct {
	store   *store.Store
	config  func() *config.Config
	replica func() attention.Replica
	version string
}

func (gauges) Describe(chan<- *prometheus.Desc) {}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	gauge := func(name, help string, value float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("licensehook_"+name, help, nil, labels), prometheus.GaugeValue, value)
	}
	number := map[bool]float64{true: 1}
	gauge("build_info", "The running version.", 1, prometheus.Labels{"version": g.version, "database": g.store.Database()})
	gauge("ready", "1 while the store can commit.", number[g.store.Ready() == nil], nil)
	replica := g.replica()
	if replica.UsesTLS {
		var expires float64
		if replica.Certificate != nil {
			expires = float64(replica.Certificate.NotAfter.Unix())
		}
		gauge("certificate_expiry_timestamp_seconds", "When the ingress's certificate expires, or 0 while it has none.", expires, nil)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	sum, err := g.store.Summarize(ctx, "")
	if err != nil {
		// The replica's own trouble still shows, and says why the rest is missing.
		sum = &store.Summary{}
		replica.StoreFailure = err
	}
	open := map[string]float64{}
	for _, item := range attention.Find(g.config(), sum, replica) {
		open[item.Kind]++
	}
	for _, kind := range attention.Kinds {
		gauge("attention", "Things that need a person, as the console shows them.", open[kind], prometheus.Labels{"kind": kind})
	}
	if err != nil {
		return
	}
	for _, source := range sum.Sources {
		labels := prometheus.Labels{"source": source.Name}
		count := func(name, help string, n int64) { gauge(name, help, float64(n), labels) }
		counts := sum.Counts
		count("events", "Events stored.", counts.Of(model.CountEvents, source.Name, "").Sum())
		count("quarantine_open", "Open quarantine entries.", counts.OpenEntries(source.Name).Sum())
		count("operations_uncertain", "Operations that wait for a resolution.", counts.UncertainOperations(source.Name))
		count("licenses", "Licenses known.", counts.Licenses(source.Name, model.AnyLicense))
		count("licenses_unmapped", "Licenses with events or a fetched state, and no mapping.", counts.Licenses(source.Name, model.Unmapped))
		count("licenses_failing", "Licenses whose last fetch failed.", counts.Licenses(source.Name, model.Failing))
		count("licenses_missing", "Licenses that the vendor does not know.", counts.Licenses(source.Name, model.Missing))
		count("fetches_awaited", "Licenses for whose fetch a person or some work is waiting.", source.AwaitedFetches)
		gauge("fetch_wait_seconds", "About how long until the last of those has been fetched.", source.FetchWait.Seconds(), labels)
		gauge("last_fetch_timestamp_seconds", "When a fetch last succeeded.", float64(source.LastFetchAt)/1e6, labels)
	}
	for _, queue := range sum.Queues {
		for _, state := range []model.ItemState{model.Waiting, model.Ready, model.Leased, model.Dead} {
			n := sum.Counts.Work("", queue.Name, model.StatesOf(state)...)
			gauge("work_items", "Unfinished and dead work items.", float64(n), prometheus.Labels{"queue": queue.Name, "state": string(state)})
		}
		labels := prometheus.Labels{"queue": queue.Name}
		gauge("queue_paused", "1 while the queue is paused.", number[queue.Paused], labels)
		gauge("oldest_ready_seconds", "Age of the oldest ready item.", number[queue.OldestReadyAt != 0]*float64(sum.Now-queue.OldestReadyAt)/1e6, labels)
	}
	for name := range g.config().Endpoints {
		last, labels := sum.Tallies.Latest(model.TallySecret, name), prometheus.Labels{"endpoint": name}
		gauge("last_delivery_timestamp_seconds", "When an authentic delivery last came.", float64(last.LastAt)/1e6, labels)
		gauge("clock_offset_seconds", "Our clock minus that delivery's signature time.", float64(last.LastValue), labels)
	}
}
