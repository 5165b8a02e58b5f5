package license

import (
	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/model"
)

var (
	sourceColumns = db.ColumnsOf[model.Source]()
	walkColumns   = db.ColumnsOf[model.Walk]()
	selectSources = "SELECT " + sourceColumns.String() + " FROM sources "
)

// Sources lists every source that was ever configured.
func Sources() db.Query[*model.Source] {
	return db.Select[model.Source](selectSources + "ORDER BY name")
}

// SourceNames lists their names.
func SourceNames() db.Query[string] {
	return db.Column[string]("SELECT name FROM sources ORDER BY name")
}

// Source finds one source.
func Source(name string) db.Query[*model.Source] {
	return db.Select[model.Source](selectSources+"WHERE name = $1", name)
}

// AddSource stores a new source.
func AddSource(source *model.Source) db.Statement { return db.Insert("sources", sourceColumns, source) }

// SaveSources stores changed sources.
func SaveSources(sources ...*model.Source) db.Statement {
	return db.Update("sources", "name", sourceColumns, sources...)
}

// PullBackSources mends the times of sources that seem to lie in the future.
func PullBackSources(now model.Time) db.Statement {
	return db.Exec(`UPDATE sources SET
		last_fetch_at = CASE WHEN last_fetch_at > $1 THEN $1 ELSE last_fetch_at END,
		failing_since = CASE WHEN failing_since > $1 THEN $1 ELSE failing_since END,
		down_since = CASE WHEN down_since > $1 THEN $1 ELSE down_since END`, now)
}

// Walks lists the walks that are under way.
func Walks() db.Query[*model.Walk] {
	return db.Select[model.Walk]("SELECT " + walkColumns.String() + " FROM walks ORDER BY source, kind")
}

// SaveWalk stores how far a walk has come.
func SaveWalk(w *model.Walk) db.Statement {
	return db.Upsert("walks", walkColumns, "(source, kind) DO UPDATE SET after_id = excluded.after_id, before_id = excluded.before_id", w)
}

// RemoveWalk ends a walk.
func RemoveWalk(w *model.Walk) db.Statement {
	return db.Exec("DELETE FROM walks WHERE source = $1 AND kind = $2", w.Source, w.Kind)
}
