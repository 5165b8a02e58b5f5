package api

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/internal/ingress"
	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

func (c *call) quarantineFilter(f interface {
	GetSource() string
	GetState() pb.QuarantineState
	GetReason() pb.QuarantineReason
	GetEventId() string
	GetLicenseId() string
}) model.QuarantineFilter {
	return model.QuarantineFilter{
		Source: c.sources(f.GetSource()), State: cmp.Or(entryStates.words[f.GetState()], model.EntryOpen),
		Reason: reasons.words[f.GetReason()], EventID: f.GetEventId(), LicenseID: f.GetLicenseId(),
	}
}

func (a *API) ListQuarantine(ctx context.Context, r *pb.ListQuarantineRequest) (*pb.ListQuarantineResponse, error) {
	c := a.call(ctx)
	filter, page := c.quarantineFilter(r), c.page(r)
	return answer(c, func() (store.List[model.Entry], error) { return a.Store.ListQuarantine(ctx, filter, page) },
		func(list store.List[model.Entry]) *pb.ListQuarantineResponse {
			return &pb.ListQuarantineResponse{
				Entries: each(list.Records, c.toEntry), NextPageToken: pageToken(list.Next), CanReleaseAll: model.CanReleaseReason(filter.Reason),
			}
		})
}

func (a *API) GetQuarantineEntry(ctx context.Context, r *pb.GetQuarantineEntryRequest) (*pb.QuarantineEntry, error) {
	c := a.call(ctx)
	return answer(c, func() (*model.Entry, error) { return a.Store.GetEntry(ctx, c.Actor(), r.Id) }, c.toEntry)
}

func (a *API) GetQuarantineBody(ctx context.Context, r *pb.GetQuarantineBodyRequest) (*pb.GetQuarantineBodyResponse, error) {
	c := a.call(ctx)
	return answer(c, func() ([]byte, error) { return a.Store.EntryBody(ctx, c.Actor(), r.Id) },
		func(body []byte) *pb.GetQuarantineBodyResponse { return &pb.GetQuarantineBodyResponse{Body: body} })
}

func (a *API) ReleaseQuarantine(ctx context.Context, r *pb.ReleaseQuarantineRequest) (*pb.QuarantineEntry, error) {
	c := a.call(ctx)
	return answer(c, func() (*model.Entry, error) {
		return a.Store.Release(ctx, c.Actor(), r.Id, entryStates.words[r.ExpectedState], r.Note, ingress.Recheck(c.config))
	}, c.toEntry)
}

func (a *API) DismissQuarantine(ctx context.Context, r *pb.DismissQuarantineRequest) (*pb.QuarantineEntry, error) {
	c := a.call(ctx)
	return answer(c, func() (*model.Entry, error) { return a.Store.Dismiss(ctx, c.Actor(), r.Id, r.Note) }, c.toEntry)
}

func (c *call) bulkEntries(r interface {
	GetFilter() *pb.QuarantineFilter
	GetDryRun() bool
	GetNote() string
}, states ...model.EntryState) (store.Bulk, model.QuarantineFilter) {
	bulk, filter := c.bulk(proto.Size(r.GetFilter()) > 0, r), c.quarantineFilter(r.GetFilter())
	if !slices.Contains(states, filter.State) {
		c.fail(invalid("filter.state", "only open entries can be dismissed in bulk, and only open or dismissed ones released"))
	}
	return bulk, filter
}

func (a *API) BulkReleaseQuarantine(ctx context.Context, r *pb.BulkReleaseQuarantineRequest) (*pb.BulkResult, error) {
	c := a.call(ctx)
	bulk, filter := c.bulkEntries(r, model.EntryOpen, model.EntryDismissed)
	return answer(c, func() (store.BulkResult, error) {
		return a.Store.BulkRelease(ctx, bulk, filter, ingress.Recheck(c.config))
	}, toBulkResult)
}

func (a *API) BulkDismissQuarantine(ctx context.Context, r *pb.BulkDismissQuarantineRequest) (*pb.BulkResult, error) {
	c := a.call(ctx)
	bulk, filter := c.bulkEntries(r, model.EntryOpen)
	return answer(c, func() (store.BulkResult, error) { return a.Store.BulkDismiss(ctx, bulk, filter) }, toBulkResult)
}

func (a *API) EraseQuarantineBody(ctx context.Context, r *pb.EraseQuarantineBodyRequest) (*pb.EraseQuarantineBodyResponse, error) {
	c := a.call(ctx)
	note := c.required("note", r.Note)
	return answer(c, func() (int64, error) { return a.Store.EraseEntryBody(ctx, c.Actor(), r.Id, note) },
		func(bodies int64) *pb.EraseQuarantineBodyResponse {
			return &pb.EraseQuarantineBodyResponse{Bodies: bodies}
		})
}
