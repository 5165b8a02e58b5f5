package store

import (
	"context"
	"log/slog"
	"slices"

	"github.com/licensehook/licensehook/store/model"
)

// The log follows each event by its IDs, from its acceptance to the end of its work. Under a flood it keeps to a sample.
const (
	followedPerSecond = 20
	followedInABurst  = 200
)

// follows reports whether to log one more, which may cost a read.
func (s *Store) follows() bool {
	return s.log.Enabled(context.Background(), slog.LevelInfo) && s.followed.Allow()
}

func (t *tx) followAccepted(event *model.Event, items []*model.Item) {
	if t.store.follows() {
		ids := each(items, itemID)
		t.onCommit(func() {
			t.store.log.Info("accepted an event", "source", event.Source, "event_id", event.EventID, "type", event.Type, "license_id", event.LicenseID, "item_ids", ids)
		})
	}
}

// itemsToFollow picks a sample of the items whose attempt has failed or whose work has ended.
func (t *tx) itemsToFollow(moved []*model.Item, attempts []*model.Attempt) []*model.Item {
	failed := index(attempts, func(a *model.Attempt) int64 { return a.Item })
	return slices.DeleteFunc(slices.Clone(moved), func(item *model.Item) bool {
		return item.FinishedAt == 0 && failed[item.ID] == nil || !t.store.follows()
	})
}

// followItems logs what became of items that have their Event. A worker's error text may name a customer, so it is left out.
func (t *tx) followItems(items []*model.Item) {
	for _, item := range items {
		message := "an attempt failed"
		if item.FinishedAt != 0 {
			message = "an item ended"
		}
		args := []any{"source", item.Source, "event_id", item.Event.EventID, "license_id", item.Event.LicenseID,
			"item_id", item.ID, "queue", item.Queue, "state", item.State.Public(), "attempts", item.AttemptCount}
		t.onCommit(func() { t.store.log.Info(message, args...) })
	}
}
