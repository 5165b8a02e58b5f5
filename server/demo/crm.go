package demo

import (
	"crypto/rand"
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/tidwall/gjson"

	"github.com/licensehook/licensehook/server/internal/config"
)

const crmQueue = "crm"

// crm stands for a web app that can only offer a URL. The server pushes to it.
type crm struct {
	*httptest.Server
	key   []byte
	mu    sync.Mutex
	seats map[string]seat
}

func startCRM() *crm {
	c := &crm{key: []byte(rand.Text()), seats: map[string]seat{}}
	c.Server = httptest.NewServer(c)
	return c
}

func (c *crm) queue() *config.Queue {
	queue := config.DefaultQueue()
	queue.Push.URL, queue.Push.Secret = config.Secret(c.URL), config.Secret("whsec_"+base64.StdEncoding.EncodeToString(c.key))
	return queue
}

func (c *crm) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a body that is cut short fails its signature
	verifier, err := standardwebhooks.NewWebhookRaw(c.key)
	if err != nil || verifier.Verify(body, r.Header) != nil {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	license := gjson.GetBytes(body, "license")
	id, access, version := license.Get("license_id").Str, license.Get("access").Str, license.Get("version").Int()
	c.mu.Lock()
	defer c.mu.Unlock()
	if access != "ACCESS_UNKNOWN" && version > c.seats[id].version {
		c.seats[id] = seat{access == "ACCESS_GRANTED", version}
	}
	w.WriteHeader(http.StatusNoContent)
}

func (c *crm) seat(licenseID string) seat {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.seats[licenseID]
}
