package inbox

import (
	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/model"
)

var (
	entryColumns  = db.ColumnsOf[model.Entry]()
	selectEntries = "SELECT " + entryColumns.String() + " FROM quarantine WHERE "
)

// Entries finds quarantine entries.
func Entries(ids []int64) db.Query[*model.Entry] {
	return db.Select[model.Entry](selectEntries + "id").In(ids)
}

// EntriesWithHash finds the entries that have these bodies, in any source.
func EntriesWithHash(hashes ...[]byte) db.Query[*model.Entry] {
	return db.Select[model.Entry](selectEntries + "hash").In(hashes)
}

// AddEntry stores a new entry.
func AddEntry(e *model.Entry) db.Statement { return db.Insert("quarantine", entryColumns, e) }

// SaveEntries stores changed entries.
func SaveEntries(entries ...*model.Entry) db.Statement {
	return db.Update("quarantine", "id", entryColumns, entries...)
}

// RemoveEntries deletes entries, but not their bodies.
func RemoveEntries(ids []int64) db.Statement {
	return db.Exec("DELETE FROM quarantine WHERE id").In(ids)
}

// MatchingEntries is the entries of these sources that a filter picks.
func MatchingEntries(sources []string, f model.QuarantineFilter) (stretches []db.Stretch) {
	narrowed := func(s db.Stretch) []db.Stretch {
		return []db.Stretch{s.Only("source", f.Source).Only("state", string(f.State)).Only("reason", string(f.Reason))}
	}
	switch {
	case f.EventID != "":
		return narrowed(db.Index("quarantine", "quarantine_by_event_id").At("event_id", f.EventID).Only("license_id", f.LicenseID))
	case f.LicenseID != "":
		return narrowed(db.Index("quarantine", "quarantine_by_license_id").At("license_id", f.LicenseID))
	}
	for _, source := range sources {
		for _, reason := range model.QuarantineReasons {
			if model.Matches(f.Reason, reason) {
				stretches = append(stretches, db.Index("quarantine", "quarantine_by_state").At("state", f.State).At("source", source).At("reason", reason))
			}
		}
	}
	return stretches
}

// ClosedBefore is the entries that were closed before a time.
func ClosedBefore(cutoff model.Time) db.Stretch {
	return db.Index("quarantine", "quarantine_by_closed_at").ByTime("closed_at").Where("closed_at > 0 AND closed_at < $%d", cutoff)
}
