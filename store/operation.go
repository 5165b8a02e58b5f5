package store

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// The states of an operation.
const (
	Held         = "held"
	Succeeded    = "succeeded"
	NotPerformed = "not_performed"
	Uncertain    = "uncertain"
	// Reopened is an idempotent operation whose outcome is unknown.
	Reopened = "reopened"
)

// operationStates are in the order in which they rule out performing an effect.
var operationStates = []string{Succeeded, Uncertain, Held, Reopened, NotPerformed}

// Operation is one business effect. Its ID is when it was first begun.
type Operation struct {
	ID                         int64
	Source, Effect, Reference  string
	LicenseID, OrderID, LineID string
	// customerID goes into the mapping of a license that the effect creates.
	customerID string
	State      string
	Idempotent bool
	token      int64
	requestID  string
	HeldUntil  Time
	Result     string
	UpdatedAt  Time

	// Steps is set by GetOperation.
	Steps []*Step
}

// Step is one thing that happened to an operation. Its ID is its time.
type Step struct {
	operation, ID     int64
	What, Actor, Note string
	// token is the one that this step gave out.
	token int64
}

var operations = newTable("operations", 0, func(o *Operation) []field {
	return []field{
		{"id", &o.ID}, {"source", &o.Source}, {"effect", &o.Effect}, {"reference", &o.Reference},
		{"license_id", &o.LicenseID}, {"order_id", &o.OrderID}, {"line_id", &o.LineID}, {"customer_id", &o.customerID},
		{"state", &o.State}, {"idempotent", &o.Idempotent}, {"token", &o.token}, {"request_id", &o.requestID},
		{"held_until", &o.HeldUntil}, {"result", &o.Result}, {"updated_at", &o.UpdatedAt},
	}
})

var steps = newTable("operation_steps", 0, func(s *Step) []field {
	return []field{{"operation", &s.operation}, {"id", &s.ID}, {"what", &s.What}, {"actor", &s.Actor}, {"note", &s.Note}, {"token", &s.token}}
})

// open reports whether the operation may be begun.
func (op *Operation) open() bool { return op.State == NotPerformed || op.State == Reopened }

// unknown is the state of the operation when nobody knows its outcome.
func (op *Operation) unknown() string {
	if op.Idempotent {
		return Reopened
	}
	return Uncertain
}

func (t *tx) addSteps(step Step, to ...*Operation) {
	steps.insert(t.session, collect(to, func(op *Operation) *Step {
		step.operation, step.ID = op.ID, t.newID()
		return new(step)
	})...)
}

func (t *tx) addOperations(first Step, made ...*Operation) {
	for _, op := range made {
		op.ID, op.UpdatedAt = t.newID(), t.now
		t.count(CountOperations, op.Source, "", op.State, 1)
	}
	operations.insert(t.session, made...)
	t.addSteps(first, made...)
}

// changeOperation records a step, and frees the items that waited if the operation is settled.
func (t *tx) changeOperation(op *Operation, step Step, change func()) {
	t.count(CountOperations, op.Source, "", op.State, -1)
	operations.change(t.session, op, func() {
		change()
		if op.UpdatedAt = t.now; op.State != Held {
			op.HeldUntil = 0
		}
		if op.State == Reopened {
			op.token = 0
		}
	})
	t.count(CountOperations, op.Source, "", op.State, 1)
	t.addSteps(step, op)
	if op.State != Held && op.State != Uncertain {
		t.reopen(items.all(t.session, "operation > 0 AND operation = ?", op.ID), unblock)
	}
}

func (t *tx) expireHolds(due ...*Operation) {
	for _, op := range due {
		if op.State == Held && op.HeldUntil <= t.now {
			t.changeOperation(op, Step{What: "hold ran out"}, func() { op.State = op.unknown() })
		}
	}
}

// Effect names an operation: by license, or by order and line.
type Effect struct {
	Source, Name string
	// Reference is empty for an effect that happens once.
	Reference                              string
	LicenseID, OrderID, LineID, CustomerID string
}

// findOperation returns the operation that an effect names, or an unsaved one without an ID.
// Where several match, as for an order line with several licenses, the most forbidding counts.
// It also returns the effect with its mapping's order and line.
func (t *tx) findOperation(e Effect) (*Operation, Effect, error) {
	if e.LicenseID != "" {
		m := t.mappings([]Key{{e.Source, e.LicenseID}})[Key{e.Source, e.LicenseID}]
		if m == nil {
			return nil, e, refuse(ErrRefused, "LICENSE_NOT_MAPPED", "license %q has no mapping: put one first, or name the effect by order_id and line_id", e.LicenseID)
		}
		if !matches(e.OrderID, m.OrderID) || !matches(e.LineID, m.LineID) {
			return nil, e, refuse(ErrRefused, "MAPPING_DIFFERS", "license %q is mapped to order %q, line %q, not to the ones given", e.LicenseID, m.OrderID, m.LineID)
		}
		e.OrderID, e.LineID, e.CustomerID = m.OrderID, m.LineID, ""
	}
	var found []*Operation
	t.query(collect(e.streams(), func(s stream) Statement {
		return operations.into(&found, s.where+" AND effect = ? AND reference = ?", append(s.args, e.Name, e.Reference)...)
	})...)
	if len(found) == 0 {
		op := &Operation{Source: e.Source, Effect: e.Name, Reference: e.Reference, State: NotPerformed}
		op.adopt(e)
		return op, e, nil
	}
	op := slices.MinFunc(found, func(a, b *Operation) int {
		return slices.Index(operationStates, a.State) - slices.Index(operationStates, b.State)
	})
	t.expireHolds(op)
	return op, e, nil
}

// adopt names an open operation as its next performer does. An earlier name would
// make one license's effect count for a whole order line, or the other way round.
func (op *Operation) adopt(e Effect) {
	if op.open() {
		op.LicenseID, op.OrderID, op.LineID, op.customerID = e.LicenseID, e.OrderID, e.LineID, cmp.Or(e.CustomerID, op.customerID)
	}
}

// streams find the operations that share the license, or the order line where either has no license.
func (e Effect) streams() []stream {
	line := where("source = ? AND order_id = ? AND line_id = ?", e.Source, e.OrderID, e.LineID)
	if e.LicenseID == "" {
		const ofLine = "source = ? AND license_id IN (SELECT license_id FROM mappings WHERE source = ? AND order_id = ? AND line_id = ?)"
		args := []any{e.Source, e.Source, e.OrderID, e.LineID}
		return []stream{line, where(ofLine, args...), where("id IN (SELECT operation FROM operation_links WHERE "+ofLine+")", args...)}
	}
	streams := []stream{
		where("source = ? AND license_id = ?", e.Source, e.LicenseID),
		where("id IN (SELECT operation FROM operation_links WHERE source = ? AND license_id = ?)", e.Source, e.LicenseID),
	}
	if e.OrderID != "" {
		line.where += " AND license_id || '' = ''"
		streams = append(streams, line)
	}
	return streams
}

// Begin asks whether to perform an effect.
type Begin struct {
	Effect
	By                    Actor
	Duration              time.Duration
	Idempotent            bool
	RequestID, LeaseToken string
}

// request names one try. Under another lease it is another try, even if the caller reuses its ID.
func (b Begin) request() string { return b.RequestID + " " + b.LeaseToken }

// Begun is the ledger's answer. With a Token the caller proceeds; otherwise the operation's state says why not.
type Begun struct {
	*Operation
	Token string
}

// busyRetry is the longest that an item waits on a held operation before it looks again.
const busyRetry = 10 * time.Second

// BeginOperation holds an operation for the caller, unless it is done, held or uncertain.
func (s *Store) BeginOperation(ctx context.Context, b Begin) (Begun, error) {
	return update(ctx, s, func(t *tx) (Begun, error) {
		op, effect, err := t.findOperation(b.Effect)
		if err != nil {
			return Begun{}, err
		}
		if op.State == Held && b.RequestID != "" && b.request() == op.requestID && t.state.backupAt == 0 {
			return Begun{op, formatToken(op.ID, op.token)}, nil
		}
		var leased []*Item
		if b.LeaseToken != "" {
			// An item that this operation has blocked is a repeat of the same call.
			leased, _ = t.held(b.By, []string{b.LeaseToken}, func(item *Item) bool { return item.State == Leased || item.State == Blocked && item.Operation == op.ID })
			if len(leased) == 0 {
				return Begun{}, refuse(ErrRefused, "LEASE_LOST", "lease_token holds nothing any more: stop work on its item")
			}
		}
		switch {
		case op.State == Succeeded:
		case !op.open():
			t.changeItems(leased, func(item *Item) { t.block(item, op) })
		case t.state.backupAt != 0:
			return Begun{}, refuse(ErrRefused, "RESTORE_UNCONFIRMED", "a backup is being served, so this effect may have happened unrecorded: an operator has to confirm the restore first")
		default:
			t.hold(op, effect, b)
			return Begun{op, formatToken(op.ID, op.token)}, nil
		}
		return Begun{Operation: op}, nil
	})
}

func (t *tx) hold(op *Operation, e Effect, b Begin) {
	step := Step{What: "begun", Actor: b.By.Name, token: newToken()}
	take := func() {
		op.adopt(e)
		op.State, op.token, op.requestID, op.Result = Held, step.token, b.request(), ""
		op.Idempotent, op.HeldUntil = b.Idempotent, t.now+b.Duration.Microseconds()
	}
	if op.ID == 0 {
		take()
		t.addOperations(step, op)
	} else {
		t.changeOperation(op, step, take)
	}
}

// block ends an item's lease at no attempt, and has it wait for the operation.
func (t *tx) block(item *Item, op *Operation) {
	if item.State == Leased {
		item.AttemptCount--
	}
	item.State, item.Operation = Blocked, op.ID
	item.DueAt = min(op.HeldUntil, t.now+busyRetry.Microseconds())
}
