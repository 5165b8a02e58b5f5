package admin

import (
	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/model"
)

var (
	jobColumns    = db.ColumnsOf[model.Job]()
	noticeColumns = db.ColumnsOf[model.Notice]()
	selectJobs    = "SELECT " + jobColumns.String() + " FROM jobs WHERE "
)

// Job finds a job.
func Job(name string) db.Query[*model.Job] { return db.Select[model.Job](selectJobs+"name = $1", name) }

// FailingJobs lists the jobs whose last run failed.
func FailingJobs() db.Query[*model.Job] {
	return db.Select[model.Job](selectJobs + "last_error <> '' ORDER BY name")
}

// SaveJob stores a job, new or not.
func SaveJob(j *model.Job) db.Statement {
	return db.Upsert("jobs", jobColumns, `(name) DO UPDATE
		SET held_until = excluded.held_until, ran_at = excluded.ran_at, token = excluded.token, last_error = excluded.last_error`, j)
}

// RemoveFailingJob deletes a job if its last run failed.
func RemoveFailingJob(name string) db.Statement {
	return db.Exec("DELETE FROM jobs WHERE name = $1 AND last_error <> ''", name)
}

// Notices lists the announced trouble.
func Notices() db.Query[*model.Notice] {
	return db.Select[model.Notice]("SELECT " + noticeColumns.String() + " FROM notices ORDER BY name")
}

// AddNotice stores a notice.
func AddNotice(n *model.Notice) db.Statement { return db.Insert("notices", noticeColumns, n) }

// RemoveNotice deletes a notice.
func RemoveNotice(name string) db.Statement {
	return db.Exec("DELETE FROM notices WHERE name = $1", name)
}
