package api

import (
	"context"
	"strings"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

func (c *call) person(source, id string, byEmail bool) model.Person {
	if c.required("customer_id", id); byEmail {
		return model.Person{Source: c.source(source), Email: id}
	}
	return model.Person{Source: c.source(source), CustomerID: id}
}

func (c *call) toHolding(h model.Holding) *pb.License {
	view := c.toLicense(h.License)
	view.Mapping = c.toMapping(h.Mapping)
	return view
}

func (a *API) GetCustomer(ctx context.Context, r *pb.GetCustomerRequest) (*pb.CustomerAccess, error) {
	c := a.call(ctx)
	person := c.person(r.Source, r.CustomerId, false)
	return answer(c, func() (model.Holdings, error) { return a.Store.Holdings(ctx, person) }, func(all model.Holdings) *pb.CustomerAccess {
		all = all.OfProduct(r.ProductId)
		return &pb.CustomerAccess{
			Source: person.Source, CustomerId: person.CustomerID, Licenses: each(all, c.toHolding),
			Access: accesses.values[all.Access((*model.License).Access)], LastKnownAccess: accesses.values[all.Access((*model.License).LastKnownAccess)],
		}
	})
}

func (a *API) GetCustomerTimeline(ctx context.Context, r *pb.GetCustomerTimelineRequest) (*pb.GetTimelineResponse, error) {
	c := a.call(ctx)
	person, page := c.person(r.Source, r.CustomerId, false), c.page(r)
	return answer(c, func() (store.List[store.Moment], error) { return a.Store.TimelineOf(ctx, person, page) }, c.toTimeline)
}

func (a *API) ExportCustomer(ctx context.Context, r *pb.ExportCustomerRequest) (*pb.CustomerExport, error) {
	c := a.call(ctx)
	person := c.person(r.Source, r.CustomerId, r.ByEmail)
	return answer(c, func() (*store.Export, error) { return a.Store.ExportPerson(ctx, c.Actor(), person, r.Note) }, func(x *store.Export) *pb.CustomerExport {
		text := func(id int64) string { return strings.ToValidUTF8(string(x.Bodies[id]), "\uFFFD") }
		return &pb.CustomerExport{
			ExportedAt: timestamp(a.Store.Now()), Licenses: each(x.Holdings, c.toHolding),
			Events: each(x.Events, func(e *model.Event) *pb.ExportedEvent { return &pb.ExportedEvent{Event: toEvent(e), Body: text(e.ID)} }),
			Quarantine: each(x.Entries, func(e *model.Entry) *pb.ExportedEntry {
				return &pb.ExportedEntry{Entry: c.toEntry(e), Body: text(e.ID)}
			}),
			WorkItems: each(x.Items, c.toItem), Operations: each(x.Operations, c.toOperation),
		}
	})
}

func (a *API) EraseCustomer(ctx context.Context, r *pb.EraseCustomerRequest) (*pb.EraseCustomerResponse, error) {
	c := a.call(ctx)
	person, note := c.person(r.Source, r.CustomerId, r.ByEmail), c.required("note", r.Note)
	if c.err != nil {
		return nil, c.err
	}
	erased, bodies, err := a.Store.ErasePerson(ctx, c.Actor(), person, note)
	return &pb.EraseCustomerResponse{LicenseIds: each(erased, func(h model.Holding) string { return h.LicenseID }), Bodies: bodies}, err
}
