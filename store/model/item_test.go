package model

import (
	"testing"
	"time"
)

func TestTheWaysOutOfALease(t *testing.T) {
	later := now.Add(time.Minute)
	for name, c := range map[string]struct {
		end      func(*Item)
		state    ItemState
		attempts int64
	}{
		"complete":       {func(i *Item) { i.Complete("", later) }, Done, 1},
		"hand back":      {(*Item).HandBack, Waiting, 0},
		"fail":           {func(i *Item) { i.Fail(Failure{}, DefaultQueue, later) }, Retrying, 1},
		"fail for good":  {func(i *Item) { i.Fail(Failure{Permanent: true}, DefaultQueue, later) }, Dead, 1},
		"fail last time": {func(i *Item) { i.Fail(Failure{}, QueueSettings{MaxAttempts: 1}, later) }, Dead, 1},
		"run out":        {func(i *Item) { i.Expire(DefaultQueue, later) }, Waiting, 1},
		"block":          {func(i *Item) { i.Block(&Operation{}, later) }, Blocked, 0},
		"cancel":         {func(i *Item) { i.Cancel(later) }, Cancelled, 1},
	} {
		item := NewItem(2, "default", &Event{ID: 1, LicenseRow: 1}, now)
		item.Lease("worker", 7, time.Minute, now)
		if c.end(item); item.State != c.state || item.AttemptCount != c.attempts {
			t.Errorf("%s: got %s after %d attempts, want %s after %d", name, item.State, item.AttemptCount, c.state, c.attempts)
		}
	}
}

func TestALaneMovesOnlyItsHead(t *testing.T) {
	queue := DefaultQueue
	queue.Events = []string{"*"}
	fresh := License{Conditions: Conditions{Mapped: true}, Schedule: Schedule{FetchID: 10}, View: View{Version: 5, Granted: true}}
	stale, unmapped := fresh, fresh
	stale.Stale, unmapped.Mapped = true, false
	told := LaneMemory{Given: 4}
	for name, c := range map[string]struct {
		lane    Lane
		license License
		want    LanePlan
	}{
		"its turn":                  {Lane{Head: 3, HeadState: Waiting, HeadEvent: 2}, fresh, LanePlan{MakeReady: 3}},
		"the view went stale":       {Lane{Head: 3, HeadState: Ready, HeadEvent: 2}, stale, LanePlan{MakeWait: 3}},
		"under a lease":             {Lane{Head: 3, HeadState: Leased, HeadEvent: 2}, fresh, LanePlan{}},
		"an unannounced change":     {Lane{LaneMemory: told}, fresh, LanePlan{Add: Ready}},
		"nothing new":               {Lane{LaneMemory: LaneMemory{Given: 5}}, fresh, LanePlan{}},
		"never mapped":              {Lane{}, unmapped, LanePlan{Add: Waiting}},
		"a change passes the event": {Lane{LaneMemory: told, Head: 3, HeadState: Waiting, HeadEvent: 2}, unmapped, LanePlan{Add: Ready}},
	} {
		if got := c.lane.Plan(&c.license, queue); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
