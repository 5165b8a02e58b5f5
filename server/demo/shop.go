package demo

import (
	"context"
	"fmt"
	"sync"

	pb "github.com/licensehook/licensehook/proto/licensehook/v1"
	"github.com/licensehook/licensehook/server/client"
)

const purchaseEmail = "purchase_email"

// shop stands for a company's own services. Its maps would be tables.
type shop struct {
	*client.Client
	mu     sync.Mutex
	orders int
	seats  map[string]seat
	emails map[string]int
	// mishaps holds the errors that the next items about a license will meet.
	mishaps map[string][]error
}

// seat is the shop's own record of whether a customer may use the product.
type seat struct {
	granted bool
	version int64
}

func newShop(c *client.Client) *shop {
	return &shop{Client: c, seats: map[string]seat{}, emails: map[string]int{}, mishaps: map[string][]error{}}
}

// handle is the worker. It never looks at the event's name.
func (s *shop) handle(ctx context.Context, item *client.Item) error {
	if item.Access() == client.Unknown {
		return nil
	}
	id, granted := item.License.LicenseId, item.Access() == client.Granted
	if err := s.putSeat(id, seat{granted, item.License.Version}); err != nil || !granted || item.Mapping.GetCustomerId() == "" {
		return err
	}
	_, err := item.Do(ctx, client.Effect{Name: purchaseEmail, Once: true}, func(context.Context) (client.Result, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.emails[id]++
		return client.Result{Text: "sent to " + item.Mapping.CustomerId}, nil
	})
	return err
}

// putSeat is fenced with the version, so a slow handler cannot undo a newer one's write.
func (s *shop) putSeat(licenseID string, next seat) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if due := s.mishaps[licenseID]; len(due) > 0 {
		s.mishaps[licenseID] = due[1:]
		return due[0]
	}
	if next.version > s.seats[licenseID].version {
		s.seats[licenseID] = next
	}
	return nil
}

// recordOrder tells licensehook whose a license is, as a checkout would.
func (s *shop) recordOrder(ctx context.Context, licenseID string) (*pb.Mapping, error) {
	s.mu.Lock()
	s.orders++
	n := 1000 + s.orders
	s.mu.Unlock()
	return s.Mappings.PutMapping(ctx, &pb.PutMappingRequest{
		LicenseId: licenseID, OrderId: fmt.Sprint("order-", n), LineId: "1", CustomerId: fmt.Sprint("customer-", n),
	})
}

func (s *shop) failNext(licenseID string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mishaps[licenseID] = append(s.mishaps[licenseID], err)
}

// records returns what the shop has done about a license.
func (s *shop) records(licenseID string) (_ seat, emails int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.seats[licenseID], s.emails[licenseID]
}
