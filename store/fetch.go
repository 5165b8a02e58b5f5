package store

import (
	"cmp"
	"context"
	"math"
	"time"
)

// Fetches go in the order of these priorities, and within one by due time.
const (
	manual int64 = iota
	afterEvent
	followUp
	lateRetry
	// At this priority dueAt is the last fetch's time, and the sweep's interval is added to it.
	sweep
	// never is for a license that nothing has asked about. None is stored with it.
	never
)

// schedule is when and why a license is fetched next.
type schedule struct {
	// wanted means that something has asked for a fetch since the last one began.
	wanted     bool
	priority   int64
	dueAt      Time
	fetchToken int64
	fetchUntil Time
	// triedAt is the id of the last fetch that ended, either way.
	triedAt  int64
	failures int64
	sweptAt  int64
}

// want asks for a fetch that begins no earlier than at, and after any that is under way.
func (t *tx) want(l *License, priority int64, at Time) {
	if l.priority == never {
		// A sweep that is under way did not count this license.
		l.sweptAt = t.newID()
	}
	if at = max(at, l.fetchUntil); priority < l.priority || at < l.dueAt {
		l.dueAt = at
	}
	l.wanted, l.priority = true, min(l.priority, priority)
	t.wake(fetchTopic(l.Source))
}

// Fetch is the right to call the vendor about one license, for a time.
type Fetch struct {
	Key
	// id is the token. As an id, it also orders the fetch's beginning among all else.
	id    int64
	began Time
	// The license's columns when the fetch began.
	lastEvent, priority int64
	doubtUntil, dueAt   Time
}

// Claim is the answer to ClaimFetches.
type Claim struct {
	Fetches []Fetch
	// Pause is how long the rate limit or a 429 forbids another fetch.
	Pause time.Duration
	// Idle is how long until the next fetch is due, unless Wake fires first.
	Idle time.Duration
	Wake <-chan struct{}
}

// fetchGrace is how long a token outlasts the fetch's own timeout.
const fetchGrace = 5 * time.Second

// ClaimFetches takes up to limit due fetches, as far as the source's shared rate allows.
func (s *Store) ClaimFetches(ctx context.Context, name string, limit int) (Claim, error) {
	wake := s.signals.watch(fetchTopic(name))
	return update(ctx, s, func(t *tx) (Claim, error) {
		settings, source := t.settings.Sources[name], t.source(name)
		claim := Claim{Wake: wake, Idle: time.Hour}
		if !settings.HasAPIKey {
			return claim, nil
		}
		// A high rate cannot afford a transaction per fetch, so 20 ms worth may start together.
		burst := max(1, int(settings.Rate/50))
		sources.change(t.session, source, func() {
			// A longer wait was set under other settings, or by a clock that has since been put back.
			if duration(source.nextFetchAt-t.now) > settings.spacing(burst) {
				source.nextFetchAt = t.now
			}
			source.PausedUntil = min(source.PausedUntil, t.now+settings.MaxPause.Microseconds())
		})
		if from := max(source.nextFetchAt, source.PausedUntil); from > t.now {
			claim.Pause, claim.Idle = duration(from-t.now), 0
			return claim, nil
		}
		due, next := t.dueLicenses(source, settings, min(limit, burst))
		t.noteLatestEvents(due)
		for _, l := range due {
			f := Fetch{Key: l.key(), id: t.newID(), began: t.now, lastEvent: l.lastEvent, doubtUntil: l.doubtUntil, priority: l.priority, dueAt: l.dueAt}
			claim.Fetches = append(claim.Fetches, f)
			l.fetchToken, l.fetchUntil = f.id, t.now+(settings.FetchTimeout+fetchGrace).Microseconds()
			// If this process dies, the fetch falls due again when its token runs out.
			l.wanted, l.priority, l.dueAt = false, followUp, l.fetchUntil
		}
		t.saveLicenses(due...)
		claim.Idle = min(claim.Idle, duration(min(next-t.now, time.Hour.Microseconds())))
		if len(due) > 0 {
			claim.Pause = settings.spacing(len(due))
			sources.change(t.session, source, func() { source.nextFetchAt = t.now + claim.Pause.Microseconds() })
		}
		return claim, nil
	})
}

// dueLicenses returns up to limit licenses to fetch, and when to look again.
func (t *tx) dueLicenses(source *Source, settings SourceSettings, limit int) (due []*License, next Time) {
	var ids []int64
	var id, at, sweptAt int64
	next = math.MaxInt64
	var statements []Statement
	for priority := manual; priority < never; priority++ {
		statements = append(statements, Statement{
			SQL:  "SELECT id, due_at, swept_at FROM licenses WHERE source = ? AND priority = ? ORDER BY due_at LIMIT ?",
			Args: []any{source.Name, priority, int64(limit) + 1},
			Into: []any{&id, &at, &sweptAt},
			Each: func() {
				if priority == sweep && sweptAt >= source.Sweep.StartedAt {
					at += settings.SweepInterval.Microseconds()
				}
				if at <= t.now && len(ids) < limit {
					ids = append(ids, id)
				} else {
					next = min(next, max(at, t.now))
				}
			},
		})
	}
	t.query(statements...)
	return t.judge(licenses.newestFirst(t.session, ids)), next
}

// FetchError is a fetch that gave no state.
type FetchError struct {
	Message string
	// NotFound is the vendor's word that it has no such license.
	NotFound bool
	// SourceWide marks a failure that any license would have met, such as a wrong key or an outage.
	SourceWide bool
	// RateLimited pauses the source, for RetryAfter if the vendor gave one.
	RateLimited bool
	RetryAfter  time.Duration
}

// FinishFetch stores the vendor's state. If the token was replaced, the state is dropped.
func (s *Store) FinishFetch(ctx context.Context, f Fetch, state VendorState) error {
	return s.endFetch(ctx, f, func(t *tx, source *Source, l *License) {
		t.answered(source)
		source.LastFetchAt, source.LastError, source.Failures, source.FailingSince = t.now, "", 0, 0
		source.Sweep.countOff(l, f, true, t.now)
		t.accept(source, l, f, state)
	})
}

func (t *tx) accept(source *Source, l *License, f Fetch, state VendorState) {
	if l.Erased {
		state.CustomerID, state.CustomerName, state.CustomerEmail = "", "", ""
	}
	granting := state.grants(t.now)
	changed := state != l.VendorState
	l.baseline = l.baseline && granting && (l.Version == 0 || !changed)
	// After a restore, workers may have seen versions that this database never knew.
	// And a clock that ran ahead may have told them of an expiry that is still to come.
	if changed || l.FetchedAt < t.state.restoredAt || l.changeAt != l.nextChange(t.now) {
		l.VendorState = state
		l.bump(t.now, "fetch")
	}
	if !granting && l.doubtUntil == f.doubtUntil {
		l.doubtUntil = 0
	}
	doubted := granting && f.began < l.doubtUntil
	l.Stale = doubted || l.lastEvent != f.lastEvent
	l.FetchedAt, l.failures, l.FailingSince, l.LastError = f.began, 0, 0, ""

	switch second := l.eventAt + t.settings.Sources[l.Source].SecondFetchDelay.Microseconds(); {
	case l.wanted:
		l.dueAt = t.now
	case doubted:
		l.priority, l.dueAt = afterEvent, l.doubtUntil
	case f.began < second:
		l.priority, l.dueAt = followUp, second
	case l.sweptAt < source.Sweep.StartedAt:
		// It began before a "reconcile everything", which still waits for it.
		l.priority, l.dueAt = sweep, 0
	default:
		l.priority, l.dueAt = sweep, f.began
	}
}

const (
	// quickRetries is how many failures keep their priority: about an hour's worth.
	quickRetries  = 15
	maxQuickDelay = 10 * time.Minute
	lateDelay     = 6 * time.Hour
)

// FailFetch shows the error on the license and tries again later. No error changes its state.
func (s *Store) FailFetch(ctx context.Context, f Fetch, failure FetchError) error {
	return s.endFetch(ctx, f, func(t *tx, source *Source, l *License) {
		l.LastError, source.LastError = failure.Message, failure.Message
		l.FailingSince, source.FailingSince = cmp.Or(l.FailingSince, t.now), cmp.Or(source.FailingSince, t.now)
		source.Failures++
		if failure.SourceWide {
			source.DownSince = cmp.Or(source.DownSince, t.now)
		} else if !failure.RateLimited {
			t.answered(source)
		}
		if failure.RateLimited {
			pause := failure.RetryAfter
			if pause <= 0 {
				pause = backoff(time.Second, time.Hour, source.Failures)
			}
			pause = min(pause, t.settings.Sources[f.Source].MaxPause)
			source.PausedUntil = max(source.PausedUntil, t.now+pause.Microseconds())
			l.putBack(f)
			return
		}
		l.failures++
		if failure.NotFound {
			source.Sweep.countOff(l, f, false, t.now)
		}
		// One that only a Reconcile has named is forgotten, unless a sweep still waits for it.
		mistyped := l.Version == 0 && l.lastEvent == 0 && !l.Mapped() && failure.NotFound && l.sweptAt >= source.Sweep.StartedAt
		switch {
		case l.wanted:
			l.dueAt = t.now
		case mistyped:
			l.priority = never
		case l.failures > quickRetries:
			l.priority, l.dueAt = lateRetry, t.now+lateDelay.Microseconds()
		default:
			l.priority = min(max(f.priority, afterEvent), lateRetry)
			l.dueAt = t.now + backoff(time.Second, maxQuickDelay, l.failures).Microseconds()
		}
	})
}

// HandBackFetch gives up a fetch that was cut short by a shutdown.
func (s *Store) HandBackFetch(ctx context.Context, f Fetch) error {
	return s.endFetch(ctx, f, func(_ *tx, _ *Source, l *License) {
		l.triedAt = l.stored.triedAt
		l.putBack(f)
	})
}

// putBack returns a license to its place in the line.
func (l *License) putBack(f Fetch) {
	l.dueAt = f.dueAt
	if !l.wanted || f.priority < l.priority {
		l.priority = f.priority
	}
}

func (s *Store) endFetch(ctx context.Context, f Fetch, end func(*tx, *Source, *License)) error {
	return s.write(ctx, func(t *tx) error {
		l := t.licenses([]Key{f.Key})[f.Key]
		if l == nil || l.fetchToken != f.id {
			return nil
		}
		l.fetchToken, l.fetchUntil, l.triedAt = 0, 0, f.id
		source := t.source(f.Source)
		sources.change(t.session, source, func() { end(t, source, l) })
		if l.priority == never {
			t.countLicense(l.stored, -1)
			t.remove(licenses.name, []int64{l.ID})
		} else {
			t.saveLicenses(l)
		}
		t.wake(fetchTopic(f.Source))
		t.wake(fetchedTopic(f.Source))
		return nil
	})
}
