package push

import (
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// enoughEvidence is how many items in a row must fail at their first attempt to show that the fault is the destination's.
	enoughEvidence = 3

	firstPause      = 250 * time.Millisecond
	longestPause    = 10 * time.Second
	longestPostpone = 15 * time.Minute
)

// health tells a destination that takes nothing from a bad item.
type health struct {
	mu     sync.Mutex
	failed int
	// pause is the time between probes, or 0 while the destination is up.
	pause time.Duration
	// postponed holds the IDs of the items that have failed since it went down.
	postponed map[int64]bool
}

// failure notes an answer that took nothing. If the item is not to blame, it returns how long that item is to stand aside.
func (h *health) failure(itemID int64, attempt int32, a Answer) (postpone time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if attempt == 1 {
		h.failed++
	}
	if h.pause == 0 && !a.Unreached && h.failed < enoughEvidence {
		return 0
	}
	if h.pause == 0 {
		h.pause, h.postponed = firstPause, map[int64]bool{}
		if !a.Unreached {
			// It counts for the item that tipped the scale, or three bad ones would never be found out.
			return 0
		}
	}
	h.postponed[itemID] = true
	if a.Unreached {
		return h.pause
	}
	// Long enough for each of the others to be the probe, since these may be bad items after all.
	return min(2*h.pause*time.Duration(len(h.postponed)+1), longestPostpone)
}

// success ends an outage, and returns the items that need stand aside no longer.
func (h *health) success() (postponed []int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	postponed = slices.Collect(maps.Keys(h.postponed))
	h.failed, h.pause, h.postponed = 0, 0, nil
	return postponed
}

func (h *health) down() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.pause != 0
}

// nextPause is how long to wait before the next probe, or 0 if the destination is up.
func (h *health) nextPause() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	pause := h.pause
	h.pause = min(2*pause, longestPause)
	return pause
}
