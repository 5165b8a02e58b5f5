package model

// Mapping is the company's own record of a license.
type Mapping struct {
	ID        int64  `db:"id"`
	Source    string `db:"source"`
	LicenseID string `db:"license_id"`
	Owner
	CreatedAt Time `db:"created_at"`
	UpdatedAt Time `db:"updated_at"`

	// Removed marks the empty mapping that stands for a removed one in a lease.
	Removed bool `db:"-"`
}

// Owner is what a mapping says.
type Owner struct {
	OrderID    string `db:"order_id"`
	LineID     string `db:"line_id"`
	CustomerID string `db:"customer_id"`
	Note       string `db:"note"`
}

// SameAs reports whether two owners differ in no more than their notes.
func (o Owner) SameAs(other Owner) bool {
	o.Note = other.Note
	return o == other
}

// SameLine reports whether two owners name one order line.
func (o Owner) SameLine(other Owner) bool {
	return o.OrderID == other.OrderID && o.LineID == other.LineID
}

// Key names the mapping's license.
func (m *Mapping) Key() Key { return Key{m.Source, m.LicenseID} }

// ErrExists is the refusal to change the mapping unasked.
func (m *Mapping) ErrExists() error {
	return Refuse(ErrExists, "MAPPING_EXISTS", "license %q is already mapped differently (order %q, line %q): changing that needs replace", m.LicenseID, m.OrderID, m.LineID)
}

// Erase removes what is personal. A mapping must say something, so one without an order gets a note.
func (m *Mapping) Erase(now Time) {
	m.CustomerID, m.Note, m.UpdatedAt = "", "", now
	if m.OrderID == "" {
		m.Note = "erased"
	}
}

// MappingFilter picks mappings. An empty field matches any.
type MappingFilter struct{ Source, OrderID, CustomerID string }
