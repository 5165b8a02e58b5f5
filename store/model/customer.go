package model

// Holding is a license together with its mapping, which is nil if it has none.
type Holding struct {
	*License
	Mapping *Mapping
}

// Holdings are a customer's licenses.
type Holdings []Holding

// OfProduct leaves out the licenses that are known to be for another product. One that was never fetched may be for any.
func (all Holdings) OfProduct(productID string) (matching Holdings) {
	for _, h := range all {
		if h.Version == 0 || Matches(productID, h.ProductID) {
			matching = append(matching, h)
		}
	}
	return matching
}

// Access is granted if any license grants, else unknown if any is, and else denied. accessOf judges one license.
func (all Holdings) Access(accessOf func(*License) Access) Access {
	access := Denied
	for _, h := range all {
		switch accessOf(h.License) {
		case Granted:
			return Granted
		case Unknown:
			access = Unknown
		}
	}
	return access
}

// Person names a customer: by the ID in their mappings, or else by the email address that the vendor has.
type Person struct{ Source, CustomerID, Email string }
