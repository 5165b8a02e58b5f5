package store

import (
	"context"
	"slices"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/inbox"
	"github.com/licensehook/licensehook/store/internal/license"
	"github.com/licensehook/licensehook/store/model"
)

// arrival is a delivery on its way through the writer.
type arrival struct {
	*model.Delivery
	verdict model.Verdict
}

// A delivery's sender cannot wait, and its retry is a harmless duplicate.
var receiving = &db.Joint[*tx, *arrival]{Run: (*tx).receive, Impatient: true}

// Receive stores a delivery as an event with its work items, as a receipt, or
// in quarantine. It returns a verdict only once that is on disk.
func (s *Store) Receive(ctx context.Context, d *model.Delivery) (model.Verdict, error) {
	a := &arrival{Delivery: d}
	if err := receiving.Do(ctx, s.writer, a, len(d.Body)); err != nil {
		return "", err
	}
	return a.verdict, nil
}

// receive does all that a batch's deliveries call for. Nothing is left for a later transaction.
func (t *tx) receive(arrivals []*arrival) error {
	in, err := t.newIntake(arrivals)
	if err != nil {
		return err
	}
	for _, a := range arrivals {
		stored := in.events[a.EventKey()]
		switch a.verdict = a.Verdict(stored); a.verdict {
		case model.Accepted:
			in.accept(a.Delivery)
		case model.Duplicate:
			in.repeat(a.Delivery, stored)
		}
	}
	if err := in.save(); err != nil {
		return err
	}
	for _, a := range arrivals {
		// Bytes that are in the inbox need no entry, whatever was wrong with this delivery of them.
		if stored := in.events[a.EventKey()]; !a.IsCopyOf(stored) {
			if err := t.quarantine(a.Delivery, a.verdict, stored); err != nil {
				return err
			}
		}
	}
	return nil
}

// intake gathers the records of a batch's deliveries, so that each table takes one statement.
type intake struct {
	*tx
	// What the deliveries name, including what they have added so far.
	events   map[model.Key]*model.Event
	licenses map[model.Key]*model.License
	// entries are keyed by their source and hash.
	entries map[model.Key]*model.Entry

	newEvents, repeated []*model.Event
	bodies              []*model.Body
	receipts            []*model.Receipt
	items               []*model.Item
	closedEntries       []*model.Entry
	// withEvents are the licenses that have new events, and toPlan those of them whose new item may be ready at once.
	withEvents, toPlan []*model.License
}

func (t *tx) newIntake(arrivals []*arrival) (*intake, error) {
	var events []*model.Event
	var licenses []*model.License
	var entries []*model.Entry
	err := t.Run(
		inbox.EventsNamed(distinct(arrivals, func(a *arrival) string { return a.EventID })...).Into(&events),
		license.Named(distinct(arrivals, func(a *arrival) string { return a.LicenseID })...).Into(&licenses),
		inbox.EntriesWithHash(each(arrivals, func(a *arrival) []byte { return a.Hash })...).Into(&entries),
	)
	return &intake{
		tx:       t,
		events:   index(events, (*model.Event).Key),
		licenses: index(t.upToNow(licenses), (*model.License).Key),
		entries:  index(entries, func(e *model.Entry) model.Key { return model.Key{Source: e.Source, ID: string(e.Hash)} }),
	}, err
}

// accept makes an event of a delivery, with an item for each queue that takes it.
func (in *intake) accept(d *model.Delivery) {
	l := in.licenses[d.LicenseKey()]
	if l == nil && d.LicenseID != "" {
		l = model.NewLicense(in.newID(), d.LicenseKey(), in.now)
		in.licenses[d.LicenseKey()] = l
	}
	event := model.NewEvent(in.newID(), d, in.now)
	if l != nil {
		event.LicenseRow = l.ID
		l.NoteEvent(event.ID, d, in.settings.Source(d.Source), in.now)
		in.withEvents = append(in.withEvents, l)
	}
	in.events[event.Key()] = event
	in.newEvents = append(in.newEvents, event)
	in.bodies = append(in.bodies, &model.Body{ID: event.ID, Bytes: d.Body})
	in.counts[event.Counter()]++

	before := len(in.items)
	for _, stored := range in.queues {
		if queue := in.queue(stored.Name); queue.Takes(d.Source, d.Type) {
			in.items = append(in.items, model.NewItem(in.newID(), stored.Name, event, in.now))
			in.noteItemOf(l, queue)
		}
	}
	in.followAccepted(event, in.items[before:])
	if e := in.entries[model.Key{Source: d.Source, ID: string(d.Hash)}]; e != nil && !e.Admitted() {
		in.counts[e.Counter()]--
		e.Admit(model.EntryAccepted, d, e.Note, in.now)
		in.counts[e.Counter()]++
		in.closedEntries = append(in.closedEntries, e)
	}
}

// noteItemOf decides whether a new item's lane has to be planned. Usually not: the event has made the view stale, so the item can only wait.
func (in *intake) noteItemOf(l *model.License, queue model.QueueSettings) {
	switch {
	case l == nil:
	case l.Stale && queue.WaitForState:
		l.NoteWorkWaits(true, in.now)
	default:
		in.toPlan = append(in.toPlan, l)
	}
}

// repeat counts another delivery of an event's bytes.
func (in *intake) repeat(d *model.Delivery, event *model.Event) {
	event.ReceiptCount++
	in.repeated = append(in.repeated, event)
	if event.ReceiptCount <= model.MaxReceipts {
		in.receipts = append(in.receipts, &model.Receipt{EventRow: event.ID, ID: in.newID(), At: in.now, Endpoint: d.Endpoint})
	}
}

func (in *intake) save() error {
	return in.saveWithLanes(withoutRepeats(in.withEvents), in.toPlan,
		inbox.AddEvents(in.newEvents),
		inbox.AddBodies(in.bodies...),
		inbox.SaveReceiptCounts(withoutRepeats(in.repeated)),
		inbox.AddReceipts(in.receipts),
		inbox.SaveEntries(in.closedEntries...),
		in.addItems(in.items...),
	)
}

func withoutRepeats[T comparable](all []T) []T {
	seen := make(map[T]bool, len(all))
	return slices.DeleteFunc(all, func(one T) bool {
		repeat := seen[one]
		seen[one] = true
		return repeat
	})
}
