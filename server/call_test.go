package server_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"
)

// fields is a request, or what is expected of a reply by gjson path. Calls are
// written as JSON so that one test can run over both gRPC and REST.
type fields = map[string]any

// rpcs is every RPC in the descriptors, by name.
var rpcs = sync.OnceValue(func() map[string]protoreflect.MethodDescriptor {
	all := map[string]protoreflect.MethodDescriptor{}
	protoregistry.GlobalFiles.RangeFilesByPackage("licensehook.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			methods := file.Services().Get(i).Methods()
			for j := range methods.Len() {
				all[string(methods.Get(j).Name())] = methods.Get(j)
			}
		}
		return true
	})
	return all
})

type route struct{ method, path string }

var routes = sync.OnceValue(func() map[string]route {
	text, err := os.ReadFile("../proto/licensehook/v1/routes.yaml")
	if err != nil {
		panic(err)
	}
	all := map[string]route{}
	for _, rule := range regexp.MustCompile(`selector: \S+\.(\w+)\s+(\w+): (\S+)`).FindAllStringSubmatch(string(text), -1) {
		all[rule[1]] = route{strings.ToUpper(rule[2]), rule[3]}
	}
	return all
})

// reply is an answer of the API, the same over either transport.
type reply struct {
	gjson.Result
	t               *testing.T
	what            string
	code            codes.Code
	reason, message string
}

func (a reply) String() string {
	if a.code != codes.OK {
		return fmt.Sprintf("%s: %s %s: %s", a.what, a.code, a.reason, a.message)
	}
	return fmt.Sprintf("%s: %.3000s", a.what, a.Raw)
}

func (a reply) text(path string) string { return a.Get(path).String() }

func (a reply) at(path string) reply {
	a.Result, a.what = a.Get(path), a.what+" "+path
	return a
}

func (a reply) bytes(path string) []byte {
	a.t.Helper()
	decoded, err := base64.StdEncoding.DecodeString(a.text(path))
	if err != nil {
		a.t.Fatal(err)
	}
	return decoded
}

// differences compares by text. nil wants nothing there, and a pattern wants a match.
func (a reply) differences(want fields) (all []string) {
	for path, value := range want {
		got := a.text(path)
		var same bool
		switch value := value.(type) {
		case nil:
			same = got == ""
		case *regexp.Regexp:
			same = value.MatchString(got)
		default:
			same = got == fmt.Sprint(value)
		}
		if !same || a.code != codes.OK {
			all = append(all, fmt.Sprintf("%s is %q, want %v", path, got, value))
		}
	}
	return all
}

func (a reply) has(want fields) reply {
	a.t.Helper()
	if wrong := a.differences(want); wrong != nil {
		a.t.Fatalf("%s\nin %v", strings.Join(wrong, "\n"), a)
	}
	return a
}

func (a reply) fails(code codes.Code, reason string, mentions ...string) {
	a.t.Helper()
	if a.code != code || a.reason != reason {
		a.t.Errorf("want %s %s, got %v", code, reason, a)
	}
	for _, text := range mentions {
		if !strings.Contains(a.message, text) {
			a.t.Errorf("want a mention of %q, got %v", text, a)
		}
	}
}

// call makes a call that has to succeed.
func (r *rig) call(rpc string, request fields) reply {
	r.t.Helper()
	a := r.try(rpc, request)
	if a.code != codes.OK {
		r.t.Fatal(a)
	}
	return a
}

// await repeats a call until its reply is as wanted.
func (r *rig) await(rpc string, request, want fields) reply {
	r.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		if a := r.try(rpc, request); a.differences(want) == nil || time.Now().After(deadline) {
			return a.has(want)
		}
	}
}

// try may be called from any goroutine.
func (r *rig) try(rpc string, request fields) reply {
	if r.overREST {
		return r.tryREST(rpc, request)
	}
	method := rpcs()[rpc]
	in := dynamicpb.NewMessage(method.Input())
	if err := protojson.Unmarshal(r.encode(request), in); err != nil {
		r.t.Errorf("%s: %v", rpc, err)
	}
	return r.invoke(method, in)
}

func (r *rig) encode(request fields) []byte {
	if request == nil {
		request = fields{}
	}
	text, err := json.Marshal(request)
	if err != nil {
		r.t.Error(err)
	}
	return text
}

func (r *rig) invoke(method protoreflect.MethodDescriptor, in *dynamicpb.Message) reply {
	ctx, cancel := context.WithTimeout(r.t.Context(), time.Minute)
	defer cancel()
	if r.token != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+r.token)
	}
	out := dynamicpb.NewMessage(method.Output())
	s := status.Convert(r.conn.Invoke(ctx, fmt.Sprintf("/%s/%s", method.Parent().FullName(), method.Name()), in, out))
	text := protojson.MarshalOptions{UseProtoNames: true, EmitUnpopulated: true}.Format(out)
	a := reply{Result: gjson.Get(text, "@ugly"), t: r.t, what: string(method.Name()), code: s.Code(), message: s.Message()}
	for _, detail := range s.Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok {
			a.reason = info.Reason
		}
	}
	return a
}

func (r *rig) tryREST(rpc string, request fields) reply {
	to, rest, query := routes()[rpc], maps.Clone(request), url.Values{}
	for name, value := range request {
		if place := "{" + name + "}"; strings.Contains(to.path, place) {
			to.path = strings.Replace(to.path, place, url.PathEscape(fmt.Sprint(value)), 1)
			delete(rest, name)
		} else {
			query.Set(name, fmt.Sprint(value))
		}
	}
	if to.method == http.MethodGet || to.method == http.MethodDelete {
		return r.rest(to.method, to.path+"?"+query.Encode(), "")
	}
	return r.rest(to.method, to.path, string(r.encode(rest)))
}

// rest calls the console's listener as curl would. Headers come as name, value.
func (r *rig) rest(method, path, body string, headers ...string) reply {
	return r.toReply(method+" "+path, r.do(r.consoleRequest(method, path, body, headers...)))
}

func (r *rig) consoleRequest(method, path, body string, headers ...string) *http.Request {
	request := r.request(method, r.ConsoleURL()+path, []byte(body))
	if r.token != "" {
		request.Header.Set("Authorization", "Bearer "+r.token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	return request
}

func (r *rig) toReply(what string, got response) reply {
	a := reply{Result: gjson.Get(got.body, "@ugly"), t: r.t, what: what}
	if got.status != http.StatusOK {
		a.code, a.message = max(codes.Code(a.Get("code").Uint()), codes.Canceled), a.text("message")
		a.reason = a.text(`details.#(\@type=="type.googleapis.com/google.rpc.ErrorInfo").reason`)
	}
	return a
}

func (r *rig) request(method, to string, body []byte) *http.Request {
	request, err := http.NewRequestWithContext(r.t.Context(), method, to, bytes.NewReader(body))
	if err != nil {
		panic(err)
	}
	return request
}
