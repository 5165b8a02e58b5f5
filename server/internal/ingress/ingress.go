// Package ingress answers the vendor's deliveries: it verifies each one, has the
// store commit it, and only then says so.
package ingress

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/licensehook/licensehook/server/internal/attention"
	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/internal/kdpika"
	"github.com/licensehook/licensehook/server/internal/metrics"
	"github.com/licensehook/licensehook/server/internal/tracing"
	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

// HeaderTest marks a delivery from "licensehook send". It proves nothing about the vendor's, so it neither raises an alarm nor ends one.
const HeaderTest = "X-Licensehook-Test"

// Handler serves webhooks, /healthz and /readyz, and nothing else. It never redirects.
type Handler struct {
	store   *store.Store
	config  func() *config.Config
	ready   func() error
	metrics *metrics.Metrics
	tracer  *tracing.Tracer
	log     *slog.Logger
	memory  *semaphore.Weighted
	// warnings keeps strangers from flooding the log. The counts stay exact.
	warnings     *rate.Limiter
	fingerprints sync.Map
}

// New returns a handler that reads the current configuration for each delivery.
func New(st *store.Store, cfg func() *config.Config, ready func() error, m *metrics.Metrics, tracer *tracing.Tracer, log *slog.Logger) *Handler {
	return &Handler{
		store: st, config: cfg, ready: ready, metrics: m, tracer: tracer, log: log,
		memory: semaphore.NewWeighted(cfg().Limits.BodyMemory), warnings: rate.NewLimiter(1, 20),
	}
}

// Fingerprint names a secret in the statistics. It is too short to confirm a guess by.
func Fingerprint(secret config.Secret) string {
	sum := sha256.Sum256([]byte("licensehook fingerprint " + string(secret)))
	return hex.EncodeToString(sum[:3])
}

func (h *Handler) fingerprint(secret config.Secret) string {
	known, ok := h.fingerprints.Load(secret)
	if !ok {
		known, _ = h.fingerprints.LoadOrStore(secret, Fingerprint(secret))
	}
	return known.(string)
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	cfg, clean := h.config(), path.Clean(r.URL.Path)
	name, isWebhook := strings.CutPrefix(clean, "/webhooks/")
	switch endpoint := cfg.Endpoints[name]; {
	case isWebhook && endpoint != nil:
		reply(w, h.deliver(w, r, cfg, name, endpoint))
	case r.Method == http.MethodPost:
		tally := model.Tally{Kind: model.TallyRejection, Detail: attention.NoSuchEndpoint, LastText: r.URL.EscapedPath()}
		tally.LastText = tally.LastText[:min(len(tally.LastText), 100)]
		h.reject(r, "", tally)
		reply(w, http.StatusNotFound)
	case clean == "/healthz" || clean == "/readyz" && h.ready() == nil:
		reply(w, http.StatusOK)
	case clean == "/readyz":
		reply(w, http.StatusServiceUnavailable)
	default:
		reply(w, http.StatusNotFound)
	}
}

// reply says no more than the status, because the vendor keeps what we answer.
func reply(w http.ResponseWriter, status int) {
	if status == http.StatusNoContent {
		w.WriteHeader(status)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, http.StatusText(status)+"\n")
}

var (
	signatureCauses = map[error]string{
		kdpika.ErrSignatureMissing: attention.SignatureMissing,
		kdpika.ErrSignatureGarbled: attention.SignatureGarbled,
		kdpika.ErrSignatureWrong:   attention.SignatureWrong,
	}
	statuses = map[model.Verdict]int{
		model.Accepted:            http.StatusNoContent,
		model.Duplicate:           http.StatusNoContent,
		model.Conflict:            http.StatusAccepted,
		model.NoLicenseID:         http.StatusAccepted,
		model.StaleTimestamp:      http.StatusUnauthorized,
		model.HeaderMismatch:      http.StatusBadRequest,
		model.EnvironmentMismatch: http.StatusBadRequest,
		model.Malformed:           http.StatusBadRequest,
	}
)

func (h *Handler) deliver(w http.ResponseWriter, r *http.Request, cfg *config.Config, name string, endpoint *config.Endpoint) (status int) {
	reject := func(cause string, status int) int {
		h.reject(r, endpoint.Source, model.Tally{Kind: model.TallyRejection, Subject: name, Detail: cause, LastValue: cfg.Limits.BodyBytes})
		return status
	}
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return reject(attention.NotPost, http.StatusMethodNotAllowed)
	}
	arrived := time.Now()
	body, reserved, err := h.readBody(w, r, cfg.Limits.BodyBytes)
	if reserved > 0 {
		defer h.memory.Release(reserved)
	}
	switch {
	case errors.Is(err, errTooLarge):
		return reject(attention.TooLarge, http.StatusRequestEntityTooLarge)
	case errors.Is(err, errNoMemory):
		return reject(attention.Unavailable, http.StatusServiceUnavailable)
	case errors.Is(err, os.ErrDeadlineExceeded):
		// It may be authentic and merely slow, so the answer must not sound final.
		return reject(attention.BodyIncomplete, http.StatusServiceUnavailable)
	case err != nil:
		return reject(attention.BodyIncomplete, http.StatusBadRequest)
	}
	read := time.Now()
	which, signedAt, err := kdpika.Verify(r.Header.Get(kdpika.HeaderSignature), body, endpoint.Secrets)
	if err != nil {
		return reject(signatureCauses[err], http.StatusUnauthorized)
	}
	offset := kdpika.ClockOffset(signedAt, arrived)
	if r.Header.Get(HeaderTest) == "" {
		h.store.Tally(model.Tally{Kind: model.TallySecret, Subject: name, Detail: h.fingerprint(endpoint.Secrets[which]), LastValue: int64(offset / time.Second)})
	}
	d := check(cfg, endpoint.Source, body, &request{r.Header, offset})
	d.Endpoint = name

	// A sender that hangs up does not take an authentic body back.
	ctx, cancel := context.WithDeadline(context.Background(), read.Add(cfg.Limits.CommitTimeout))
	defer cancel()
	verdict, err := h.store.Receive(ctx, d)
	h.metrics.DeliverySeconds.Observe(time.Since(read).Seconds())
	if err != nil {
		h.warn("a delivery could not be stored", "endpoint", name, "event_id", d.EventID, "error", err)
		return reject(attention.Unavailable, http.StatusServiceUnavailable)
	}
	h.metrics.Deliveries.WithLabelValues(name, string(verdict)).Inc()
	if verdict == model.Accepted {
		h.tracer.Accepted(d, arrived)
	}
	if status = statuses[verdict]; status == http.StatusNoContent {
		h.store.Observe(d.Source, model.Metric(verdict), 0)
		if h.log.Enabled(ctx, slog.LevelDebug) {
			h.log.Debug("delivery", "endpoint", name, "verdict", verdict, "event_id", d.EventID)
		}
	} else {
		h.store.Observe(d.Source, model.MetricQuarantined, 0)
		h.warn("a delivery was quarantined", "endpoint", name, "reason", verdict, "event_id", d.EventID)
	}
	return status
}

func (h *Handler) reject(r *http.Request, source string, t model.Tally) {
	h.store.Tally(t)
	if r.Header.Get(HeaderTest) == "" && r.Header.Get(kdpika.HeaderSignature)+r.Header.Get(kdpika.HeaderEventID) != "" {
		again := t
		again.Detail = attention.VendorLike + t.Detail
		h.store.Tally(again)
	}
	h.metrics.Deliveries.WithLabelValues(t.Subject, t.Detail).Inc()
	if t.Detail == attention.Unavailable {
		h.store.Observe(source, model.MetricUnavailable, 0)
		return
	}
	h.store.Observe(source, model.MetricRejected, 0)
	h.warn("a delivery was rejected", "endpoint", t.Subject, "cause", t.Detail)
}

func (h *Handler) warn(message string, args ...any) {
	if h.warnings.Allow() {
		h.log.Warn(message, args...)
	}
}
