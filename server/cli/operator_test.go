package cli

import (
	"encoding/json"
	"fmt"
	"net"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/servertest"
	"github.com/licensehook/licensehook/server/simulator"
)

// operatorDesk is a real server, and a shell whose variables point at it.
type operatorDesk struct {
	*servertest.Server
	t     *testing.T
	stdin string
}

func newOperatorDesk(t *testing.T) *operatorDesk {
	s := servertest.Start(t, func(c *config.Config) { c.Queues["default"].RetryDelay = time.Hour })
	forgetServer(t)
	t.Setenv("LICENSEHOOK_ADDR", s.GRPCAddr())
	t.Setenv("LICENSEHOOK_TOKEN", s.Token)
	return &operatorDesk{Server: s, t: t}
}

// forgetServer keeps a test away from any server that the developer's own shell points at.
func forgetServer(t *testing.T) {
	for _, name := range strings.Fields("ADDR TOKEN TOKEN_FILE TLS CA_FILE SECRET SECRET_FILE ENVIRONMENT") {
		t.Setenv("LICENSEHOOK_"+name, "")
	}
}

// run checks a command line's exit status, and returns what it printed.
func (d *operatorDesk) run(exit int, args ...string) (stdout, stderr string) {
	d.t.Helper()
	var out, errs strings.Builder
	if got := Run(d.t.Context(), args, strings.NewReader(d.stdin), &out, &errs); got != exit {
		d.t.Fatalf("%q: exit status %d, want %d\n%s%s", args, got, exit, &out, &errs)
	}
	return out.String(), errs.String()
}

// expect runs a line of plain words, and looks for a pattern in both streams.
func (d *operatorDesk) expect(exit int, line, pattern string) {
	d.t.Helper()
	if stdout, stderr := d.run(exit, strings.Fields(line)...); !regexp.MustCompile(pattern).MatchString(stderr + stdout) {
		d.t.Errorf("%s: want %s in\n%s%s", line, pattern, stderr, stdout)
	}
}

// query runs a line with --json, and returns the value at a path.
func (d *operatorDesk) query(line, path string) string {
	d.t.Helper()
	stdout, _ := d.run(0, strings.Fields(line+" --json")...)
	if !json.Valid([]byte(stdout)) {
		d.t.Fatalf("%s printed %s", line, stdout)
	}
	return gjson.Get(stdout, path).String()
}

func (d *operatorDesk) await(line, path, want string) {
	d.t.Helper()
	servertest.Eventually(d.t, fmt.Sprintf("%s to have %s at %s", line, want, path), func() bool { return d.query(line, path) == want })
}

func (d *operatorDesk) deliver(event simulator.Event, err error) simulator.Event {
	d.t.Helper()
	if err == nil {
		_, err = d.Sim.Send(d.t.Context(), event)
	}
	if err != nil {
		d.t.Fatal(err)
	}
	return event
}

// sell makes a granted, mapped license with one item.
func (d *operatorDesk) sell(license string) simulator.Event {
	event := d.deliver(d.Sim.Create(simulator.License{ID: license}, simulator.Silent))
	d.run(0, "mappings", "put", license, "--order", "order_"+license, "--line", "1", "--customer", "cus_7")
	d.await("licenses get "+license, "access", "ACCESS_GRANTED")
	return event
}

func TestOperatorFollowsALicense(t *testing.T) {
	d := newOperatorDesk(t)
	event := d.sell("lic_1")
	d.expect(0, "status", `Nothing needs attention(?s:.*)default +sandbox +1 +1 `)
	d.expect(0, "events list --since 1h --license lic_1", event.ID+` +license.created +lic_1 +1 `)
	d.expect(0, "events list --until 2020-01-01", "Nothing found")
	d.expect(0, "events get "+event.ID, `receipt count +1(?s:.*)receipts:\nRECEIVED +ENDPOINT`)
	if body, _ := d.run(0, "events", "body", event.ID); body != string(event.Body) {
		t.Errorf("the body came out as %s", body)
	}
	d.expect(0, "search order_lic_1", `license +lic_1 +order_id`)
	d.expect(0, "licenses list", `lic_1 +granted +active`)
	d.expect(0, "mappings list --customer cus_7", `lic_1 +order_lic_1 +1 +cus_7`)
	d.expect(exitRefused, "mappings put lic_1 --order other", "replace")
	d.expect(0, "mappings put lic_1 --order other --replace", `order id +other`)

	if _, err := d.Sim.Revoke("lic_1", simulator.Silent); err != nil {
		t.Fatal(err)
	}
	d.expect(0, "licenses reconcile --all", "1 of 1 license fetched, finished")
	d.expect(0, "licenses reconcile lic_1", `access +denied`)
	d.expect(0, "licenses timeline lic_1", `change +\d+ +denied: status revoked(?s:.*)event +`+event.ID)

	d.expect(exitRefused, "licenses erase lic_1 --note asked", "add --yes")
	d.expect(0, "licenses get lic_1", "customer email")
	d.expect(exitRefused, "licenses erase lic_1 --note asked --yes", "unfinished")
	d.expect(exitRefused, "work cancel-all --license lic_1 --note asked --yes", "Left 1: it carries a change")
	d.expect(0, "work cancel-all --license lic_1 --note asked --yes --drop-change", "Changed 1")
	d.expect(0, "licenses erase lic_1 --note asked --yes", "Erased, with 1 body")
	d.expect(0, "mappings delete lic_1", "Deleted")
	d.expect(exitNotFound, "mappings get lic_1", "lic_1")
}

func TestOperatorSteersWork(t *testing.T) {
	d := newOperatorDesk(t)
	event := d.deliver(d.Sim.NewEvent("test.ping", ""))
	id := d.query("events replay "+event.ID+" --queue default", "id")
	d.expect(0, "work cancel "+id, `state +cancelled`)
	d.expect(0, "work retry "+id, `state +ready`)
	d.expect(0, "queues pause default", "Paused default")
	d.expect(0, "queues list", `default +yes +0 +2 `)
	d.expect(0, "queues resume default", "Resumed")

	d.expect(exitUsage, "work cancel-all --note why --yes", "at least one of the flags")
	d.expect(exitUsage, "work cancel-all --queue default --yes", "note")
	d.expect(exitUsage, "work cancel-all --queue default --license= --note why --yes", "it is empty")
	d.expect(exitUsage, "work cancel-all --state redy --note why --yes", "one of waiting, ready")
	d.expect(0, "work cancel-all --queue default --dry-run", "2 items match. Nothing was changed")
	d.expect(exitRefused, "work cancel-all --queue default --note why", `2 items match(?s:.*)add --yes`)
	d.await("work list --state ready", "items.#", "2")
	d.expect(0, "work cancel-all --queue default --note tidy --yes", "Changed 2 of 2 items")
	d.expect(0, "work retry-all --state cancelled --note again --yes", "Changed 2 of 2 items")
	d.expect(0, "audit", `again\n.*tidy\n`)
}

func TestOperatorClearsQuarantine(t *testing.T) {
	d := newOperatorDesk(t)
	conflict := d.deliver(d.deliver(d.Sim.NewEvent("test.ping", "")).Conflicting(), nil)
	for range 2 {
		late, err := d.Sim.NewEvent("test.late", "")
		if err == nil {
			_, err = d.Sim.Send(t.Context(), late, simulator.WithTimestamp(time.Now().Add(-time.Hour)))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	d.expect(exitAttention, "status", `Next: `)
	late := d.query("quarantine list --reason stale-timestamp", "entries.0.id")
	d.expect(0, "quarantine get "+late, `clock offset +(1h0m|59m)`)
	d.expect(0, "quarantine release "+late, `state +released`)
	id := d.query("quarantine list --reason conflict", "entries.0.id")
	d.expect(0, "quarantine body "+id, "^"+regexp.QuoteMeta(string(conflict.Body))+"$")
	d.expect(exitRefused, "quarantine release-all --state open --note fixed --yes", `Changed 1 of 2 entries.\nLeft 1: `)
	d.expect(0, "quarantine dismiss-all --reason conflict --note seen --yes", "Changed 1 of 1 entry")
	d.expect(0, "quarantine list", "Nothing found")
}

func TestOperatorSettlesOperations(t *testing.T) {
	d := newOperatorDesk(t)
	begun, err := d.Operations.BeginOperation(t.Context(), &pb.BeginOperationRequest{OrderId: "1001", LineId: "1", Effect: "renewal", Reference: "inv_1"})
	if err == nil {
		_, err = d.Operations.FinishOperation(t.Context(), &pb.FinishOperationRequest{Token: begun.Token, Outcome: pb.Outcome_OUTCOME_UNKNOWN})
	}
	if err != nil {
		t.Fatal(err)
	}
	id := d.query("operations list --state uncertain", "operations.0.id")
	d.expect(exitUsage, "operations resolve "+id+" --outcome unknown --note why", "succeeded, not_performed")
	d.expect(0, "operations resolve "+id+" --outcome succeeded --note seen", `state +succeeded`)
	d.expect(0, "operations get "+id, `steps:(?s:.*)seen`)
	d.expect(0, "operations record email --order 1002 --line 1 --once --note sent", `state +succeeded`)
}

func TestTokensAndExitStatuses(t *testing.T) {
	d := newOperatorDesk(t)
	secret, _ := d.run(0, "tokens", "create", "support", "--role", "viewer", "--lifetime", "90d")
	viewer := " --token " + strings.TrimSpace(secret)
	d.expect(0, "tokens whoami"+viewer, `name +support\nrole +viewer(?s:.*)expires`)
	d.expect(exitAuth, "queues pause default"+viewer, "viewer")
	d.expect(0, "console", `/sign-in#code=`)
	id := d.query("tokens list", "tokens.0.id")
	d.expect(0, "tokens expire "+id+" --after 1h", "expires")
	d.expect(0, "tokens revoke "+id, "revoked")
	d.expect(exitAuth, "status"+viewer, "token")

	d.expect(exitNotFound, "work get 999", "^licensehook: [^=]*$")
	d.expect(exitNotFound, "search nothing", "nothing matches")
	d.expect(exitUsage, "work get first", "whole number")
	d.expect(exitUsage, "work get", "missing ID")
	d.expect(exitUsage, "work cancle", "did you mean cancel")
	d.expect(exitUsage, "stats", "unknown command")
	d.expect(exitUsage, "restore confirm", "note")
	d.expect(exitUsage, "events list --since yesterday", "such as 2h")

	// A listener of our own that hangs up, since a closed port could be taken by another test.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	d.expect(exitUnreachable, "status --addr "+listener.Addr().String(), "cannot reach the server at 127.0.0.1")
	t.Setenv("LICENSEHOOK_TOKEN", "")
	d.expect(exitAuth, "status", "set LICENSEHOOK_TOKEN")
}

func TestUsersTextCannotDriveTheTerminal(t *testing.T) {
	d := newOperatorDesk(t)
	const hostile = "a\x1b[2J\u009b31m\u202eb\tc\r\nd"
	d.deliver(d.Sim.NewEvent("test.ping", ""))
	leased, err := d.Work.LeaseWork(t.Context(), &pb.LeaseWorkRequest{Queue: "default"})
	if err == nil {
		_, err = d.Work.FailWork(t.Context(), &pb.FailWorkRequest{LeaseTokens: []string{leased.Items[0].LeaseToken}, Error: hostile})
	}
	if err != nil {
		t.Fatal(err)
	}
	get := fmt.Sprint("work get ", leased.Items[0].Id)
	for _, line := range []string{"work list", "work list --json", get, get + " --json"} {
		if stdout, _ := d.run(0, strings.Fields(line)...); strings.ContainsAny(stdout, "\x1b\u009b\u202e\t\r") || !strings.Contains(stdout, `[2J\u009b31m\u202eb`) {
			t.Errorf("%s printed %q", line, stdout)
		}
	}
	if got := d.query(get, "last_error"); got != hostile {
		t.Errorf("JSON changed the text to %q", got)
	}
}

// Every example must be a command line that the program takes, and every command must have one.
func TestHelpExamples(t *testing.T) {
	d := &operatorDesk{t: t}
	forgetServer(t)
	word := regexp.MustCompile(`"[^"]*"|\S+`)
	subcommand := regexp.MustCompile(`(?m)^([a-z][\w-]*)\t`)
	var visit func(path ...string)
	visit = func(path ...string) {
		help, _ := d.run(0, append(path, "--help")...)
		examples := regexp.MustCompile(`(?m)^  licensehook (`+strings.Join(path, " ")+`[^|>\n]*)`).FindAllStringSubmatch(help[strings.Index(help, "Examples:"):], -1)
		if len(examples) == 0 {
			t.Errorf("%s has no example", path)
		}
		for _, example := range examples {
			// With no token, a line that is well formed gets as far as asking for one.
			d.run(exitAuth, word.FindAllString(example[1], -1)...)
		}
		completions, _ := d.run(0, append(append([]string{"__complete"}, path...), "")...)
		for _, child := range subcommand.FindAllStringSubmatch(completions, -1) {
			visit(append(path, child[1])...)
		}
	}
	for _, name := range strings.Fields("status search console events work queues quarantine operations licenses mappings audit restore") {
		visit(name)
	}
	for _, name := range strings.Fields("create list whoami expire revoke") {
		visit("tokens", name)
	}
	d.expect(0, "__complete work list --state=", "waiting\nready\n")
}
