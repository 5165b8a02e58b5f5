package store

import (
	"context"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/ledger"
	"github.com/licensehook/licensehook/store/internal/license"
	"github.com/licensehook/licensehook/store/model"
)

func (q *session) operation(by model.Actor, id int64) (*model.Operation, error) {
	op, err := ledger.Operations([]int64{id}).First(q.Session)
	if err == nil && (op == nil || !by.Sees(op.Source)) {
		return nil, model.Refuse(model.ErrNotFound, "OPERATION_NOT_FOUND", "there is no operation %d", id)
	}
	return op, err
}

// GetOperation returns an operation with its history.
func (s *Store) GetOperation(ctx context.Context, by model.Actor, id int64) (*model.Operation, error) {
	q := s.read(ctx)
	op, err := q.operation(by, id)
	if err != nil {
		return nil, err
	}
	op.Steps, err = ledger.Steps(id).All(q.Session)
	return op, err
}

// ListOperations lists operations, newest first.
func (s *Store) ListOperations(ctx context.Context, f model.OperationFilter, p Page) (List[model.Operation], error) {
	return s.read(ctx).listOperations(f, p)
}

func (q *session) listOperations(f model.OperationFilter, p Page) (List[model.Operation], error) {
	sources, err := q.sourceNames(f.Source)
	if err != nil {
		return List[model.Operation]{}, err
	}
	var stretches []db.Stretch
	for _, source := range sources {
		more, err := q.matchingOperations(source, f)
		if err != nil {
			return List[model.Operation]{}, err
		}
		stretches = append(stretches, more...)
	}
	return page(q, stretches, p, ledger.Operations, operationID)
}

func (q *session) matchingOperations(source string, f model.OperationFilter) (stretches []db.Stretch, err error) {
	switch {
	case f.LicenseID != "":
		stretches, err = q.operationsOf(model.Key{Source: source, ID: f.LicenseID})
	case f.OrderID != "":
		stretches = []db.Stretch{ledger.OfOrder(source, f.OrderID)}
	default:
		for _, state := range model.OperationStates {
			if model.Matches(f.State, state) {
				stretches = append(stretches, ledger.InState(source, state, f.Effect))
			}
		}
		return stretches, nil
	}
	return each(stretches, func(s db.Stretch) db.Stretch {
		return s.Only("state", string(f.State)).Only("effect", f.Effect).Only("order_id", f.OrderID)
	}), err
}

// operationsOf is the operations that count for a license.
func (q *session) operationsOf(key model.Key) ([]db.Stretch, error) {
	var mappings []*model.Mapping
	var linked []int64
	err := q.Run(license.MappingsOf(key.ID).Into(&mappings), ledger.Linked(key).Into(&linked))
	return ledger.OfLicense(key, linked, index(mappings, (*model.Mapping).Key)[key]), err
}
