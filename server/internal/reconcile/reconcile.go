// Package reconcile makes the fetches that the store says are due. Which
// license is next, how fast, and what an answer means are the store's decisions.
package reconcile

import (
	"context"
	"errors"
	"hash/crc32"
	"log/slog"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/internal/kdpika"
	"github.com/licensehook/licensehook/server/internal/metrics"
	"github.com/licensehook/licensehook/server/internal/tracing"
	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

const (
	maxInFlight = 32
	// maxSleep bounds a wait whose wake-up was lost on its way from another replica.
	maxSleep   = 2 * time.Second
	endTimeout = 5 * time.Second
)

type reconciler struct {
	store    *store.Store
	source   string
	vendor   *kdpika.Client
	metrics  *metrics.Metrics
	tracer   *tracing.Tracer
	log      *slog.Logger
	warnings rate.Sometimes
	// entitlementList lets the store tell a change of that setting from a change at the vendor.
	entitlementList int64
}

// Run fetches one source's licenses until ctx ends, and hands back the fetches that this cuts short.
func Run(ctx context.Context, st *store.Store, name string, source *config.Source, m *metrics.Metrics, tracer *tracing.Tracer, log *slog.Logger) {
	r := &reconciler{
		store: st, source: name, vendor: kdpika.NewClient(source.ClientOptions()), metrics: m, tracer: tracer,
		log: log.With("source", name), warnings: rate.Sometimes{First: 5, Interval: 10 * time.Second},
		entitlementList: int64(crc32.ChecksumIEEE([]byte(strings.Join(source.EntitlementFields, " ")))),
	}
	defer r.vendor.Close()
	defer st.Report("fetches of "+name, nil)
	var fetching sync.WaitGroup
	defer fetching.Wait()
	ended, inFlight := make(chan struct{}, maxInFlight), 0
	for ctx.Err() == nil {
		for inFlight == maxInFlight || len(ended) > 0 {
			<-ended
			inFlight--
		}
		claim, err := st.ClaimFetches(ctx, name, maxInFlight-inFlight)
		if ctx.Err() == nil {
			st.Report("fetches of "+name, err)
		}
		if err != nil {
			claim.Pause = time.Second
		}
		for _, f := range claim.Fetches {
			inFlight++
			fetching.Go(func() {
				r.fetch(ctx, f)
				ended <- struct{}{}
			})
		}
		// A burst of events must not turn into a burst of claims, so nothing shortens a pause.
		idle := time.After(min(claim.Idle, maxSleep))
		sleep(ctx, time.After(min(claim.Pause, maxSleep)), nil)
		sleep(ctx, idle, claim.Wake)
	}
}

func sleep(ctx context.Context, until <-chan time.Time, wake <-chan struct{}) {
	select {
	case <-until:
	case <-wake:
	case <-ctx.Done():
	}
}

func (r *reconciler) fetch(ctx context.Context, f model.Fetch) {
	end := r.tracer.Fetch(f, func() string { return r.store.EventBehind(ctx, f) })
	license, err := r.vendor.Get(ctx, f.ID)
	ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), endTimeout)
	defer cancel()
	switch failure, failed := errors.AsType[*kdpika.Error](err); {
	case err == nil:
		end("ok", true)
		r.metrics.Fetches.WithLabelValues(r.source, "ok").Inc()
		err = r.store.FinishFetch(ending, f, r.state(license))
	case ctx.Err() != nil || !failed:
		end("cut short", false)
		err = r.store.HandBackFetch(ending, f)
	default:
		end(string(failure.Kind), false)
		r.metrics.Fetches.WithLabelValues(r.source, string(failure.Kind)).Inc()
		r.warnings.Do(func() { r.log.Warn("a license could not be fetched", "license_id", f.ID, "error", failure.Message) })
		err = r.store.FailFetch(ending, f, model.FetchError{
			Message:     failure.Message,
			NotFound:    failure.Kind == kdpika.KindNotFound,
			SourceWide:  failure.AnyLicense,
			RateLimited: failure.Kind == kdpika.KindRateLimited,
			RetryAfter:  failure.RetryAfter,
		})
	}
	if err != nil {
		r.warnings.Do(func() {
			r.log.Warn("a fetch could not be recorded, and will be repeated", "license_id", f.ID, "error", err)
		})
	}
}

func (r *reconciler) state(l kdpika.License) model.VendorState {
	s := model.VendorState{
		Status: l.Status, StartsAt: micros(l.StartsAt), ExpiresAt: micros(l.ExpiresAt), ProductID: l.ProductID, Plan: l.Plan,
		Features: l.Features, CustomerID: l.Customer.ID, CustomerName: l.Customer.Name, CustomerEmail: l.Customer.Email,
		Entitlements: l.Entitlements, EntitlementList: r.entitlementList,
	}
	if l.MaxDevices != nil {
		s.HasMaxDevices, s.MaxDevices = true, *l.MaxDevices
	}
	return s
}

func micros(t time.Time) model.Time {
	if t.IsZero() {
		return 0
	}
	if t.UnixMicro() == 0 {
		// The first instant of 1970 is long past, and must not read as "never".
		return 1
	}
	return model.TimeOf(t)
}
