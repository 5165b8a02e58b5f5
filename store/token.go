package store

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Token is a bearer token, of which only the hash is kept. Its ID is when it was made.
type Token struct {
	ID                   int64
	Hash                 []byte
	Name, Role, Source   string
	queues               string
	ExpiresAt, RevokedAt Time
}

var tokens = newTable("tokens", 0, func(t *Token) []field {
	return []field{
		{"id", &t.ID}, {"hash", &t.Hash}, {"name", &t.Name}, {"role", &t.Role}, {"source", &t.Source},
		{"queues", &t.queues}, {"expires_at", &t.ExpiresAt}, {"revoked_at", &t.RevokedAt},
	}
})

// Queues are the only queues that the token may use, or none for all.
func (t *Token) Queues() []string { return strings.Fields(t.queues) }

func (t *Token) audit(action, note string) AuditEntry {
	return AuditEntry{Action: action, Source: t.Source, Target: strconv.FormatInt(t.ID, 10), Detail: fmt.Sprintf("%s (%s)", t.Name, t.Role), Note: note}
}

// NewToken describes a token to make.
type NewToken struct {
	Token
	Queues []string
	// Lifetime is 0 for a token that does not expire.
	Lifetime time.Duration
	// OnlyFirst makes nothing, and returns nil, if the database has ever had a token.
	OnlyFirst bool
	// Keep, if set, is called before the commit, so that a token is never stored and its secret lost.
	Keep func() error
}

// CreateToken stores a token.
func (s *Store) CreateToken(ctx context.Context, by Actor, n NewToken) (*Token, error) {
	return update(ctx, s, func(t *tx) (*Token, error) {
		if n.OnlyFirst && tokens.one(t.session, "TRUE LIMIT 1") != nil || t.err != nil {
			return nil, nil
		}
		if n.Keep != nil {
			if err := n.Keep(); err != nil {
				return nil, err
			}
		}
		token := n.Token
		token.ID, token.queues = t.newID(), strings.Join(n.Queues, " ")
		if n.Lifetime != 0 {
			token.ExpiresAt = t.now + n.Lifetime.Microseconds()
		}
		tokens.insert(t.session, &token)
		t.audit(by, token.audit("token.create", ""))
		return &token, nil
	})
}

// FindToken returns the token with this hash, whether or not it still works, or nil.
func (s *Store) FindToken(ctx context.Context, hash []byte) (*Token, error) {
	return read(ctx, s, func(q *session) (*Token, error) { return tokens.one(q, "hash = ?", hash), nil })
}

// ListTokens lists tokens, newest first.
func (s *Store) ListTokens(ctx context.Context, p Page) (List[Token], error) {
	return read(ctx, s, func(q *session) (List[Token], error) {
		return tokens.page(q, []stream{where("TRUE")}, p.span(), p.Size), nil
	})
}

// ExpireToken has a token stop working after a time. One that has expired stays so.
func (s *Store) ExpireToken(ctx context.Context, by Actor, id int64, after time.Duration, note string) (*Token, error) {
	return s.changeToken(ctx, by, id, "token.expire", note, func(token *Token, now Time) {
		if token.ExpiresAt == 0 || token.ExpiresAt > now {
			token.ExpiresAt = now + after.Microseconds()
		}
	})
}

// RevokeToken stops a token for good.
func (s *Store) RevokeToken(ctx context.Context, by Actor, id int64, note string) (*Token, error) {
	return s.changeToken(ctx, by, id, "token.revoke", note, func(token *Token, now Time) {
		if token.RevokedAt == 0 {
			token.RevokedAt = now
		}
	})
}

func (s *Store) changeToken(ctx context.Context, by Actor, id int64, action, note string, change func(*Token, Time)) (*Token, error) {
	return update(ctx, s, func(t *tx) (*Token, error) {
		token := tokens.one(t.session, "id = ?", id)
		if token == nil {
			return nil, refuse(ErrNotFound, "TOKEN_NOT_FOUND", "there is no token %d", id)
		}
		tokens.change(t.session, token, func() { change(token, t.now) })
		t.audit(by, token.audit(action, note))
		return token, nil
	})
}

// SignIn is a secret that stands for a token for a while: a console cookie, or a link's code.
type SignIn struct {
	Hash, TokenHash []byte
	Lifetime        time.Duration
	// Spends is the hash of the one-time code that this sign-in is exchanged for, if any.
	Spends []byte
	// Action names it in the audit log.
	Action string
}

// CreateSignIn stores a sign-in. It is refused if the code that it spends is already spent.
func (s *Store) CreateSignIn(ctx context.Context, by Actor, in SignIn) error {
	return s.write(ctx, func(t *tx) error {
		if in.Spends != nil {
			if t.signInToken(in.Spends) == nil {
				return refuse(ErrForbidden, "LINK_USED", "this sign-in link has been used")
			}
			t.exec("DELETE FROM sign_ins WHERE hash = ?", in.Spends)
		}
		t.exec("INSERT INTO sign_ins (hash, token_hash, expires_at) VALUES (?, ?, ?)", in.Hash, in.TokenHash, t.now+in.Lifetime.Microseconds())
		t.audit(by, AuditEntry{Action: in.Action, Source: by.Source})
		return nil
	})
}

func (q *session) signInToken(hash []byte) []byte {
	return value[[]byte](q, "SELECT token_hash FROM sign_ins WHERE hash = ? AND expires_at > ?", hash, q.now)
}

// FindSignIn returns the hash of the token that an unexpired sign-in stands for, or nil.
func (s *Store) FindSignIn(ctx context.Context, hash []byte) ([]byte, error) {
	return read(ctx, s, func(q *session) ([]byte, error) { return q.signInToken(hash), nil })
}

// DeleteSignIn ends a sign-in.
func (s *Store) DeleteSignIn(ctx context.Context, hash []byte) error {
	return s.write(ctx, func(t *tx) error {
		t.exec("DELETE FROM sign_ins WHERE hash = ?", hash)
		return nil
	})
}
