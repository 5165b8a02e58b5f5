// Package admin has the queries about the service itself: its state, counters,
// tokens, audit log, jobs and statistics.
package admin

import (
	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/model"
)

var (
	stateColumns = db.ColumnsOf[model.State]()
	countColumns = db.ColumnsOf[model.Count]()
	selectState  = "SELECT " + stateColumns.String() + " FROM state WHERE id = 1"
)

// State finds the one row of state.
func State() db.Query[*model.State] { return db.Select[model.State](selectState) }

// SaveState stores it.
func SaveState(state *model.State) db.Statement { return db.Update("state", "id", stateColumns, state) }

// WritePadding writes bytes that mean nothing, to see whether the database has room.
func WritePadding(size int) db.Statement {
	return db.Exec("UPDATE state SET probe = $1", make([]byte, size))
}

// StampAsBackup marks a copy of a database, in any format, as a backup. A backup
// of an unconfirmed restore keeps the earlier time, where its ledger's gap begins.
func StampAsBackup(now model.Time) []db.Statement {
	return []db.Statement{
		db.Exec("UPDATE state SET restored_at = 0, backup_at = CASE backup_at WHEN 0 THEN $1 ELSE backup_at END", now),
		db.Exec("DELETE FROM sign_ins"),
		db.Exec("UPDATE jobs SET held_until = 0"),
	}
}

// Counts lists the counters that are not zero.
func Counts() db.Query[*model.Count] {
	return db.Select[model.Count]("SELECT " + countColumns.String() + " FROM counts WHERE n <> 0 ORDER BY kind, source, name, state")
}

// AddToCounts changes counters by the amounts given.
func AddToCounts(amounts map[model.Counter]int64) db.Statement {
	var changed []*model.Count
	for counter, n := range amounts {
		if n != 0 {
			changed = append(changed, &model.Count{Counter: counter, N: n})
		}
	}
	return db.Upsert("counts", countColumns, "(kind, source, name, state) DO UPDATE SET n = counts.n + excluded.n", changed...)
}

// ForgetOrigin lets a copy that is to replace its original be served in another place without that being a restore.
func ForgetOrigin() db.Statement { return db.Exec("UPDATE state SET storage = '', timeline = ''") }

// RenameSource moves every record of a source to a name that has none. addSource stores the source under that name.
func RenameSource(from, to string, addSource db.Statement) (statements []db.Statement) {
	for _, table := range []string{"walks", "counts", "series"} {
		statements = append(statements, db.Exec("DELETE FROM "+table+" WHERE source = $1", to))
	}
	statements = append(statements, db.Exec("DELETE FROM sources WHERE name = $1", to), addSource)
	for _, table := range []string{
		"walks", "counts", "series", "licenses", "mappings", "events", "quarantine", "work_items", "operations", "operation_links", "tokens", "audit",
	} {
		statements = append(statements, db.Exec("UPDATE "+table+" SET source = $1 WHERE source = $2", to, from))
	}
	return append(statements, db.Exec("DELETE FROM sources WHERE name = $1", from))
}
