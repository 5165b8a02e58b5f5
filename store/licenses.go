package store

import (
	"cmp"
	"context"
	"errors"

	"github.com/licensehook/licensehook/store/internal/db"
	"github.com/licensehook/licensehook/store/internal/license"
	"github.com/licensehook/licensehook/store/model"
)

// upToNow prepares licenses that have just been loaded: it notes what is stored, and applies the clock.
func (q *session) upToNow(loaded []*model.License) []*model.License {
	for _, l := range loaded {
		l.MarkStored()
		l.ApplyClock(q.settings.Source(l.Source), q.now)
	}
	return loaded
}

// licensesByRow loads licenses by the IDs of their records, in that order.
func (q *session) licensesByRow(ids []int64) ([]*model.License, error) {
	found, err := inOrder(q, ids, license.Licenses, licenseRow)
	return q.upToNow(found), err
}

// licensesNamed loads the licenses that have these IDs, in any source.
func (q *session) licensesNamed(licenseIDs ...string) (map[model.Key]*model.License, error) {
	found, err := license.Named(licenseIDs...).All(q.Session)
	return index(q.upToNow(found), (*model.License).Key), err
}

func (q *session) license(key model.Key) (*model.License, error) {
	found, err := q.licensesNamed(key.ID)
	if err == nil && found[key] == nil {
		err = model.Refuse(model.ErrNotFound, "LICENSE_NOT_FOUND", "source %q has no event or mapping for license %q: reconcile it to ask the vendor", key.Source, key.ID)
	}
	return found[key], err
}

func (t *tx) licenseOrNew(key model.Key) (*model.License, error) {
	l, err := t.license(key)
	if errors.Is(err, model.ErrNotFound) {
		return model.NewLicense(t.newID(), key, t.now), nil
	}
	return l, err
}

// changeLicenses applies a change to licenses, by the IDs of their records, and stores them.
func (t *tx) changeLicenses(ids []int64, change func(*model.License)) error {
	licenses, err := t.licensesByRow(ids)
	if err != nil {
		return err
	}
	for _, l := range licenses {
		change(l)
	}
	return t.saveLicenses(licenses...)
}

// GetLicense returns the view of a license.
func (s *Store) GetLicense(ctx context.Context, key model.Key) (*model.License, error) {
	return s.read(ctx).license(key)
}

// ListLicenses lists the views in a condition, newest first.
func (s *Store) ListLicenses(ctx context.Context, source string, condition model.Condition, p Page) (List[model.License], error) {
	q := s.read(ctx)
	sources, err := q.sourceNames(source)
	if err != nil {
		return List[model.License]{}, err
	}
	return q.listLicenses(each(sources, func(source string) db.Stretch { return license.InCondition(source, condition) }), p)
}

func (q *session) listLicenses(stretches []db.Stretch, p Page) (List[model.License], error) {
	list, err := page(q, stretches, p, license.Licenses, licenseRow)
	q.upToNow(list.Records)
	return list, err
}

// Retire denies a license that the vendor has deleted, so that its work flows and its alarm ends.
func (s *Store) Retire(ctx context.Context, by model.Actor, key model.Key, note string) (*model.License, error) {
	return update(ctx, s, func(t *tx) (*model.License, error) {
		l, err := t.license(key)
		switch {
		case err != nil || l.RetiredAt != 0:
			return l, cmp.Or(err, by.AlreadySo("the license is already retired"))
		case !l.CanRetire():
			return nil, model.Refuse(model.ErrRefused, "LICENSE_NOT_FAILING",
				"no fetch of license %q is failing, so its next one would undo this: revoke it at the vendor, or if it is deleted there, reconcile it first", key.ID)
		}
		entry := model.AuditEntry{Action: "license.retire", Source: key.Source, Target: key.ID, Detail: l.LastError, Note: note}
		l.Retire(t.settings.Source(key.Source), t.now)
		if err := t.saveLicenses(l); err != nil {
			return nil, err
		}
		return l, t.audit(by, entry)
	})
}
