package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/inbox"
	"github.com/licensehook/licensehook/store/internal/ledger"
	"github.com/licensehook/licensehook/store/internal/work"
	"github.com/licensehook/licensehook/store/model"
)

// An export is one reply, which has to stay within what clients accept.
const (
	maxExportBytes   = 16 << 20
	maxExportRecords = 20_000
)

var (
	errNoSuchPerson   = model.Refuse(model.ErrNotFound, "CUSTOMER_NOT_FOUND", "no license is known under that customer ID or address; an erased one no longer is")
	errExportTooLarge = model.Refuse(model.ErrRefused, "EXPORT_TOO_LARGE", "the export would have over 16 MiB of bodies, or over %d records of one kind: list them license by license", maxExportRecords)
)

// Export is all that is held about a person.
type Export struct {
	Holdings   model.Holdings
	Events     []*model.Event
	Entries    []*model.Entry
	Items      []*model.Item
	Operations []*model.Operation
	// Bodies are those of the events and the entries, by their IDs.
	Bodies map[int64][]byte
}

// ExportPerson gathers a person's records, and notes that in the audit log.
func (s *Store) ExportPerson(ctx context.Context, by model.Actor, person model.Person, note string) (x *Export, err error) {
	q := s.read(ctx)
	x = &Export{Bodies: map[int64][]byte{}}
	if x.Holdings, err = q.holdings(person); err != nil || len(x.Holdings) == 0 {
		return nil, cmp.Or(err, errNoSuchPerson)
	}
	for _, h := range x.Holdings {
		if err := q.exportLicense(x, h.License); err != nil {
			return nil, err
		}
	}
	// Licenses of one order line share its operations.
	slices.SortFunc(x.Operations, func(a, b *model.Operation) int { return cmp.Compare(a.ID, b.ID) })
	x.Operations = slices.CompactFunc(x.Operations, func(a, b *model.Operation) bool { return a.ID == b.ID })
	if err := q.exportDetails(x); err != nil {
		return nil, err
	}
	return x, s.writer.Do(ctx, func(t *tx) error { return t.audit(by, auditOfPerson("customer.export", person, x.Holdings, note)) })
}

// auditOfPerson names licenses and not the person, because the audit log is never erased.
func auditOfPerson(action string, person model.Person, holdings model.Holdings, note string) model.AuditEntry {
	return model.AuditEntry{Action: action, Source: person.Source, Target: holdings[0].LicenseID, Detail: fmt.Sprintf("licenses of its holder: %d", len(holdings)), Note: note}
}

func (q *session) exportLicense(x *Export, l *model.License) error {
	all := Page{Size: maxExportRecords + 1}
	ofOperations, err := q.operationsToErase(l.Key())
	events, eventsErr := page(q, []db.Stretch{inbox.OfLicense(l.ID)}, all, inbox.Events, eventID)
	entries, entriesErr := page(q, entriesOf(l.Key()), all, inbox.Entries, entryID)
	items, itemsErr := q.listWork(model.WorkFilter{Source: l.Source, LicenseID: l.LicenseID}, all)
	operations, operationsErr := page(q, ofOperations, all, ledger.Operations, operationID)
	x.Events, x.Entries = append(x.Events, events.Records...), append(x.Entries, entries.Records...)
	x.Items, x.Operations = append(x.Items, items.Records...), append(x.Operations, operations.Records...)
	if max(len(x.Events), len(x.Entries), len(x.Items), len(x.Operations)) > maxExportRecords {
		return errExportTooLarge
	}
	return errors.Join(err, eventsErr, entriesErr, itemsErr, operationsErr)
}

func (q *session) exportDetails(x *Export) error {
	var statements []db.Statement
	for _, item := range x.Items {
		statements = append(statements, work.Attempts(item.ID).Into(&item.Attempts))
	}
	for _, op := range x.Operations {
		statements = append(statements, ledger.Steps(op.ID).Into(&op.Steps))
	}
	if err := q.Run(statements...); err != nil {
		return err
	}
	room := maxExportBytes
	for ids := range slices.Chunk(slices.Concat(each(x.Events, eventID), each(x.Entries, entryID)), bodiesPerStep) {
		bodies, err := inbox.Bodies(ids...).All(q.Session)
		for _, body := range bodies {
			x.Bodies[body.ID], room = body.Bytes, room-len(body.Bytes)
		}
		if err != nil || room < 0 {
			return cmp.Or(err, errExportTooLarge)
		}
	}
	return nil
}

// ErasePerson is Erase for each of a person's licenses. It begins them all in one
// transaction, since once some were erased, the others might no longer be found.
func (s *Store) ErasePerson(ctx context.Context, by model.Actor, person model.Person, note string) (holdings model.Holdings, bodies int64, err error) {
	holdings, err = update(ctx, s, func(t *tx) (model.Holdings, error) {
		holdings, err := t.holdings(person)
		if err != nil || len(holdings) == 0 {
			return nil, cmp.Or(err, errNoSuchPerson)
		}
		for _, h := range holdings {
			if err := t.eraseLicense(h.License); err != nil {
				return nil, err
			}
		}
		t.noteErasure()
		return holdings, t.audit(by, auditOfPerson("customer.erase", person, holdings, note))
	})
	for i := 0; i < len(holdings) && err == nil; i++ {
		var more int64
		more, err = s.eraseRecords(ctx, holdings[i].Key(), true)
		bodies += more
	}
	if err != nil {
		return nil, 0, err
	}
	return holdings, bodies, s.scrub(ctx)
}
