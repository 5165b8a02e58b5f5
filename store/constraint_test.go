package store_test

import (
	"strings"
	"testing"

	"github.com/licensehook/licensehook/store/internal/db"
)

// exec writes behind the store's back.
func (w *world) exec(statement string) error {
	tx, _, err := w.db.Begin(ctx)
	return must(tx, err).Commit(ctx, nil, db.Exec(statement))
}

func TestTheDatabaseItselfRefusesWhatWouldBreakAPromise(t *testing.T) {
	each(t, func(w *world) {
		w.busyShop()
		for _, statement := range []string{
			"UPDATE events SET event_id = 'evt_0' WHERE event_id = 'evt_1'",
			"UPDATE work_items SET state = 'leased' WHERE state = 'waiting'",
			"UPDATE work_items SET state = 'lost'",
			"UPDATE operations SET subject = 'one for all'",
			"UPDATE operations SET state = 'held'",
			"UPDATE mappings SET license_id = 'lic_1'",
			"DELETE FROM operations",
		} {
			if err := w.exec(statement); err == nil || !strings.Contains(err.Error(), "constraint") {
				w.Fatalf("%s: got %v, want a constraint's refusal", statement, err)
			}
		}
	})
}

func TestCountersAreRecountedAndRepaired(t *testing.T) {
	each(t, func(w *world) {
		w.busyShop()
		check(w.exec("UPDATE counts SET n = n + 5 WHERE kind = 'mapping'"))
		check(w.exec("DELETE FROM counts WHERE state = 'dead'"))
		wrong := must(w.Recount(ctx))
		is(w, "found", wrong, []string{"mapping default says 7 and should say 2", "work default default dead says 0 and should say 1"})
		w.put("lic_meanwhile")
		check(w.RepairCounters(ctx, operator, wrong))
	})
}
