package model

// Metric is a line in the charts.
type Metric string

// The metrics.
const (
	MetricAccepted           = Metric(Accepted)
	MetricDuplicate          = Metric(Duplicate)
	MetricQuarantined Metric = "quarantined"
	MetricRejected    Metric = "rejected"
	MetricUnavailable Metric = "unavailable"
	MetricBacklog     Metric = "backlog"
	// MetricDone's value is the microseconds from receipt to done.
	MetricDone Metric = "done"
)

// Sample sums up the values that a metric took.
type Sample struct {
	N     int64 `db:"n"`
	Total int64 `db:"total"`
	Peak  int64 `db:"peak"`
}

// Plus joins two samples.
func (a Sample) Plus(b Sample) Sample {
	return Sample{a.N + b.N, a.Total + b.Total, max(a.Peak, b.Peak)}
}

// SampleKey names one metric of one source during one step of a series.
type SampleKey struct {
	// Step is the step's length in microseconds, and At its start.
	Step   int64  `db:"step"`
	At     Time   `db:"at"`
	Source string `db:"source"`
	Metric Metric `db:"metric"`
}

// SeriesRow is a stored sample.
type SeriesRow struct {
	SampleKey
	Sample
}

// Point is what happened in one step, by metric.
type Point struct {
	At      Time
	Metrics map[Metric]Sample
}

// TallyKind is what a tally counts.
type TallyKind string

// The kinds of tally.
const (
	TallyRejection TallyKind = "rejection" // by endpoint and cause
	TallySecret    TallyKind = "secret"    // by endpoint and fingerprint; the value is the clock offset in seconds
	TallyLease     TallyKind = "lease"     // by queue
	TallyToken     TallyKind = "token"     // by token ID
	TallyPush      TallyKind = "push"      // by queue, and PushTaken or PushDown
)

// How a push found its destination.
const (
	PushTaken = "taken"
	PushDown  = "down"
)

// Tally counts something, and remembers its last occurrence.
type Tally struct {
	Kind      TallyKind `db:"kind"`
	Subject   string    `db:"subject"`
	Detail    string    `db:"detail"`
	N         int64     `db:"n"`
	LastAt    Time      `db:"last_at"`
	LastValue int64     `db:"last_n"`
	LastText  string    `db:"last_text"`
}

// Plus joins two tallies of the same thing.
func (a Tally) Plus(b Tally) Tally {
	n := a.N + b.N
	if b.LastAt >= a.LastAt {
		a = b
	}
	a.N = n
	return a
}

// Tallies can be searched.
type Tallies []Tally

// Latest returns the subject's tally that was counted last, among the details if any are given, or a zero one.
func (all Tallies) Latest(kind TallyKind, subject string, details ...string) (latest Tally) {
	for _, t := range all {
		if t.Kind == kind && t.Subject == subject && Among(details, t.Detail) && t.LastAt > latest.LastAt {
			latest = t
		}
	}
	return latest
}
