package demo

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/licensehook/licensehook/server/client"
	"github.com/licensehook/licensehook/server/internal/config"
	"github.com/licensehook/licensehook/server/simulator"
)

const (
	year = 365 * 24 * time.Hour
	// maxLicenses keeps the sweep light however long the demo runs.
	maxLicenses = 200
)

func yearLicense() simulator.License {
	plans := []string{"personal", "team", "business"}
	return simulator.License{Plan: plans[rand.N(len(plans))], ExpiresAt: time.Now().Add(year).Truncate(time.Second)}
}

// trade keeps the shop busy until ctx ends, with a vendor that has an ordinary bad day.
func (d *demo) trade(ctx context.Context) error {
	d.config.Sources[config.DefaultName].SweepInterval = time.Minute
	if err := d.server.Reload(ctx, d.config.Clone()); err != nil {
		return err
	}
	t := &traffic{demo: d}
	if err := t.leaveChores(ctx); err != nil {
		return err
	}
	if err := d.vendor.SetSwitches(simulator.Switches{Duplicates: 0.1, Reorder: 0.1, LostReplies: 0.05, LostWebhooks: 0.03}); err != nil {
		return err
	}
	for {
		// Someone in the console may have changed what a step counts on.
		if err := t.step(ctx); err != nil && ctx.Err() == nil {
			d.log.Error("a step of the demo's traffic failed", "error", err)
		}
		select {
		case <-time.After(200*time.Millisecond + rand.N(1500*time.Millisecond)):
		case err := <-d.server.Failed():
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

type traffic struct {
	*demo
	sold []string
}

// leaveChores gives an operator more to do: dead work that a retry cures, and a license that no order claims.
func (t *traffic) leaveChores(ctx context.Context) error {
	for range 3 {
		if err := t.sell(ctx, client.Permanent(errors.New("the seats table is missing a column"))); err != nil {
			return err
		}
	}
	_, err := t.vendor.Create(yearLicense())
	return err
}

// sell makes a purchase, whose first item meets the mishap if there is one.
func (t *traffic) sell(ctx context.Context, mishap error) error {
	created, err := t.vendor.Create(yearLicense())
	if err != nil {
		return err
	}
	t.sold = append(t.sold, created.License.ID)
	if mishap != nil {
		t.shop.failNext(created.License.ID, mishap)
	}
	_, err = t.shop.recordOrder(ctx, created.License.ID)
	return err
}

func (t *traffic) step(ctx context.Context) (err error) {
	id := t.sold[rand.N(len(t.sold))]
	switch dice := rand.N(100); {
	case dice < 40 && len(t.sold) < maxLicenses:
		err = t.sell(ctx, nil)
	case dice < 55:
		err = t.renew(ctx, id)
	case dice < 65:
		_, err = t.vendor.Suspend(id)
	case dice < 70:
		_, err = t.vendor.Revoke(id)
	case dice < 80:
		_, err = t.vendor.Restore(id)
	case dice < 88:
		t.shop.failNext(id, errors.New("the shop's database timed out"))
		_, err = t.vendor.Emit("license.updated", id)
	case dice < 97:
		_, err = t.vendor.Emit("test.ping", "")
	default:
		err = t.forge(ctx, id)
	}
	return err
}

func (t *traffic) renew(ctx context.Context, id string) error {
	effect := client.Effect{Name: "renewal", Reference: time.Now().Format("invoice-20060102-150405"), LicenseID: id}
	_, err := t.shop.Do(ctx, effect, func(context.Context) (client.Result, error) {
		renewed, err := t.vendor.Renew(id, 30*24*time.Hour)
		return client.Result{Text: "expires " + renewed.License.ExpiresAt.Format(time.DateOnly)}, err
	})
	return err
}

func (t *traffic) forge(ctx context.Context, id string) error {
	event, err := t.vendor.NewEvent("license.restored", id)
	if err == nil {
		_, err = t.vendor.Send(ctx, event, simulator.WithSecret("a guess"))
	}
	return err
}
