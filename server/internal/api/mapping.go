package api

import (
	"context"
	"maps"
	"slices"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

const maxDoneEffects = 10

func (c *call) owner(r interface {
	GetOrderId() string
	GetLineId() string
	GetCustomerId() string
	GetNote() string
}) model.Owner {
	owner := model.Owner{OrderID: r.GetOrderId(), LineID: r.GetLineId(), CustomerID: r.GetCustomerId(), Note: r.GetNote()}
	if owner.OrderID == "" && owner.LineID != "" {
		c.fail(invalid("order_id", "is required with a line_id"))
	}
	if owner == (model.Owner{}) {
		c.fail(invalid("order_id", "is required, unless the mapping has a customer_id or a note"))
	}
	return owner
}

func (a *API) PutMapping(ctx context.Context, r *pb.PutMappingRequest) (*pb.Mapping, error) {
	c := a.call(ctx)
	key, owner, change := c.license(r), c.owner(r), store.MappingChange{Replace: r.Replace, LeaveOperations: r.LeaveOperations}
	change.Expected = timeOf(r.ExpectedUpdatedAt)
	return answer(c, func() (*model.Mapping, error) { return a.Store.PutMapping(ctx, c.Actor(), key, owner, change) }, c.toMapping)
}

func (a *API) GetMapping(ctx context.Context, r *pb.GetMappingRequest) (*pb.Mapping, error) {
	c := a.call(ctx)
	key := c.license(r)
	return answer(c, func() (*model.Mapping, error) { return a.Store.GetMapping(ctx, key) }, c.toMapping)
}

func (a *API) ListMappings(ctx context.Context, r *pb.ListMappingsRequest) (*pb.ListMappingsResponse, error) {
	c := a.call(ctx)
	filter, page := model.MappingFilter{Source: c.sources(r.Source), OrderID: r.OrderId, CustomerID: r.CustomerId}, c.page(r)
	return answer(c, func() (store.List[model.Mapping], error) { return a.Store.ListMappings(ctx, filter, page) },
		func(list store.List[model.Mapping]) *pb.ListMappingsResponse {
			return &pb.ListMappingsResponse{Mappings: each(list.Records, c.toMapping), NextPageToken: pageToken(list.Next)}
		})
}

func (a *API) DeleteMapping(ctx context.Context, r *pb.DeleteMappingRequest) (*pb.DeleteMappingResponse, error) {
	c := a.call(ctx)
	key := c.license(r)
	if c.err != nil {
		return nil, c.err
	}
	return &pb.DeleteMappingResponse{}, a.Store.DeleteMapping(ctx, c.Actor(), key, store.MappingChange{LeaveOperations: r.LeaveOperations, Expected: timeOf(r.ExpectedUpdatedAt)}, r.Note)
}

func (a *API) ImportMappings(ctx context.Context, r *pb.ImportMappingsRequest) (*pb.ImportMappingsResponse, error) {
	c := a.call(ctx)
	in := store.Import{
		Bulk: store.Bulk{By: c.Actor(), Note: r.Note, DryRun: r.DryRun}, Source: c.source(r.Source), Replace: r.Replace,
		DoneEffects: slices.Compact(slices.Sorted(slices.Values(r.DoneEffects))),
	}
	if len(r.Rows) == 0 {
		c.fail(invalid("rows", "is required"))
	}
	if len(in.DoneEffects) > maxDoneEffects || slices.Contains(in.DoneEffects, "") {
		c.fail(invalid("done_effects", "must be up to %d names, none of them empty", maxDoneEffects))
	}
	problems := map[int]string{}
	var good []int
	seen := map[string]bool{}
	for i, row := range r.Rows {
		check := &call{err: validate(row.ProtoReflect(), "")}
		mapping := model.Mapping{LicenseID: check.required("license_id", row.LicenseId), Owner: check.owner(row)}
		if seen[row.LicenseId] {
			check.fail(invalid("license_id", "%q is in an earlier row too", row.LicenseId))
		}
		if seen[row.LicenseId] = true; check.err != nil {
			// The good rows are still compared, so that one answer has every problem.
			problems[i], in.DryRun = check.err.Error(), true
		} else {
			in.Rows, good = append(in.Rows, mapping), append(good, i)
		}
	}
	return answer(c, func() (store.Imported, error) { return a.Store.ImportMappings(ctx, in) }, func(done store.Imported) *pb.ImportMappingsResponse {
		for i, message := range done.Problems {
			problems[good[i]] = message
		}
		return &pb.ImportMappingsResponse{
			Created: int32(done.Created), Unchanged: int32(done.Unchanged), Replaced: int32(done.Replaced),
			Problems: each(slices.Sorted(maps.Keys(problems)), func(row int) *pb.ImportProblem {
				return &pb.ImportProblem{Row: int32(row), Message: problems[row]}
			}),
		}
	})
}
