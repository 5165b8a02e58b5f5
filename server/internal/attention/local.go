package attention

import (
	"crypto/x509"
	"fmt"
	"time"

	"github.com/licensehook/licensehook/server/internal/certs"
	"github.com/licensehook/licensehook/store/model"
)

// Replica is what one server knows of itself, even while the database is away.
type Replica struct {
	// StoreFailure is why the store cannot commit, and ReloadFailure why the last reload was refused.
	StoreFailure, ReloadFailure error
	FailingWork                 []*model.Job
	// UsesTLS means that the ingress needs Certificate, which is nil while it has none.
	UsesTLS     bool
	Certificate *x509.Certificate
}

// Items lists the replica's own trouble.
func (r Replica) Items() (items []Item) {
	if r.StoreFailure != nil {
		items = append(items, Item{Kind: StoreFailing, Critical: true, Title: "The database refuses writes, so deliveries get 503", Cause: r.StoreFailure.Error(),
			NextStep: "Free disk space or bring the database back. The server then recovers by itself, unless the cause says otherwise. The vendor gives up on an event after about 14 hours."})
	}
	if r.ReloadFailure != nil {
		items = append(items, Item{Kind: ReloadRefused, Title: "The changed configuration was refused", Cause: r.ReloadFailure.Error(),
			NextStep: "Correct it. The old settings stay in force until then, and a restart would fail."})
	}
	for _, job := range r.FailingWork {
		items = append(items, failingJob(job))
	}
	return append(items, r.certificate(time.Now())...)
}

func (r Replica) certificate(now time.Time) []Item {
	const lost = " The vendor cannot connect, and gives up on an event after about 14 hours."
	item := Item{Kind: Certificate, Critical: true, NextStep: "Renew it. With ACME, the server's log says why that fails; the usual cause is that port 443 does not reach the ingress."}
	switch c := r.Certificate; {
	case !r.UsesTLS:
		return nil
	case c == nil:
		item.Subject, item.Title, item.Cause = "missing", "The ingress has no certificate", "None has been issued yet."+lost
	case now.After(c.NotAfter) || now.Before(c.NotBefore):
		item.Subject, item.Title = "invalid", "The ingress's certificate has expired, or is not valid yet"
		item.Cause = fmt.Sprintf("It is valid from %s to %s.", stamp(model.TimeOf(c.NotBefore)), stamp(model.TimeOf(c.NotAfter))) + lost
	// One that lives only for days is renewed with a third of its life left.
	case c.NotAfter.Sub(now) < min(certs.ExpiryWarning, c.NotAfter.Sub(c.NotBefore)/4):
		item.Subject, item.Title, item.Critical = "expiring", "The ingress's certificate is about to expire", false
		item.Cause = fmt.Sprintf("It expires at %s, and every delivery will fail from then on.", stamp(model.TimeOf(c.NotAfter)))
	default:
		return nil
	}
	return []Item{item}
}

func failingJob(job *model.Job) Item {
	return Item{Kind: JobFailing, Subject: job.Name, Title: "Background work is failing: " + job.Name, Cause: job.LastError,
		NextStep: "Remove the cause. It is tried again within five minutes."}
}
