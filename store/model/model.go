// Package model holds licensehook's records and the rules that change them. It
// touches no database and reads no clock: the caller gives it the time and new IDs.
//
// A field with a db tag is the column of that name.
package model

import (
	"math/rand/v2"
	"slices"
	"time"
)

// Time is microseconds since 1970. Zero is no time.
type Time int64

// TimeOf converts a time, which must not be the zero time.Time.
func TimeOf(t time.Time) Time { return Time(t.UnixMicro()) }

// Add returns the time that is d later.
func (t Time) Add(d time.Duration) Time { return t + Time(d.Microseconds()) }

// Sub returns how much later t is than earlier.
func (t Time) Sub(earlier Time) time.Duration { return t.UTC().Sub(earlier.UTC()) }

// Truncate rounds down to a multiple of step.
func (t Time) Truncate(step time.Duration) Time { return t - t%Time(step.Microseconds()) }

// UTC converts the time for the standard library.
func (t Time) UTC() time.Time { return time.UnixMicro(int64(t)).UTC() }

// Key names an event or a license: its source and the vendor's ID.
type Key struct{ Source, ID string }

// Actor is whoever makes a call.
type Actor struct {
	Name    string
	TokenID int64
	// Audited is false for workers, whose calls are the service's ordinary traffic.
	Audited bool
	// Source and Queues, if set, are all that the actor may see.
	Source string
	Queues []string
	// AtConsole is set for a person, who has to be told when an action changes nothing. A program may repeat its calls.
	AtConsole bool
	// RequestKey is the same when an action is sent again because its reply was lost, or "".
	RequestKey string
}

// AlreadySo is the answer to an action that has nothing to change: a refusal at the console, and otherwise nil.
func (a Actor) AlreadySo(what string) error {
	if !a.AtConsole {
		return nil
	}
	return Refuse(ErrRefused, "ALREADY_SO", "%s, so nothing was changed and no note was kept", what)
}

// Sees reports whether the actor may see a source's records.
func (a Actor) Sees(source string) bool { return Matches(a.Source, source) }

// SeesItem reports whether the actor may see a work item.
func (a Actor) SeesItem(item *Item) bool { return a.Sees(item.Source) && Among(a.Queues, item.Queue) }

// Matches reports whether a value passes a filter. An empty filter lets any pass.
func Matches[T ~string](filter, value T) bool { return filter == "" || filter == value }

// Among is Matches for a filter of several values.
func Among[T comparable](filter []T, value T) bool {
	return len(filter) == 0 || slices.Contains(filter, value)
}

// backoff doubles with each failure up to a limit, less up to a tenth of jitter.
func backoff(first, limit time.Duration, failures int64) time.Duration {
	delay := first
	for n := int64(1); n < failures && delay < limit; n++ {
		delay *= 2
	}
	return time.Duration(float64(min(delay, limit)) * (1 - rand.Float64()/10))
}
