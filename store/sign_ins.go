package store

import (
	"cmp"
	"context"
	"time"

	"github.com/licensehook/licensehook/store/internal/admin"
	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/model"
)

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
func (s *Store) CreateSignIn(ctx context.Context, by model.Actor, in SignIn) error {
	return s.writer.Do(ctx, func(t *tx) error {
		var spend db.Statement
		if in.Spends != nil {
			if token, err := admin.SignedInAs(in.Spends, t.now).First(t.Session); err != nil || token == nil {
				return cmp.Or(err, model.Refuse(model.ErrForbidden, "LINK_USED", "this sign-in link has been used"))
			}
			spend = admin.RemoveSignIn(in.Spends)
		}
		if err := t.Run(spend, admin.AddSignIn(in.Hash, in.TokenHash, t.now.Add(in.Lifetime))); err != nil {
			return err
		}
		return t.audit(by, model.AuditEntry{Action: in.Action, Source: by.Source})
	})
}

// FindSignIn returns the hash of the token that an unexpired sign-in stands for, or nil.
func (s *Store) FindSignIn(ctx context.Context, hash []byte) ([]byte, error) {
	q := s.read(ctx)
	return admin.SignedInAs(hash, q.now).First(q.Session)
}

// DeleteSignIn ends a sign-in.
func (s *Store) DeleteSignIn(ctx context.Context, hash []byte) error {
	return s.write(ctx, admin.RemoveSignIn(hash))
}

// SignInPerson stores a single sign-on.
func (s *Store) SignInPerson(ctx context.Context, hash []byte, who model.Identity, role string, lifetime time.Duration) error {
	return s.writer.Do(ctx, func(t *tx) error {
		if err := t.Run(admin.AddSignIn(hash, hash, t.now.Add(lifetime)), admin.AddIdentity(hash, who)); err != nil {
			return err
		}
		return t.audit(model.Actor{Name: who.Name, Audited: true}, model.AuditEntry{Action: "console.sign_in", Detail: "by single sign-on, as " + role})
	})
}

// FindPerson returns who an unexpired single sign-on is for, or nil.
func (s *Store) FindPerson(ctx context.Context, hash []byte) (*model.Identity, error) {
	q := s.read(ctx)
	return admin.SignedInPerson(hash, q.now).First(q.Session)
}
