package api

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/internal/auth"
	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

const (
	// cookieMetadata carries a sign-in's secret to the gateway, which makes it a cookie. Empty, it ends the cookie.
	cookieMetadata = "licensehook-cookie"
	linkLifetime   = 15 * time.Minute
	maxLifetime    = 100 * 365 * 24 * time.Hour
)

func toToken(t *model.Token) *pb.Token {
	return &pb.Token{
		Id: t.ID, Name: t.Name, Role: roles.values[t.Role], Source: t.Source, Queues: t.Queues(),
		CreatedAt: timestamp(t.CreatedAt), ExpiresAt: timestamp(t.ExpiresAt), RevokedAt: timestamp(t.RevokedAt),
	}
}

func (a *API) GetCaller(ctx context.Context, _ *pb.GetCallerRequest) (*pb.Token, error) {
	return toToken(callerOf(ctx).Token), nil
}

func (a *API) SignIn(ctx context.Context, _ *pb.SignInRequest) (*pb.Token, error) {
	c := a.call(ctx)
	secret, hash := auth.NewSecret(auth.CookiePrefix)
	err := a.Store.CreateSignIn(ctx, c.Actor(), store.SignIn{Hash: hash, TokenHash: c.Hash, Lifetime: c.config.SignInLifetime, Spends: c.Link, Action: "console.sign_in"})
	if err != nil {
		return nil, err
	}
	return toToken(c.Token), grpc.SetHeader(ctx, metadata.Pairs(cookieMetadata, secret))
}

func (a *API) SignOut(ctx context.Context, _ *pb.SignOutRequest) (*pb.SignOutResponse, error) {
	if cookie := callerOf(ctx).Cookie; cookie != nil {
		if err := a.Store.DeleteSignIn(ctx, cookie); err != nil {
			return nil, err
		}
	}
	return &pb.SignOutResponse{}, grpc.SetHeader(ctx, metadata.Pairs(cookieMetadata, ""))
}

func (a *API) CreateSignInLink(ctx context.Context, _ *pb.CreateSignInLinkRequest) (*pb.CreateSignInLinkResponse, error) {
	c := a.call(ctx)
	code, hash := auth.NewSecret(auth.LinkPrefix)
	expires := a.Store.Now().Add(linkLifetime)
	err := a.Store.CreateSignIn(ctx, c.Actor(), store.SignIn{Hash: hash, TokenHash: c.Hash, Lifetime: linkLifetime, Action: "console.create_link"})
	if err != nil {
		return nil, err
	}
	// A fragment reaches no server's log.
	base := strings.TrimSuffix(cmp.Or(c.config.ConsoleURL, a.ConsoleURL), "/")
	return &pb.CreateSignInLinkResponse{Url: base + "/sign-in#code=" + code, ExpiresAt: timestamp(expires)}, nil
}

func (a *API) CreateToken(ctx context.Context, r *pb.CreateTokenRequest) (*pb.CreateTokenResponse, error) {
	c := a.call(ctx)
	secret, hash := auth.NewSecret(auth.TokenPrefix)
	token := store.NewToken{
		Token:  model.Token{Hash: hash, Name: c.required("name", r.Name), Role: c.required("role", roles.words[r.Role]), Source: c.sources(r.Source)},
		Queues: r.Queues,
	}
	if r.Lifetime != nil {
		token.Lifetime = c.duration("lifetime", r.Lifetime, time.Second, maxLifetime)
	}
	if token.Role == auth.Admin && r.Source != "" {
		c.fail(invalid("source", "an admin cannot be bound to a source, since it could make itself an unbound token"))
	}
	for _, queue := range r.Queues {
		if token.Role != auth.Worker {
			c.fail(invalid("queues", "only a worker can be bound to queues"))
		} else if c.config.Queues[queue] == nil {
			c.fail(invalid("queues", "there is no queue %q", queue))
		}
	}
	return answer(c, func() (*model.Token, error) { return a.Store.CreateToken(ctx, c.Actor(), token) },
		func(t *model.Token) *pb.CreateTokenResponse {
			return &pb.CreateTokenResponse{Token: toToken(t), Secret: secret}
		})
}

func (a *API) ListTokens(ctx context.Context, r *pb.ListTokensRequest) (*pb.ListTokensResponse, error) {
	c := a.call(ctx)
	page := c.page(r)
	uses, err := a.Store.Tallies(ctx, model.TallyToken)
	c.fail(err)
	lastUsed := map[string]model.Time{}
	for _, use := range uses {
		lastUsed[use.Subject] = use.LastAt
	}
	return answer(c, func() (store.List[model.Token], error) { return a.Store.ListTokens(ctx, page) },
		func(list store.List[model.Token]) *pb.ListTokensResponse {
			return &pb.ListTokensResponse{NextPageToken: pageToken(list.Next), Tokens: each(list.Records, func(t *model.Token) *pb.Token {
				token := toToken(t)
				token.LastUsedAt = timestamp(lastUsed[strconv.FormatInt(t.ID, 10)])
				return token
			})}
		})
}

func (a *API) ExpireToken(ctx context.Context, r *pb.ExpireTokenRequest) (*pb.Token, error) {
	c := a.call(ctx)
	after := c.duration("after", r.After, 0, maxLifetime)
	return answer(c, func() (*model.Token, error) { return a.Store.ExpireToken(ctx, c.Actor(), r.Id, after, r.Note) }, toToken)
}

func (a *API) RevokeToken(ctx context.Context, r *pb.RevokeTokenRequest) (*pb.Token, error) {
	c := a.call(ctx)
	return answer(c, func() (*model.Token, error) { return a.Store.RevokeToken(ctx, c.Actor(), r.Id, r.Note) }, toToken)
}

func (a *API) ListAudit(ctx context.Context, r *pb.ListAuditRequest) (*pb.ListAuditResponse, error) {
	c := a.call(ctx)
	filter, page := model.AuditFilter{Source: c.sources(r.Source), Actor: r.Actor, Action: r.Action, Target: r.Target}, c.page(r)
	return answer(c, func() (store.List[model.AuditEntry], error) { return a.Store.ListAudit(ctx, filter, page) },
		func(list store.List[model.AuditEntry]) *pb.ListAuditResponse {
			return &pb.ListAuditResponse{NextPageToken: pageToken(list.Next), Entries: each(list.Records, func(e *model.AuditEntry) *pb.AuditEntry {
				return &pb.AuditEntry{
					Id: e.ID, At: timestamp(e.At), Actor: e.Actor, TokenId: e.TokenID, Action: e.Action,
					Source: e.Source, Target: e.Target, Detail: e.Detail, Note: e.Note,
				}
			})}
		})
}
