package store

import (
	"cmp"
	"context"
	"fmt"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/ledger"
	"github.com/licensehook/licensehook/store/model"
)

// Import is one batch of existing orders, each row for a different license.
type Import struct {
	Bulk
	Source  string
	Rows    []model.Mapping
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
	if in.DryRun {
		result, _, err := s.read(ctx).compareImport(in)
		return result, err
	}
	return update(ctx, s, func(t *tx) (Imported, error) {
		result, rows, err := t.compareImport(in)
		if err != nil || len(result.Problems) > 0 {
			return result, err
		}
		var changed []newOwner
		var links []db.Statement
		for _, row := range rows {
			if row.mapping.ID == 0 || row.mapping.Owner != row.owner {
				changed, links = append(changed, row), append(links, ledger.Link(row.mapping))
			}
		}
		if err := t.Run(links...); err != nil {
			return result, err
		}
		if err := t.setOwners(changed, true); err != nil {
			return result, err
		}
		for _, effect := range in.DoneEffects {
			if err := t.recordDone(in.By, each(rows, func(row newOwner) *model.Mapping { return row.mapping }), effect); err != nil {
				return result, err
			}
		}
		return result, t.audit(in.By, model.AuditEntry{Action: "mapping.import", Source: in.Source, Note: in.Note,
			Detail: fmt.Sprintf("%d created, %d replaced, %d unchanged; done effects %q", result.Created, result.Replaced, result.Unchanged, in.DoneEffects)})
	})
}

// compareImport holds each row against the license's mapping.
func (q *session) compareImport(in Import) (result Imported, rows []newOwner, err error) {
	found, err := q.mappingsOf(each(in.Rows, func(m model.Mapping) string { return m.LicenseID })...)
	if err != nil {
		return result, nil, err
	}
	result.Problems = map[int]string{}
	for i, row := range in.Rows {
		m := cmp.Or(found[model.Key{Source: in.Source, ID: row.LicenseID}], &model.Mapping{Source: in.Source, LicenseID: row.LicenseID})
		// Most files have no column for notes, and should not wipe them.
		row.Note = cmp.Or(row.Note, m.Note)
		switch {
		case m.ID == 0:
			result.Created++
		case m.Owner == row.Owner:
			result.Unchanged++
		case in.Replace:
			result.Replaced++
		default:
			result.Problems[i] = m.ErrExists().Error()
		}
		rows = append(rows, newOwner{m, row.Owner})
	}
	return result, rows, nil
}

// recordDone records an effect as done for each license that has no word on it yet, or only that it may be begun.
func (t *tx) recordDone(by model.Actor, mappings []*model.Mapping, name string) error {
	known, err := ledger.OwnOfLicenses(model.Effect{Name: name}, each(mappings, func(m *model.Mapping) string { return m.LicenseID })...).All(t.Session)
	if err != nil {
		return err
	}
	own := map[model.Key][]*model.Operation{}
	for _, op := range known {
		key := model.Key{Source: op.Source, ID: op.LicenseID}
		own[key] = append(own[key], op)
	}
	var open []*model.Operation
	effects := map[*model.Operation]model.Effect{}
	for _, m := range mappings {
		effect := model.Effect{Source: m.Source, Name: name, LicenseID: m.LicenseID, OrderID: m.OrderID, LineID: m.LineID}
		if op := effect.Operation(own[m.Key()]); op.Open() {
			open, effects[op] = append(open, op), effect
		}
	}
	return t.changeOperations(open, func(op *model.Operation) model.Step {
		op.Record(effects[op])
		return model.Step{What: "imported as done", Actor: by.Name}
	})
}
