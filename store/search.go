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
type Hit struct {
	Kind, Source, ID, Matched string
	// CustomerID is from a license's mapping.
	CustomerID string
	// row is the ID of the record that matched, or 0 if the text is the hit's own ID.
	row int64
}

const hitsOfEachKind = 50

// Search looks up an exact ID, and if emails is set also an email address in any letter case. before is the last page's Next.
func (s *Store) Search(ctx context.Context, source, text string, emails bool, before int64) (list List[Hit], err error) {
	found := &search{session: s.read(ctx), source: source, page: Page{hitsOfEachKind, before}}
	steps := []func(string) error{found.mappings, found.vendorsCustomers, found.operations, found.entries}
	if before == 0 {
		steps = slices.Insert(steps, 0, found.events, found.licenses)
	}
	if emails {
		steps = append(steps, found.emails)
	}
	for _, step := range steps {
		if err := step(text); err != nil {
			return list, err
		}
	}
	mappings, err := found.mappingsOf(each(found.hits, func(h *Hit) string { return h.ID })...)
	for _, h := range found.hits {
		if m := mappings[model.Key{Source: h.Source, ID: h.ID}]; m != nil && h.Kind == "license" {
			h.CustomerID = m.CustomerID
		}
		// The page ends where the first of its kinds was cut, so that the next one misses nothing.
		known := slices.ContainsFunc(list.Records, func(other *Hit) bool { return other.Kind == h.Kind && other.Source == h.Source && other.ID == h.ID })
		if !known && (h.row == 0 || h.row >= found.next) {
			list.Records = append(list.Records, h)
		}
	}
	list.Next = found.next
	return list, err
}

type search struct {
	*session
	source string
	page   Page
	hits   []*Hit
	next   int64
}

func (s *search) add(row int64, kind, source, id, matched string) {
	if model.Matches(s.source, source) {
		s.hits = append(s.hits, &Hit{Kind: kind, Source: source, ID: id, Matched: matched, row: row})
	}
}

func (s *search) events(text string) error {
	events, err := inbox.EventsNamed(text).All(s.Session)
	for _, e := range events {
		s.add(0, "event", e.Source, text, "event_id")
	}
	return err
}

func (s *search) licenses(text string) error {
	licenses, err := license.Named(text).All(s.Session)
	for _, l := range licenses {
		s.add(0, "license", l.Source, text, "license_id")
	}
	return err
}

func (s *search) mappings(text string) error {
	for _, f := range []model.MappingFilter{{Source: s.source, OrderID: text}, {Source: s.source, CustomerID: text}} {
		list, err := s.listMappings(f, s.page)
		if err != nil {
			return err
		}
		s.next = max(s.next, list.Next)
		for _, m := range list.Records {
			if f.OrderID != "" {
				s.add(m.ID, "license", m.Source, m.LicenseID, "order_id")
			} else {
				s.add(m.ID, "license", m.Source, m.LicenseID, "customer_id")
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
	list, err := s.listLicenses([]db.Stretch{stretch.Only("source", s.source)}, s.page)
	s.next = max(s.next, list.Next)
	for _, l := range list.Records {
		s.add(l.ID, "license", l.Source, l.LicenseID, matched)
	}
	return err
}

func (s *search) operations(text string) error {
	list, err := s.listOperations(model.OperationFilter{Source: s.source, OrderID: text}, s.page)
	s.next = max(s.next, list.Next)
	for _, op := range list.Records {
		// One with a license is on that license's timeline.
		if op.LicenseID == "" {
			s.add(op.ID, "operation", op.Source, strconv.FormatInt(op.ID, 10), "order_id")
		}
	}
	return err
}

func (s *search) entries(text string) error {
	for _, f := range []model.QuarantineFilter{{EventID: text}, {LicenseID: text}} {
		f.Source, f.State = s.source, model.EntryOpen
		list, err := s.listEntries(f, s.page)
		if err != nil {
			return err
		}
		s.next = max(s.next, list.Next)
		for _, e := range list.Records {
			if f.EventID != "" {
				s.add(e.ID, "quarantine", e.Source, strconv.FormatInt(e.ID, 10), "event_id")
			} else {
				s.add(e.ID, "quarantine", e.Source, strconv.FormatInt(e.ID, 10), "license_id")
			}
		}
	}
	return nil
}
