package api

import (
	"cmp"
	"context"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/store/model"
)

func (a *API) GetLicense(ctx context.Context, r *pb.GetLicenseRequest) (*pb.License, error) {
	c := a.call(ctx)
	key := c.license(r)
	return answer(c, func() (*model.License, error) { return a.Store.GetLicense(ctx, key) }, c.toLicense)
}

func (a *API) ListLicenses(ctx context.Context, r *pb.ListLicensesRequest) (*pb.ListLicensesResponse, error) {
	c := a.call(ctx)
	source, condition, page := c.sources(r.Source), cmp.Or(conditions.words[r.Condition], model.AnyLicense), c.page(r)
	if c.err != nil {
		return nil, c.err
	}
	list, err := a.Store.ListLicenses(ctx, source, condition, page)
	if err != nil || !r.WithMappings {
		return &pb.ListLicensesResponse{Licenses: each(list.Records, c.toLicense), NextPageToken: pageToken(list.Next)}, err
	}
	holdings, err := a.Store.WithMappings(ctx, list.Records)
	return &pb.ListLicensesResponse{Licenses: each(holdings, c.toHolding), NextPageToken: pageToken(list.Next)}, err
}

func (a *API) Reconcile(ctx context.Context, r *pb.ReconcileRequest) (*pb.License, error) {
	c := a.call(ctx)
	key := c.license(r)
	return answer(c, func() (*model.License, error) { return a.Store.Reconcile(ctx, c.Actor(), key, a.Draining.Done()) }, c.toLicense)
}

func (a *API) ReconcileAll(ctx context.Context, r *pb.ReconcileAllRequest) (*pb.ReconcileProgress, error) {
	c := a.call(ctx)
	source := c.source(r.Source)
	return answer(c, func() (model.Sweep, error) { return a.Store.ReconcileAll(ctx, c.Actor(), source, r.Note) }, toProgress)
}

func (a *API) RetireLicense(ctx context.Context, r *pb.RetireLicenseRequest) (*pb.License, error) {
	c := a.call(ctx)
	key, note := c.license(r), c.required("note", r.Note)
	return answer(c, func() (*model.License, error) { return a.Store.Retire(ctx, c.Actor(), key, note) }, c.toLicense)
}

func (a *API) EraseLicense(ctx context.Context, r *pb.EraseLicenseRequest) (*pb.EraseLicenseResponse, error) {
	c := a.call(ctx)
	key, note := c.license(r), c.required("note", r.Note)
	return answer(c, func() (int64, error) { return a.Store.Erase(ctx, c.Actor(), key, note) },
		func(bodies int64) *pb.EraseLicenseResponse { return &pb.EraseLicenseResponse{Bodies: bodies} })
}
