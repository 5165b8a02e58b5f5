package model

import (
	"cmp"
	"strings"
	"time"
)

// License is what we know of one license. Its columns come in parts that change
// at different times, and only a part that changed is written.
type License struct {
	LicenseName
	Prompts
	Schedule
	Conditions
	View

	// PredatesRestore is set on loading, if it has not been fetched since the database was restored.
	PredatesRestore bool `db:"predates_restore"`
	// Stored is the license as the database has it, or nil if it is new.
	Stored *License `db:"-"`
	// Changes are the versions that it has gained since then.
	Changes []*Change `db:"-"`
}

// LicenseName is written once.
type LicenseName struct {
	ID        int64  `db:"id"`
	Source    string `db:"source"`
	LicenseID string `db:"license_id"`
	CreatedAt Time   `db:"created_at"`
}

// Prompts are the latest signs that the vendor's state has changed. Events and fetches
// take their IDs from one sequence, so comparing IDs tells which came first under any clock.
type Prompts struct {
	// OutdatedBy is the ID of the newest event. The view is stale until a fetch with a higher ID succeeds.
	OutdatedBy int64 `db:"outdated_by"`
	// PromptedAt is when the newest event, manual fetch or expiry came. A second fetch follows it.
	PromptedAt Time `db:"prompted_at"`
	// DeniedBy and DeniedAt are the ID and time of a denying event, while a granting answer may be the vendor lagging it.
	DeniedBy int64 `db:"denied_by"`
	DeniedAt Time  `db:"denied_at"`
}

// Conditions are what licenses are listed and counted by.
type Conditions struct {
	// Stale and Unmapped follow from the other fields: see updateConditions.
	Stale    bool `db:"stale"`
	Unmapped bool `db:"unmapped"`
	Mapped   bool `db:"mapped"`
	// MappingRemoved is set from the removal of its mapping until it gets a new one.
	MappingRemoved bool `db:"mapping_removed"`
	FailingSince   Time `db:"failing_since"`
	// Missing means that its last fetch failed because the vendor does not know it.
	Missing bool `db:"missing"`
	// WorkWaitsSince is since when its stale view has been holding work back, or 0.
	WorkWaitsSince Time `db:"work_waits_since"`
	// ErasureDue means that it is erased, and may have bodies or texts that are still to be removed.
	ErasureDue bool `db:"erasure_due"`
}

// View is the vendor's state as we last fetched it, and what we made of that.
type View struct {
	VendorState
	// Version rises at every change, and is 0 before the first fetch.
	Version int64 `db:"version"`
	// Granted is the access that this version gives.
	Granted bool `db:"granted"`
	// ImportedVersion is the version in which an import found it granted. Queues need not be told of that one.
	ImportedVersion int64 `db:"imported_version"`
	// ChangeAt is when the clock alone next matters to the view, or 0.
	ChangeAt Time `db:"change_at"`
	// ConfirmingExpiry is set while its expiry has passed and the vendor has yet to confirm that.
	ConfirmingExpiry bool `db:"confirming_expiry"`
	// AskBeforeExpiry is set until it has been fetched ahead of its expiry, which only a crowd of expiries needs.
	AskBeforeExpiry bool `db:"ask_before_expiry"`
	RetiredAt       Time `db:"retired_at"`
	Erased          bool `db:"erased"`
	// EmailKey is CustomerEmail in lower case, for searching.
	EmailKey string `db:"email_key"`
}

// VendorState is a license as the vendor's API gave it.
type VendorState struct {
	Status   string `db:"status"`
	StartsAt Time   `db:"starts_at"`
	// ExpiresAt is 0 for a lifetime license.
	ExpiresAt     Time   `db:"expires_at"`
	ProductID     string `db:"product_id"`
	Plan          string `db:"plan"`
	HasMaxDevices bool   `db:"has_max_devices"`
	MaxDevices    int64  `db:"max_devices"`
	Features      string `db:"features"`
	// Entitlements is a JSON object of the further fields that are passed on, or "" for none.
	Entitlements string `db:"entitlements"`
	// EntitlementList is a checksum of the setting that names those fields.
	EntitlementList int64  `db:"entitlement_list"`
	CustomerID      string `db:"customer_id"`
	CustomerName    string `db:"customer_name"`
	CustomerEmail   string `db:"customer_email"`
}

// Grants reports whether the state gives access at a time.
func (v VendorState) Grants(at Time) bool {
	return v.Status == "active" && v.StartsAt <= at && (v.ExpiresAt == 0 || at < v.ExpiresAt)
}

// nextChange is when the license next starts or expires, or 0.
func (v VendorState) nextChange(after Time) Time {
	switch {
	case v.Status != "active":
		return 0
	case v.StartsAt > after:
		return v.StartsAt
	case v.ExpiresAt > after:
		return v.ExpiresAt
	}
	return 0
}

// Access is what a caller should do about a license.
type Access string

// The kinds of access.
const (
	Granted Access = "granted"
	Denied  Access = "denied"
	Unknown Access = "unknown"
)

// Cause is why a license got a new version.
type Cause string

// The causes.
const (
	CauseFetch   Cause = "fetch"
	CauseTime    Cause = "time"
	CauseMapping Cause = "mapping"
	CauseRetired Cause = "retired"
)

// Change is one version of a license's view.
type Change struct {
	LicenseRow int64  `db:"license"`
	ID         int64  `db:"id"`
	At         Time   `db:"changed_at"`
	Version    int64  `db:"version"`
	Status     string `db:"status"`
	Granted    bool   `db:"granted"`
	ExpiresAt  Time   `db:"expires_at"`
	Cause      Cause  `db:"cause"`
}

// NewLicense is a license that we have just heard of. The caller has to ask for its first fetch.
func NewLicense(id int64, key Key, now Time) *License {
	return &License{LicenseName: LicenseName{ID: id, Source: key.Source, LicenseID: key.ID, CreatedAt: now}, Conditions: Conditions{Stale: true}}
}

// Key names the license.
func (l *License) Key() Key { return Key{l.Source, l.LicenseID} }

// MarkStored notes that the database now has the license as it is.
func (l *License) MarkStored() {
	l.Stored, l.Changes = nil, nil
	l.Stored = new(*l)
}

// MovesLanes reports whether the license differs from the stored one in a way that matters to its work.
func (l *License) MovesLanes() bool {
	old := l.Stored
	return old != nil && (l.Stale != old.Stale || l.Mapped != old.Mapped || l.Version != old.Version || l.FetchID != old.FetchID)
}

// Access is what a caller should do about the license, as of the last ApplyClock.
func (l *License) Access() Access {
	if l.Stale {
		return Unknown
	}
	return l.LastKnownAccess()
}

// LastKnownAccess is Access whatever the view's staleness.
func (l *License) LastKnownAccess() Access {
	switch {
	case l.Version == 0:
		return Unknown
	case l.Granted:
		return Granted
	}
	return Denied
}

// FetchedSince reports whether the view can be handed out with the event that has this ID.
func (l *License) FetchedSince(eventRow int64) bool {
	return !l.Stale && (eventRow < l.FetchID || l.RetiredAt != 0)
}

// newVersion gives the view a version that is higher than any before. It is at least
// the time, so that it also passes those which a restored database never knew.
func (l *License) newVersion(at Time, cause Cause) {
	l.Version = max(l.Version+1, int64(at))
	l.Changes = append(l.Changes, &Change{
		LicenseRow: l.ID, At: at, Version: l.Version, Status: l.Status, Granted: l.Granted, ExpiresAt: l.ExpiresAt, Cause: cause,
	})
}

// setAccess makes the view give the access that its state does at a time. It reports whether that is a change.
func (l *License) setAccess(at Time) (changed bool) {
	changed = l.Granted != l.Grants(at)
	l.Granted, l.ChangeAt, l.ConfirmingExpiry = l.Grants(at), l.nextChange(at), false
	l.AskBeforeExpiry = l.AskBeforeExpiry && l.ChangeAt != 0
	return changed
}

// expiryGrace is how long the vendor gets to confirm an expiry before the expiry stands.
const expiryGrace = time.Minute

// ApplyClock brings a license up to now. A change takes its version from its
// own time, so a reader sees the version that the writer will store.
func (l *License) ApplyClock(settings SourceSettings, now Time) {
	for l.ChangeAt != 0 && l.ChangeAt <= now {
		at := l.ChangeAt
		if l.Granted && !l.ConfirmingExpiry && settings.HasAPIKey {
			// Renewals come at the last moment, and their webhooks get lost.
			l.ConfirmingExpiry, l.AskBeforeExpiry, l.ChangeAt, l.PromptedAt = true, false, now.Add(expiryGrace), now
			l.Want(ForExpiry, now)
		} else if l.setAccess(at) {
			l.newVersion(at, CauseTime)
		}
	}
	l.updateConditions(settings, now)
}

// updateConditions is the one place that says when a view is stale.
func (l *License) updateConditions(settings SourceSettings, now Time) {
	awaitsFetch := l.OutdatedBy > l.FetchID && now >= l.BusyUntil
	doubted := l.Granted && l.DeniedBy != 0
	failingForLong := l.FailingSince != 0 && now.Sub(l.FailingSince) >= settings.StaleAfter
	l.Stale = l.RetiredAt == 0 && (l.Version == 0 || awaitsFetch || doubted || l.ConfirmingExpiry || l.PredatesRestore || failingForLong)
	l.Unmapped = !l.Mapped && l.RetiredAt == 0 && (l.OutdatedBy != 0 || l.Version != 0)
	if !l.Stale {
		l.WorkWaitsSince = 0
	}
}

// WhyStale says what work that needs the view is waiting for.
func (l *License) WhyStale(settings SourceSettings) string {
	switch {
	case !settings.HasAPIKey:
		return NoAPIKey
	case l.LastError != "":
		return "its license could not be fetched: " + l.LastError
	case l.Granted && l.DeniedBy != 0 && l.DeniedBy < l.FetchID:
		return "the vendor still grants access after a denying event, so a second fetch has to confirm it"
	case l.ConfirmingExpiry:
		return "its license has just expired, and the vendor is being asked whether it was renewed"
	}
	return "its license is about to be fetched from the vendor"
}

// NoteEvent makes the view stale and asks for a fetch. The event's payload changes nothing else.
func (l *License) NoteEvent(eventRow int64, d *Delivery, settings SourceSettings, now Time) {
	class := ForEvent
	switch {
	case d.Denying:
		class, l.DeniedBy, l.DeniedAt = ForDenial, eventRow, now
	case l.Version == 0 && !l.Imported && !d.Routine:
		class = ForNewLicense
	}
	l.OutdatedBy, l.PromptedAt, l.Imported = eventRow, now, false
	// The event's body may name a customer who has been erased.
	l.ErasureDue = l.Erased
	l.Want(class, now)
	l.updateConditions(settings, now)
}

// NoteConflict asks for a fetch, because two bodies under one event ID disagree about the license.
func (l *License) NoteConflict(now Time) {
	l.ErasureDue = l.Erased
	l.Want(ForEvent, now)
}

// NoteWorkWaits records whether the stale view holds any work back.
func (l *License) NoteWorkWaits(waits bool, now Time) {
	l.WorkWaitsSince = cmp.Or(l.WorkWaitsSince, now)
	if !waits {
		l.WorkWaitsSince = 0
	}
}

// webhookHeadStart lets the webhook of a newly mapped license arrive before
// the first fetch, so that workers get its event rather than a bare change.
const webhookHeadStart = 2 * time.Second

// NoteOwner notes that the license has a mapping with another owner than before, or its first.
// Queues hear of that, except of an import's word about a license that only imports have named.
func (l *License) NoteOwner(imported bool, now Time) {
	l.Mapped, l.MappingRemoved, l.Unmapped = true, false, false
	switch {
	case l.Class == "" && imported:
		l.Imported = true
		l.Want(ForSweep, now)
	case l.Class == "":
		l.Want(ForSecondLook, now.Add(webhookHeadStart))
	case l.Version != 0:
		quiet := imported && l.Version == l.ImportedVersion
		l.newVersion(now, CauseMapping)
		if quiet {
			l.ImportedVersion = l.Version
		}
	}
}

// NoteNoOwner notes that the license's mapping is gone.
func (l *License) NoteNoOwner(settings SourceSettings, now Time) {
	l.Mapped, l.MappingRemoved = false, true
	if l.Version != 0 {
		l.newVersion(now, CauseMapping)
	}
	l.updateConditions(settings, now)
}

// CanRetire reports whether the license may be retired. One that the vendor answers for may not: its next fetch would undo that.
func (l *License) CanRetire() bool { return l.RetiredAt == 0 && l.FailingSince != 0 }

// Retire denies a license on an operator's word that the vendor has deleted it. A successful fetch lifts that.
func (l *License) Retire(settings SourceSettings, now Time) {
	l.RetiredAt, l.Granted, l.ChangeAt, l.ConfirmingExpiry, l.AskBeforeExpiry = now, false, 0, false, false
	l.FailingSince, l.Missing, l.Imported = 0, false, false
	l.newVersion(now, CauseRetired)
	// A fetch under way began before the operator looked, so its answer is dropped.
	l.FetchToken, l.Again = 0, ""
	l.Class, l.DueAt = ForSweep, now.Add(settings.SweepInterval)
	if l.SweepID != 0 {
		l.DueAt = now
	}
	l.updateConditions(settings, now)
}

// Erase removes the customer from the view, for good.
func (l *License) Erase() {
	l.Erased, l.ErasureDue = true, true
	l.setState(l.VendorState)
}

func (l *License) setState(state VendorState) {
	if l.Erased {
		state.CustomerID, state.CustomerName, state.CustomerEmail = "", "", ""
	}
	l.VendorState, l.EmailKey = state, strings.ToLower(state.CustomerEmail)
}

// Condition picks licenses in a list or a count.
type Condition string

// The conditions.
const (
	AnyLicense Condition = "any"
	Unmapped   Condition = "unmapped"
	Stale      Condition = "stale"
	Failing    Condition = "failing"
	Missing    Condition = "missing"
)
