package store

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/licensehook/licensehook/store/internal/admin"
	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/model"
)

// NewToken describes a token to make.
type NewToken struct {
	model.Token
	Queues []string
	// Lifetime is 0 for a token that does not expire.
	Lifetime time.Duration
	// OnlyFirst makes nothing, and returns nil, if the database has ever had a token.
	OnlyFirst bool
	// Keep, if set, is called before the commit, so that a token is never stored and its secret lost.
	Keep func() error
}

func auditOfToken(token *model.Token, action, note string) model.AuditEntry {
	return model.AuditEntry{
		Action: action, Source: token.Source, Target: strconv.FormatInt(token.ID, 10), Detail: fmt.Sprintf("%s (%s)", token.Name, token.Role), Note: note,
		TargetName: token.Name,
	}
}

// CreateToken stores a token.
func (s *Store) CreateToken(ctx context.Context, by model.Actor, n NewToken) (*model.Token, error) {
	return update(ctx, s, func(t *tx) (*model.Token, error) {
		if earlier, err := t.oldest(1, admin.AllTokens()); err != nil || n.OnlyFirst && len(earlier) > 0 {
			return nil, err
		}
		if err := t.refuseRepeat(by); err != nil {
			return nil, err
		}
		if n.Keep != nil {
			if err := n.Keep(); err != nil {
				return nil, err
			}
		}
		token := n.Token
		token.ID, token.CreatedAt, token.QueueNames = t.newID(), t.now, strings.Join(n.Queues, " ")
		if n.Lifetime != 0 {
			token.ExpiresAt = t.now.Add(n.Lifetime)
		}
		if err := t.Run(admin.AddToken(&token)); err != nil {
			return nil, err
		}
		return &token, t.audit(by, auditOfToken(&token, "token.create", ""))
	})
}

// FindToken returns the token with this hash, whether or not it still works, or nil.
func (s *Store) FindToken(ctx context.Context, hash []byte) (*model.Token, error) {
	return admin.TokenWithHash(hash).First(s.read(ctx).Session)
}

// ListTokens lists tokens, newest first.
func (s *Store) ListTokens(ctx context.Context, p Page) (List[model.Token], error) {
	return page(s.read(ctx), []db.Stretch{admin.AllTokens()}, p, admin.Tokens, func(t *model.Token) int64 { return t.ID })
}

// ExpireToken has a token stop working after a time. One that has expired stays so.
func (s *Store) ExpireToken(ctx context.Context, by model.Actor, id int64, after time.Duration, note string) (*model.Token, error) {
	return s.changeToken(ctx, by, id, "token.expire", note, func(token *model.Token, now model.Time) {
		if token.ExpiresAt == 0 || token.ExpiresAt > now {
			token.ExpiresAt = now.Add(after)
		}
	})
}

// RevokeToken stops a token for good.
func (s *Store) RevokeToken(ctx context.Context, by model.Actor, id int64, note string) (*model.Token, error) {
	return s.changeToken(ctx, by, id, "token.revoke", note, func(token *model.Token, now model.Time) {
		token.RevokedAt = cmp.Or(token.RevokedAt, now)
	})
}

func (s *Store) changeToken(ctx context.Context, by model.Actor, id int64, action, note string, change func(*model.Token, model.Time)) (*model.Token, error) {
	return update(ctx, s, func(t *tx) (*model.Token, error) {
		token, err := admin.Tokens([]int64{id}).First(t.Session)
		if err != nil || token == nil {
			return nil, cmp.Or(err, model.Refuse(model.ErrNotFound, "TOKEN_NOT_FOUND", "there is no token %d", id))
		}
		before := *token
		if change(token, t.now); before.RevokedAt != 0 || before.ExpiresAt == token.ExpiresAt && token.RevokedAt == 0 {
			if err := by.AlreadySo("the token has already stopped working"); err != nil {
				return nil, err
			}
		}
		if err := t.Run(admin.SaveToken(token)); err != nil {
			return nil, err
		}
		return token, t.audit(by, auditOfToken(token, action, note))
	})
}
