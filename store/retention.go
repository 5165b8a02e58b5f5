package store

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// Purged counts what a purge removed.
type Purged struct{ Items, Entries, Bodies int64 }

// bodyInUse holds for a body that an unfinished or dead item, an open conflict or its own entry needs.
const bodyInUse = `(
	EXISTS (SELECT 1 FROM work_items WHERE event > 0 AND event = bodies.id AND state || '' NOT IN ('done', 'cancelled'))
	OR EXISTS (SELECT 1 FROM quarantine WHERE conflict_with > 0 AND conflict_with = bodies.id AND state || '' = 'open')
	OR EXISTS (SELECT 1 FROM quarantine WHERE quarantine.id = bodies.id))`

// Purge removes finished work, closed quarantine entries and bodies that are
// older than keep, in small transactions. Event IDs and hashes stay for good.
func (s *Store) Purge(ctx context.Context, keep time.Duration) (purged Purged, err error) {
	cutoff := s.Now() - keep.Microseconds()
	finished, err := read(ctx, s, func(q *session) ([]stream, error) {
		return q.itemStreams(WorkFilter{States: []string{Done, Cancelled}}, Page{}), nil
	})
	if err != nil {
		return purged, err
	}
	sweep := func(total *int64, table string, streams []stream, size int, remove func(*tx, []int64) int) {
		if err == nil {
			var result BulkResult
			result, err = s.bulkWithin(ctx, table, streams, span{0, cutoff}, size, func(t *tx, ids []int64) (int, []string) { return remove(t, ids), nil })
			*total = result.Changed
		}
	}
	sweep(&purged.Items, items.name, finished, int(chunk), func(t *tx, ids []int64) int {
		old := items.all(t.session, "id = ANY(?) AND finished_at < ?", ids, cutoff)
		for _, item := range old {
			t.count(CountWork, item.Source, item.Queue, item.State, -1)
		}
		ids = collect(old, func(i *Item) int64 { return i.ID })
		t.exec("DELETE FROM attempts WHERE item = ANY(?)", ids)
		return t.remove(items.name, ids)
	})
	closed := where("closed_at BETWEEN 1 AND ?", cutoff)
	sweep(&purged.Entries, entries.name, []stream{closed}, int(chunk), func(t *tx, ids []int64) int {
		for _, e := range entries.newestFirst(t.session, ids) {
			t.count(CountQuarantine, e.Source, e.Reason, e.State, -1)
		}
		return t.remove(entries.name, ids)
	})
	// Few at a time: each may be a megabyte, which is overwritten.
	sweep(&purged.Bodies, "bodies", []stream{where("TRUE")}, 64, func(t *tx, ids []int64) int {
		return t.remove("bodies", column[int64](t.session, "SELECT id FROM bodies WHERE id = ANY(?) AND NOT "+bodyInUse, ids))
	})
	if err != nil {
		return purged, err
	}
	err = s.write(ctx, func(t *tx) error {
		t.exec("DELETE FROM sign_ins WHERE expires_at < ?", t.now)
		t.exec("DELETE FROM series WHERE step = ? AND at < ?", fineStep.Microseconds(), t.now-(2*time.Hour).Microseconds())
		t.exec("DELETE FROM series WHERE step = ? AND at < ?", coarseStep.Microseconds(), t.now-(8*24*time.Hour).Microseconds())
		return nil
	})
	// Even with nothing purged: a crash may have come between an earlier removal and its scrub.
	if err == nil {
		err = s.db.Scrub(ctx)
	}
	return purged, err
}

func (t *tx) remove(table string, ids []int64) int {
	if len(ids) > 0 {
		t.exec("DELETE FROM "+table+" WHERE id = ANY(?)", ids)
	}
	return len(ids)
}

// Erase removes a license's personal data and returns how many bodies went.
// Its IDs, state and ledger stay, so that no event or effect can repeat.
func (s *Store) Erase(ctx context.Context, by Actor, key Key, note string) (int64, error) {
	bodies, err := update(ctx, s, func(t *tx) (int64, error) {
		quarantined := entries.all(t.session, "license_id = ? AND source || '' = ?", key.ID, key.Source)
		l, err := t.license(key)
		if err != nil && len(quarantined) == 0 {
			return 0, err
		}
		var work []*Item
		for _, from := range t.itemStreams(WorkFilter{Source: key.Source, LicenseID: key.ID}, Page{Size: wholeHistory}) {
			t.query(items.into(&work, from.where, from.args...))
		}
		if slices.ContainsFunc(work, func(i *Item) bool { return i.event != 0 && i.State != Done && i.State != Cancelled }) {
			return 0, refuse(ErrRefused, "WORK_UNFINISHED", "license %q has unfinished or dead work that needs its bodies: let it finish, or cancel it, and erase again", key.ID)
		}
		t.changeItems(work, func(item *Item) { item.LastError = "" })
		t.exec("UPDATE attempts SET error = '' WHERE item = ANY(?) AND error <> ''", collect(work, func(i *Item) int64 { return i.ID }))

		history := t.ofLicense(events.name, "id", key, everything, wholeHistory, func(s stream) stream { return s })
		ids := column[int64](t.session, "SELECT id FROM bodies WHERE "+history.where, history.args...)
		// An entry may hold an event's bytes from a time when their license ID could not be read.
		for _, e := range t.entriesLike(events.all(t.session, history.where, history.args...)) {
			if e.LicenseID != key.ID {
				quarantined = append(quarantined, e)
			}
		}
		for _, e := range quarantined {
			if e.State == EntryOpen {
				t.closeEntry(e, EntryDismissed, "erased")
			}
			if t.hasBody(e.ID) {
				ids = append(ids, e.ID)
			}
		}
		t.remove("bodies", ids)
		t.eraseRecords(key, l)
		t.audit(by, AuditEntry{Action: "license.erase", Source: key.Source, Target: key.ID, Detail: fmt.Sprintf("bodies removed: %d", len(ids)), Note: note})
		return int64(len(ids)), nil
	})
	if err != nil {
		return 0, err
	}
	return bodies, s.db.Scrub(ctx)
}

func (t *tx) eraseRecords(key Key, l *License) {
	for _, from := range t.operationsOf(key) {
		ids := column[int64](t.session, "SELECT id FROM operations WHERE "+from.where, from.args...)
		t.exec("UPDATE operations SET result = '', customer_id = '' WHERE id = ANY(?)", ids)
		t.exec("UPDATE operation_steps SET note = '' WHERE operation = ANY(?)", ids)
	}
	t.exec("UPDATE mappings SET customer_id = '', note = CASE order_id WHEN '' THEN 'erased' ELSE '' END WHERE source = ? AND license_id = ?", key.Source, key.ID)
	if l != nil {
		l.Erased, l.CustomerID, l.CustomerName, l.CustomerEmail = true, "", "", ""
		t.saveLicenses(l)
	}
}
