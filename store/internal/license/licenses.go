// Package license has the queries about licenses, their mappings, and the sources that they are fetched from.
package license

import (
	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/model"
)

var (
	nameColumns      = db.ColumnsOf[model.LicenseName]()
	promptColumns    = db.ColumnsOf[model.Prompts]()
	scheduleColumns  = db.ColumnsOf[model.Schedule]()
	conditionColumns = db.ColumnsOf[model.Conditions]()
	viewColumns      = db.ColumnsOf[model.View]()
	changeColumns    = db.ColumnsOf[model.Change]()

	// A new license has no view yet.
	newColumns = nameColumns.And(promptColumns...).And(scheduleColumns...).And(conditionColumns...)
	// Comparing IDs on loading lets a restore make every view stale at once, without a write.
	selectLicenses = "SELECT " + newColumns.And(viewColumns...).String() + `,
		id < (SELECT restore_id FROM state) AND fetch_id < (SELECT restore_id FROM state) AS predates_restore FROM licenses WHERE `
)

// Licenses finds licenses by the IDs of their records.
func Licenses(ids []int64) db.Query[*model.License] {
	return db.Select[model.License](selectLicenses + "id").In(ids)
}

// Named finds the licenses that have the vendor's license IDs, in any source.
func Named(licenseIDs ...string) db.Query[*model.License] {
	return db.Select[model.License](selectLicenses + "license_id").In(licenseIDs)
}

// parts says which parts of a license have changed.
type parts struct{ prompts, schedule, conditions, view bool }

func (p parts) columns() (columns db.Columns) {
	add := func(changed bool, more db.Columns) {
		if changed {
			columns = append(columns, more...)
		}
	}
	add(p.prompts, promptColumns)
	add(p.schedule, scheduleColumns)
	add(p.conditions, conditionColumns)
	add(p.view, viewColumns)
	return columns
}

// Save stores new licenses, the parts of the others that have changed, and their new
// versions. Writing a column rewrites its indexes, even if its value stays the same.
func Save(licenses []*model.License) []db.Statement {
	var added []*model.License
	var changes []*model.Change
	changed := map[parts][]*model.License{}
	for _, l := range licenses {
		changes = append(changes, l.Changes...)
		old := l.Stored
		if old == nil {
			added = append(added, l)
		} else if p := (parts{l.Prompts != old.Prompts, l.Schedule != old.Schedule, l.Conditions != old.Conditions, l.View != old.View}); p != (parts{}) {
			changed[p] = append(changed[p], l)
		}
	}
	statements := []db.Statement{db.Insert("licenses", newColumns, added...)}
	for p, alike := range changed {
		statements = append(statements, db.Update("licenses", "id", p.columns(), alike...))
	}
	return append(statements, db.Insert("license_changes", changeColumns, changes...))
}

// Remove deletes a license that has no other record.
func Remove(id int64) db.Statement { return db.Exec("DELETE FROM licenses WHERE id = $1", id) }

// Changes lists a license's newest versions with an ID below before.
func Changes(licenseRow, before int64, limit int) db.Query[*model.Change] {
	return db.Select[model.Change]("SELECT "+changeColumns.String()+
		" FROM license_changes WHERE license = $1 AND id < $2 ORDER BY id DESC LIMIT CAST($3 AS INTEGER)", licenseRow, before, limit)
}

// InCondition is a source's licenses in a condition.
func InCondition(source string, condition model.Condition) db.Stretch {
	index, only := "licenses_by_source", "TRUE"
	switch condition {
	case model.Unmapped:
		index, only = "licenses_unmapped", "unmapped"
	case model.Stale:
		index, only = "licenses_stale", "stale"
	case model.Failing:
		index, only = "licenses_failing", "failing_since > 0"
	case model.Missing:
		index, only = "licenses_missing", "missing"
	}
	return db.Index("licenses", index).At("source", source).Where(only)
}

// All is every license of every source.
func All() db.Stretch { return db.Table("licenses") }

// Fetched is a source's licenses that have a view.
func Fetched(source string) db.Stretch {
	return InCondition(source, model.AnyLicense).Where("version > 0")
}

// Due is a source's licenses of one class whose fetch is due by a time.
func Due(source string, class model.FetchClass, by model.Time) db.Stretch {
	return db.Index("licenses", "licenses_by_due_at").At("source", source).At("class", class).ByTime("due_at").Where("due_at <= $%d", by)
}

// FirstInLine lists the first licenses of one class, whether or not they are due.
func FirstInLine(source string, class model.FetchClass, limit int64) db.Query[*model.Place] {
	return db.Select[model.Place]("SELECT id, class, due_at FROM licenses WHERE source = $1 AND class = $2 ORDER BY due_at LIMIT CAST($3 AS INTEGER)", source, class, limit)
}

// ChangingBy is the licenses to which the clock matters by a time.
func ChangingBy(at model.Time) db.Stretch {
	return db.Index("licenses", "licenses_by_change_at").ByTime("change_at").Where("change_at > 0 AND change_at <= $%d", at)
}

// ToAskBeforeExpiry is a source's licenses that have not been fetched ahead of their expiry, earliest first.
func ToAskBeforeExpiry(source string) db.Stretch {
	return db.Index("licenses", "licenses_by_expiry").At("source", source).ByTime("expires_at").Where("ask_before_expiry")
}

// ComingExpiries counts those licenses by the minute in which they expire, up to a time.
func ComingExpiries(source string, by model.Time) db.Query[*model.Expiries] {
	return db.Select[model.Expiries](`SELECT min(expires_at) AS at, count(*) AS n FROM licenses
		WHERE source = $1 AND ask_before_expiry AND expires_at <= $2 GROUP BY expires_at / 60000000 ORDER BY 1`, source, by)
}

// HoldingWorkBack is a source's licenses whose stale view holds work back, the longest first.
func HoldingWorkBack(source string) db.Stretch {
	return db.Index("licenses", "licenses_by_work_wait").At("source", source).ByTime("work_waits_since").Where("work_waits_since > 0")
}

// ErasureDue is the erased licenses that may have more to remove.
func ErasureDue() db.Stretch {
	return db.Index("licenses", "licenses_to_erase").At("erasure_due", true).Where("erasure_due")
}

// OfVendorsCustomer is the licenses that the vendor says a customer holds.
func OfVendorsCustomer(customerID string) db.Stretch {
	return db.Index("licenses", "licenses_by_customer").At("customer_id", customerID).Where("customer_id <> ''")
}

// OfEmail is the licenses whose holder has an address, which is given in lower case.
func OfEmail(key string) db.Stretch {
	return db.Index("licenses", "licenses_by_email").At("email_key", key).Where("email_key <> ''")
}

// Recount counts what the counters of licenses, fetches and mappings should say.
func Recount() db.Query[*model.Count] {
	return db.Select[model.Count](`
		SELECT 'license' AS kind, source, '' AS name, 'any' AS state, count(*) AS n FROM licenses GROUP BY source
		UNION ALL SELECT 'license', source, '', 'unmapped', count(*) FROM licenses WHERE unmapped GROUP BY source
		UNION ALL SELECT 'license', source, '', 'failing', count(*) FROM licenses WHERE failing_since > 0 GROUP BY source
		UNION ALL SELECT 'license', source, '', 'missing', count(*) FROM licenses WHERE missing GROUP BY source
		UNION ALL SELECT 'fetch', source, '', class, count(*) FROM licenses GROUP BY source, class
		UNION ALL SELECT 'mapping', source, '', '', count(*) FROM mappings GROUP BY source`)
}
