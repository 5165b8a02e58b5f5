package model

import (
	"slices"
	"time"
)

// FetchClass is why a license is fetched next. Within a class, the one that fell due first goes first.
type FetchClass string

// The classes.
const (
	ForManual     FetchClass = "manual"
	ForDenial     FetchClass = "denial"
	ForNewLicense FetchClass = "new"
	ForExpiry     FetchClass = "expiry"
	ForEvent      FetchClass = "event"
	// ForSecondLook is a second fetch, or the first of a license whose webhook has not come.
	ForSecondLook FetchClass = "second"
	ForSweep      FetchClass = "sweep"
)

// FetchClasses has the most urgent first.
var FetchClasses = []FetchClass{ForManual, ForDenial, ForNewLicense, ForExpiry, ForEvent, ForSecondLook, ForSweep}

// AwaitedClasses are those of licenses for whose fetch a person or some work is waiting.
var AwaitedClasses = FetchClasses[:5]

// before reports whether c is more urgent than other, which may be "" for none.
func (c FetchClass) before(other FetchClass) bool {
	return other == "" || slices.Index(FetchClasses, c) < slices.Index(FetchClasses, other)
}

// shares keep a class from starving: it goes first on every nth turn that no row above it takes.
var shares = []struct {
	class FetchClass
	every int64
}{{ForSweep, 50}, {ForSecondLook, 25}, {ForEvent, 10}, {ForDenial, 7}, {ForNewLicense, 9}, {ForExpiry, 4}}

// Place is a license's place in the line for fetches.
type Place struct {
	LicenseRow int64      `db:"id"`
	Class      FetchClass `db:"class"`
	DueAt      Time       `db:"due_at"`
}

// TakeTurns picks up to limit licenses to fetch now, from the first places of each class.
// It also returns when another one is due, or 0 if there is none.
func (s *Source) TakeTurns(places []*Place, limit int64, now Time) (licenseRows []int64, next Time) {
	for range limit {
		first := -1
		for _, class := range fetchOrder(s.Turn + 1) {
			if first = slices.IndexFunc(places, func(p *Place) bool { return p.Class == class && p.DueAt <= now }); first >= 0 {
				break
			}
		}
		if first < 0 {
			break
		}
		s.Turn++
		licenseRows = append(licenseRows, places[first].LicenseRow)
		places = slices.Delete(places, first, first+1)
	}
	for _, p := range places {
		if at := max(p.DueAt, now); next == 0 || at < next {
			next = at
		}
	}
	return licenseRows, next
}

// fetchOrder is the order in which the classes are offered a source's nth fetch.
func fetchOrder(turn int64) []FetchClass {
	order := FetchClasses
	if turn%2 == 0 {
		// Denials and new licenses rank alike, so they take turns at going first.
		order = append([]FetchClass{ForManual, ForNewLicense}, order...)
	}
	for _, share := range shares {
		if turn%share.every == 0 {
			return append([]FetchClass{share.class}, order...)
		}
	}
	return order
}

// Schedule is when and why a license is fetched next, and how its last fetches went.
type Schedule struct {
	Class FetchClass `db:"class"`
	// DueAt is when the next fetch may begin. During a fetch, it is when that one is taken to have died.
	DueAt Time `db:"due_at"`
	// FetchToken is the ID of the fetch under way, or 0.
	FetchToken int64 `db:"fetch_token"`
	// Again is the most urgent class in which another fetch was wanted during that one, or "".
	Again FetchClass `db:"again"`
	// SweepID is the ID of the "reconcile everything" that waits for it, or 0.
	SweepID int64 `db:"sweep_id"`
	// Imported is set from an import until the first fetch or event.
	Imported bool `db:"imported"`

	// FetchID is the ID of the last fetch that succeeded, and FetchedAt is when it began.
	FetchID   int64 `db:"fetch_id"`
	FetchedAt Time  `db:"fetched_at"`
	// TriedID is the ID of the last fetch that ended, either way.
	TriedID   int64  `db:"tried_id"`
	Failures  int64  `db:"failures"`
	LastError string `db:"last_error"`
	// Overtaken means that an event came during the last fetch.
	Overtaken bool `db:"overtaken"`
	// BusyUntil is how long the view counts as fresh although events keep coming.
	BusyUntil Time `db:"busy_until"`
}

// Want asks for a fetch that begins no earlier than at, and after any that is under way.
func (s *Schedule) Want(class FetchClass, at Time) {
	if s.FetchToken != 0 {
		if class.before(s.Again) {
			s.Again = class
		}
	} else if class.before(s.Class) || at < s.DueAt {
		s.DueAt = at
	}
	if class.before(s.Class) {
		s.Class = class
	}
}

// WantNow asks for a manual fetch. A second one follows, since the vendor's API may lag whatever made the caller ask.
func (l *License) WantNow(now Time) {
	l.PromptedAt = now
	l.Want(ForManual, now)
}

// WantBeforeExpiry asks for a fetch ahead of an expiry that too many licenses share.
func (l *License) WantBeforeExpiry(now Time) {
	l.AskBeforeExpiry = false
	l.Want(ForExpiry, now)
}

// JoinSweep has a "reconcile everything" wait for the license.
func (l *License) JoinSweep(sweep int64, now Time) {
	l.SweepID = sweep
	switch {
	case l.WorkWaitsSince != 0:
		l.Want(ForSecondLook, now)
	case l.Class == ForSweep:
		// The longest unfetched go first.
		l.Want(ForSweep, min(l.FetchedAt, now))
	default:
		l.Want(ForSweep, now)
	}
}

// EndBackoff has a failing license tried again now.
func (l *License) EndBackoff(now Time) {
	if l.FetchToken == 0 {
		l.DueAt = min(l.DueAt, now)
	}
}

// GiveUpOnView makes the view stale because its refresh is long overdue. id is a new ID.
func (l *License) GiveUpOnView(id int64, settings SourceSettings, now Time) {
	l.OutdatedBy, l.BusyUntil = id, 0
	l.Want(ForSecondLook, now)
	l.updateConditions(settings, now)
}

// Replan mends times that were set under other settings, or by a clock that has since been put back.
func (l *License) Replan(settings SourceSettings, now Time) {
	for _, past := range []*Time{&l.PromptedAt, &l.DeniedAt, &l.FetchedAt, &l.FailingSince, &l.WorkWaitsSince} {
		*past = min(*past, now)
	}
	l.BusyUntil = min(l.BusyUntil, now.Add(busyFor))
	if l.FetchToken != 0 {
		l.DueAt = min(l.DueAt, now.Add(settings.TokenLife()))
	} else if l.Failures == 0 && l.FetchID != 0 {
		l.DueAt = min(l.DueAt, l.FetchedAt.Add(settings.SweepInterval))
	}
	stillExpired := l.ConfirmingExpiry && !l.Grants(now)
	if stillExpired {
		l.ChangeAt = min(l.ChangeAt, now.Add(expiryGrace))
	} else if l.RetiredAt == 0 && l.setAccess(now) {
		l.newVersion(now, CauseTime)
	}
	l.updateConditions(settings, now)
}

// Expiries is how many licenses expire by a time and have not been fetched ahead of that, beyond those of earlier times.
type Expiries struct {
	At Time  `db:"at"`
	N  int64 `db:"n"`
}

// BehindOnExpiries reports whether fetches ahead of the coming expiries, earliest first, have to go on now.
// They get half of the rate. Licenses that can all be confirmed within the grace after their expiry need none.
func BehindOnExpiries(coming []*Expiries, settings SourceSettings, now Time) bool {
	var n int64
	for _, crowd := range coming {
		n += crowd.N
		if needed := settings.TimeFor(2 * n); needed > expiryGrace && needed >= crowd.At.Sub(now) {
			return true
		}
	}
	return false
}

// TokenLife is how long a fetch may stay out before it is taken to have died with its process.
func (s SourceSettings) TokenLife() time.Duration { return s.FetchTimeout + 5*time.Second }
