package admin

import (
	"time"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/model"
)

var (
	seriesColumns = db.ColumnsOf[model.SeriesRow]()
	tallyColumns  = db.ColumnsOf[model.Tally]()
)

// Series lists the samples of one step's series from a time on.
func Series(step time.Duration, from model.Time) db.Query[*model.SeriesRow] {
	return db.Select[model.SeriesRow]("SELECT "+seriesColumns.String()+" FROM series WHERE step = $1 AND at >= $2", step.Microseconds(), from)
}

// AddSamples adds samples to those that are stored.
func AddSamples(rows []*model.SeriesRow) db.Statement {
	return db.Upsert("series", seriesColumns, `(step, at, source, metric) DO UPDATE SET
		n = series.n + excluded.n, total = series.total + excluded.total,
		peak = CASE WHEN series.peak > excluded.peak THEN series.peak ELSE excluded.peak END`, rows...)
}

// TrimSeries deletes the samples of one step's series that lie before one time or after another.
func TrimSeries(step time.Duration, from, to model.Time) db.Statement {
	return db.Exec("DELETE FROM series WHERE step = $1 AND (at < $2 OR at > $3)", step.Microseconds(), from, to)
}

// Tallies lists the tallies of some kinds.
func Tallies(kinds []string) db.Query[*model.Tally] {
	return db.Select[model.Tally]("SELECT " + tallyColumns.String() + " FROM tallies WHERE kind").In(kinds)
}

// AddTallies adds tallies to those that are stored.
func AddTallies(tallies []*model.Tally) db.Statement {
	return db.Upsert("tallies", tallyColumns, `(kind, subject, detail) DO UPDATE SET
		n = tallies.n + excluded.n, last_n = excluded.last_n, last_text = excluded.last_text,
		last_at = CASE WHEN tallies.last_at > excluded.last_at THEN tallies.last_at ELSE excluded.last_at END`, tallies...)
}

// PullBackTallies moves the tallies that seem to lie in the future back by as much as the clock went back.
func PullBackTallies(now model.Time, by time.Duration) db.Statement {
	return db.Exec("UPDATE tallies SET last_at = last_at - $1 WHERE last_at > $2", by.Microseconds(), now)
}

// RemoveQueueTallies deletes the tallies of a queue.
func RemoveQueueTallies(queue string) db.Statement {
	return db.Exec("DELETE FROM tallies WHERE kind IN ($1, $2) AND subject = $3", model.TallyLease, model.TallyPush, queue)
}
