package api

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/licensehook/licensehook/server/internal/auth"
	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

// call reads a request's fields into what the store takes. It keeps the first
// problem in err, so that a handler asks for all its fields and then checks once.
type call struct {
	*auth.Caller
	config *config.Config
	err    error
}

func (a *API) call(ctx context.Context) *call {
	return &call{Caller: callerOf(ctx), config: a.Config()}
}

func (c *call) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *call) required(field, value string) string {
	if strings.TrimSpace(value) == "" {
		c.fail(invalid(field, "is required"))
	}
	return value
}

// sources is the one source that a list is limited to, or "" for all.
func (c *call) sources(asked string) string {
	switch {
	case asked == "":
		return c.Source
	case c.Source != "" && asked != c.Source:
		c.fail(forbidden("this token is bound to source %q", c.Source))
	case c.config.Sources[asked] == nil:
		c.fail(&model.Error{Kind: model.ErrNotFound, Reason: "SOURCE_NOT_FOUND", Message: "source: there is no " + strconv.Quote(asked) + ", only " + c.sourceNames()})
	}
	return asked
}

func (c *call) sourceNames() string {
	return strings.Join(slices.Sorted(maps.Keys(c.config.Sources)), ", ")
}

// source is the one source that a call is about.
func (c *call) source(asked string) string {
	if source := c.sources(cmp.Or(asked, c.Source)); source != "" {
		return source
	}
	if len(c.config.Sources) > 1 {
		c.fail(invalid("source", "is required, because this server has several: %s", c.sourceNames()))
	}
	return c.sourceNames()
}

func (c *call) license(r interface {
	GetSource() string
	GetLicenseId() string
}) model.Key {
	return model.Key{Source: c.source(r.GetSource()), ID: c.required("license_id", r.GetLicenseId())}
}

func (c *call) event(r interface {
	GetSource() string
	GetEventId() string
}) model.Key {
	return model.Key{Source: c.source(r.GetSource()), ID: c.required("event_id", r.GetEventId())}
}

func (c *call) page(r interface {
	GetPageSize() int32
	GetPageToken() string
}) store.Page {
	return store.Page{Size: c.count("page_size", r.GetPageSize(), 50), Before: c.position("page_token", r.GetPageToken())}
}

// position is the reverse of pageToken.
func (c *call) position(field, token string) int64 {
	digits, ours := strings.CutPrefix(token, "p")
	id, err := strconv.ParseInt(digits, 10, 64)
	if token != "" && (!ours || err != nil || id <= 0) {
		c.fail(invalid(field, "is not a token from an earlier reply"))
	}
	return id
}

func pageToken(next int64) string {
	if next == 0 {
		return ""
	}
	return "p" + strconv.FormatInt(next, 10)
}

func (c *call) count(field string, n int32, byDefault int) int {
	if n > maxListLength {
		c.fail(invalid(field, "is %d, and the limit is %d", n, maxListLength))
	}
	return cmp.Or(int(n), byDefault)
}

func (c *call) duration(field string, d *durationpb.Duration, least, most time.Duration) time.Duration {
	if d.AsDuration() < least || d.AsDuration() > most {
		c.fail(invalid(field, "must be from %gs to %.0fs", least.Seconds(), most.Seconds()))
	}
	return d.AsDuration()
}

func (c *call) leaseDuration(d *durationpb.Duration) time.Duration {
	if d == nil {
		return time.Minute
	}
	return c.duration("lease_duration", d, time.Second, 24*time.Hour)
}

// bulk needs a filter that says something, so that a mistake never means "everything".
func (c *call) bulk(filtered bool, r interface {
	GetDryRun() bool
	GetNote() string
}) store.Bulk {
	if !filtered {
		c.fail(invalid("filter", "must set at least one field"))
	}
	if !r.GetDryRun() {
		c.required("note", r.GetNote())
	}
	return store.Bulk{By: c.Actor(), Note: r.GetNote(), DryRun: r.GetDryRun()}
}

// detail is text that viewers may not see.
func (c *call) detail(text string) string {
	if !c.SeesDetails() {
		return ""
	}
	return text
}

// answer calls the store if the request was good, and converts what it gives.
func answer[S, R any](c *call, get func() (S, error), convert func(S) *R) (*R, error) {
	if c.err != nil {
		return nil, c.err
	}
	result, err := get()
	if err != nil {
		return nil, err
	}
	return convert(result), nil
}
