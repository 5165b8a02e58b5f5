package store

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/license"
	"github.com/licensehook/licensehook/store/model"
)

// maxHoldings bounds the licenses of one customer, all of which are read to answer for them.
const maxHoldings = 5000

// Holdings returns a person's licenses, oldest first.
func (s *Store) Holdings(ctx context.Context, person model.Person) (model.Holdings, error) {
	return s.read(ctx).holdings(person)
}

func (q *session) holdings(person model.Person) (all model.Holdings, err error) {
	if person.Email != "" {
		var list List[model.License]
		list, err = q.listLicenses([]db.Stretch{license.OfEmail(strings.ToLower(person.Email)).Only("source", person.Source)}, Page{Size: maxHoldings + 1})
		if slices.Reverse(list.Records); err == nil {
			all, err = q.withMappings(list.Records)
		}
	} else {
		all, err = q.mappedTo(person)
	}
	if len(all) > maxHoldings {
		return nil, model.Refuse(model.ErrRefused, "TOO_MANY_LICENSES", "this customer has over %d licenses: list their mappings instead", maxHoldings)
	}
	return all, err
}

func (q *session) mappedTo(person model.Person) (model.Holdings, error) {
	mappings, err := license.OfCustomer(person.Source, person.CustomerID, maxHoldings+1).All(q.Session)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(mappings, func(a, b *model.Mapping) int { return cmp.Compare(a.ID, b.ID) })
	licenses, err := q.licensesNamed(each(mappings, func(m *model.Mapping) string { return m.LicenseID })...)
	return each(mappings, func(m *model.Mapping) model.Holding { return model.Holding{License: licenses[m.Key()], Mapping: m} }), err
}

// WithMappings adds each license's mapping.
func (s *Store) WithMappings(ctx context.Context, licenses []*model.License) (model.Holdings, error) {
	return s.read(ctx).withMappings(licenses)
}

func (q *session) withMappings(licenses []*model.License) (model.Holdings, error) {
	mappings, err := q.mappingsOf(each(licenses, func(l *model.License) string { return l.LicenseID })...)
	return each(licenses, func(l *model.License) model.Holding { return model.Holding{License: l, Mapping: mappings[l.Key()]} }), err
}
