package client_test

import (
	"context"
	"database/sql"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/licensehook/licensehook/server/client"
)

// The shop's own database and mailer.
var (
	db        *sql.DB
	sendEmail func(ctx context.Context, customerID string) error
)

// A complete worker: it keeps the shop's seats in step with the vendor, and sends each purchase email once.
func Example() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := work(ctx); err != nil {
		log.Print(err)
	}
}

func work(ctx context.Context) error {
	c, err := client.DialEnv() // LICENSEHOOK_ADDR and LICENSEHOOK_TOKEN_FILE
	if err != nil {
		return err
	}
	defer c.Close()
	return c.Run(ctx, client.Worker{Queue: "default"}, handle)
}

func handle(ctx context.Context, item *client.Item) error {
	if item.Access() == client.Unknown {
		return nil // change nothing
	}
	granted := item.Access() == client.Granted
	_, err := db.ExecContext(ctx, `INSERT INTO seats (license_id, granted, version) VALUES ($1, $2, $3)
		ON CONFLICT (license_id) DO UPDATE SET granted = $2, version = $3 WHERE seats.version < $3`,
		item.License.LicenseId, granted, item.License.Version)
	if err != nil || !granted || item.Mapping.GetCustomerId() == "" {
		return err
	}
	_, err = item.Do(ctx, client.Effect{Name: "purchase_email", Once: true},
		func(ctx context.Context) (client.Result, error) {
			return client.Result{}, sendEmail(ctx, item.Mapping.CustomerId)
		})
	return err
}
