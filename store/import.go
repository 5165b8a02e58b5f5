package store

import (
	"context"
	"fmt"
)

// Import is one batch of existing orders, each row for a different license.
type Import struct {
	Bulk
	Source  string
	Rows    []Mapping
	Replace bool
	// DoneEffects are recorded as having happened, once, for each license.
	DoneEffects []string
}

// Imported says what a batch did, or in a dry run would do.
type Imported struct {
	Created, Unchanged, Replaced int
	// Problems holds a message by row. With any, nothing was written.
	Problems map[int]string
}

// ImportMappings writes all of a batch or none.
func (s *Store) ImportMappings(ctx context.Context, in Import) (Imported, error) {
	keys := collect(in.Rows, func(m Mapping) Key { return Key{in.Source, m.LicenseID} })
	if in.DryRun {
		return read(ctx, s, func(q *session) (Imported, error) { return in.compare(keys, q.mappings(keys)), nil })
	}
	return update(ctx, s, func(t *tx) (Imported, error) {
		found := t.mappings(keys)
		result := in.compare(keys, found)
		if len(result.Problems) > 0 {
			return result, nil
		}
		var added []*Mapping
		all := make([]*Mapping, len(keys))
		for i, key := range keys {
			if all[i] = found[key]; all[i] == nil {
				all[i] = &Mapping{Source: key.Source, LicenseID: key.ID, Owner: in.Rows[i].Owner}
				added = append(added, all[i])
			} else if owner := in.owner(i, all[i]); owner != all[i].Owner {
				t.replaceMapping(all[i], owner)
			}
		}
		t.addMappings(added, true)
		for _, effect := range in.DoneEffects {
			t.recordDone(in.By, all, effect)
		}
		t.audit(in.By, AuditEntry{Action: "mapping.import", Source: in.Source, Note: in.Note,
			Detail: fmt.Sprintf("%d created, %d replaced, %d unchanged; done effects %q", result.Created, result.Replaced, result.Unchanged, in.DoneEffects)})
		return result, nil
	})
}

// owner is what a row says, keeping the old note where it has none: most files have no such column.
func (in Import) owner(row int, old *Mapping) Owner {
	owner := in.Rows[row].Owner
	if owner.Note == "" {
		owner.Note = old.Note
	}
	return owner
}

func (in Import) compare(keys []Key, found map[Key]*Mapping) Imported {
	result := Imported{Problems: map[int]string{}}
	for i, key := range keys {
		switch old := found[key]; {
		case old == nil:
			result.Created++
		case old.Owner == in.owner(i, old):
			result.Unchanged++
		case in.Replace:
			result.Replaced++
		default:
			result.Problems[i] = old.exists().Error()
		}
	}
	return result
}

// recordDone records an effect as done for each license that has no word on it yet,
// or only that it was not performed.
func (t *tx) recordDone(by Actor, all []*Mapping, effect string) {
	if len(all) == 0 {
		return
	}
	var known []*Operation
	t.query(operations.into(&known, "source = ? AND license_id = ANY(?) AND effect = ? AND reference = ''",
		all[0].Source, collect(all, func(m *Mapping) string { return m.LicenseID }), effect))
	byLicense := index(known, func(op *Operation) string { return op.LicenseID })
	var made []*Operation
	for _, m := range all {
		switch op := byLicense[m.LicenseID]; {
		case op == nil:
			made = append(made, &Operation{
				Source: m.Source, Effect: effect, LicenseID: m.LicenseID, OrderID: m.OrderID, LineID: m.LineID, State: Succeeded,
			})
		case op.open():
			t.changeOperation(op, Step{What: "imported as done", Actor: by.Name}, func() { op.State, op.token = Succeeded, 0 })
		}
	}
	t.addOperations(Step{What: "imported as done", Actor: by.Name}, made...)
}
