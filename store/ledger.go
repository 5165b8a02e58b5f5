package store

import (
	"context"
	"slices"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/ledger"
	"github.com/licensehook/licensehook/store/internal/license"
	"github.com/licensehook/licensehook/store/internal/work"
	"github.com/licensehook/licensehook/store/model"
)

// changeOperations applies one of an operation's transitions to each, and stores them with
// the step that it returns. One without an ID is new. Items that need wait no longer go on.
func (t *tx) changeOperations(operations []*model.Operation, change func(*model.Operation) model.Step) error {
	var added, changed []*model.Operation
	var steps []*model.Step
	var unblocked []db.Stretch
	for _, op := range operations {
		if op.ID == 0 {
			op.ID, op.CreatedAt = t.newID(), t.now
			added = append(added, op)
		} else {
			t.counts[op.Counter()]--
			changed = append(changed, op)
		}
		blocked := op.Blocks()
		step := change(op)
		op.UpdatedAt = t.now
		t.counts[op.Counter()]++
		steps = append(steps, t.stepOf(op, step))
		if blocked && !op.Blocks() {
			unblocked = append(unblocked, work.BlockedBy(op.ID))
		}
	}
	if err := t.Run(ledger.Add(added...), ledger.Save(changed...), ledger.AddSteps(steps...)); err != nil {
		return err
	}
	// Of an operation that has blocked more items than that, housekeeping frees the rest.
	ids, err := t.oldest(stepSize, unblocked...)
	if err != nil {
		return err
	}
	return t.expireItems(ids)
}

// freeBlockedItems frees the items that still wait for an operation which no longer blocks them.
func (s *Store) freeBlockedItems(ctx context.Context) error {
	q := s.read(ctx)
	waitedFor, err := work.OperationsWaitedFor().All(q.Session)
	if err != nil {
		return err
	}
	for _, id := range waitedFor {
		if op, err := q.operation(model.Actor{}, id); err != nil {
			return err
		} else if op.Blocks() {
			continue
		}
		if _, err := s.everyRecord(ctx, []db.Stretch{work.BlockedBy(id)}, stepSize, (*tx).expireItems); err != nil {
			return err
		}
	}
	return nil
}

func (t *tx) changeOperation(op *model.Operation, change func() model.Step) error {
	return t.changeOperations([]*model.Operation{op}, func(*model.Operation) model.Step { return change() })
}

func (t *tx) stepOf(op *model.Operation, step model.Step) *model.Step {
	step.Operation, step.ID, step.At = op.ID, t.newID(), t.now
	return &step
}

// findOperation returns the operation that decides about an effect, which has no ID
// if it is new. It also returns the effect with its mapping's order and line.
func (t *tx) findOperation(e model.Effect) (*model.Operation, model.Effect, error) {
	licenseIDs, e, err := t.licensesOfEffect(e)
	if err != nil {
		return nil, e, err
	}
	var found, ofLine []*model.Operation
	var linked []int64
	statements := []db.Statement{ledger.OwnOfLicenses(e, licenseIDs...).Into(&found), ledger.LinkedToLicenses(e, licenseIDs...).Into(&linked)}
	if e.OrderID != "" {
		statements = append(statements, ledger.OfEffectsLine(e).Into(&ofLine))
	}
	if err := t.Run(statements...); err != nil {
		return nil, e, err
	}
	if err := t.Run(ledger.Operations(linked).Into(&found)); err != nil {
		return nil, e, err
	}
	for _, op := range ofLine {
		// Each license of an order line has effects of its own.
		if e.LicenseID == "" || op.LicenseID == "" {
			found = append(found, op)
		}
	}
	op := e.Operation(slices.DeleteFunc(found, func(op *model.Operation) bool { return op.Source != e.Source }))
	if op.HoldRanOut(t.now) {
		if err := t.changeOperation(op, op.ExpireHold); err != nil {
			return nil, e, err
		}
		// Another may decide now.
		return t.findOperation(e)
	}
	return op, e, nil
}

// licensesOfEffect returns the license that an effect names, or those of its order line.
func (t *tx) licensesOfEffect(e model.Effect) ([]string, model.Effect, error) {
	if e.LicenseID == "" {
		ids, err := license.MappedToLine(e.Source, e.OrderID, e.LineID).All(t.Session)
		return ids, e, err
	}
	m, err := t.findMapping(model.Key{Source: e.Source, ID: e.LicenseID})
	if err == nil && m != nil {
		e, err = e.WithMapping(m)
	}
	e.Unmapped = m == nil
	return []string{e.LicenseID}, e, err
}

func errNotMapped(licenseID string) error {
	return model.Refuse(model.ErrRefused, "LICENSE_NOT_MAPPED", "license %q has no mapping: put one first, or name the effect by order_id and line_id", licenseID)
}

// Begun is the ledger's answer. With a Token the caller proceeds; otherwise the operation's state says why not.
type Begun struct {
	*model.Operation
	Token string
	// NoOwner means that the caller's item reports a mapping's removal, so there is nobody to perform the effect for.
	NoOwner bool
}

// BeginOperation holds an operation for the caller, unless it is done, held or uncertain.
func (s *Store) BeginOperation(ctx context.Context, b model.Begin) (Begun, error) {
	return update(ctx, s, func(t *tx) (Begun, error) {
		b := b
		op, effect, err := t.findOperation(b.Effect)
		if err != nil {
			return Begun{}, err
		}
		b.Effect = effect
		if b.Repeats(op) && t.state.BackupAt == 0 {
			return Begun{Operation: op, Token: op.Token()}, nil
		}
		leased, err := t.leaseOfBegin(b, op)
		switch {
		case err != nil:
			return Begun{}, err
		case op.State == model.Succeeded:
			return Begun{Operation: op}, nil
		case op.Blocks():
			return Begun{Operation: op}, t.changeItems(leased, endingNoAttempt(func(item *model.Item) { item.Block(op, t.now) }))
		case effect.Unmapped && len(leased) > 0 && leased[0].EventRow == 0 && t.queue(leased[0].Queue).WaitForMapping:
			// Its handler takes a mapping for granted, and would fail for ever on a refusal. The next mapping brings another item.
			return Begun{Operation: op, NoOwner: true}, nil
		case effect.Unmapped:
			return Begun{}, errNotMapped(effect.LicenseID)
		case t.state.BackupAt != 0:
			return Begun{}, model.Refuse(model.ErrRefused, "RESTORE_UNCONFIRMED",
				"a backup is being served, so this effect may have happened unrecorded: an operator has to confirm the restore first")
		}
		err = t.changeOperation(op, func() model.Step { return op.Hold(b, newSecret(), t.now) })
		return Begun{Operation: op, Token: op.Token()}, err
	})
}

// leaseOfBegin returns the item whose lease a begin names, if it names one.
func (t *tx) leaseOfBegin(b model.Begin, op *model.Operation) ([]*model.Item, error) {
	if b.LeaseToken == "" {
		return nil, nil
	}
	r := report{by: b.By, tokens: []string{b.LeaseToken}, accept: func(item *model.Item) bool {
		// An item that this operation has blocked shows a repeat of the same call.
		return item.State == model.Leased || item.State == model.Blocked && item.Operation == op.ID
	}}
	items, err := t.itemsOfReports(&r)
	if err != nil {
		return nil, err
	}
	leased, _ := r.held(items)
	if len(leased) == 0 {
		return nil, model.Refuse(model.ErrRefused, "LEASE_LOST", "lease_token holds nothing any more: stop work on its item")
	}
	return leased, nil
}
