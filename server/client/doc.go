// Package client talks to a licensehook server, and runs workers on its queues.
//
// # A worker
//
// Write a handler, and give it to [Client.Run]:
//
//	c, err := client.DialEnv() // LICENSEHOOK_ADDR and LICENSEHOOK_TOKEN
//	if err != nil {
//		return err
//	}
//	defer c.Close()
//	return c.Run(ctx, client.Worker{Queue: "default"}, handle)
//
// Run waits for work, keeps each lease alive while its handler runs, reports the
// outcome, and reconnects when the server is away. When ctx ends, it lets
// running handlers finish and hands back what it has not started.
//
// # A handler
//
// An item may come more than once, and events come in any order. So a handler
// branches on [Item.Access], never on the event's name, and fences its own
// writes with the license's version:
//
//	func handle(ctx context.Context, item *client.Item) error {
//		if item.Access() == client.Unknown {
//			return nil // change nothing
//		}
//		_, err := db.ExecContext(ctx,
//			`UPDATE seats SET granted = $1, version = $2 WHERE license_id = $3 AND version <= $2`,
//			item.Access() == client.Granted, item.License.Version, item.License.LicenseId)
//		return err
//	}
//
// Returning nil completes the item. An error or a panic fails the attempt, and
// the item comes back on the queue's schedule; [RetryAfter] picks the time, and
// [Permanent] ends the item dead. If the lease is lost, ctx is cancelled with
// [ErrLeaseLost] as its cause: stop, because another worker may have the item.
//
// # An effect that runs once
//
// A write like the one above is safe to repeat. An email or a paid renewal is
// not, so wrap it in [Item.Do]:
//
//	_, err := item.Do(ctx, client.Effect{Name: "purchase_email", Once: true},
//		func(ctx context.Context) (client.Result, error) {
//			return client.Result{}, sendEmail(ctx, item.Mapping.CustomerId)
//		})
//	return err
//
// The function runs only if the server's ledger has no record of the effect.
// Any error from it means "this may have happened": the effect is not repeated
// until an operator has looked. Wrap the error in [NotPerformed] where you are
// sure that nothing happened. [Client.Do] does the same outside a worker.
//
// To the ledger, a license sold last year has had no purchase email, so its next
// granted item would send one. Import old orders with
// "licensehook mappings import --done purchase_email" to record that it went out.
//
// # Everything else
//
// A [Client] has a typed gRPC client for every service:
//
//	_, err := c.Mappings.PutMapping(ctx, &licensehookv1.PutMappingRequest{LicenseId: id, OrderId: order})
package client
