package store

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/inbox"
	"github.com/licensehook/licensehook/store/internal/license"
	"github.com/licensehook/licensehook/store/model"
)

// Hit is a record that a search found, and the field that matched.
type Hit struct{ Kind, Source, ID, Matched string }

var hitsOfEachKind = Page{Size: 50}

// Search looks up an exact ID, and if emails is set also an email address in any letter case.
func (s *Store) Search(ctx context.Context, source, text string, emails bool) ([]Hit, error) {
	found := &search{session: s.read(ctx), source: source}
	steps := []func(string) error{found.events, found.licenses, found.mappings, found.vendorsCustomers, found.operations, found.entries}
	if emails {
		steps = append(steps, found.emails)
	}
	for _, step := range steps {
		if err := step(text); err != nil {
			return nil, err
		}
	}
	return found.hits, nil
}

type search struct {
	*session
	source string
	hits   []Hit
}

func (s *search) add(kind, source, id, matched string) {
	known := slices.ContainsFunc(s.hits, func(h Hit) bool { return h.Kind == kind && h.Source == source && h.ID == id })
	if !known && model.Matches(s.source, source) {
		s.hits = append(s.hits, Hit{kind, source, id, matched})
	}
}

func (s *search) events(text string) error {
	events, err := inbox.EventsNamed(text).All(s.Session)
	for _, e := range events {
		s.add("event", e.Source, text, "event_id")
	}
	return err
}

func (s *search) licenses(text string) error {
	licenses, err := license.Named(text).All(s.Session)
	for _, l := range licenses {
		s.add("license", l.Source, text, "license_id")
	}
	return err
}

func (s *search) mappings(text string) error {
	for _, f := range []model.MappingFilter{{Source: s.source, OrderID: text}, {Source: s.source, CustomerID: text}} {
		list, err := s.listMappings(f, hitsOfEachKind)
		if err != nil {
			return err
		}
		for _, m := range list.Records {
			if f.OrderID != "" {
				s.add("license", m.Source, m.LicenseID, "order_id")
			} else {
				s.add("license", m.Source, m.LicenseID, "customer_id")
			}
		}
	}
	return nil
}

func (s *search) vendorsCustomers(text string) error {
	return s.views(license.OfVendorsCustomer(text), "customer_id")
}

func (s *search) emails(text string) error {
	return s.views(license.OfEmail(strings.ToLower(text)), "email")
}

func (s *search) views(stretch db.Stretch, matched string) error {
	list, err := s.listLicenses([]db.Stretch{stretch.Only("source", s.source)}, hitsOfEachKind)
	for _, l := range list.Records {
		s.add("license", l.Source, l.LicenseID, matched)
	}
	return err
}

func (s *search) operations(text string) error {
	list, err := s.listOperations(model.OperationFilter{Source: s.source, OrderID: text}, hitsOfEachKind)
	for _, op := range list.Records {
		// One with a license is on that license's timeline.
		if op.LicenseID == "" {
			s.add("operation", op.Source, strconv.FormatInt(op.ID, 10), "order_id")
		}
	}
	return err
}

func (s *search) entries(text string) error {
	for _, f := range []model.QuarantineFilter{{EventID: text}, {LicenseID: text}} {
		f.Source, f.State = s.source, model.EntryOpen
		list, err := s.listEntries(f, hitsOfEachKind)
		if err != nil {
			return err
		}
		for _, e := range list.Records {
			if f.EventID != "" {
				s.add("quarantine", e.Source, strconv.FormatInt(e.ID, 10), "event_id")
			} else {
				s.add("quarantine", e.Source, strconv.FormatInt(e.ID, 10), "license_id")
			}
		}
	}
	return nil
}
