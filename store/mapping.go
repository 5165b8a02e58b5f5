package store

import (
	"context"
	"fmt"
	"time"
)

// Mapping is the company's own record of a license. Its ID is when it was first written.
type Mapping struct {
	ID                int64
	Source, LicenseID string
	Owner
	UpdatedAt Time
}

// Owner is what a mapping says.
type Owner struct{ OrderID, LineID, CustomerID, Note string }

var mappings = newTable("mappings", 0, func(m *Mapping) []field {
	return []field{
		{"id", &m.ID}, {"source", &m.Source}, {"license_id", &m.LicenseID}, {"order_id", &m.OrderID},
		{"line_id", &m.LineID}, {"customer_id", &m.CustomerID}, {"note", &m.Note}, {"updated_at", &m.UpdatedAt},
	}
})

// webhookHeadStart lets the webhook of a newly mapped license arrive before
// the first fetch, so that workers get its event rather than a bare change.
const webhookHeadStart = 2 * time.Second

func (m *Mapping) key() Key { return Key{m.Source, m.LicenseID} }

func (q *session) mappings(keys []Key) map[Key]*Mapping {
	return index(mappings.byKey(q, "license_id = ANY(?)", keys), (*Mapping).key)
}

func (q *session) mapping(key Key) (*Mapping, error) {
	if m := q.mappings([]Key{key})[key]; m != nil {
		return m, nil
	}
	return nil, refuse(ErrNotFound, "MAPPING_NOT_FOUND", "license %q has no mapping in source %q", key.ID, key.Source)
}

func (m *Mapping) exists() error {
	return refuse(ErrExists, "MAPPING_EXISTS", "license %q is already mapped differently (order %q, line %q): changing that needs replace", m.LicenseID, m.OrderID, m.LineID)
}

// GetMapping returns a license's mapping.
func (s *Store) GetMapping(ctx context.Context, key Key) (*Mapping, error) {
	return read(ctx, s, func(q *session) (*Mapping, error) { return q.mapping(key) })
}

// PutMapping records whose a license is, and frees the work that waited for that.
func (s *Store) PutMapping(ctx context.Context, by Actor, key Key, owner Owner, replace bool) (*Mapping, error) {
	return update(ctx, s, func(t *tx) (*Mapping, error) {
		m := t.mappings([]Key{key})[key]
		entry := AuditEntry{Action: "mapping.put", Source: key.Source, Target: key.ID, Detail: fmt.Sprintf("order %q, line %q", owner.OrderID, owner.LineID)}
		switch {
		case m == nil:
			m = &Mapping{Source: key.Source, LicenseID: key.ID, Owner: owner}
			t.addMappings([]*Mapping{m}, false)
		case m.Owner == owner:
			return m, nil
		case !replace:
			return nil, m.exists()
		default:
			entry.Action, entry.Detail = "mapping.replace", fmt.Sprintf("%s; was order %q, line %q", entry.Detail, m.OrderID, m.LineID)
			t.replaceMapping(m, owner)
		}
		t.audit(by, entry)
		return m, nil
	})
}

// addMappings maps unmapped licenses. An imported one that is new to us starts as a silent baseline.
func (t *tx) addMappings(added []*Mapping, imported bool) {
	found := t.licenses(collect(added, (*Mapping).key))
	changed := make([]*License, len(added))
	for i, m := range added {
		m.ID, m.UpdatedAt = t.newID(), t.now
		t.count(CountMappings, m.Source, "", "", 1)
		l := found[m.key()]
		if l == nil {
			l = t.newLicense(m.key())
		}
		switch l.mapping = m.ID; {
		case l.priority != never:
		case imported:
			l.baseline, l.priority, l.dueAt, l.sweptAt = true, sweep, 0, m.ID
			t.wake(fetchTopic(m.Source))
		default:
			t.want(l, followUp, t.now+webhookHeadStart.Microseconds())
		}
		changed[i] = l
	}
	mappings.insert(t.session, added...)
	t.saveLicenses(changed...)
}

func (t *tx) replaceMapping(m *Mapping, owner Owner) {
	t.keepOperations(m)
	mappings.change(t.session, m, func() { m.Owner, m.UpdatedAt = owner, t.now })
}

// keepOperations ties the operations of a mapping's order line to its license,
// so that losing that line does not make their effects look new.
func (t *tx) keepOperations(m *Mapping) {
	if m.OrderID != "" {
		t.exec(`INSERT INTO operation_links (source, license_id, operation)
			SELECT source, ?, id FROM operations WHERE source = ? AND order_id = ? AND line_id = ? AND license_id || '' = ''
			ON CONFLICT DO NOTHING`, m.LicenseID, m.Source, m.OrderID, m.LineID)
	}
}

// DeleteMapping removes a mapping, so that the license's work waits for a new one.
func (s *Store) DeleteMapping(ctx context.Context, by Actor, key Key, note string) error {
	return s.write(ctx, func(t *tx) error {
		m, err := t.mapping(key)
		if err != nil {
			return err
		}
		t.keepOperations(m)
		t.exec("DELETE FROM mappings WHERE id = ?", m.ID)
		t.count(CountMappings, m.Source, "", "", -1)
		l := t.licenseOrNew(key)
		l.mapping = 0
		t.saveLicenses(l)
		t.audit(by, AuditEntry{Action: "mapping.delete", Source: key.Source, Target: key.ID, Detail: fmt.Sprintf("was order %q, line %q", m.OrderID, m.LineID), Note: note})
		return nil
	})
}

// MappingFilter picks mappings. An empty field matches any.
type MappingFilter struct{ Source, OrderID, CustomerID string }

// ListMappings lists mappings, newest first.
func (s *Store) ListMappings(ctx context.Context, f MappingFilter, p Page) (List[Mapping], error) {
	return read(ctx, s, func(q *session) (List[Mapping], error) { return q.listMappings(f, p), nil })
}

func (q *session) listMappings(f MappingFilter, p Page) List[Mapping] {
	return mappings.page(q, collect(q.sourceNames(f.Source), func(source string) stream {
		switch {
		case f.OrderID != "" && f.CustomerID != "":
			// Asked for both at once, SQLite would walk the whole source.
			return where("id IN (SELECT id FROM mappings WHERE source = ? AND order_id = ?)", source, f.OrderID).and("customer_id", f.CustomerID)
		case f.OrderID != "":
			return indexed("order_id", "source = ? AND order_id == ?", source, f.OrderID)
		case f.CustomerID != "":
			return indexed("customer_id", "source = ? AND customer_id == ?", source, f.CustomerID)
		}
		return indexed("source", "source == ?", source)
	}), p.span(), p.Size)
}
