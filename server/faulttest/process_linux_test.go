package faulttest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/licensehook/licensehook/server/client"
	"github.com/licensehook/licensehook/server/servertest"
	"github.com/licensehook/licensehook/server/simulator"
)

var binary = sync.OnceValues(func() (string, error) {
	dir, err := os.MkdirTemp("", "licensehook-binary-")
	if err != nil {
		return "", err
	}
	removeAfterAll(func() { os.RemoveAll(dir) })
	path := filepath.Join(dir, "licensehook")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", path, "../..").CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, out)
	}
	return path, nil
})

func newVendor(t testing.TB) *simulator.Simulator {
	return servertest.NewSimulator(t, simulator.Options{Seed: *seed})
}

// process is the real binary, serving one database over any number of starts.
type process struct {
	// Client is an admin's. It follows the process to its new ports.
	*client.Client
	t   testing.TB
	sim *simulator.Simulator
	dir string
	// env is all of its environment. A later entry wins.
	env []string
	// stderr, if set, takes the place of log.
	stderr *os.File

	cmd    *exec.Cmd
	exited chan struct{}
	// at is nil while it does not serve, so that nothing is sent to a port that it has given up.
	at  atomic.Pointer[addresses]
	log processLog
}

type addresses struct{ Msg, Ingress, Console, GRPC string }

const baseConfig = `
sources:
  default: {api_timeout: 2s, second_fetch_delay: 300ms}
queues:
  default: {wait_for_mapping: false, max_attempts: 1000, retry_delay: 10ms, max_retry_delay: 100ms}
`

// newProcess prepares a server. Its configuration file is baseConfig and then extra.
func newProcess(t testing.TB, sim *simulator.Simulator, database, extra string) *process {
	p := &process{t: t, sim: sim, dir: t.TempDir()}
	p.write("licensehook.yaml", baseConfig+extra)
	p.write("secret", servertest.Secret+"\n")
	p.env = []string{
		"LICENSEHOOK_CONFIG=licensehook.yaml", "LICENSEHOOK_SECRET_FILE=secret", "LICENSEHOOK_DATABASE=" + database,
		"LICENSEHOOK_ENVIRONMENT=" + sim.Environment(), "LICENSEHOOK_API_URL=" + sim.URL(), "LICENSEHOOK_API_KEY=" + sim.APIKey(),
		"LICENSEHOOK_API_RATE=200", "LICENSEHOOK_ADMIN_TOKEN=" + servertest.Token,
		"LICENSEHOOK_INGRESS_ADDR=127.0.0.1:0", "LICENSEHOOK_CONSOLE_ADDR=127.0.0.1:0", "LICENSEHOOK_GRPC_ADDR=127.0.0.1:0",
	}
	p.Client = p.dial(servertest.Token)
	t.Cleanup(func() {
		if p.cmd != nil {
			p.kill()
		}
		if log := p.log.String(); t.Failed() {
			t.Logf("the end of a server's log:\n%s", log[max(0, len(log)-2000):])
		}
	})
	return p
}

func serve(t testing.TB, sim *simulator.Simulator, database, extra string) *process {
	t.Helper()
	p := newProcess(t, sim, database, extra)
	p.start()
	return p
}

func (p *process) write(name, text string) {
	check(p.t, os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o600))
}

func (p *process) dial(token string) *client.Client {
	c := must(client.Dial(client.Options{Token: token},
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff: backoff.Config{BaseDelay: 10 * time.Millisecond, Multiplier: 1, MaxDelay: 10 * time.Millisecond}, MinConnectTimeout: time.Minute,
		}),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			if at := p.at.Load(); at != nil {
				return new(net.Dialer).DialContext(ctx, "tcp", at.GRPC)
			}
			return nil, syscall.ECONNREFUSED
		})))(p.t)
	p.t.Cleanup(func() { c.Close() })
	return c
}

func (p *process) command(args ...string) *exec.Cmd {
	cmd := exec.Command(must(binary())(p.t), args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = p.dir, p.env, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// run runs another command with the server's environment, and returns its standard output.
func (p *process) run(args ...string) string {
	p.t.Helper()
	var stderr bytes.Buffer
	cmd := p.command(args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		p.t.Fatalf("licensehook %s: %v\n%s", args[0], err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// refuses runs a command that must fail, and say why.
func (p *process) refuses(why string, args ...string) {
	p.t.Helper()
	var out bytes.Buffer
	cmd := p.command(args...)
	cmd.Stderr = &out
	check(p.t, cmd.Start())
	defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() < 1 || !strings.Contains(out.String(), why) {
		p.t.Fatalf("licensehook %s: got %v and %q, want a failure that says %q", args[0], err, &out, why)
	}
}

func (p *process) launch() {
	p.t.Helper()
	cmd, exited := p.command("serve"), make(chan struct{})
	p.log.reset()
	if cmd.Stderr = &p.log; p.stderr != nil {
		cmd.Stderr = p.stderr
	}
	check(p.t, cmd.Start())
	p.cmd, p.exited = cmd, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
}

func (p *process) awaitServing() {
	p.t.Helper()
	p.awaitAddresses()
	p.awaitReady(true)
}

func (p *process) awaitAddresses() {
	p.t.Helper()
	servertest.Eventually(p.t, "the server to start", func() bool {
		for line := range strings.Lines(p.log.String()) {
			if at := new(addresses); json.Unmarshal([]byte(line), at) == nil && at.Msg == "serving" {
				p.at.Store(at)
				return true
			}
		}
		select {
		case <-p.exited:
			p.t.Fatalf("the server did not start: %s", p.log.String())
		default:
		}
		return false
	})
}

func (p *process) start() {
	p.t.Helper()
	p.launch()
	p.awaitServing()
}

func (p *process) signal(s syscall.Signal) {
	p.t.Helper()
	check(p.t, p.cmd.Process.Signal(s))
}

// end sends a signal and returns the exit status.
func (p *process) end(s syscall.Signal) int {
	p.t.Helper()
	p.at.Store(nil)
	if err := p.cmd.Process.Signal(s); err != nil {
		p.t.Errorf("the server had ended by itself: %v", err)
	}
	return p.wait()
}

func (p *process) wait() int {
	<-p.exited
	status := p.cmd.ProcessState.ExitCode()
	p.cmd = nil
	return status
}

func (p *process) kill() { p.end(syscall.SIGKILL) }

func (p *process) stop() {
	p.t.Helper()
	if status := p.end(syscall.SIGTERM); status != 0 {
		p.t.Fatalf("the exit status after SIGTERM is %d", status)
	}
}

// awaitReady waits until /readyz and the gRPC health service both say so.
func (p *process) awaitReady(ready bool) {
	p.t.Helper()
	code, health := http.StatusOK, grpc_health_v1.HealthCheckResponse_SERVING
	if !ready {
		code, health = http.StatusServiceUnavailable, grpc_health_v1.HealthCheckResponse_NOT_SERVING
	}
	servertest.Eventually(p.t, "/readyz and gRPC health to say "+health.String(), func() bool {
		reply, _ := grpc_health_v1.NewHealthClient(p.Conn()).Check(p.t.Context(), &grpc_health_v1.HealthCheckRequest{})
		return reply.GetStatus() == health && p.get("/readyz") == code
	})
}

func (p *process) awaitLog(text string, times int) {
	p.t.Helper()
	servertest.Eventually(p.t, "the log to say "+text, func() bool { return strings.Count(p.log.String(), text) >= times })
}

// vendorHTTP waits as long as the vendor does, and like the simulator makes a connection for each attempt.
var vendorHTTP = &http.Client{Timeout: 12 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

// statusOfCall is 0 if there was no answer.
func statusOfCall(reply *http.Response, err error) int {
	if err != nil {
		return 0
	}
	reply.Body.Close()
	return reply.StatusCode
}

func (p *process) get(path string) int {
	return statusOfCall(vendorHTTP.Get(p.at.Load().Ingress + path))
}

func (p *process) post(e simulator.Event) int { return p.postWith(vendorHTTP, servertest.Secret, e) }

func (p *process) postWith(sender *http.Client, secret string, e simulator.Event) int {
	at := p.at.Load()
	if at == nil {
		return 0
	}
	r, _ := http.NewRequest(http.MethodPost, at.Ingress+"/webhooks/default", bytes.NewReader(e.Body))
	r.Header = signedHeader(secret, e)
	return statusOfCall(sender.Do(r))
}

func signedHeader(secret string, e simulator.Event) http.Header {
	return http.Header{"X-Lmp-Event-Id": {e.ID}, "X-Lmp-Event": {e.Name}, "X-Lmp-Signature": {simulator.Sign(secret, time.Now(), e.Body)}}
}

// newEvent is about no license, so its work is ready at once.
func (p *process) newEvent() simulator.Event { return must(p.sim.NewEvent("order.paid", ""))(p.t) }

func (p *process) expect(status int, e simulator.Event) {
	p.t.Helper()
	if got := p.post(e); got != status {
		p.t.Fatalf("a delivery got %d, want %d", got, status)
	}
}

// padded is the event with a body of exactly that size.
func padded(e simulator.Event, size int) simulator.Event {
	e.Body = append(bytes.Clone(e.Body), bytes.Repeat([]byte(" "), size-len(e.Body))...)
	return e
}

type processLog struct {
	mu   sync.Mutex
	text []byte
}

func (l *processLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text = append(l.text, p...)
	return len(p), nil
}

func (l *processLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return string(l.text)
}

func (l *processLog) reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text = nil
}
