package store

import (
	"cmp"
	"context"
	"fmt"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/ledger"
	"github.com/licensehook/licensehook/store/internal/license"
	"github.com/licensehook/licensehook/store/model"
)

// mappingsOf loads the mappings of the licenses that have these IDs, in any source.
func (q *session) mappingsOf(licenseIDs ...string) (map[model.Key]*model.Mapping, error) {
	found, err := license.MappingsOf(licenseIDs...).All(q.Session)
	return index(found, (*model.Mapping).Key), err
}

// findMapping returns a license's mapping, or nil.
func (q *session) findMapping(key model.Key) (*model.Mapping, error) {
	found, err := q.mappingsOf(key.ID)
	return found[key], err
}

func (q *session) mapping(key model.Key) (*model.Mapping, error) {
	m, err := q.findMapping(key)
	if err == nil && m == nil {
		err = model.Refuse(model.ErrNotFound, "MAPPING_NOT_FOUND", "license %q has no mapping in source %q", key.ID, key.Source)
	}
	return m, err
}

// GetMapping returns a license's mapping.
func (s *Store) GetMapping(ctx context.Context, key model.Key) (*model.Mapping, error) {
	return s.read(ctx).mapping(key)
}

// MappingChange says how to change a mapping that exists.
type MappingChange struct {
	// Replace allows a put to change one.
	Replace bool
	// LeaveOperations says that the old mapping was a mistake, so what was done for its order line does not count for the license.
	LeaveOperations bool
	// Expected, if set, is the mapping's UpdatedAt as the caller saw it.
	Expected model.Time
}

// check refuses to overwrite what the caller has not seen. m is nil if there is no mapping.
func (c MappingChange) check(m *model.Mapping) error {
	if c.Expected == 0 || m != nil && m.UpdatedAt == c.Expected {
		return nil
	}
	return model.Refuse(model.ErrRefused, "CHANGED_MEANWHILE", "this mapping has been changed, erased or removed since you read it: look at it again")
}

// PutMapping records whose a license is, and frees the work that waited for that.
func (s *Store) PutMapping(ctx context.Context, by model.Actor, key model.Key, owner model.Owner, change MappingChange) (*model.Mapping, error) {
	return update(ctx, s, func(t *tx) (*model.Mapping, error) {
		m, err := t.findMapping(key)
		entry := model.AuditEntry{Action: "mapping.put", Source: key.Source, Target: key.ID, Detail: fmt.Sprintf("order %q, line %q", owner.OrderID, owner.LineID)}
		switch err = cmp.Or(err, change.check(m)); {
		case err != nil:
			return nil, err
		case m == nil:
			m = &model.Mapping{Source: key.Source, LicenseID: key.ID}
		case m.Owner == owner:
			return m, by.AlreadySo("the mapping already says that")
		case !change.Replace:
			return nil, m.ErrExists()
		default:
			entry.Action, entry.Detail = "mapping.replace", entry.Detail+"; "+formerOwner(m, change)
			if err := t.partFrom(by, m, owner, change); err != nil {
				return nil, err
			}
		}
		if err := t.setOwners([]newOwner{{m, owner}}, false); err != nil {
			return nil, err
		}
		return m, t.audit(by, entry)
	})
}

func formerOwner(m *model.Mapping, change MappingChange) string {
	text := fmt.Sprintf("was order %q, line %q", m.OrderID, m.LineID)
	if change.LeaveOperations {
		text += ", which keeps its operations"
	}
	return text
}

// newOwner is what a mapping is to say. A mapping that has no ID is new.
type newOwner struct {
	mapping *model.Mapping
	owner   model.Owner
}

// setOwners stores mappings, and tells their licenses.
func (t *tx) setOwners(owners []newOwner, imported bool) error {
	found, err := t.licensesNamed(each(owners, func(n newOwner) string { return n.mapping.LicenseID })...)
	if err != nil {
		return err
	}
	var added, replaced []*model.Mapping
	var licenses []*model.License
	for _, next := range owners {
		m := next.mapping
		if m.ID == 0 || !m.SameAs(next.owner) {
			l := found[m.Key()]
			if l == nil {
				l = model.NewLicense(t.newID(), m.Key(), t.now)
			}
			l.NoteOwner(imported, t.now)
			licenses = append(licenses, l)
		}
		m.Owner, m.UpdatedAt = next.owner, t.now
		if m.ID != 0 {
			replaced = append(replaced, m)
			continue
		}
		m.ID, m.CreatedAt = t.newID(), t.now
		t.counts[m.Counter()]++
		added = append(added, m)
	}
	return t.saveWithLanes(licenses, nil, license.AddMappings(added...), license.SaveMappings(replaced...))
}

// partFrom settles the ledger for a license that is about to go from its mapping to the next owner.
// By default it keeps its order line's operations, or their effects would look new and be repeated.
func (t *tx) partFrom(by model.Actor, m *model.Mapping, next model.Owner, change MappingChange) error {
	if !change.LeaveOperations {
		return t.Run(ledger.Link(m))
	}
	if m.OrderID != "" && m.SameLine(next) {
		return nil
	}
	stretches, err := t.operationsOf(m.Key())
	if err != nil {
		return err
	}
	ids, err := t.oldest(stepSize, each(stretches, func(s db.Stretch) db.Stretch {
		return s.Where("order_id = $%d AND line_id = $%d", m.OrderID, m.LineID)
	})...)
	if err != nil {
		return err
	}
	operations, err := ledger.Operations(ids).All(t.Session)
	if err != nil {
		return err
	}
	return t.detach(by, m.Key(), operations, "its mapping was a mistake")
}

// DeleteMapping removes a mapping. Queues that have the license hear of that, and its events wait for a new one.
func (s *Store) DeleteMapping(ctx context.Context, by model.Actor, key model.Key, change MappingChange, note string) error {
	return s.writer.Do(ctx, func(t *tx) error {
		m, err := t.mapping(key)
		if err := cmp.Or(err, change.check(m)); err != nil {
			return err
		}
		if err := t.partFrom(by, m, model.Owner{}, change); err != nil {
			return err
		}
		l, err := t.license(key)
		if err != nil {
			return err
		}
		l.NoteNoOwner(t.settings.Source(key.Source), t.now)
		t.counts[m.Counter()]--
		if err := t.saveWithLanes([]*model.License{l}, nil, license.RemoveMapping(m.ID)); err != nil {
			return err
		}
		return t.audit(by, model.AuditEntry{Action: "mapping.delete", Source: key.Source, Target: key.ID, Detail: formerOwner(m, change), Note: note})
	})
}

// ListMappings lists mappings, newest first.
func (s *Store) ListMappings(ctx context.Context, f model.MappingFilter, p Page) (List[model.Mapping], error) {
	return s.read(ctx).listMappings(f, p)
}

func (q *session) listMappings(f model.MappingFilter, p Page) (List[model.Mapping], error) {
	sources, err := q.sourceNames(f.Source)
	if err != nil {
		return List[model.Mapping]{}, err
	}
	stretches := each(sources, func(source string) db.Stretch { return license.MatchingMappings(source, f) })
	return page(q, stretches, p, license.Mappings, func(m *model.Mapping) int64 { return m.ID })
}
