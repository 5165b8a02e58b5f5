package faulttest

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/Shopify/toxiproxy/v2/stream"
	"github.com/Shopify/toxiproxy/v2/toxics"
	"github.com/jackc/pgx/v5"
	"github.com/rs/zerolog"

	"github.com/licensehook/licensehook/server/servertest"
	"github.com/licensehook/licensehook/store/postgres/pgtest"
)

var rounds = flag.Int("rounds", 1, "how often three replicas go through every fault")

// replica reaches PostgreSQL through a proxy of its own.
type replica struct {
	*process
	name  string
	proxy *toxiproxy.Proxy
}

// startReplicas starts three at the same moment.
func startReplicas(t *testing.T, database string, env ...string) (replicas []*replica, processes []*process) {
	sim, at := newVendor(t), must(pgx.ParseConfig(database))(t)
	upstream := fmt.Sprintf("%s:%d", at.Host, at.Port)
	for i := range 3 {
		r := &replica{name: fmt.Sprint("replica", i)}
		r.proxy = toxiproxy.NewProxy(toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop()), r.name, "127.0.0.1:0", upstream)
		check(t, r.proxy.Start())
		t.Cleanup(r.proxy.Stop)
		r.process = newProcess(t, sim, strings.Replace(database, upstream, r.proxy.Listen, 1)+"&application_name="+r.name, "")
		r.env = append(r.env, env...)
		replicas, processes = append(replicas, r), append(processes, r.process)
	}
	for _, r := range replicas {
		r.launch()
	}
	for _, r := range replicas {
		r.awaitServing()
	}
	return replicas, processes
}

func (r *replica) poison(toxic string) toxics.Toxic {
	return must(r.proxy.Toxics.AddToxicJson(strings.NewReader(toxic)))(r.t).Toxic
}

func (r *replica) cure() { r.proxy.Toxics.ResetToxics(context.Background()) }

// trap is a toxic that passes a connection's bytes as far as Text. It then closes the
// connection, or with Hang swallows the rest and the close too, as a dead network does.
type trap struct {
	Text   string
	Hang   bool
	sprung atomic.Int64
}

func init() { toxics.Register("trap", new(trap)) }

// Cleanup has the toxic's removal close the connections that it was on.
func (tr *trap) Cleanup(stub *toxics.ToxicStub) { stub.Close() }

func (tr *trap) Pipe(stub *toxics.ToxicStub) {
	for {
		select {
		case <-stub.Interrupt:
			return
		case chunk := <-stub.Input:
			if chunk == nil {
				stub.Close()
				return
			}
			before, _, found := bytes.Cut(chunk.Data, []byte(tr.Text))
			if stub.Output <- (&stream.StreamChunk{Data: before, Timestamp: chunk.Timestamp}); found {
				if tr.sprung.Add(1); tr.Hang {
					<-stub.Interrupt
				}
				stub.Close()
				return
			}
		}
	}
}

// awaitServes waits until the replica takes a delivery.
func (r *replica) awaitServes(l *load) {
	r.t.Helper()
	e := r.newEvent()
	servertest.Eventually(r.t, r.name+" to take a delivery", func() bool { return l.record(e, r.post(e)) })
	r.awaitReady(true)
}

// refusesUntil expects 503 and not ready, and then that the same delivery is taken once mend has run.
func (r *replica) refusesUntil(l *load, mend func()) {
	r.t.Helper()
	e := r.newEvent()
	r.expect(http.StatusServiceUnavailable, e)
	r.awaitReady(false)
	mend()
	servertest.Eventually(r.t, r.name+" to recover", func() bool { return l.record(e, r.post(e)) })
}

func TestReplicasUnderFaults(t *testing.T) {
	t.Parallel()
	cluster := pgtest.Start(t)
	replicas, processes := startReplicas(t, cluster.Database(t))
	l := startLoad(t, processes...)
	l.startWorkers()
	faults := []struct {
		name string
		do   func(r, other *replica)
	}{
		{"a replica is killed", func(r, other *replica) {
			r.kill()
			other.awaitServes(l)
			r.start()
		}},
		{"PostgreSQL crashes", func(r, other *replica) {
			check(t, cluster.Crash())
			other.awaitReady(false)
			r.refusesUntil(l, func() { check(t, cluster.Up()) })
		}},
		{"connections are cut", func(r, other *replica) {
			r.poison(`{"type": "trap", "stream": "upstream", "attributes": {"text": ""}}`)
			r.refusesUntil(l, func() {
				other.awaitServes(l)
				r.cure()
			})
		}},
		{"commits' replies are lost", func(r, _ *replica) {
			lost := r.poison(`{"type": "trap", "attributes": {"text": "COMMIT"}}`).(*trap)
			r.refusesUntil(l, func() {
				servertest.Eventually(t, "several replies to be lost", func() bool { return lost.sprung.Load() >= 5 })
				r.cure()
			})
		}},
		{"connections fall silent", func(r, other *replica) {
			r.poison(`{"type": "timeout", "attributes": {"timeout": 0}}`)
			r.refusesUntil(l, func() {
				other.awaitServes(l)
				r.cure()
			})
		}},
	}
	random := rand.New(rand.NewPCG(*seed, 0))
	for range *rounds {
		for _, fault := range faults {
			l.awaitMore(20 + random.IntN(100))
			i := random.IntN(len(replicas))
			t.Logf("%s: %s", replicas[i].name, fault.name)
			fault.do(replicas[i], replicas[(i+1)%len(replicas)])
			for _, r := range replicas {
				r.awaitServes(l)
			}
		}
	}
	l.finishWork()
}

// holdsWriteLock reports whether PostgreSQL is waiting for this replica, which has the lock.
func (r *replica) holdsWriteLock(db *pgx.Conn) (holds bool) {
	check(r.t, db.QueryRow(r.t.Context(), `SELECT EXISTS (SELECT 1 FROM pg_locks JOIN pg_stat_activity USING (pid)
		WHERE locktype = 'advisory' AND granted AND wait_event_type = 'Client' AND application_name = $1 AND datname = current_database())`, r.name).Scan(&holds))
	return holds
}

func connect(t *testing.T, database string) *pgx.Conn {
	db := must(pgx.Connect(t.Context(), database))(t)
	t.Cleanup(func() { db.Close(context.Background()) })
	return db
}

func TestReplicaFrozenWithTheWriteLock(t *testing.T) {
	t.Parallel()
	database := newPostgres(t)
	replicas, processes := startReplicas(t, database)
	frozen, db := replicas[0], connect(t, database)
	l := startLoad(t, processes...)
	l.startWorkers()
	servertest.Eventually(t, "a freeze to catch the replica with the lock", func() bool {
		frozen.signal(syscall.SIGSTOP)
		// What it had already sent may still end its transaction.
		time.Sleep(100 * time.Millisecond)
		if frozen.holdsWriteLock(db) {
			return true
		}
		frozen.signal(syscall.SIGCONT)
		return false
	})
	replicas[1].awaitServes(l)
	replicas[2].awaitServes(l)
	l.awaitMore(50)
	frozen.signal(syscall.SIGCONT)
	frozen.awaitServes(l)
	l.finishWork()
}

// PostgreSQL does not count a client that stops between two statements of a batch as idle.
func TestReplicaCutOffInTheMiddleOfABatch(t *testing.T) {
	t.Parallel()
	database := newPostgres(t)
	replicas, _ := startReplicas(t, database)
	cutOff, other := replicas[0], replicas[1]
	cutOff.expect(http.StatusNoContent, cutOff.newEvent())
	const middle = "\t\t\t\t\t\t\t\t"
	e := cutOff.newEvent()
	e.Body = append(e.Body, middle...)
	hung := cutOff.poison(fmt.Sprintf(`{"type": "trap", "stream": "upstream", "attributes": {"text": %q, "hang": true}}`, middle)).(*trap)
	defer cutOff.cure()
	cutOff.expect(http.StatusServiceUnavailable, e)
	if hung.sprung.Load() == 0 {
		t.Fatal("the batch was not cut")
	}
	servertest.Eventually(t, "another replica to take the delivery", func() bool { return other.post(e) == http.StatusNoContent })
}
