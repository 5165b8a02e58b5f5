package store_test

import (
	"errors"
	"testing"
	"time"

	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

func TestTokensAreFoundByHashAndEndedForGood(t *testing.T) {
	each(t, func(w *world) {
		hash := []byte{0, 1, 255}
		n := store.NewToken{Token: model.Token{Hash: hash, Name: "mailer", Role: "worker", Source: shop}, Queues: []string{"a", "b"}, Lifetime: day}
		n.Keep = func() error { return errors.New("the file cannot be written") }
		failsWith(w, failure(w.CreateToken(ctx, operator, n)), "cannot be written")
		is(w, "a token whose secret was not kept", must(w.FindToken(ctx, hash)), nil)

		n.Keep = nil
		id := must(w.CreateToken(ctx, operator, n)).ID
		token := must(w.FindToken(ctx, hash))
		is(w, "token", []any{token.ID, token.Source, token.Queues(), w.until(token.ExpiresAt)}, []any{id, shop, n.Queues, day})
		is(w, "expiry", w.until(must(w.ExpireToken(ctx, operator, id, time.Hour, "")).ExpiresAt), time.Hour)
		at := must(w.RevokeToken(ctx, operator, id, "")).RevokedAt
		is(w, "revoked at", at, w.now())
		must(w.RevokeToken(ctx, operator, id, ""))
		is(w, "revoked twice", only(must(w.ListTokens(ctx, store.Page{Size: 5})).Records).RevokedAt, at)
		refused(w, failure(w.RevokeToken(ctx, operator, 1, "")), "TOKEN_NOT_FOUND")
		is(w, "audit", len(everything(w.ListAudit, model.AuditFilter{Source: shop})), 4)
		n.Hash, n.OnlyFirst = []byte("another"), true
		is(w, "a second first token", must(w.CreateToken(ctx, operator, n)), nil)
	})
}

func TestALinkSignsInOnceAndSignInsEnd(t *testing.T) {
	each(t, func(w *world) {
		signIn := func(secret string, spends []byte) error {
			return w.CreateSignIn(ctx, operator, store.SignIn{Hash: []byte(secret), TokenHash: []byte("token"), Lifetime: time.Hour, Spends: spends})
		}
		find := func(secret string) string { return string(must(w.FindSignIn(ctx, []byte(secret)))) }
		check(signIn("link", nil))
		check(signIn("cookie", []byte("link")))
		refused(w, signIn("second cookie", []byte("link")), "LINK_USED")
		check(signIn("signed out", nil))
		check(w.DeleteSignIn(ctx, []byte("signed out")))
		is(w, "found", []string{find("link"), find("signed out"), find("cookie")}, []string{"", "", "token"})
		w.advance(time.Hour)
		is(w, "expired", find("cookie"), "")
	})
}
