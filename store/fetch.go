package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/inbox"
	"github.com/licensehook/licensehook/store/internal/license"
	"github.com/licensehook/licensehook/store/model"
)

// Claim is the answer to ClaimFetches.
type Claim struct {
	Fetches []model.Fetch
	// Pause is how long the rate limit or the vendor forbids another fetch.
	Pause time.Duration
	// Idle is how long until the next fetch is due, unless Wake fires first.
	Idle time.Duration
	Wake <-chan struct{}
}

const longestIdle = time.Hour

// ClaimFetches takes up to limit due fetches, as far as the source's shared rate allows.
func (s *Store) ClaimFetches(ctx context.Context, name string, limit int) (Claim, error) {
	wake := s.signals.watch(fetchTopic(name))
	claim, err := update(ctx, s, func(t *tx) (Claim, error) { return t.claimFetches(name, int64(limit)) })
	claim.Wake = wake
	return claim, err
}

func (t *tx) claimFetches(name string, limit int64) (claim Claim, err error) {
	settings := t.settings.Source(name)
	if !settings.HasAPIKey {
		return Claim{Idle: longestIdle}, nil
	}
	// A high rate cannot afford a transaction per fetch, so 20 ms worth may start together.
	burst := max(1, int64(settings.Rate/50))
	limit = min(limit, burst)
	var sources []*model.Source
	var places []*model.Place
	statements := []db.Statement{license.Source(name).Into(&sources)}
	for _, class := range model.FetchClasses {
		// One more shows when to look again.
		statements = append(statements, license.FirstInLine(name, class, limit+1).Into(&places))
	}
	if err := t.Run(statements...); err != nil {
		return claim, err
	}
	source := sources[0]
	stored := *source
	if claim.Pause = source.Pause(burst, settings, t.now); claim.Pause == 0 {
		due, next := source.TakeTurns(places, limit, t.now)
		claim.Idle = min(longestIdle, cmp.Or(next, t.now.Add(longestIdle)).Sub(t.now))
		claim.Pause = settings.TimeFor(int64(len(due)))
		err = t.changeLicenses(due, func(l *model.License) {
			claim.Fetches = append(claim.Fetches, l.BeginFetch(t.newID(), settings, t.now))
		})
		if len(due) > 0 {
			source.NextFetchAt = t.now.Add(claim.Pause)
		}
	}
	if err != nil || *source == stored {
		return claim, err
	}
	return claim, t.Run(license.SaveSources(source))
}

// fetchEnd is a fetch on its way back through the writer. With neither a state nor a failure, it is handed back.
type fetchEnd struct {
	model.Fetch
	state   *model.VendorState
	failure *model.FetchError
}

var endingFetches = &db.Joint[*tx, fetchEnd]{Run: (*tx).endFetches}

// FinishFetch stores the vendor's state. If the fetch's token was replaced, the state is dropped.
func (s *Store) FinishFetch(ctx context.Context, f model.Fetch, state model.VendorState) error {
	return endingFetches.Do(ctx, s.writer, fetchEnd{Fetch: f, state: &state}, 0)
}

// FailFetch shows the error on the license and tries again later.
func (s *Store) FailFetch(ctx context.Context, f model.Fetch, failure model.FetchError) error {
	return endingFetches.Do(ctx, s.writer, fetchEnd{Fetch: f, failure: &failure}, 0)
}

// HandBackFetch gives up a fetch that was cut short by a shutdown.
func (s *Store) HandBackFetch(ctx context.Context, f model.Fetch) error {
	return endingFetches.Do(ctx, s.writer, fetchEnd{Fetch: f}, 0)
}

func (t *tx) endFetches(ends []fetchEnd) error {
	var stored []*model.Source
	lanes, licenses, err := t.licensesWithLanes(distinct(ends, func(e fetchEnd) int64 { return e.LicenseRow }), license.Sources().Into(&stored))
	if err != nil {
		return err
	}
	sources := index(stored, func(s *model.Source) string { return s.Name })
	var statements []db.Statement
	var recovered []string
	for _, end := range ends {
		l, source, settings := licenses[end.LicenseRow], sources[end.Source], t.settings.Source(end.Source)
		switch {
		case l == nil || l.FetchToken != end.Token:
			continue
		case end.state != nil:
			if source.FetchSucceeded(l, end.Fetch, *end.state, settings, t.now) {
				recovered = append(recovered, source.Name)
			}
		case end.failure != nil:
			source.FetchFailed(l, end.Fetch, *end.failure, settings, t.now)
		default:
			l.HandBackFetch(end.Fetch, t.now)
		}
		if l.Mistyped() {
			t.countLicense(l.Stored, -1)
			statements = append(statements, license.Remove(l.ID))
			delete(licenses, l.ID)
			lanes = slices.DeleteFunc(lanes, func(lane *model.Lane) bool { return lane.LicenseRow == l.ID })
		}
		t.signal(fetchedTopic(end.Source))
	}
	if err := t.Run(append(statements, license.SaveSources(stored...))...); err != nil {
		return err
	}
	if err := t.planLanes(lanes, licenses); err != nil {
		return err
	}
	for _, source := range recovered {
		if err := t.startWalk(source, model.WalkRetry); err != nil {
			return err
		}
	}
	return nil
}

// EventBehind returns the vendor's ID of the event that asked for a fetch, or "" if that cannot be told.
func (s *Store) EventBehind(ctx context.Context, f model.Fetch) string {
	if event, _ := inbox.Events([]int64{f.EventRow}).First(s.read(ctx).Session); event != nil {
		return event.EventID
	}
	return ""
}
