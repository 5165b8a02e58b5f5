package api

import (
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

func (c *call) eventFilter(f interface {
	GetSource() string
	GetType() string
	GetLicenseId() string
	GetSince() *timestamppb.Timestamp
	GetUntil() *timestamppb.Timestamp
}) model.EventFilter {
	return model.EventFilter{Source: c.sources(f.GetSource()), Type: f.GetType(), LicenseID: f.GetLicenseId(), Since: timeOf(f.GetSince()), Until: timeOf(f.GetUntil())}
}

func (a *API) ListEvents(ctx context.Context, r *pb.ListEventsRequest) (*pb.ListEventsResponse, error) {
	c := a.call(ctx)
	filter, page := c.eventFilter(r), c.page(r)
	return answer(c, func() (store.List[model.Event], error) { return a.Store.ListEvents(ctx, filter, page) },
		func(list store.List[model.Event]) *pb.ListEventsResponse {
			return &pb.ListEventsResponse{Events: each(list.Records, toEvent), NextPageToken: pageToken(list.Next)}
		})
}

func (a *API) GetEvent(ctx context.Context, r *pb.GetEventRequest) (*pb.Event, error) {
	c := a.call(ctx)
	key := c.event(r)
	return answer(c, func() (*model.Event, error) { return a.Store.GetEvent(ctx, key) }, toEvent)
}

func (a *API) GetEventBody(ctx context.Context, r *pb.GetEventBodyRequest) (*pb.GetEventBodyResponse, error) {
	c := a.call(ctx)
	key := c.event(r)
	return answer(c, func() ([]byte, error) { return a.Store.EventBody(ctx, c.Actor(), key) },
		func(body []byte) *pb.GetEventBodyResponse { return &pb.GetEventBodyResponse{Body: body} })
}

func (a *API) EraseEventBody(ctx context.Context, r *pb.EraseEventBodyRequest) (*pb.EraseEventBodyResponse, error) {
	c := a.call(ctx)
	key, note := c.event(r), c.required("note", r.Note)
	return answer(c, func() (int64, error) { return a.Store.EraseEventBody(ctx, c.Actor(), key, note) },
		func(bodies int64) *pb.EraseEventBodyResponse { return &pb.EraseEventBodyResponse{Bodies: bodies} })
}
