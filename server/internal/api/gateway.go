package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"github.com/grpc-ecosystem/grpc-gateway/v2/utilities"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	descriptions "github.com/licensehook/licensehook/proto"
	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/internal/auth"
)

var marshaler = &runtime.JSONPb{MarshalOptions: protojson.MarshalOptions{UseProtoNames: true, EmitUnpopulated: true}}

func init() {
	// The gateway keeps its query parser in a global.
	runtime.NewServeMux(runtime.SetQueryParameterParser(strictQuery{}))
}

// strictQuery refuses the unknown parameters that the gateway would ignore: a mistyped filter must not mean "everything".
type strictQuery struct{}

func (strictQuery) Parse(m proto.Message, values url.Values, filter *utilities.DoubleArray) error {
	fields := m.ProtoReflect().Descriptor().Fields()
	for name := range values {
		if fields.ByTextName(name) == nil && fields.ByJSONName(name) == nil {
			return fmt.Errorf("%q: there is no such parameter", name)
		}
		// A variable that was never set would otherwise list everybody's.
		if (strings.HasSuffix(name, "_id") || strings.HasSuffix(name, "Id")) && slices.Contains(values[name], "") {
			return fmt.Errorf("%s: is empty; give an ID, or leave the parameter out", name)
		}
	}
	return (&runtime.DefaultQueryParser{}).Parse(m, values, filter)
}

type gateway struct {
	*API
	mux         *runtime.ServeMux
	crossOrigin *http.CrossOriginProtection
	console     http.Handler
}

// NewGateway serves REST by calling the gRPC server through conn, /metrics, the OpenAPI files, and the console for every other path.
func (a *API) NewGateway(ctx context.Context, conn *grpc.ClientConn, console http.Handler) (http.Handler, error) {
	g := &gateway{API: a, crossOrigin: http.NewCrossOriginProtection(), console: console}
	g.mux = runtime.NewServeMux(
		runtime.WithMarshalerOption(runtime.MIMEWildcard, marshaler),
		runtime.WithIncomingHeaderMatcher(passHeader),
		runtime.WithOutgoingHeaderMatcher(func(string) (string, bool) { return "", false }),
		runtime.WithDisablePathLengthFallback(),
		runtime.WithUnescapingMode(runtime.UnescapingModeAllExceptReserved),
		runtime.WithForwardResponseOption(setCookie),
		runtime.WithErrorHandler(writeError),
	)
	var err error
	for _, register := range []func(context.Context, *runtime.ServeMux, *grpc.ClientConn) error{
		pb.RegisterInboxServiceHandler, pb.RegisterWorkServiceHandler, pb.RegisterQuarantineServiceHandler, pb.RegisterMappingServiceHandler,
		pb.RegisterLicenseServiceHandler, pb.RegisterOperationServiceHandler, pb.RegisterStatusServiceHandler, pb.RegisterAccessServiceHandler,
		pb.RegisterCustomerServiceHandler,
	} {
		err = errors.Join(err, register(ctx, g.mux, conn))
	}
	return g, err
}

// writeError gives the gateway's own errors a reason, as ours have.
func writeError(ctx context.Context, mux *runtime.ServeMux, m runtime.Marshaler, w http.ResponseWriter, r *http.Request, err error) {
	if s := status.Convert(err); len(s.Details()) == 0 {
		switch s.Code() {
		case codes.InvalidArgument:
			err = withReason(s.Code(), "INVALID_FIELD", s.Message())
		case codes.NotFound:
			err = withReason(s.Code(), "NO_SUCH_ROUTE", "there is no such route")
		case codes.Unimplemented:
			err = &runtime.HTTPStatusError{HTTPStatus: http.StatusMethodNotAllowed, Err: withReason(s.Code(), "WRONG_METHOD", "this route takes another HTTP method")}
		default:
			err = withReason(s.Code(), "CALL_FAILED", s.Message())
		}
	}
	runtime.DefaultHTTPErrorHandler(ctx, mux, m, w, r, err)
}

func (g *gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/openapi.json" || r.URL.Path == "/swagger.json" {
		http.ServeFileFS(w, r, descriptions.OpenAPI, "licensehook/v1/licensehook."+r.URL.Path[1:])
		return
	}
	if r.URL.Path != auth.Metrics && !strings.HasPrefix(r.URL.Path, "/v1/") && !strings.HasPrefix(r.URL.Path, "/auth/") {
		g.console.ServeHTTP(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if strings.HasPrefix(r.URL.Path, "/auth/") {
		g.serveSSO(w, r)
		return
	}
	r = g.withCredential(r)
	if err := g.toStatus(r.URL.Path, g.screen(r)); err != nil {
		writeError(r.Context(), g.mux, marshaler, w, r, err)
		return
	}
	if r.URL.Path == auth.Metrics {
		g.Metrics.Handler.ServeHTTP(w, r)
		return
	}
	// The gateway unescapes what it matches, so it must always be given the escaped path.
	r.URL.RawPath = cmp.Or(r.URL.RawPath, r.URL.EscapedPath())
	r.Body = http.MaxBytesReader(w, r.Body, maxRequestBytes)
	g.mux.ServeHTTP(w, r)
}

// screen refuses what the gateway would let through, ignore, or fail on obscurely.
func (g *gateway) screen(r *http.Request) error {
	query, _ := url.QueryUnescape(r.URL.RawQuery)
	switch {
	case g.fromOtherSite(r):
		return forbidden("requests from other sites are refused; if the console is behind a proxy, set console_url to its address there")
	case r.URL.Path == auth.Metrics:
		return g.Guard.CheckMetrics(r.Context(), r.Header.Get("Authorization"))
	case strings.ContainsFunc(r.Header.Get("Authorization"), func(c rune) bool { return c < ' ' || c > '~' }):
		return auth.ErrUnknownToken
	case !utf8.ValidString(r.URL.Path + query):
		return invalid("the URL", "is not UTF-8")
	case r.URL.RawQuery != "" && (r.Method == http.MethodPost || r.Method == http.MethodPut):
		return invalid("the query string", "a %s takes its fields in the JSON body", r.Method)
	case r.ContentLength != 0 && (r.Method == http.MethodGet || r.Method == http.MethodDelete):
		return invalid("the body", "a %s takes its fields in the query string", r.Method)
	case r.ContentLength > maxRequestBytes:
		return invalid("the body", "is over the limit of %d bytes", maxRequestBytes)
	}
	return nil
}
