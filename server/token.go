package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/licensehook/licensehook/server/internal/auth"
	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

// ensureAdminToken makes the first token, unless the configuration has one.
func (s *Server) ensureAdminToken(ctx context.Context, cfg *config.Config) error {
	if s.adminToken = string(cfg.AdminToken); s.adminToken != "" {
		return nil
	}
	secret, hash := auth.NewSecret(auth.TokenPrefix)
	made, err := s.store.CreateToken(ctx, model.Actor{Name: "first start", Audited: true}, store.NewToken{
		Token: model.Token{Hash: hash, Name: "admin", Role: auth.Admin}, OnlyFirst: true,
		Keep: func() error { return writePrivate(cfg.AdminTokenPath, secret+"\n") },
	})
	if err != nil {
		return fmt.Errorf("making the first admin token (set admin_token_path, or LICENSEHOOK_ADMIN_TOKEN): %w", err)
	}
	if made != nil {
		s.adminToken = secret
		s.log.Info("made the first admin token", "file", cfg.AdminTokenPath)
	}
	return nil
}

// writePrivate replaces a file with one that only its owner reads.
func writePrivate(path, text string) error {
	f, err := os.CreateTemp(filepath.Dir(path), ".admin-token-*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.WriteString(text)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}

// RecoverAdminToken makes a new admin token for someone who can open the database.
func RecoverAdminToken(ctx context.Context, st *store.Store) (string, error) {
	secret, hash := auth.NewSecret(auth.TokenPrefix)
	_, err := st.CreateToken(ctx, model.Actor{Name: "tokens recover", Audited: true},
		store.NewToken{Token: model.Token{Hash: hash, Name: "recovered admin", Role: auth.Admin}})
	return secret, err
}
