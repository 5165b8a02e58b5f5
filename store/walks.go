package store

import (
	"context"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/license"
	"github.com/licensehook/licensehook/store/model"
)

// startWalk begins a walk over a source's licenses, or begins it again. It takes the first step itself, which is all that a small source needs.
func (t *tx) startWalk(source string, kind model.WalkKind) error {
	return t.stepWalk(&model.Walk{Source: source, Kind: kind, Before: t.state.LastID + 1})
}

// finishWalks takes steps, each walk in turn, until none is left.
func (s *Store) finishWalks(ctx context.Context) error {
	for turn, more := 0, true; more; turn++ {
		var err error
		more, err = update(ctx, s, func(t *tx) (bool, error) {
			walks, err := license.Walks().All(t.Session)
			if err != nil || len(walks) == 0 {
				return false, err
			}
			return true, t.stepWalk(walks[turn%len(walks)])
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// stepWalk visits a walk's next licenses.
func (t *tx) stepWalk(walk *model.Walk) error {
	condition := model.AnyLicense
	if walk.Kind == model.WalkRetry {
		condition = model.Failing
	}
	ids, err := db.IDs(t.Session, []db.Stretch{license.InCondition(walk.Source, condition)}, db.Window{After: walk.After, Before: walk.Before, Limit: stepSize})
	if err != nil {
		return err
	}
	last := len(ids) < stepSize
	switch walk.Kind {
	case model.WalkRetry:
		err = t.changeLicenses(ids, func(l *model.License) { l.EndBackoff(t.now) })
	case model.WalkReplan:
		_, err = t.replan(ids)
	case model.WalkSweep:
		err = t.joinSweep(walk.Source, ids, last)
	}
	if err != nil {
		return err
	}
	if last {
		return t.Run(license.RemoveWalk(walk))
	}
	walk.After = ids[len(ids)-1]
	t.signal(walkTopic)
	return t.Run(license.SaveWalk(walk))
}

// replan fits licenses and their lanes to the present settings and time.
func (t *tx) replan(ids []int64) ([]*model.License, error) {
	licenses, err := t.licensesByRow(ids)
	if err != nil {
		return nil, err
	}
	for _, l := range licenses {
		l.Replan(t.settings.Source(l.Source), t.now)
	}
	return licenses, t.saveWithLanes(licenses, licenses)
}

func (t *tx) joinSweep(name string, ids []int64, last bool) error {
	// This also finds the licenses whose work waits after a restore, which are fetched first.
	licenses, err := t.replan(ids)
	if err != nil {
		return err
	}
	source, err := license.Source(name).First(t.Session)
	if err != nil {
		return err
	}
	for _, l := range licenses {
		l.JoinSweep(source.SweepID, t.now)
	}
	source.Join(len(licenses), last, t.now)
	return t.saveWithLanes(licenses, nil, license.SaveSources(source))
}
