package store_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/licensehook/licensehook/store"
	"github.com/licensehook/licensehook/store/model"
)

// business plays a vendor, a shop and its workers under the default settings, on a clock that it moves itself.
type business struct {
	*world
	sold []*truth
	// pictures are what each queue's worker has written down, by queue and license.
	pictures map[[2]string]picture
	events   int
	// offset is how far the database's clock is from the true time.
	offset time.Duration
	// unannounced is set once something has happened that only the sweep can find.
	unannounced, clockStepped bool
}

// truth is how a license really stands.
type truth struct {
	id, customer string
	state        model.VendorState
	deleted      bool
	// everDenied is set once it has given no access, for however short a time.
	everDenied bool
}

type picture struct {
	access                 model.Access
	customer, entitlements string
	version                int64
}

const denials = "denials"

func newBusiness(t tester, b backend) *business {
	onlyDenials := newQueue(true, true, "license.revoked")
	onlyDenials.OnlyDenials = []string{shop}
	defaults := withSource(func(s *model.SourceSettings) {
		*s = model.DefaultSource
		s.Environment, s.HasAPIKey = "sandbox", true
	})
	return &business{
		world:    newWorld(t, b, defaults, withQueue("eager", newQueue(false, false, "*")), withQueue(denials, onlyDenials)),
		pictures: map[[2]string]picture{},
	}
}

func (b *business) trueTime() model.Time { return b.in(-b.offset) }

func (b *business) grants(l *truth) bool { return !l.deleted && l.state.Grants(b.trueTime()) }

func (b *business) announce(l *truth, name string, lost bool) {
	if b.events++; lost {
		b.unannounced = true
		return
	}
	b.send(fmt.Sprint("evt_", b.events), name, l.id)
}

func (b *business) own(l *truth, customer string) {
	if customer != "" {
		must(b.PutMapping(ctx, worker, key(l.id), model.Owner{OrderID: "order_" + customer, CustomerID: customer}, store.MappingChange{Replace: true}))
	} else if l.customer != "" {
		check(b.DeleteMapping(ctx, operator, key(l.id), store.MappingChange{}, ""))
	}
	l.customer = customer
}

// pass lets time go by, in which the vendor answers, workers work, and an operator retires what the vendor has deleted.
func (b *business) pass(d time.Duration) {
	for end := b.in(d); b.now() < end; {
		check(b.Housekeep(ctx))
		claim := must(b.ClaimFetches(ctx, shop, 1))
		for _, l := range b.sold {
			l.everDenied = l.everDenied || !b.grants(l)
			if len(claim.Fetches) > 0 && claim.Fetches[0].ID == l.id {
				b.fetch(claim.Fetches[0], l)
			}
		}
		b.work()
		step := max(claim.Pause, claim.Idle)
		if len(claim.Fetches) > 0 {
			step = claim.Pause
		}
		for _, l := range b.licenses(shop, model.AnyLicense) {
			if l.ChangeAt != 0 {
				step = min(step, b.until(l.ChangeAt))
			}
		}
		b.db.clock.Add(max(min(step, b.until(end)), tick).Microseconds())
	}
}

func (b *business) fetch(f model.Fetch, l *truth) {
	if !l.deleted {
		check(b.FinishFetch(ctx, f, l.state))
		return
	}
	check(b.FailFetch(ctx, f, notFound))
	// One that nothing but a withdrawn mapping has named is forgotten instead.
	if _, err := b.Retire(ctx, operator, key(l.id), "it is gone"); !errors.Is(err, model.ErrNotFound) {
		check(err)
	}
}

// work is a worker as the docs describe it: it skips unknown access, and fences with the version.
func (b *business) work() {
	for _, name := range []string{queue, "eager", denials} {
		for _, lease := range b.drainFrom(name) {
			view, at := lease.License, [2]string{name, lease.Event.LicenseID}
			is(b, "a grant in the queue of denials", name == denials && view.Access() == model.Granted, false)
			for _, l := range b.sold {
				if l.id == view.LicenseID && view.Access() == model.Denied && !l.everDenied && !b.clockStepped {
					b.Fatalf("queue %s is told to deny %s, which has always granted access", name, l.id)
				}
			}
			if view.Access() != model.Unknown && view.Version > b.pictures[at].version {
				next := picture{access: view.Access(), entitlements: view.Entitlements, version: view.Version}
				if lease.Mapping != nil {
					next.customer = lease.Mapping.CustomerID
				}
				b.pictures[at] = next
			}
		}
	}
}

func (b *business) actions() map[string]func(*rapid.T) {
	lost := func(t *rapid.T) bool { return pick(t, false, false, false, true) }
	change := func(do func(*rapid.T, *truth)) func(*rapid.T) {
		return func(t *rapid.T) {
			l := pick(t, b.sold...)
			if l.deleted {
				t.Skip()
			}
			l.everDenied = l.everDenied || !b.grants(l)
			do(t, l)
			l.everDenied = l.everDenied || !b.grants(l)
		}
	}
	return map[string]func(*rapid.T){
		"sell": func(t *rapid.T) {
			l := &truth{id: fmt.Sprint("lic_", len(b.sold)), state: model.VendorState{Status: "active", ExpiresAt: b.trueTime().Add(pick(t, time.Hour, 400*day))}}
			b.sold = append(b.sold, l)
			b.announce(l, "license.created", lost(t))
			b.own(l, "first")
		},
		"revoke or restore": change(func(t *rapid.T, l *truth) {
			l.state.Status = pick(t, "revoked", "active")
			b.announce(l, map[string]string{"revoked": "license.revoked", "active": "license.restored"}[l.state.Status], lost(t))
		}),
		"change its seats": change(func(t *rapid.T, l *truth) {
			l.state.Entitlements = fmt.Sprintf(`{"seats":%d}`, pick(t, 1, 2, 3))
			b.announce(l, "license.updated", lost(t))
		}),
		"transfer": func(t *rapid.T) { b.own(pick(t, b.sold...), pick(t, "first", "second", "")) },
		"renew at the last moment, with no webhook": change(func(t *rapid.T, l *truth) {
			left := l.state.ExpiresAt.Sub(b.trueTime())
			if left < time.Minute || left > time.Hour {
				t.Skip()
			}
			b.pass(left - time.Second)
			l.state.ExpiresAt = l.state.ExpiresAt.Add(time.Hour)
			b.clockStepped = b.clockStepped || b.offset != 0
		}),
		"delete at the vendor": change(func(_ *rapid.T, l *truth) { l.deleted, b.unannounced = true, true }),
		"burst": func(t *rapid.T) {
			for range 20 {
				b.announce(pick(t, b.sold...), "license.renewed", false)
			}
		},
		"step the clock": func(t *rapid.T) {
			b.setOffset(pick(t, 0, 0, -30*day, 30*day, 2*time.Hour))
			b.pass(time.Second)
		},
		"wait": func(t *rapid.T) { b.pass(pick(t, 300*time.Millisecond, 3*time.Second, time.Minute, 2*time.Hour)) },
	}
}

func (b *business) setOffset(offset time.Duration) {
	b.db.clock.Add((offset - b.offset).Microseconds())
	b.offset, b.clockStepped = offset, b.clockStepped || offset != 0
}

func (b *business) checkPictures() {
	for _, l := range b.sold {
		want := picture{access: model.Denied, customer: l.customer, entitlements: l.state.Entitlements}
		if b.grants(l) {
			want.access = model.Granted
		} else if l.state.Grants(b.trueTime().Add(-time.Second)) && !l.deleted {
			// It is expiring at this very moment.
			continue
		}
		for _, name := range []string{queue, "eager", denials} {
			got, told := b.pictures[[2]string{name, l.id}]
			if !told && l.customer == "" && name != "eager" || name == denials && want.access == model.Granted {
				continue
			}
			if got.version = 0; l.deleted {
				// What it was last sold as can no longer be asked.
				got.entitlements = want.entitlements
			}
			is(b, fmt.Sprintf("queue %s's picture of %s", name, l.id), got, want)
		}
	}
}

func TestEachQueuesPictureComesToEqualTheTruth(t *testing.T) {
	onBoth(t, func(t *testing.T, on backend) {
		rapid.Check(t, func(t *rapid.T) {
			b := newBusiness(t, on)
			t.Repeat(b.actions())
			b.setOffset(0)
			// Time enough for the fetches at the default rate, and for the doubt after a denying event.
			b.pass(2 * time.Minute)
			if b.unannounced {
				b.pass(day)
			}
			b.checkPictures()
			b.checkCounts()
		})
	})
}
