package store

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
)

// Hit is a record that a search found, and the field that matched.
type Hit struct{ Kind, Source, ID, Matched string }

const maxHits = 50

// Search looks up an exact ID, and if emails is set also an email address in any letter case.
func (s *Store) Search(ctx context.Context, source, text string, emails bool) ([]Hit, error) {
	return readSettled(ctx, s, func(q *session) (hits []Hit, err error) {
		add := func(kind, source, id, matched string) {
			if !slices.ContainsFunc(hits, func(h Hit) bool { return h.Kind == kind && h.Source == source && h.ID == id }) {
				hits = append(hits, Hit{kind, source, id, matched})
			}
		}
		page := Page{Size: maxHits}
		keys := collect(q.sourceNames(source), func(source string) Key { return Key{source, text} })
		foundEvents, foundLicenses := q.findEvents(keys), q.licenses(keys)
		for _, key := range keys {
			if foundEvents[key] != nil {
				add("event", key.Source, text, "event_id")
			}
			if foundLicenses[key] != nil {
				add("license", key.Source, text, "license_id")
			}
		}
		for _, m := range q.listMappings(MappingFilter{Source: source, OrderID: text}, page).Records {
			add("license", m.Source, m.LicenseID, "order_id")
		}
		for _, m := range q.listMappings(MappingFilter{Source: source, CustomerID: text}, page).Records {
			add("license", m.Source, m.LicenseID, "customer_id")
		}
		byVendor := func(column, value, matched string) {
			from := indexed(column, column+" <> '' AND "+column+" == ?", value).and("source", source)
			for _, l := range licenses.page(q, []stream{from}, page.span(), maxHits).Records {
				add("license", l.Source, l.LicenseID, matched)
			}
		}
		byVendor("customer_id", text, "customer_id")
		if emails {
			byVendor("email_key", strings.ToLower(text), "email")
		}
		for _, op := range q.listOperations(OperationFilter{Source: source, OrderID: text}, page).Records {
			// One with a license is on that license's timeline.
			if op.LicenseID == "" {
				add("operation", op.Source, strconv.FormatInt(op.ID, 10), "order_id")
			}
		}
		inQuarantine := func(f QuarantineFilter, matched string) {
			f.Source, f.State = source, EntryOpen
			for _, e := range entries.page(q, q.entryStreams(f), page.span(), maxHits).Records {
				add("quarantine", e.Source, strconv.FormatInt(e.ID, 10), matched)
			}
		}
		inQuarantine(QuarantineFilter{EventID: text}, "event_id")
		inQuarantine(QuarantineFilter{LicenseID: text}, "license_id")
		return hits, nil
	})
}

// Moment is one thing in a license's history: an *Event, *Change, *Item or *Operation.
type Moment struct {
	At     Time
	Record any
}

// Timeline merges a license's events, changes, work and operations, newest first.
func (s *Store) Timeline(ctx context.Context, key Key, p Page) (List[Moment], error) {
	return readSettled(ctx, s, func(q *session) (list List[Moment], err error) {
		l, err := q.license(key)
		if err != nil {
			return list, err
		}
		add := func(at Time, record any) { list.Records = append(list.Records, &Moment{at, record}) }
		// One more than a page of each shows whether another page follows.
		more := Page{p.Size + 1, p.Before}
		for _, e := range q.listEvents(EventFilter{Source: key.Source, LicenseID: key.ID}, more).Records {
			add(e.ID, e)
		}
		for _, c := range changes.all(q, "license = ? AND id < ? ORDER BY id DESC LIMIT ?", l.ID, p.span().before, int64(more.Size)) {
			add(c.ID, c)
		}
		for _, item := range q.listWork(WorkFilter{Source: key.Source, LicenseID: key.ID}, more).Records {
			add(item.ID, item)
		}
		for _, op := range q.listOperations(OperationFilter{Source: key.Source, LicenseID: key.ID}, more).Records {
			add(op.ID, op)
		}
		slices.SortFunc(list.Records, func(a, b *Moment) int { return cmp.Compare(b.At, a.At) })
		if len(list.Records) > p.Size {
			list.Records, list.Next = list.Records[:p.Size], list.Records[p.Size-1].At
		}
		return list, nil
	})
}
