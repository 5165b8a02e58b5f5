package model

import "slices"

// CountKind is what a counter counts.
type CountKind string

// The kinds of counter.
const (
	CountEvents     CountKind = "event"      // by event name
	CountWork       CountKind = "work"       // by queue and state
	CountQuarantine CountKind = "quarantine" // by reason and state
	CountOperations CountKind = "operation"  // by state
	CountLicenses   CountKind = "license"    // by condition, as the state
	CountFetches    CountKind = "fetch"      // licenses by the class of their next fetch, as the state
	CountMappings   CountKind = "mapping"
)

// Counter names a total. Totals are for display: none decides which records a call sees.
type Counter struct {
	Kind   CountKind `db:"kind"`
	Source string    `db:"source"`
	Name   string    `db:"name"`
	State  string    `db:"state"`
}

// Count is a counter's value. The transaction that changes a record changes its counters.
type Count struct {
	Counter
	N int64 `db:"n"`
}

// Counter is the one that counts the event.
func (e *Event) Counter() Counter { return Counter{CountEvents, e.Source, e.Type, ""} }

// Counter is the one that counts the item.
func (i *Item) Counter() Counter { return WorkCounter(i.Source, i.Queue, i.State) }

// WorkCounter counts a queue's items in a state.
func WorkCounter(source, queue string, state ItemState) Counter {
	return Counter{CountWork, source, queue, string(state)}
}

// Counter is the one that counts the entry.
func (e *Entry) Counter() Counter {
	return Counter{CountQuarantine, e.Source, string(e.Reason), string(e.State)}
}

// Counter is the one that counts the operation.
func (op *Operation) Counter() Counter {
	return Counter{CountOperations, op.Source, "", string(op.State)}
}

// Counter is the one that counts the mapping.
func (m *Mapping) Counter() Counter { return Counter{Kind: CountMappings, Source: m.Source} }

// Counters are those that count the license.
func (l *License) Counters() []Counter {
	counters := append(make([]Counter, 0, 5), Counter{CountFetches, l.Source, "", string(l.Class)})
	add := func(condition Condition, holds bool) {
		if holds {
			counters = append(counters, Counter{CountLicenses, l.Source, "", string(condition)})
		}
	}
	add(AnyLicense, true)
	add(Unmapped, l.Unmapped)
	add(Failing, l.FailingSince != 0)
	add(Missing, l.Missing)
	return counters
}

// Counts can be narrowed and summed.
type Counts []*Count

// Of returns the counts of one kind. An empty source or name matches any.
func (all Counts) Of(kind CountKind, source, name string) (matching Counts) {
	for _, c := range all {
		if c.Kind == kind && Matches(source, c.Source) && Matches(name, c.Name) {
			matching = append(matching, c)
		}
	}
	return matching
}

// HasRecords reports whether a source has any record that is counted.
func (all Counts) HasRecords(source string) bool {
	return slices.ContainsFunc(all, func(c *Count) bool { return c.Source == source && c.N != 0 })
}

// Sum adds the counts up.
func (all Counts) Sum() (n int64) {
	for _, c := range all {
		n += c.N
	}
	return n
}

func inStates[S ~string](all Counts, states ...S) (matching Counts) {
	for _, c := range all {
		if Among(states, S(c.State)) {
			matching = append(matching, c)
		}
	}
	return matching
}

// Work counts the items in any of the states. An empty source or queue matches any.
func (all Counts) Work(source, queue string, states ...ItemState) int64 {
	return inStates(all.Of(CountWork, source, queue), states...).Sum()
}

// Licenses counts a source's licenses in a condition other than Stale.
func (all Counts) Licenses(source string, condition Condition) int64 {
	return inStates(all.Of(CountLicenses, source, ""), condition).Sum()
}

// AwaitedFetches counts a source's licenses for whose fetch a person or some work is waiting.
func (all Counts) AwaitedFetches(source string) int64 {
	return inStates(all.Of(CountFetches, source, ""), AwaitedClasses...).Sum()
}

// OpenEntries returns the counts of a source's open quarantine entries, by reason.
func (all Counts) OpenEntries(source string) Counts {
	return inStates(all.Of(CountQuarantine, source, ""), EntryOpen)
}

// UncertainOperations counts a source's operations that wait for an operator.
func (all Counts) UncertainOperations(source string) int64 {
	return inStates(all.Of(CountOperations, source, ""), Uncertain).Sum()
}
