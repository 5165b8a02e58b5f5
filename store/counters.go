package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/licensehook/licensehook/store/internal/admin"
	"github.com/licensehook/licensehook/store/internal/inbox"
	"github.com/licensehook/licensehook/store/internal/ledger"
	"github.com/licensehook/licensehook/store/internal/license"
	"github.com/licensehook/licensehook/store/internal/work"
	"github.com/licensehook/licensehook/store/model"
)

// Miscount is a counter that differs from its records.
type Miscount struct {
	model.Counter
	Stored, Actual int64
}

// Recount holds every counter against the records of one moment. It reads all of them, and holds up no write.
func (s *Store) Recount(ctx context.Context) (wrong []Miscount, err error) {
	snapshot, err := s.db.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	defer snapshot.Rollback()
	var stored, actual []*model.Count
	err = snapshot.Run(ctx, admin.Counts().Into(&stored),
		inbox.Recount().Into(&actual), work.Recount().Into(&actual), license.Recount().Into(&actual), ledger.Recount().Into(&actual))
	if err != nil {
		return nil, err
	}
	both := map[model.Counter]Miscount{}
	for _, c := range stored {
		both[c.Counter] = Miscount{Counter: c.Counter, Stored: c.N}
	}
	for _, c := range actual {
		both[c.Counter] = Miscount{c.Counter, both[c.Counter].Stored, c.N}
	}
	for _, m := range both {
		if m.Stored != m.Actual {
			wrong = append(wrong, m)
		}
	}
	slices.SortFunc(wrong, func(a, b Miscount) int { return cmp.Compare(a.String(), b.String()) })
	return wrong, nil
}

func (m Miscount) String() string {
	name := strings.Join(strings.Fields(fmt.Sprint(m.Kind, " ", m.Source, " ", m.Name, " ", m.State)), " ")
	return fmt.Sprintf("%s says %d and should say %d", name, m.Stored, m.Actual)
}

// RepairCounters corrects what Recount found. It adds the differences, which stay right whatever was counted since.
func (s *Store) RepairCounters(ctx context.Context, by model.Actor, wrong []Miscount) error {
	return s.writer.Do(ctx, func(t *tx) error {
		for _, m := range wrong {
			t.counts[m.Counter] += m.Actual - m.Stored
		}
		return t.audit(by, model.AuditEntry{Action: "counters.repair", Detail: fmt.Sprintf("counters corrected: %d", len(wrong))})
	})
}
