package server_test

import (
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/licensehook/licensehook/server/servertest"
	"github.com/licensehook/licensehook/server/simulator"
)

func TestOneTraceLeadsFromTheDeliveryToThePush(t *testing.T) {
	var mu sync.Mutex
	var sent []byte
	endpoint := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		sent = append(sent, body...)
	}))
	defer endpoint.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint.URL)
	d := newDestination(t)
	r := startRig(t, servertest.Start(t, d.of("default")))
	r.purchase(simulator.License{Customer: simulator.Customer{Name: "PRIVATE"}})
	r.await("ListQueues", nil, fields{"queues.0.done": 1})
	r.ok(r.Close())

	var export collector.ExportTraceServiceRequest
	r.ok(proto.Unmarshal(sent, &export))
	var names []string
	for _, resource := range export.ResourceSpans {
		for _, span := range resource.ScopeSpans[0].Spans {
			if strings.Contains(d.got()[0].header.Get("Traceparent"), hex.EncodeToString(span.TraceId)) {
				names = append(names, span.Name)
			}
		}
	}
	if slices.Sort(names); strings.Join(names, " ") != "delivery fetch lease push" || strings.Contains(string(sent), "PRIVATE") {
		t.Errorf("the pushed trace has %v, in %s", names, &export)
	}
}
