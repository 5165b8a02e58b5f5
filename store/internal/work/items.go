// Package work has the queries about queues, their lanes, work items and attempts.
package work

import (
	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/model"
)

var (
	newItemColumns  = db.ColumnsOf[model.ItemOrigin]().And("state")
	progressColumns = db.ColumnsOf[model.ItemProgress]()
	attemptColumns  = db.ColumnsOf[model.Attempt]()
	selectItems     = "SELECT " + db.ColumnsOf[model.Item]().String() + " FROM work_items WHERE "
)

// Items finds work items.
func Items(ids []int64) db.Query[*model.Item] {
	return db.Select[model.Item](selectItems + "id").In(ids)
}

// OfEvents finds the items of events, in every queue.
func OfEvents(eventRows []int64) db.Query[*model.Item] {
	return db.Select[model.Item](selectItems + "event > 0 AND event").In(eventRows)
}

// Add stores new items.
func Add(items ...*model.Item) db.Statement { return db.Insert("work_items", newItemColumns, items...) }

// Save stores the progress of items.
func Save(items ...*model.Item) db.Statement {
	return db.Update("work_items", "id", progressColumns, items...)
}

// SetState moves items between waiting and ready, which changes nothing else about them.
func SetState(ids []int64, state model.ItemState) db.Statement {
	return db.Exec("UPDATE work_items SET state = $1 WHERE id", state).In(ids)
}

// SetDueAt moves the end of items' leases or waits.
func SetDueAt(ids []int64, at model.Time) db.Statement {
	return db.Exec("UPDATE work_items SET due_at = $1 WHERE id", at).In(ids)
}

// Remove deletes items, and with them their attempts.
func Remove(ids []int64) db.Statement { return db.Exec("DELETE FROM work_items WHERE id").In(ids) }

// All is every item.
func All() db.Stretch { return db.Table("work_items") }

// InState is a queue's items of one source in one state.
func InState(source, queue string, state model.ItemState) db.Stretch {
	return db.Index("work_items", "work_by_state").At("source", source).At("queue", queue).At("state", state)
}

// InLane is a license's items in one queue and state.
func InLane(licenseRow int64, queue string, state model.ItemState) db.Stretch {
	if state == model.Ready || state == model.Leased {
		return db.Index("work_items", "one_head_per_lane").At("license", licenseRow).At("queue", queue).Where(isHead).Only("state", string(state))
	}
	return db.Index("work_items", "work_by_lane").At("license", licenseRow).At("queue", queue).At("state", state).Where(isNoHead)
}

// OfEvent is an event's items in one queue and state.
func OfEvent(eventRow int64, queue string, state model.ItemState) db.Stretch {
	return db.Index("work_items", "work_by_event").At("event", eventRow).Where("event > 0").Only("queue", queue).Only("state", string(state))
}

// BlockedBy is the items that wait for an operation.
func BlockedBy(operation int64) db.Stretch {
	return db.Index("work_items", "work_by_operation").At("operation", operation).Where("operation > 0")
}

// OperationsWaitedFor lists the operations that items wait for.
func OperationsWaitedFor() db.Query[int64] {
	return db.Column[int64]("SELECT DISTINCT operation FROM work_items WHERE operation > 0")
}

// DueBetween is the items whose lease or wait ends after one time and by another.
func DueBetween(after, by model.Time) db.Stretch {
	return db.Index("work_items", "work_by_due_at").ByTime("due_at").Where("due_at > 0 AND due_at > $%d AND due_at <= $%d", after, by)
}

// FinishedBefore is the items that were done or cancelled before a time.
func FinishedBefore(cutoff model.Time) db.Stretch {
	return db.Index("work_items", "work_by_finished_at").ByTime("finished_at").Where("state IN ('done', 'cancelled') AND finished_at < $%d", cutoff)
}

// AddAttempts stores attempts that ended without completing.
func AddAttempts(attempts []*model.Attempt) db.Statement {
	return db.Insert("attempts", attemptColumns, attempts...)
}

// Attempts lists an item's attempts that ended without completing.
func Attempts(item int64) db.Query[*model.Attempt] {
	return db.Select[model.Attempt]("SELECT "+attemptColumns.String()+" FROM attempts WHERE item = $1 ORDER BY id", item)
}

// EraseErrors removes workers' error texts from items and their attempts.
func EraseErrors(ids []int64) []db.Statement {
	return []db.Statement{
		db.Exec("UPDATE work_items SET last_error = '', note = '' WHERE last_error || note <> '' AND id").In(ids),
		db.Exec("UPDATE attempts SET error = '' WHERE error <> '' AND item").In(ids),
	}
}

// Recount counts what the counters of work should say.
func Recount() db.Query[*model.Count] {
	return db.Select[model.Count]("SELECT 'work' AS kind, source, queue AS name, state, count(*) AS n FROM work_items GROUP BY source, queue, state")
}
