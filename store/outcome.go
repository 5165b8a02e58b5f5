package store

import (
	"context"
	"strconv"
	"strings"
	"time"
)

// Outcome is a report on an operation.
type Outcome struct {
	// State is Succeeded, NotPerformed, or Uncertain for an unknown outcome.
	State  string
	Result string
	// LicenseID is a license that the effect created.
	LicenseID string
}

func (o Outcome) String() string {
	if o.State == Uncertain {
		return "unknown"
	}
	return strings.ReplaceAll(o.State, "_", " ")
}

// operationByToken returns a token's operation, and whether the token is still the current one.
func (t *tx) operationByToken(by Actor, token string) (op *Operation, current bool, err error) {
	id, secret := parseToken(token)
	op = operations.one(t.session, "id = ?", id)
	if op == nil || !by.sees(op.Source) || op.token != secret && steps.one(t.session, "operation = ? AND token = ?", id, secret) == nil {
		return nil, false, refuse(ErrNotFound, "TOKEN_NOT_FOUND", "token is not one that BeginOperation gave out")
	}
	return op, op.token == secret, nil
}

// ExtendOperation makes a hold last from now. It reports whether the hold was lost.
func (s *Store) ExtendOperation(ctx context.Context, by Actor, token string, d time.Duration) (lost bool, err error) {
	return update(ctx, s, func(t *tx) (bool, error) {
		op, current, err := t.operationByToken(by, token)
		if err != nil || !current || op.State != Held {
			return true, err
		}
		operations.change(t.session, op, func() { op.HeldUntil = t.now + d.Microseconds() })
		return false, nil
	})
}

// FinishOperation takes a holder's report, however late. A replaced token's
// report is recorded and changes nothing, and nothing takes back a success.
func (s *Store) FinishOperation(ctx context.Context, by Actor, token string, o Outcome) (op *Operation, lost bool, err error) {
	op, err = update(ctx, s, func(t *tx) (*Operation, error) {
		op, current, err := t.operationByToken(by, token)
		if err != nil {
			return nil, err
		}
		lost = !current || op.State == Succeeded && o.State != Succeeded
		switch {
		case lost:
			t.addSteps(Step{What: "ignored a late report of " + o.String(), Actor: by.Name, Note: strings.TrimSpace(o.LicenseID + " " + o.Result)}, op)
		// A hold that ran out is uncertain already, but its holder may know more.
		case op.State != o.State || o.State == Uncertain && (o.Result != op.Result || o.LicenseID != ""):
			err = t.conclude(op, o, Step{What: "finished as " + o.String(), Actor: by.Name}, op.token)
		}
		return op, err
	})
	return op, lost, err
}

// conclude applies an outcome, and maps the license that it names.
func (t *tx) conclude(op *Operation, o Outcome, step Step, token int64) error {
	if o.LicenseID != "" {
		if err := t.mapCreated(op, Key{op.Source, o.LicenseID}); err != nil {
			return err
		}
	}
	t.changeOperation(op, step, func() {
		if op.State, op.Result, op.token = o.State, o.Result, token; o.State == Uncertain {
			op.State = op.unknown()
		}
		if op.LicenseID == "" {
			op.LicenseID = o.LicenseID
		}
	})
	return nil
}

func (t *tx) mapCreated(op *Operation, key Key) error {
	owner := Owner{OrderID: op.OrderID, LineID: op.LineID, CustomerID: op.customerID}
	found := t.mappings([]Key{key, {op.Source, op.LicenseID}})
	if from := found[Key{op.Source, op.LicenseID}]; from != nil {
		owner = from.Owner
	}
	if m := found[key]; m == nil {
		t.addMappings([]*Mapping{{Source: key.Source, LicenseID: key.ID, Owner: owner}}, false)
	} else if m.OrderID != owner.OrderID || m.LineID != owner.LineID {
		return refuse(ErrExists, "MAPPING_EXISTS", "license_id: %q is already mapped to order %q, line %q, so nothing was recorded: report again without it", key.ID, m.OrderID, m.LineID)
	}
	return nil
}

func (q *session) operation(by Actor, id int64) (*Operation, error) {
	if op := operations.one(q, "id = ?", id); op != nil && by.sees(op.Source) {
		return op, nil
	}
	return nil, refuse(ErrNotFound, "OPERATION_NOT_FOUND", "there is no operation %d", id)
}

func (op *Operation) audit(action string, o Outcome, note string) AuditEntry {
	return AuditEntry{Action: action, Source: op.Source, Target: strconv.FormatInt(op.ID, 10), Detail: op.Effect + ": " + o.String(), Note: note}
}

// ResolveOperation takes an operator's word on an uncertain operation, and replaces its token.
func (s *Store) ResolveOperation(ctx context.Context, by Actor, id int64, o Outcome, note string) (*Operation, error) {
	return update(ctx, s, func(t *tx) (*Operation, error) {
		op, err := t.operation(by, id)
		if err != nil {
			return nil, err
		}
		if op.State != Uncertain {
			return nil, refuse(ErrRefused, "NOT_UNCERTAIN", "operation %d is %s, and only an uncertain one can be resolved", id, Outcome{State: op.State})
		}
		if err := t.conclude(op, o, Step{What: "resolved as " + o.String(), Actor: by.Name, Note: note}, 0); err != nil {
			return nil, err
		}
		t.audit(by, op.audit("operation.resolve", o, note))
		return op, nil
	})
}

// RecordOperation notes an effect that happened outside the ledger.
func (s *Store) RecordOperation(ctx context.Context, by Actor, e Effect, note string) (*Operation, error) {
	return update(ctx, s, func(t *tx) (*Operation, error) {
		op, effect, err := t.findOperation(e)
		if err != nil || op.State == Succeeded {
			return op, err
		}
		step := Step{What: "recorded as succeeded", Actor: by.Name, Note: note}
		if op.ID == 0 {
			op.State = Succeeded
			t.addOperations(step, op)
		} else {
			t.changeOperation(op, step, func() {
				op.adopt(effect)
				op.State, op.token = Succeeded, 0
			})
		}
		t.audit(by, op.audit("operation.record", Outcome{State: Succeeded}, note))
		return op, nil
	})
}

// GetOperation returns an operation with its history.
func (s *Store) GetOperation(ctx context.Context, by Actor, id int64) (*Operation, error) {
	return read(ctx, s, func(q *session) (*Operation, error) {
		op, err := q.operation(by, id)
		if err == nil {
			op.Steps = steps.all(q, "operation = ? ORDER BY id", id)
		}
		return op, err
	})
}

// OperationFilter picks operations. An empty field matches any.
type OperationFilter struct{ Source, State, Effect, LicenseID, OrderID string }

// ListOperations lists operations, newest first.
func (s *Store) ListOperations(ctx context.Context, f OperationFilter, p Page) (List[Operation], error) {
	return read(ctx, s, func(q *session) (List[Operation], error) { return q.listOperations(f, p), nil })
}

func (q *session) listOperations(f OperationFilter, p Page) List[Operation] {
	var streams []stream
	// An order or a license has few operations, which are found by its index and then sorted.
	few := func(s stream) {
		s.where = "id IN (SELECT id FROM operations WHERE " + s.where + ")"
		streams = append(streams, s.and("state", f.State).and("effect", f.Effect).and("order_id", f.OrderID))
	}
	for _, source := range q.sourceNames(f.Source) {
		switch {
		case f.LicenseID != "":
			for _, s := range q.operationsOf(Key{source, f.LicenseID}) {
				few(s)
			}
		case f.OrderID != "":
			few(where("source = ? AND order_id = ?", source, f.OrderID))
		default:
			for _, state := range operationStates {
				if !matches(f.State, state) {
					continue
				}
				if f.Effect == "" {
					streams = append(streams, indexed("state", "source = ? AND state == ?", source, state))
				} else {
					streams = append(streams, indexed("effect", "source = ? AND effect == ? AND state = ?", source, f.Effect, state))
				}
			}
		}
	}
	return operations.page(q, streams, p.span(), p.Size)
}

// operationsOf finds a license's operations, and those of its order line that have no license.
func (q *session) operationsOf(key Key) []stream {
	e := Effect{Source: key.Source, LicenseID: key.ID}
	if m := q.mappings([]Key{key})[key]; m != nil {
		e.OrderID, e.LineID = m.OrderID, m.LineID
	}
	return e.streams()
}
