package inbox

import (
	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/model"
)

var bodyColumns = db.ColumnsOf[model.Body]()

// AddBodies stores the bodies of new events or entries.
func AddBodies(bodies ...*model.Body) db.Statement {
	return db.Insert("bodies", bodyColumns, bodies...)
}

// KeepBody stores an entry's body unless it is there already.
func KeepBody(body *model.Body) db.Statement {
	return db.Upsert("bodies", bodyColumns, "DO NOTHING", body)
}

// Bodies finds the bodies of events or entries.
func Bodies(ids ...int64) db.Query[*model.Body] {
	return db.Select[model.Body]("SELECT id, body FROM bodies WHERE id").In(ids)
}

// HaveBodies picks the events or entries whose bodies are still stored.
func HaveBodies(ids ...int64) db.Query[int64] {
	return db.Column[int64]("SELECT id FROM bodies WHERE id").In(ids)
}

// AllBodies is the bodies that are still stored, up to one with an ID.
func AllBodies(upTo int64) db.Stretch { return db.Table("bodies").Below(upTo + 1) }

// ExpiredBodies picks the bodies that belong to no entry, and to no event which arrived since the cutoff or has an open conflict.
func ExpiredBodies(ids []int64, cutoff model.Time) db.Query[int64] {
	return db.Column[int64](`SELECT id FROM bodies
		WHERE COALESCE((SELECT received_at FROM events WHERE events.id = bodies.id), 0) < $1
		AND NOT EXISTS (SELECT 1 FROM quarantine WHERE quarantine.id = bodies.id)
		AND 'open' NOT IN (SELECT state FROM quarantine WHERE conflict_with > 0 AND conflict_with = bodies.id)
		AND id`, cutoff).In(ids)
}

// RemoveBodies deletes bodies.
func RemoveBodies(ids []int64) db.Statement { return db.Exec("DELETE FROM bodies WHERE id").In(ids) }
