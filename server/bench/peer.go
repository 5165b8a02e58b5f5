package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"time"

	"github.com/licensehook/licensehook/server/internal/kdpika"
)

// backEnd is where a peer keeps events.
type backEnd interface {
	// put returns when the event is synced, or is found to be a repeat.
	put(ctx context.Context, id string, body []byte) error
	inventory(ctx context.Context) (inventory, error)
}

type nothing struct{}

func (nothing) put(context.Context, string, []byte) error    { return nil }
func (nothing) inventory(context.Context) (inventory, error) { return inventory{}, nil }

const (
	peerVariable     = "BENCH_PEER"
	peerDataVariable = "BENCH_PEER_DATA"
	// Peers take their certificate from the same variables as licensehook.
	certVariable = "LICENSEHOOK_TLS_CERT_FILE"
	keyVariable  = "LICENSEHOOK_TLS_KEY_FILE"
	bodyLimit    = 1 << 20
)

// startPeer runs this program again, so that a peer is a process of its own as licensehook is.
func (b *bench) startPeer(key, data string, env ...string) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return b.startProcess(b.command(append([]string{peerVariable + "=" + key, peerDataVariable + "=" + data}, env...), self))
}

// servePeerIfAsked never returns in a process made by startPeer.
func servePeerIfAsked() {
	for _, c := range contenders {
		if c.key == os.Getenv(peerVariable) {
			log.Fatal(servePeer(c))
		}
	}
}

func servePeer(c *contender) error {
	// licensehook sets the same for itself.
	debug.SetGCPercent(300)
	store, err := c.open(context.Background(), os.Getenv(peerDataVariable))
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	routes.Handle("/", peerHandler(store))
	if vendor := os.Getenv(peerVendorVariable); vendor != "" {
		work := newPeerWork(vendor, os.Getenv(peerKeyVariable))
		routes.Handle("/done", work)
		if err := store.(consumer).consume(context.Background(), work.work); err != nil {
			return err
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	slog.New(slog.NewJSONHandler(os.Stderr, nil)).Info("serving", "ingress", "tcp://"+listener.Addr().String())
	server := &http.Server{Handler: routes}
	if cert := os.Getenv(certVariable); cert != "" {
		return server.ServeTLS(listener, cert, os.Getenv(keyVariable))
	}
	return server.Serve(listener)
}

// peerHandler makes licensehook's checks with licensehook's code. A GET takes stock.
func peerHandler(store backEnd) http.HandlerFunc {
	assumptions, secrets := kdpika.DefaultAssumptions(), []string{secret}
	deliver := func(r *http.Request) int {
		if r.ContentLength < 0 || r.ContentLength > bodyLimit {
			return http.StatusRequestEntityTooLarge
		}
		body := make([]byte, r.ContentLength)
		if _, err := io.ReadFull(r.Body, body); err != nil {
			return http.StatusBadRequest
		}
		_, signedAt, err := kdpika.Verify(r.Header.Get(kdpika.HeaderSignature), body, secrets)
		if err != nil || !kdpika.Fresh(signedAt, time.Now(), 300*time.Second) {
			return http.StatusUnauthorized
		}
		e, err := kdpika.ParseEnvelope(body, assumptions, 64)
		if err != nil || e.ID != r.Header.Get(kdpika.HeaderEventID) || e.Type != r.Header.Get(kdpika.HeaderEvent) ||
			e.Environment != kdpika.Sandbox || e.LicenseID == "" && kdpika.IsLicenseEvent(e.Type) {
			return http.StatusBadRequest
		}
		if err := store.put(context.Background(), e.ID, body); err != nil {
			log.Print(err)
			return http.StatusServiceUnavailable
		}
		return http.StatusNoContent
	}
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			w.WriteHeader(deliver(r))
		} else if stored, err := store.inventory(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		} else {
			_ = json.NewEncoder(w).Encode(stored)
		}
	}
}

func peerInventory(p *process, path string) (stored inventory, err error) {
	reply, err := http.Get("http://" + p.Ingress + path)
	if err != nil {
		return stored, err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != http.StatusOK {
		return stored, errors.Join(err, errors.New(string(text)))
	}
	return stored, json.Unmarshal(text, &stored)
}
