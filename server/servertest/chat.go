package servertest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// Chat stands in for a chat's webhook. Like the strictest of them, it takes one field and at most 2,000 characters.
type Chat struct {
	URL      string
	messages chan string
}

// NewChat starts one that stops with the test.
func NewChat(t testing.TB) *Chat {
	c := &Chat{messages: make(chan string, 1000)}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var message struct{ Text string }
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&message); err != nil || len([]rune(message.Text)) > 2000 {
			t.Errorf("a chat would refuse %q: %v", message.Text, err)
		}
		c.messages <- message.Text
	}))
	t.Cleanup(server.Close)
	c.URL = server.URL
	return c
}

// Await returns the next message that holds a text, and skips those before it.
func (c *Chat) Await(t testing.TB, text string) string {
	t.Helper()
	for timeout := time.After(time.Minute); ; {
		select {
		case message := <-c.messages:
			if strings.Contains(message, text) {
				return message
			}
		case <-timeout:
			t.Fatalf("no message said %q", text)
		}
	}
}
