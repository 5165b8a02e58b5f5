package store

import (
	"context"
	"maps"
)

// queueRow is what the database remembers of a queue.
type queueRow struct {
	name   string
	paused bool
	// The waits that its stored items were last placed by.
	waitForMapping, waitForState bool
}

var queues = newTable("queues", 0, func(q *queueRow) []field {
	return []field{{"name", &q.name}, {"paused", &q.paused}, {"wait_for_mapping", &q.waitForMapping}, {"wait_for_state", &q.waitForState}}
})

func noQueue(name string) error {
	return refuse(ErrNotFound, "QUEUE_NOT_FOUND", "there is no queue %q: queues are named in the server's configuration", name)
}

// registerQueues returns the configured queues plus the former ones, which take
// nothing new but can still be drained, and the names of those whose waits changed.
func (t *tx) registerQueues(configured map[string]QueueSettings) (all map[string]QueueSettings, changed []string) {
	all = map[string]QueueSettings{}
	maps.Copy(all, configured)
	stored := index(queues.all(t.session, "TRUE"), func(q *queueRow) string { return q.name })
	for name, queue := range configured {
		if row := stored[name]; row == nil {
			queues.insert(t.session, &queueRow{name: name, waitForMapping: queue.WaitForMapping, waitForState: queue.WaitForState})
		} else if row.waitForMapping != queue.WaitForMapping || row.waitForState != queue.WaitForState {
			changed = append(changed, name)
		}
	}
	for name, row := range stored {
		if _, ok := all[name]; !ok {
			former := (&Settings{}).queue(name)
			former.WaitForMapping, former.WaitForState = row.waitForMapping, row.waitForState
			all[name] = former
		}
	}
	return all, changed
}

// applyNewWaits places a queue's pending items again. The new waits are
// stored last, so that a start that is cut short does it over.
func (s *Store) applyNewWaits(ctx context.Context, name string) error {
	streams, err := read(ctx, s, func(q *session) ([]stream, error) {
		return q.everyState(WorkFilter{Queue: name, States: []string{Waiting, Ready, Behind}}), nil
	})
	if err != nil {
		return err
	}
	_, err = s.bulk(ctx, items.name, streams, int(chunk), func(t *tx, ids []int64) (int, []string) {
		t.reopen(items.newestFirst(t.session, ids), nil)
		return len(ids), nil
	})
	if err != nil {
		return err
	}
	return s.write(ctx, func(t *tx) error {
		queue := t.settings.Queues[name]
		t.exec("UPDATE queues SET wait_for_mapping = ?, wait_for_state = ? WHERE name = ?", queue.WaitForMapping, queue.WaitForState, name)
		return nil
	})
}

// SetPaused stops or resumes new leases from a queue.
func (s *Store) SetPaused(ctx context.Context, by Actor, name string, paused bool, note string) error {
	return s.write(ctx, func(t *tx) error {
		if _, ok := t.settings.Queues[name]; !ok {
			return noQueue(name)
		}
		t.exec("UPDATE queues SET paused = ? WHERE name = ?", paused, name)
		t.audit(by, AuditEntry{Action: map[bool]string{true: "queue.pause", false: "queue.resume"}[paused], Target: name, Note: note})
		t.wake(queueTopic(name))
		return nil
	})
}
