package model

import (
	"testing"
	"time"
)

func TestALongRateLimitDoesNotDelayALicenseBeyondItsPause(t *testing.T) {
	source, l, settings, now := &Source{}, NewLicense(1, Key{"shop", "lic_1"}, 1), SourceSettings{MaxPause: time.Minute}, Time(1)
	l.Want(ForEvent, now)
	for token := range int64(50) {
		now = max(now, l.DueAt)
		source.FetchFailed(l, l.BeginFetch(token+2, settings, now), FetchError{RateLimited: true, RetryAfter: time.Second}, settings, now)
	}
	if wait := l.DueAt.Sub(source.PausedUntil); wait > 2*time.Second || l.Class != ForEvent {
		t.Errorf("it waits %s more, as %s", wait, l.Class)
	}
}
