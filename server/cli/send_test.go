package cli

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
)

func TestSend(t *testing.T) {
	d := newOperatorDesk(t)
	send := "send --url " + d.Sim.Endpoints()[0].URL
	secret := d.Sim.Endpoints()[0].Secret
	d.expect(exitUsage, send, "LICENSEHOOK_SECRET")
	t.Setenv("LICENSEHOOK_SECRET", "wrong")
	d.expect(exitUsage, send, "LICENSEHOOK_ENVIRONMENT")
	t.Setenv("LICENSEHOOK_ENVIRONMENT", "sandbox")
	d.expect(exitAuth, send, "401 Unauthorized: the secret")

	t.Setenv("LICENSEHOOK_SECRET", secret)
	d.expect(0, send, "204 No Content: accepted")
	d.expect(0, "work list", `ready +test.ping`)
	d.expect(0, send+" --license lic_1", "license.created")
	d.expect(0, send+" --event license.revoked", "accepted")
	d.expect(0, "events list", `license.revoked +lic_sample.*\n.*license.created +lic_1`)
	d.expect(exitRefused, send+" --environment live", "another environment")
	d.expect(exitNotFound, send+"-mistyped", "no endpoint")

	file := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(file, []byte(secret+"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("LICENSEHOOK_SECRET", "")
	t.Setenv("LICENSEHOOK_SECRET_FILE", file)
	d.stdin = "{ \"id\": \"evt_1\", \"event\": \"a.b\", \"environment\": \"sandbox\", \"n\": 9007199254740993, \"s\": \"\\/ 😀\" }\r\n"
	d.expect(0, send+" -", "Sent evt_1")
	if body, _ := d.run(0, "events", "body", "evt_1"); body != d.stdin {
		t.Errorf("the body arrived as %q", body)
	}
	d.expect(exitUsage, send+" - --license lic_1", "sent as it is")
	d.stdin += " "
	d.expect(exitRefused, send+" -", "202 Accepted: quarantined")

	redirect := httptest.NewServer(http.RedirectHandler(d.Sim.Endpoints()[0].URL, http.StatusTemporaryRedirect))
	defer redirect.Close()
	d.expect(exitRefused, "send --url "+redirect.URL, "307 Temporary Redirect: a redirect")
	d.await("events list", "events.#", "4")
}
