// Package ledger has the queries about operations.
package ledger

import (
	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/model"
)

var (
	operationColumns = db.ColumnsOf[model.Operation]()
	stepColumns      = db.ColumnsOf[model.Step]()
	selectOperations = "SELECT " + operationColumns.String() + " FROM operations WHERE "
)

// Operations finds operations.
func Operations(ids []int64) db.Query[*model.Operation] {
	return db.Select[model.Operation](selectOperations + "id").In(ids)
}

// OwnOfLicenses finds an effect's operations that name one of the licenses, in any source.
func OwnOfLicenses(e model.Effect, licenseIDs ...string) db.Query[*model.Operation] {
	return db.Select[model.Operation](selectOperations+"effect = $1 AND reference = $2 AND license_id", e.Name, e.Reference).In(licenseIDs)
}

// LinkedToLicenses finds an effect's operations that one of the licenses has kept from an earlier order line.
func LinkedToLicenses(e model.Effect, licenseIDs ...string) db.Query[int64] {
	return db.Column[int64](`SELECT operation FROM operation_links WHERE source = $1
		AND (SELECT effect = $2 AND reference = $3 FROM operations WHERE id = operation) AND license_id`, e.Source, e.Name, e.Reference).In(licenseIDs)
}

// OfEffectsLine finds an effect's operations that name its order line.
func OfEffectsLine(e model.Effect) db.Query[*model.Operation] {
	return db.Select[model.Operation](selectOperations+"order_id = $1 AND line_id = $2 AND effect = $3 AND reference = $4", e.OrderID, e.LineID, e.Name, e.Reference)
}

// Add stores new operations.
func Add(operations ...*model.Operation) db.Statement {
	return db.Insert("operations", operationColumns, operations...)
}

// Save stores changed operations.
func Save(operations ...*model.Operation) db.Statement {
	return db.Update("operations", "id", operationColumns, operations...)
}

// SetHeldUntil moves the end of holds.
func SetHeldUntil(ids []int64, at model.Time) db.Statement {
	return db.Exec("UPDATE operations SET held_until = $1 WHERE id", at).In(ids)
}

// AddSteps stores what happened to operations.
func AddSteps(steps ...*model.Step) db.Statement {
	return db.Insert("operation_steps", stepColumns, steps...)
}

// Steps lists an operation's history.
func Steps(operation int64) db.Query[*model.Step] {
	return db.Select[model.Step]("SELECT "+stepColumns.String()+" FROM operation_steps WHERE operation = $1 ORDER BY id", operation)
}

// GaveOut says whether an operation has ever given out a token with this secret.
func GaveOut(operation, secret int64) db.Query[bool] {
	return db.Column[bool]("SELECT TRUE FROM operation_steps WHERE operation = $1 AND secret = $2", operation, secret)
}

// Link has a mapping's license keep the operations of its order line that name
// no license, so that leaving that line does not make their effects look new.
func Link(m *model.Mapping) db.Statement {
	if m.OrderID == "" {
		return db.Statement{}
	}
	return db.Exec(`INSERT INTO operation_links (source, license_id, operation)
		SELECT source, $1, id FROM operations WHERE order_id = $2 AND line_id = $3 AND source = $4 AND length(license_id) = 0
		ON CONFLICT DO NOTHING`, m.LicenseID, m.OrderID, m.LineID, m.Source)
}

// Linked lists the IDs of the operations that a license has kept.
func Linked(license model.Key) db.Query[int64] {
	return db.Column[int64]("SELECT operation FROM operation_links WHERE license_id = $1 AND source = $2", license.ID, license.Source)
}

// LinkedAlone is Linked without the operations of an order line that another license is mapped to.
func LinkedAlone(license model.Key) db.Query[int64] {
	return db.Column[int64](`SELECT operation FROM operation_links AS link JOIN operations AS op ON op.id = link.operation
		WHERE link.license_id = $1 AND link.source = $2 AND NOT EXISTS (
			SELECT 1 FROM mappings AS m WHERE m.order_id = op.order_id AND m.source = op.source AND m.line_id = op.line_id AND m.license_id <> $1
		)`, license.ID, license.Source)
}

// Unlink has a license let go of operations that it kept.
func Unlink(license model.Key, operations []int64) db.Statement {
	return db.Exec("DELETE FROM operation_links WHERE license_id = $1 AND source = $2 AND operation", license.ID, license.Source).In(operations)
}

// OfLicense is the operations that count for a license: its own, those that it has
// kept (linked), and those of its order line that name no license. m is its mapping, or nil.
func OfLicense(license model.Key, linked []int64, m *model.Mapping) []db.Stretch {
	stretches := []db.Stretch{db.Index("operations", "operations_by_license").At("license_id", license.ID).Only("source", license.Source)}
	for _, id := range linked {
		stretches = append(stretches, db.Table("operations").Where("id = $%d", id))
	}
	if m != nil && m.OrderID != "" {
		stretches = append(stretches, OfOrder(m.Source, m.OrderID).Where("line_id = $%d AND length(license_id) = 0", m.LineID))
	}
	return stretches
}

// OfOrder is an order's operations.
func OfOrder(source, orderID string) db.Stretch {
	return db.Index("operations", "operations_by_order").At("order_id", orderID).Only("source", source)
}

// InState is a source's operations in one state, for one effect or with "" for any.
func InState(source string, state model.OperationState, effect string) db.Stretch {
	if effect == "" {
		return db.Index("operations", "operations_by_state").At("source", source).At("state", state)
	}
	return db.Index("operations", "operations_by_effect").At("source", source).At("state", state).At("effect", effect)
}

// HeldBetween is the operations whose hold ends after one time and by another.
func HeldBetween(after, by model.Time) db.Stretch {
	return db.Index("operations", "operations_by_held_until").ByTime("held_until").Where("held_until > 0 AND held_until > $%d AND held_until <= $%d", after, by)
}

// Erase removes the results, customers and notes of operations.
func Erase(ids []int64) []db.Statement {
	return []db.Statement{
		db.Exec("UPDATE operations SET result = '', customer_id = '' WHERE (result <> '' OR customer_id <> '') AND id").In(ids),
		db.Exec("UPDATE operation_steps SET note = '' WHERE note <> '' AND operation").In(ids),
	}
}

// Recount counts what the counters of operations should say.
func Recount() db.Query[*model.Count] {
	return db.Select[model.Count]("SELECT 'operation' AS kind, source, '' AS name, state, count(*) AS n FROM operations GROUP BY source, state")
}
