package model

import (
	"slices"
	"testing"
	"time"
)

const now = Time(1_800_000_000_000_000)

// turns counts how many of 1,000 fetches each class gets while all of them have licenses due.
func turns(classes ...FetchClass) map[FetchClass]int {
	var source Source
	got := map[FetchClass]int{}
	for range 1000 {
		var places []*Place
		for i, class := range classes {
			places = append(places, &Place{LicenseRow: int64(i), Class: class, DueAt: now})
		}
		taken, _ := source.TakeTurns(places, 1, now)
		got[classes[taken[0]]]++
	}
	return got
}

func TestNoClassStarvesAndTheMoreUrgentGetsMost(t *testing.T) {
	all := turns(FetchClasses...)
	for _, class := range FetchClasses {
		if all[class] == 0 || class != ForManual && all[class] > all[ForManual] {
			t.Errorf("%s gets %d turns: %v", class, all[class], all)
		}
	}
	if got := turns(ForDenial, ForEvent); got[ForDenial] < 900 {
		t.Errorf("denials against other events: %v", got)
	}
	if got := turns(ForDenial, ForNewLicense); min(got[ForDenial], got[ForNewLicense]) < 400 {
		t.Errorf("denials against new licenses: %v", got)
	}
	if got := turns(ForEvent, ForSecondLook, ForSweep); got[ForEvent] < 940 {
		t.Errorf("a burst against the second fetches and the sweep: %v", got)
	}
}

func TestACrowdOfExpiriesIsAskedAboutEarlyEnough(t *testing.T) {
	for _, c := range []struct {
		licenses int64
		in       time.Duration
		want     bool
	}{{100, time.Second, false}, {10_000, 2 * time.Hour, false}, {10_000, time.Hour, true}} {
		if got := BehindOnExpiries([]*Expiries{{At: now.Add(c.in), N: c.licenses}}, DefaultSource, now); got != c.want {
			t.Errorf("%d licenses in %s: got %v", c.licenses, c.in, got)
		}
	}
}

func TestAnExpiryStandsAMinuteAfterTheVendorWasAsked(t *testing.T) {
	settings := DefaultSource
	settings.HasAPIKey = true
	l := NewLicense(1, Key{"default", "lic_1"}, now)
	l.FetchSucceeded(l.BeginFetch(2, settings, now), VendorState{Status: "active", ExpiresAt: now.Add(time.Hour)}, settings, now)
	var got []Access
	for _, after := range []time.Duration{-time.Second, 0, 59 * time.Second, time.Minute} {
		l.ApplyClock(settings, now.Add(time.Hour+after))
		got = append(got, l.Access())
	}
	if want := []Access{Granted, Unknown, Unknown, Denied}; !slices.Equal(got, want) || l.Class != ForExpiry {
		t.Errorf("got %v in class %s, want %v", got, l.Class, want)
	}
}
