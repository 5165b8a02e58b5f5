package license

import (
	"strings"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/model"
)

var (
	mappingColumns = db.ColumnsOf[model.Mapping]()
	ownerColumns   = db.ColumnsOf[model.Owner]().And("updated_at")
	selectMappings = "SELECT " + mappingColumns.String() + " FROM mappings WHERE "
)

// Mappings finds mappings by their own IDs.
func Mappings(ids []int64) db.Query[*model.Mapping] {
	return db.Select[model.Mapping](selectMappings + "id").In(ids)
}

// MappingsOf finds the mappings of the licenses that have these IDs, in any source.
func MappingsOf(licenseIDs ...string) db.Query[*model.Mapping] {
	return db.Select[model.Mapping](selectMappings + "license_id").In(licenseIDs)
}

// MappingsOfRows finds the mappings of licenses by the IDs of the licenses' records.
func MappingsOfRows(licenseRows []int64) db.Query[*model.Mapping] {
	return db.Select[model.Mapping]("SELECT m." + strings.Join(mappingColumns, ", m.") +
		" FROM licenses AS l JOIN mappings AS m ON m.license_id = l.license_id AND m.source = l.source WHERE l.id").In(licenseRows)
}

// OfCustomer finds up to limit of a customer's mappings.
func OfCustomer(source, customerID string, limit int) db.Query[*model.Mapping] {
	return db.Select[model.Mapping](selectMappings+"customer_id = $1 AND source = $2 LIMIT CAST($3 AS INTEGER)", customerID, source, limit)
}

// MappedToLine lists the IDs of the licenses that are mapped to an order line.
func MappedToLine(source, orderID, lineID string) db.Query[string] {
	return db.Column[string]("SELECT license_id FROM mappings WHERE order_id = $1 AND source = $2 AND line_id = $3", orderID, source, lineID)
}

// AddMappings stores new mappings.
func AddMappings(mappings ...*model.Mapping) db.Statement {
	return db.Insert("mappings", mappingColumns, mappings...)
}

// SaveMappings stores changed mappings.
func SaveMappings(mappings ...*model.Mapping) db.Statement {
	return db.Update("mappings", "id", ownerColumns, mappings...)
}

// RemoveMapping deletes a mapping.
func RemoveMapping(id int64) db.Statement { return db.Exec("DELETE FROM mappings WHERE id = $1", id) }

// MatchingMappings is the mappings of one source that a filter picks.
func MatchingMappings(source string, f model.MappingFilter) db.Stretch {
	switch {
	case f.OrderID != "":
		return db.Index("mappings", "mappings_by_order").At("order_id", f.OrderID).At("source", source).Only("customer_id", f.CustomerID)
	case f.CustomerID != "":
		return db.Index("mappings", "mappings_by_customer").At("customer_id", f.CustomerID).At("source", source)
	}
	return db.Index("mappings", "mappings_by_source").At("source", source)
}
