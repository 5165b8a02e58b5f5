// Package auth decides who is calling and whether they may, in one place for gRPC, REST and metrics.
package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

// ErrUnauthenticated is the kind of error for a credential that is missing or does not work.
var ErrUnauthenticated = errors.New("unauthenticated")

// ErrUnknownToken is the answer to a token that was never made here.
var ErrUnknownToken = unauthenticated("TOKEN_INVALID", "this server knows no such token")

var errSignInEnded = unauthenticated("SIGN_IN_ENDED", "this sign-in has expired, or its link was used: sign in again")

// Every secret that we make says by its prefix what it is.
const (
	TokenPrefix  = "lht_"
	CookiePrefix = "lhs_"
	PersonPrefix = "lhp_"
	LinkPrefix   = "lhl_"
)

// NewSecret returns a random secret and the hash under which it is stored.
func NewSecret(prefix string) (secret string, hash []byte) {
	secret = prefix + rand.Text() + rand.Text()
	return secret, hashOf(secret)
}

func hashOf(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

// Caller is an authenticated token.
type Caller struct {
	*model.Token
	// Cookie or Link is the hash of the sign-in that stood for the token, if one did.
	Cookie, Link []byte
	// RequestKey is model.Actor's.
	RequestKey string
}

// Actor is the caller as the store knows it.
func (c *Caller) Actor() model.Actor {
	return model.Actor{
		Name: c.Name, TokenID: c.ID, Audited: c.Role != Worker, Source: c.Source, Queues: c.Queues(),
		AtConsole: c.Cookie != nil, RequestKey: c.RequestKey,
	}
}

// SeesDetails reports whether the caller may see customer details, results, notes and workers' error texts.
func (c *Caller) SeesDetails() bool { return c.Role != Viewer }

// Guard checks calls against the stored tokens. It asks for every call, so a revocation holds at once on every replica.
type Guard struct {
	Store  *store.Store
	Config func() *config.Config
	// PushHash is the hash of the token by which this process pushes. That token never leaves its memory.
	PushHash []byte

	// scrapers holds when each token that has read the metrics was last good, by its hash.
	scrapers sync.Map
}

// scraperMemory is how long into an outage of the database a token still reads the metrics.
const scraperMemory = 24 * time.Hour

// CheckMetrics is Check for /metrics, which matter most while the database is away. It then takes a token that it has seen.
func (g *Guard) CheckMetrics(ctx context.Context, authorization string) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	key := string(hashOf(authorization))
	_, err := g.Check(ctx, authorization, Metrics)
	switch lastGood, seen := g.scrapers.Load(key); {
	case err == nil:
		g.scrapers.Store(key, time.Now())
	case model.IsRefusal(err):
		g.scrapers.Delete(key)
	case seen && time.Since(lastGood.(time.Time)) < scraperMemory:
		return nil
	}
	return err
}

// Check returns the caller behind an Authorization header, if it may call the method.
func (g *Guard) Check(ctx context.Context, authorization, method string) (*Caller, error) {
	caller, err := g.identify(ctx, authorization)
	if err != nil {
		return nil, err
	}
	forbid := func(format string, args ...any) (*Caller, error) {
		return nil, &model.Error{Kind: model.ErrForbidden, Reason: "NOT_ALLOWED", Message: fmt.Sprintf(format, args...)}
	}
	switch name := path.Base(method); {
	case caller.Link != nil && method != pb.AccessService_SignIn_FullMethodName:
		return nil, unauthenticated("TOKEN_INVALID", "a sign-in link's code is good only for signing in")
	case !slices.Contains(policy[method], caller.Role):
		return forbid("%s needs a token with one of the roles %s, and this one is a %s's", name, strings.Join(policy[method], ", "), caller.Role)
	case caller.Source != "" && slices.Contains(acrossSources, method):
		return forbid("%s concerns every source, and this token is bound to %q", name, caller.Source)
	case caller.Cookie != nil && slices.Contains(renewing, method):
		return forbid("%s needs a token, not a console sign-in", name)
	}
	return caller, nil
}

func unauthenticated(reason, message string) error {
	return &model.Error{Kind: ErrUnauthenticated, Reason: reason, Message: message}
}

func (g *Guard) identify(ctx context.Context, authorization string) (caller *Caller, err error) {
	scheme, secret, _ := strings.Cut(authorization, " ")
	if secret = strings.TrimSpace(secret); !strings.EqualFold(scheme, "Bearer") || secret == "" {
		return nil, unauthenticated("TOKEN_MISSING", "send a token as the header Authorization: Bearer <token>")
	}
	caller, hash := &Caller{}, hashOf(secret)
	if subtle.ConstantTimeCompare(hash, g.PushHash) == 1 {
		return &Caller{Token: &model.Token{Name: "push", Role: Worker}}, nil
	}
	if caller.Token = g.configured(hash); caller.Token != nil {
		return caller, nil
	}
	if strings.HasPrefix(secret, PersonPrefix) {
		return g.identifyPerson(ctx, hash)
	}
	if strings.HasPrefix(secret, CookiePrefix) {
		caller.Cookie = hash
	} else if strings.HasPrefix(secret, LinkPrefix) {
		caller.Link = hash
	}
	if caller.Cookie != nil || caller.Link != nil {
		if hash, err = g.Store.FindSignIn(ctx, hash); err != nil {
			return nil, err
		} else if hash == nil {
			return nil, errSignInEnded
		}
		if caller.Token = g.configured(hash); caller.Token != nil {
			return caller, nil
		}
	}
	switch caller.Token, err = g.Store.FindToken(ctx, hash); {
	case err != nil:
		return nil, err
	case caller.Token == nil:
		return nil, ErrUnknownToken
	case caller.RevokedAt != 0:
		return nil, unauthenticated("TOKEN_REVOKED", "this token was revoked: ask an admin for a new one")
	case caller.ExpiresAt != 0 && caller.ExpiresAt <= g.Store.Now():
		return nil, unauthenticated("TOKEN_EXPIRED", "this token has expired: ask an admin for a new one")
	}
	g.Store.Tally(model.Tally{Kind: model.TallyToken, Subject: strconv.FormatInt(caller.ID, 10)})
	return caller, nil
}

// identifyPerson works out the role at each call, so that taking someone off a list holds at once.
func (g *Guard) identifyPerson(ctx context.Context, hash []byte) (*Caller, error) {
	who, err := g.Store.FindPerson(ctx, hash)
	if err != nil || who == nil {
		return nil, cmp.Or(err, errSignInEnded)
	}
	role := RoleOf(g.Config().OIDC, strings.Split(who.Memberships, "\n"))
	if role == "" {
		return nil, errSignInEnded
	}
	return &Caller{Token: &model.Token{Name: who.Name, Role: role}, Cookie: hash}, nil
}

// RoleOf returns the strongest role whose list has one of the memberships, or "".
func RoleOf(settings config.OIDC, memberships []string) string {
	lists := map[string][]string{Admin: settings.Admins, Operator: settings.Operators, Support: settings.Support, Viewer: settings.Viewers}
	for _, role := range []string{Admin, Operator, Support, Viewer} {
		if slices.ContainsFunc(lists[role], func(entry string) bool { return slices.Contains(memberships, config.Membership(entry)) }) {
			return role
		}
	}
	return ""
}

// configured returns the configuration's admin token if it has this hash. It is never stored, so removing it ends it.
func (g *Guard) configured(hash []byte) *model.Token {
	secret := string(g.Config().AdminToken)
	if secret == "" || subtle.ConstantTimeCompare(hash, hashOf(secret)) != 1 {
		return nil
	}
	return &model.Token{Name: "configured admin", Role: Admin, Hash: hash}
}
