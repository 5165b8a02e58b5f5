package db

import (
	"sync"
	"time"

	"github.com/licensehook/licensehook/store/model"
)

// maxDrift is how far the database's clock may move against ours without that being a jump.
const maxDrift = 5 * time.Second

// Clock follows the database's clock, which all replicas share, but believes a jump only once it has
// lasted. A clock that is a month ahead for a second would otherwise end every lease and start a purge.
type Clock struct {
	mu sync.Mutex
	// believed is the last reading that we believed, and believedAt is when, by this process's monotonic clock.
	believed   model.Time
	believedAt time.Time
	// jumpedAt is when the readings began to disagree with that, or the zero time.
	jumpedAt time.Time
}

// Now is the time between transactions.
func (c *Clock) Now() model.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.expected()
}

func (c *Clock) expected() model.Time {
	if c.believed == 0 {
		return model.TimeOf(time.Now())
	}
	return c.believed.Add(time.Since(c.believedAt))
}

// Follow takes a transaction's reading of the database's clock, and returns the time to use.
// committed is a time that some replica has used: one that believes a jump ahead takes the others along.
func (c *Clock) Follow(reading, committed model.Time, patience time.Duration) model.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	expected := c.expected()
	othersBelieve := committed.Sub(expected) > maxDrift && committed <= reading
	if c.believed != 0 && reading.Sub(expected).Abs() > maxDrift && !othersBelieve {
		if c.jumpedAt.IsZero() {
			c.jumpedAt = time.Now()
		}
		if time.Since(c.jumpedAt) < patience {
			return expected
		}
	}
	c.believed, c.believedAt, c.jumpedAt = reading, time.Now(), time.Time{}
	return reading
}
