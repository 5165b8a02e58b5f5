// Package tracing follows an event with OpenTelemetry, from its delivery through its fetch to each lease and push.
//
// A trace's ID is worked out from the event's source and ID. So any replica can add to it at
// any time, and nothing about it has to be stored. Spans hold IDs and outcomes, and no bodies or customers.
package tracing

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/store/model"
)

// Tracer is nil when tracing is off, and then its methods do nothing.
type Tracer struct {
	provider *sdk.TracerProvider
	tracer   trace.Tracer
}

// Start returns nil unless OpenTelemetry's own variables name an endpoint.
func Start(ctx context.Context, version string) (*Tracer, error) {
	setting := func(name string) string {
		return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
	}
	if setting("ENDPOINT") == "" || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") || os.Getenv("OTEL_TRACES_EXPORTER") == "none" {
		return nil, nil
	}
	transport := otlptracehttp.NewClient()
	if setting("PROTOCOL") == "grpc" {
		transport = otlptracegrpc.NewClient()
	}
	exporter, err := otlptrace.New(ctx, transport)
	if err != nil {
		return nil, err
	}
	service, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "licensehook"), attribute.String("service.version", version)), resource.WithFromEnv())
	if err != nil {
		return nil, err
	}
	provider := sdk.NewTracerProvider(sdk.WithBatcher(exporter), sdk.WithResource(service), sdk.WithIDGenerator(ids{}))
	return &Tracer{provider, provider.Tracer("licensehook")}, nil
}

// Close sends the last spans.
func (t *Tracer) Close(ctx context.Context) error {
	if t == nil {
		return nil
	}
	return t.provider.Shutdown(ctx)
}

type eventKey struct{}

// ids gives the first span of an event's trace the IDs that follow from that event.
type ids struct{}

func (ids) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	event, _ := ctx.Value(eventKey{}).(model.Key)
	sum := sha256.Sum256([]byte(event.Source + "\n" + cmp.Or(event.ID, rand.Text())))
	return trace.TraceID(sum[:16]), trace.SpanID(sum[16:24])
}

func (ids) NewSpanID(context.Context, trace.TraceID) (id trace.SpanID) {
	rand.Read(id[:])
	return id
}

// deliverySpan starts an event's first span. Left unended, it is never sent, and only stands for the one that was.
func (t *Tracer) deliverySpan(event model.Key, options ...trace.SpanStartOption) (context.Context, trace.Span) {
	return t.tracer.Start(context.WithValue(context.Background(), eventKey{}, event), "delivery", options...)
}

// within returns the event's trace to add to, or for no event a new one.
func (t *Tracer) within(event model.Key) context.Context {
	if event.ID == "" {
		return context.Background()
	}
	ctx, _ := t.deliverySpan(event)
	return ctx
}

func about(event model.Key, licenseID string) trace.SpanStartOption {
	return trace.WithAttributes(attribute.String("licensehook.source", event.Source), attribute.String("licensehook.event_id", event.ID), attribute.String("licensehook.license_id", licenseID))
}

// End ends a span with its outcome.
type End func(outcome string, ok bool)

func ending(span trace.Span) End {
	return func(outcome string, ok bool) {
		if span.SetAttributes(attribute.String("licensehook.outcome", outcome)); !ok {
			span.SetStatus(codes.Error, outcome)
		}
		span.End()
	}
}

func ignore(string, bool) {}

// Accepted records the delivery that became an event.
func (t *Tracer) Accepted(d *model.Delivery, arrived time.Time) {
	if t != nil {
		_, span := t.deliverySpan(d.EventKey(), trace.WithTimestamp(arrived), trace.WithSpanKind(trace.SpanKindServer), about(d.EventKey(), d.LicenseID))
		span.End()
	}
}

// Fetch starts the span of a fetch that an event asked for. Only while tracing is on does it call findEvent.
func (t *Tracer) Fetch(f model.Fetch, findEvent func() string) End {
	if t == nil || f.EventRow == 0 {
		return ignore
	}
	event := model.Key{Source: f.Source, ID: findEvent()}
	_, span := t.tracer.Start(t.within(event), "fetch", trace.WithSpanKind(trace.SpanKindClient), about(event, f.ID))
	return ending(span)
}

// Leased records a lease, and has the item carry the trace on.
func (t *Tracer) Leased(item *pb.LeasedItem) {
	if t != nil {
		t.carryOn(t.within(model.Key{Source: item.Source, ID: item.Event.EventId}), "lease", trace.SpanKindProducer, item).End()
	}
}

// Push starts the span of a push, and has the item carry that one on.
func (t *Tracer) Push(item *pb.LeasedItem) End {
	if t == nil {
		return ignore
	}
	lease := propagation.TraceContext{}.Extract(context.Background(), propagation.MapCarrier{"traceparent": item.Traceparent})
	return ending(t.carryOn(lease, "push", trace.SpanKindClient, item))
}

func (t *Tracer) carryOn(parent context.Context, name string, kind trace.SpanKind, item *pb.LeasedItem) trace.Span {
	ctx, span := t.tracer.Start(parent, name, trace.WithSpanKind(kind), about(model.Key{Source: item.Source, ID: item.Event.EventId}, item.Event.LicenseId),
		trace.WithAttributes(attribute.String("licensehook.queue", item.Queue), attribute.Int64("licensehook.item_id", item.Id), attribute.Int("licensehook.attempt", int(item.Attempt))))
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	item.Traceparent = carrier["traceparent"]
	return span
}
