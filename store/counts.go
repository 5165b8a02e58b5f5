package store

// What the counts table counts.
const (
	CountEvents     = "event"      // by event name
	CountWork       = "work"       // by queue and state
	CountQuarantine = "quarantine" // by reason and state
	CountOperations = "operation"  // by state
	CountLicenses   = "license"    // with the state AnyLicense, Unmapped or Failing
	CountMappings   = "mapping"
)

type countKey struct{ Kind, Source, Name, State string }

// Count is an exact total, kept by the transactions that change it, and for new events by settle.
type Count struct {
	countKey
	N int64
}

var counts = newTable("counts", 0, func(c *Count) []field {
	return []field{{"kind", &c.Kind}, {"source", &c.Source}, {"name", &c.Name}, {"state", &c.State}, {"n", &c.N}}
})

var addCounts = newRowsSQL(`INSERT INTO counts (kind, source, name, state, n) VALUES ...
	ON CONFLICT (kind, source, name, state) DO UPDATE SET n = counts.n + excluded.n`, placeholders(5))

func (t *tx) count(kind, source, name, state string, n int64) {
	t.counts[countKey{kind, source, name, state}] += n
}

func (t *tx) saveCounts() {
	args := make([]any, 0, 5*len(t.counts))
	for key, n := range t.counts {
		if n != 0 {
			args = append(args, key.Kind, key.Source, key.Name, key.State, n)
		}
	}
	t.execRows(addCounts, args)
	clear(t.counts)
}

// Counts can be summed by any of their labels.
type Counts []*Count

// Where returns the counts of one kind. An empty source or name matches any, as do no states.
func (all Counts) Where(kind, source, name string, states ...string) (matching Counts) {
	for _, c := range all {
		if c.Kind == kind && matches(source, c.Source) && matches(name, c.Name) && among(states, c.State) {
			matching = append(matching, c)
		}
	}
	return matching
}

// Sum adds the counts up.
func (all Counts) Sum() (n int64) {
	for _, c := range all {
		n += c.N
	}
	return n
}

// counted includes what this transaction has counted so far.
func (t *tx) counted(kind string) Counts {
	t.saveCounts()
	return t.session.counted(kind)
}

func (q *session) counted(kind string) Counts { return counts.all(q, "kind = ? AND n > 0", kind) }
