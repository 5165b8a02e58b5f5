package store

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/licensehook/licensehook/store/internal/ledger"
	"github.com/licensehook/licensehook/store/model"
)

// operationOfToken returns the operation that gave out a token, and the token's secret.
func (t *tx) operationOfToken(by model.Actor, token string) (*model.Operation, int64, error) {
	id, secret := model.ParseToken(token)
	var found []*model.Operation
	var gaveOut []bool
	if err := t.Run(ledger.Operations([]int64{id}).Into(&found), ledger.GaveOut(id, secret).Into(&gaveOut)); err != nil {
		return nil, 0, err
	}
	if len(gaveOut) == 0 || !by.Sees(found[0].Source) {
		return nil, 0, model.Refuse(model.ErrNotFound, "TOKEN_NOT_FOUND", "token is not one that BeginOperation gave out")
	}
	op := found[0]
	if op.HoldRanOut(t.now) {
		return op, secret, t.changeOperation(op, op.ExpireHold)
	}
	return op, secret, nil
}

// ExtendOperation makes a hold last from now. It reports whether the hold was lost.
func (s *Store) ExtendOperation(ctx context.Context, by model.Actor, token string, d time.Duration) (lost bool, err error) {
	return update(ctx, s, func(t *tx) (bool, error) {
		op, secret, err := t.operationOfToken(by, token)
		if err != nil || secret != op.Secret || op.State != model.Held {
			return true, err
		}
		op.HeldUntil = t.now.Add(d)
		return false, t.Run(ledger.Save(op))
	})
}

// FinishOperation takes a holder's report, however late. A replaced token's
// report is recorded and changes nothing, and nothing takes back a success.
func (s *Store) FinishOperation(ctx context.Context, by model.Actor, token string, o model.Outcome) (op *model.Operation, lost bool, err error) {
	op, err = update(ctx, s, func(t *tx) (*model.Operation, error) {
		op, secret, err := t.operationOfToken(by, token)
		if err != nil {
			return nil, err
		}
		switch lost = op.Ignores(secret, o); {
		case lost:
			step := model.Step{What: "ignored a late report of " + o.String(), Actor: by.Name, Note: strings.TrimSpace(o.LicenseID + " " + o.Result)}
			return op, t.Run(ledger.AddSteps(t.stepOf(op, step)))
		case op.Knows(o):
			return op, nil
		}
		if err := t.mapCreated(op, o.LicenseID); err != nil {
			return nil, err
		}
		return op, t.changeOperation(op, func() model.Step { return op.Finish(o, by) })
	})
	return op, lost, err
}

// mapCreated maps the license that an effect created, if it names one, to the effect's owner.
func (t *tx) mapCreated(op *model.Operation, licenseID string) error {
	if licenseID == "" {
		return nil
	}
	found, err := t.mappingsOf(licenseID, op.LicenseID)
	if err != nil {
		return err
	}
	owner := model.Owner{OrderID: op.OrderID, LineID: op.LineID, CustomerID: op.CustomerID}
	if from := found[model.Key{Source: op.Source, ID: op.LicenseID}]; from != nil {
		owner = from.Owner
	}
	switch m := found[model.Key{Source: op.Source, ID: licenseID}]; {
	case m == nil:
		return t.setOwners([]newOwner{{&model.Mapping{Source: op.Source, LicenseID: licenseID}, owner}}, false)
	case !m.SameLine(owner):
		return model.Refuse(model.ErrExists, "MAPPING_EXISTS",
			"license_id: %q is already mapped to order %q, line %q, so nothing was recorded: report again without it", licenseID, m.OrderID, m.LineID)
	}
	return nil
}

func auditOfOperation(op *model.Operation, action, detail, note string) model.AuditEntry {
	return model.AuditEntry{Action: action, Source: op.Source, Target: strconv.FormatInt(op.ID, 10), Detail: op.Effect + ": " + detail, Note: note}
}

// ResolveOperation takes an operator's word on an uncertain operation, and replaces its token.
func (s *Store) ResolveOperation(ctx context.Context, by model.Actor, id int64, o model.Outcome, note string) (*model.Operation, error) {
	return update(ctx, s, func(t *tx) (*model.Operation, error) {
		op, err := t.operation(by, id)
		if err != nil {
			return nil, err
		}
		if !op.CanResolve() {
			return nil, model.Refuse(model.ErrRefused, "NOT_UNCERTAIN", "operation %d is %s, and only an uncertain one can be resolved", id, model.Outcome{State: op.State})
		}
		if err := t.mapCreated(op, o.LicenseID); err != nil {
			return nil, err
		}
		if err := t.changeOperation(op, func() model.Step { return op.Resolve(o, by, note) }); err != nil {
			return nil, err
		}
		return op, t.audit(by, auditOfOperation(op, "operation.resolve", o.String(), note))
	})
}

// RecordOperation notes an effect that happened outside the ledger.
func (s *Store) RecordOperation(ctx context.Context, by model.Actor, e model.Effect, note string) (*model.Operation, error) {
	return update(ctx, s, func(t *tx) (*model.Operation, error) {
		op, effect, err := t.findOperation(e)
		switch {
		case err != nil || op.State == model.Succeeded:
			return op, cmp.Or(err, by.AlreadySo("this effect is already on record as done"))
		case effect.Unmapped:
			return nil, errNotMapped(e.LicenseID)
		}
		err = t.changeOperation(op, func() model.Step {
			op.Record(effect)
			return model.Step{What: "recorded as succeeded", Actor: by.Name, Note: note}
		})
		if err != nil {
			return nil, err
		}
		return op, t.audit(by, auditOfOperation(op, "operation.record", "succeeded", note))
	})
}

// DetachOperation stops an operation from counting for a license that was once mapped to its order line by mistake.
func (s *Store) DetachOperation(ctx context.Context, by model.Actor, id int64, licenseID, note string) (*model.Operation, error) {
	return update(ctx, s, func(t *tx) (*model.Operation, error) {
		op, err := t.operation(by, id)
		if err != nil {
			return nil, err
		}
		key := model.Key{Source: op.Source, ID: licenseID}
		linked, err := ledger.Linked(key).All(t.Session)
		if err != nil {
			return nil, err
		}
		m, err := t.findMapping(key)
		switch {
		case err != nil:
			return nil, err
		case m != nil && m.OrderID != "" && m.SameLine(model.Owner{OrderID: op.OrderID, LineID: op.LineID}):
			return nil, model.Refuse(model.ErrRefused, "STILL_MAPPED", "operation %d is of the order line that license %q is mapped to: correct the mapping first", id, licenseID)
		case op.LicenseID != licenseID && !slices.Contains(linked, id):
			return nil, model.Refuse(model.ErrRefused, "NOT_ATTACHED", "operation %d does not count for license %q", id, licenseID)
		}
		if err := t.detach(by, key, []*model.Operation{op}, note); err != nil {
			return nil, err
		}
		return op, t.audit(by, auditOfOperation(op, "operation.detach", "from license "+licenseID, note))
	})
}

func (t *tx) detach(by model.Actor, key model.Key, operations []*model.Operation, note string) error {
	if err := t.Run(ledger.Unlink(key, each(operations, operationID))); err != nil {
		return err
	}
	return t.changeOperations(operations, func(op *model.Operation) model.Step { return op.Detach(key.ID, by, note) })
}
