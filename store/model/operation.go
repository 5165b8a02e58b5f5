package model

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// OperationState is what the ledger knows of an effect.
type OperationState string

// The states of an operation.
const (
	Held         OperationState = "held"
	Succeeded    OperationState = "succeeded"
	NotPerformed OperationState = "not_performed"
	Uncertain    OperationState = "uncertain"
	// Reopened is an idempotent operation whose outcome is unknown.
	Reopened OperationState = "reopened"
)

// OperationStates are in the order in which they rule out performing an effect.
var OperationStates = []OperationState{Succeeded, Uncertain, Held, Reopened, NotPerformed}

// Operation is one business effect.
type Operation struct {
	ID        int64  `db:"id"`
	Source    string `db:"source"`
	Effect    string `db:"effect"`
	Reference string `db:"reference"`
	// Subject is the license or the order line by which it was last begun. The
	// database allows one operation for each source, effect, reference and subject.
	Subject   string `db:"subject"`
	LicenseID string `db:"license_id"`
	OrderID   string `db:"order_id"`
	LineID    string `db:"line_id"`
	// CustomerID goes into the mapping of a license that the effect creates.
	CustomerID string         `db:"customer_id"`
	State      OperationState `db:"state"`
	Idempotent bool           `db:"idempotent"`
	// Secret is the secret of the token whose report counts, or 0.
	Secret int64 `db:"secret"`
	// Request names the call that got that token.
	Request   string `db:"request"`
	HeldUntil Time   `db:"held_until"`
	Result    string `db:"result"`
	CreatedAt Time   `db:"created_at"`
	UpdatedAt Time   `db:"updated_at"`

	// Steps is set where one operation is asked for.
	Steps []*Step `db:"-"`
}

// Step is one thing that happened to an operation.
type Step struct {
	Operation int64  `db:"operation"`
	ID        int64  `db:"id"`
	At        Time   `db:"happened_at"`
	What      string `db:"what"`
	Actor     string `db:"actor"`
	Note      string `db:"note"`
	// Secret is that of the token which this step gave out, or 0.
	Secret int64 `db:"secret"`
}

// Effect names an operation: by license, or by order and line.
type Effect struct {
	Source, Name string
	// Reference is empty for an effect that happens once.
	Reference                              string
	LicenseID, OrderID, LineID, CustomerID string
	// Unmapped is set by the store if the license has no mapping. The ledger then answers, but begins nothing.
	Unmapped bool
}

// SubjectSeparator stands between the parts of a subject. No ID can hold it.
const SubjectSeparator = "\n"

func (e Effect) subject() string {
	if e.LicenseID != "" {
		return e.LicenseID
	}
	return e.OrderID + SubjectSeparator + e.LineID
}

// WithMapping fills in the order line of an effect that is named by its license.
func (e Effect) WithMapping(m *Mapping) (Effect, error) {
	if !Matches(e.OrderID, m.OrderID) || !Matches(e.LineID, m.LineID) {
		return e, Refuse(ErrRefused, "MAPPING_DIFFERS", "license %q is mapped to order %q, line %q, not to the ones given", e.LicenseID, m.OrderID, m.LineID)
	}
	e.OrderID, e.LineID, e.CustomerID = m.OrderID, m.LineID, ""
	return e, nil
}

// Operation picks the one that decides about the effect, among those that share its license or order
// line: the most forbidding. If there is none, it returns a new one that has no ID yet.
func (e Effect) Operation(found []*Operation) *Operation {
	if len(found) == 0 {
		return &Operation{Source: e.Source, Effect: e.Name, Reference: e.Reference, State: NotPerformed}
	}
	op := slices.MinFunc(found, func(a, b *Operation) int {
		return slices.Index(OperationStates, a.State) - slices.Index(OperationStates, b.State)
	})
	// An open one is about to take the effect's subject, which no other may have.
	if i := slices.IndexFunc(found, func(other *Operation) bool { return other.Subject == e.subject() }); op.Open() && i >= 0 {
		return found[i]
	}
	return op
}

// Open reports whether the operation may be begun.
func (op *Operation) Open() bool { return op.State == NotPerformed || op.State == Reopened }

// Blocks reports whether an item that needs the operation has to wait.
func (op *Operation) Blocks() bool { return op.State == Held || op.State == Uncertain }

// CanResolve reports whether the operation waits for an operator's word.
func (op *Operation) CanResolve() bool { return op.State == Uncertain }

// rename names an open operation as its next performer does. An earlier name would
// make one license's effect count for a whole order line, or the other way round.
func (op *Operation) rename(e Effect) {
	if op.Open() {
		op.Subject, op.LicenseID, op.OrderID, op.LineID = e.subject(), e.LicenseID, e.OrderID, e.LineID
		op.CustomerID = cmp.Or(e.CustomerID, op.CustomerID)
	}
}

// end ends any hold. An unknown outcome needs a person, unless repeating the effect is harmless.
func (op *Operation) end(state OperationState) {
	op.State, op.HeldUntil = state, 0
	if state == Uncertain && op.Idempotent {
		op.State, op.Secret = Reopened, 0
	}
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

// Repeats reports whether b is the call that holds the operation, made again because its reply was lost.
func (b Begin) Repeats(op *Operation) bool {
	return op.State == Held && b.RequestID != "" && b.request() == op.Request
}

// Hold gives an open operation to a caller.
func (op *Operation) Hold(b Begin, secret int64, now Time) Step {
	op.rename(b.Effect)
	op.State, op.Secret, op.Request, op.Result = Held, secret, b.request(), ""
	op.Idempotent, op.HeldUntil = b.Idempotent, now.Add(b.Duration)
	return Step{What: "begun", Actor: b.By.Name, Secret: secret}
}

// Token is what the operation's holder reports with.
func (op *Operation) Token() string { return FormatToken(op.ID, op.Secret) }

// HoldRanOut reports whether the holder has been silent for too long.
func (op *Operation) HoldRanOut(now Time) bool { return op.State == Held && op.HeldUntil <= now }

// ExpireHold makes the outcome unknown. The holder keeps its token, since it may yet report.
func (op *Operation) ExpireHold() Step {
	op.end(Uncertain)
	return Step{What: "hold ran out"}
}

// Outcome is a report on an operation.
type Outcome struct {
	// State is Succeeded, NotPerformed, or Uncertain for an unknown outcome.
	State  OperationState
	Result string
	// LicenseID is a license that the effect created.
	LicenseID string
}

func (o Outcome) String() string {
	if o.State == Uncertain {
		return "unknown"
	}
	return strings.ReplaceAll(string(o.State), "_", " ")
}

// Ignores reports whether a report comes too late: its token was replaced, or it would take back a success.
func (op *Operation) Ignores(secret int64, o Outcome) bool {
	return secret != op.Secret || op.State == Succeeded && o.State != Succeeded
}

// Knows reports whether a report tells nothing new. A hold that ran out is uncertain already, but its holder may know more.
func (op *Operation) Knows(o Outcome) bool {
	return op.State == o.State && (o.State != Uncertain || o.Result == op.Result && o.LicenseID == "")
}

// Finish takes the holder's report.
func (op *Operation) Finish(o Outcome, by Actor) Step {
	op.Result, op.LicenseID = o.Result, cmp.Or(op.LicenseID, o.LicenseID)
	op.end(o.State)
	return Step{What: "finished as " + o.String(), Actor: by.Name}
}

// Resolve takes an operator's word, after which the holder's report changes nothing.
func (op *Operation) Resolve(o Outcome, by Actor, note string) Step {
	op.Finish(o, by)
	op.Secret = 0
	return Step{What: "resolved as " + o.String(), Actor: by.Name, Note: note}
}

// Record notes that the effect happened outside the ledger.
func (op *Operation) Record(e Effect) {
	op.rename(e)
	op.Secret = 0
	op.end(Succeeded)
}

// Detach stops the operation from counting for a license. It still counts for the order line that it was done for.
func (op *Operation) Detach(licenseID string, by Actor, note string) Step {
	if op.LicenseID == licenseID {
		op.LicenseID = ""
	}
	if op.Subject == licenseID {
		op.Subject = SubjectSeparator + strconv.FormatInt(op.ID, 10)
	}
	return Step{What: "detached from license " + licenseID, Actor: by.Name, Note: note}
}

// OperationFilter picks operations. An empty field matches any.
type OperationFilter struct {
	Source                     string
	State                      OperationState
	Effect, LicenseID, OrderID string
}
