package work

import (
	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/model"
)

var (
	memoryColumns = db.ColumnsOf[model.LaneMemory]()
	queueColumns  = db.ColumnsOf[model.Queue]()
)

// The conditions of the two indexes that share a lane's items. A query has to repeat one to use its index.
const (
	isHead   = "license > 0 AND state IN ('ready', 'leased')"
	isNoHead = "license > 0 AND state <> 'ready' AND state <> 'leased'"
)

// Lanes finds the lane of each license in each queue. Each subquery is one step into an index, however long the lane.
// BETWEEN keeps state in the ORDER BY, which stops PostgreSQL from looking for the oldest item by walking the primary key.
func Lanes(licenseRows []int64) db.Query[*model.Lane] {
	return db.Select[model.Lane](`
		SELECT l.id AS license, q.name AS queue, COALESCE(m.given, 0) AS given, COALESCE(m.given_by, 0) AS given_by,
			COALESCE(head.id, 0) AS head, COALESCE(head.state, '') AS head_state, COALESCE(head.event, 0) AS head_event,
			COALESCE((
				SELECT id FROM work_items WHERE license = l.id AND queue = q.name AND event = 0 AND state = 'waiting' LIMIT 1
			), 0) AS change_item
		FROM licenses AS l CROSS JOIN queues AS q
		LEFT JOIN lanes AS m ON m.license = l.id AND m.queue = q.name
		LEFT JOIN work_items AS head ON head.id = COALESCE((
			SELECT id FROM work_items WHERE ` + isHead + ` AND license = l.id AND queue = q.name
		), (
			SELECT id FROM work_items WHERE ` + isNoHead + ` AND license = l.id AND queue = q.name AND state BETWEEN 'waiting' AND 'waiting'
			ORDER BY state, id LIMIT 1
		))
		WHERE l.id`).In(licenseRows)
}

// LaneEnd is a lane's newest waiting item, or 0.
type LaneEnd struct {
	model.LaneKey
	Item int64 `db:"item"`
}

// LaneEnds finds the end of each license's lane in each queue.
func LaneEnds(licenseRows []int64) db.Query[*LaneEnd] {
	return db.Select[LaneEnd](`
		SELECT l.id AS license, q.name AS queue, COALESCE((
			SELECT id FROM work_items WHERE ` + isNoHead + ` AND license = l.id AND queue = q.name AND state BETWEEN 'waiting' AND 'waiting'
			ORDER BY state DESC, id DESC LIMIT 1
		), 0) AS item
		FROM licenses AS l CROSS JOIN queues AS q WHERE l.id`).In(licenseRows)
}

// Memories finds what the queues have been told of licenses. A queue that was told nothing has no row.
func Memories(licenseRows []int64) db.Query[*model.LaneMemory] {
	return db.Select[model.LaneMemory]("SELECT " + memoryColumns.String() + " FROM lanes WHERE license").In(licenseRows)
}

// SaveMemories stores what queues have been told.
func SaveMemories(memories []*model.LaneMemory) db.Statement {
	return db.Upsert("lanes", memoryColumns, "(license, queue) DO UPDATE SET given = excluded.given, given_by = excluded.given_by", memories...)
}

// RemoveMemories deletes what a queue has been told of some licenses.
func RemoveMemories(queue string, licenseRows []int64) db.Statement {
	return db.Exec("DELETE FROM lanes WHERE queue = $1 AND license", queue).In(licenseRows)
}

// RemoveQueue deletes a queue that has no items.
func RemoveQueue(queue string) db.Statement {
	return db.Exec("DELETE FROM queues WHERE name = $1", queue)
}

// Queues lists every queue that was ever configured.
func Queues() db.Query[*model.Queue] {
	return db.Select[model.Queue]("SELECT " + queueColumns.String() + " FROM queues ORDER BY name")
}

// SaveQueues stores queues. One that exists stays paused or not, as it was.
func SaveQueues(queues []*model.Queue) db.Statement {
	return db.Upsert("queues", queueColumns,
		"(name) DO UPDATE SET wait_for_mapping = excluded.wait_for_mapping, wait_for_state = excluded.wait_for_state", queues...)
}

// SetPaused pauses or resumes a queue.
func SetPaused(queue string, paused bool) db.Statement {
	return db.Exec("UPDATE queues SET paused = $1 WHERE name = $2", paused, queue)
}
