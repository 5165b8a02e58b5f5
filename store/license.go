package store

import (
	"context"
	"strings"
)

// VendorState is a license as the vendor's API gave it.
type VendorState struct {
	Status string
	// ExpiresAt is 0 for a lifetime license.
	StartsAt, ExpiresAt                     Time
	ProductID, Plan                         string
	HasMaxDevices                           bool
	MaxDevices                              int64
	Features                                string
	CustomerID, CustomerName, CustomerEmail string
}

func (v *VendorState) grants(at Time) bool {
	return v.Status == "active" && v.StartsAt <= at && (v.ExpiresAt == 0 || at < v.ExpiresAt)
}

// nextChange is when time alone will next change the license, or 0.
func (v *VendorState) nextChange(after Time) (next Time) {
	for _, at := range []Time{v.StartsAt, v.ExpiresAt} {
		if at > after && (next == 0 || at < next) {
			next = at
		}
	}
	return next
}

// What a caller should do about a license.
const (
	Granted = "granted"
	Denied  = "denied"
	Unknown = "unknown"
)

// License is our view of the vendor's state. Its ID is when we first heard of it.
type License struct {
	ID                int64
	Source, LicenseID string
	VendorState
	Version int64
	// Access and NextFetchAt are judged when the record is loaded.
	Access       string
	NextFetchAt  Time
	Stale        bool
	Erased       bool
	FetchedAt    Time
	FailingSince Time
	LastError    string

	// lastEvent and eventAt may leave out events that came while a fetch was already due.
	lastEvent int64
	eventAt   Time
	// doubtUntil is how long a granting answer may be the vendor lagging a denying event.
	doubtUntil Time
	// oldestOpen is the oldest event that may have an unfinished item, or 0.
	oldestOpen int64
	// mapping is the id of its mapping, or 0.
	mapping  int64
	unmapped bool
	// baseline marks an imported license about which nothing has happened yet.
	baseline bool
	changeAt Time
	emailKey string
	schedule

	// stored is the row as it was loaded, or nil for a new license.
	stored *License
	// changes are the versions that it has gained since.
	changes []*Change
}

// Change is one version of a license's view.
type Change struct {
	license, ID, Version int64
	Status               string
	Granted              bool
	ExpiresAt            Time
	Cause                string
}

var licenses = newTable("licenses", 15, func(l *License) []field {
	return []field{
		{"id", &l.ID}, {"source", &l.Source}, {"license_id", &l.LicenseID}, {"last_event", &l.lastEvent},
		{"event_at", &l.eventAt}, {"doubt_until", &l.doubtUntil}, {"oldest_open", &l.oldestOpen},
		{"stale", &l.Stale}, {"mapping", &l.mapping}, {"unmapped", &l.unmapped}, {"baseline", &l.baseline},
		{"wanted", &l.wanted}, {"priority", &l.priority}, {"due_at", &l.dueAt}, {"swept_at", &l.sweptAt},

		{"fetch_token", &l.fetchToken}, {"fetch_until", &l.fetchUntil}, {"tried_at", &l.triedAt},
		{"fetched_at", &l.FetchedAt}, {"failures", &l.failures}, {"failing_since", &l.FailingSince},
		{"last_error", &l.LastError}, {"version", &l.Version}, {"change_at", &l.changeAt}, {"erased", &l.Erased},
		{"status", &l.Status}, {"starts_at", &l.StartsAt}, {"expires_at", &l.ExpiresAt},
		{"product_id", &l.ProductID}, {"plan", &l.Plan}, {"has_max", &l.HasMaxDevices}, {"max_devices", &l.MaxDevices},
		{"features", &l.Features}, {"customer_id", &l.CustomerID}, {"customer_name", &l.CustomerName},
		{"customer_email", &l.CustomerEmail}, {"email_key", &l.emailKey},
	}
})

var changes = newTable("license_changes", 0, func(c *Change) []field {
	return []field{
		{"license", &c.license}, {"id", &c.ID}, {"version", &c.Version}, {"status", &c.Status},
		{"granted", &c.Granted}, {"expires_at", &c.ExpiresAt}, {"cause", &c.Cause},
	}
})

func (l *License) key() Key { return Key{l.Source, l.LicenseID} }

// Mapped reports whether the license has a mapping.
func (l *License) Mapped() bool { return l.mapping != 0 }

// bump gives the view a version that is higher than any before, even before a restore.
func (l *License) bump(at Time, cause string) {
	l.Version = max(l.Version+1, at)
	l.changeAt = l.nextChange(at)
	l.changes = append(l.changes, &Change{license: l.ID, Version: l.Version, Status: l.Status, Granted: l.grants(at), ExpiresAt: l.ExpiresAt, Cause: cause})
}

// judge brings loaded rows up to now. A start or an expiry takes its version
// from its own time, so a reader sees the version that the writer will store.
func (q *session) judge(loaded []*License) []*License {
	for _, l := range loaded {
		l.stored = new(*l)
		for l.changeAt != 0 && l.changeAt <= q.now {
			l.bump(l.changeAt, "time")
			l.baseline = false
		}
		settings := q.settings.source(l.Source)
		if l.FailingSince != 0 && duration(q.now-l.FailingSince) >= settings.StaleAfter {
			l.Stale = true
		}
		switch {
		case l.Stale:
			l.Access = Unknown
		case l.grants(q.now):
			l.Access = Granted
		default:
			l.Access = Denied
		}
		if l.NextFetchAt = l.dueAt; l.priority == sweep {
			l.NextFetchAt = max(q.now, l.dueAt+settings.SweepInterval.Microseconds())
		}
		if !settings.HasAPIKey {
			l.NextFetchAt = 0
		}
	}
	return loaded
}

func (q *session) licenses(keys []Key) map[Key]*License {
	return index(q.judge(licenses.byKey(q, "license_id = ANY(?)", keys)), (*License).key)
}

func (q *session) license(key Key) (*License, error) {
	if l := q.licenses([]Key{key})[key]; l != nil {
		return l, nil
	}
	return nil, refuse(ErrNotFound, "LICENSE_NOT_FOUND", "source %q has no event or mapping for license %q: reconcile it to ask the vendor", key.Source, key.ID)
}

func (t *tx) newLicense(key Key) *License {
	return &License{ID: t.newID(), Source: key.Source, LicenseID: key.ID, Stale: true, schedule: schedule{priority: never}}
}

func (t *tx) licenseOrNew(key Key) *License {
	if l := t.licenses([]Key{key})[key]; l != nil {
		return l
	}
	return t.newLicense(key)
}

// saveLicenses writes licenses, and seats the items of those whose change matters to work.
func (t *tx) saveLicenses(changed ...*License) {
	var added, moved []*License
	var edits []edit[License]
	var versions []*Change
	for _, l := range changed {
		l.unmapped = l.lastEvent != 0 && !l.Mapped()
		l.emailKey = strings.ToLower(l.CustomerEmail)
		t.countLicense(l, 1)
		if old := l.stored; old == nil {
			added = append(added, l)
		} else {
			t.countLicense(old, -1)
			edits = append(edits, edit[License]{old, l})
			if l.Stale != old.Stale || l.mapping != old.mapping || !l.Stale && (l.Version != old.Version || l.FetchedAt != old.FetchedAt) {
				moved = append(moved, l)
			}
		}
		for _, c := range l.changes {
			c.ID = t.newID()
			versions = append(versions, c)
		}
	}
	licenses.insert(t.session, added...)
	licenses.update(t.session, edits...)
	changes.insert(t.session, versions...)
	t.seat(moved)
}

func (t *tx) countLicense(l *License, n int64) {
	t.count(CountLicenses, l.Source, "", AnyLicense, n)
	if l.unmapped {
		t.count(CountLicenses, l.Source, "", Unmapped, n)
	}
	if l.FailingSince != 0 {
		t.count(CountLicenses, l.Source, "", Failing, n)
	}
}

// GetLicense returns the view of a license.
func (s *Store) GetLicense(ctx context.Context, key Key) (*License, error) {
	return readSettled(ctx, s, func(q *session) (*License, error) { return q.license(key) })
}

// The conditions by which licenses are listed.
const (
	AnyLicense = "any"
	Unmapped   = "unmapped"
	Stale      = "stale"
	Failing    = "failing"
)

// isFailing repeats itself so that the planner prefers the index of failing licenses.
const isFailing = "failing_since > 0 AND (failing_since > 0) = TRUE"

func licenseStream(source, condition string) stream {
	only := map[string]string{AnyLicense: "TRUE", Unmapped: "unmapped = TRUE", Stale: "stale = TRUE", Failing: isFailing}
	return indexed("source", "source == ? AND "+only[condition], source)
}

// ListLicenses lists the views in a condition, newest first.
func (s *Store) ListLicenses(ctx context.Context, source, condition string, p Page) (List[License], error) {
	return readSettled(ctx, s, func(q *session) (List[License], error) {
		streams := collect(q.sourceNames(source), func(source string) stream { return licenseStream(source, condition) })
		list := licenses.page(q, streams, p.span(), p.Size)
		q.judge(list.Records)
		return list, nil
	})
}
