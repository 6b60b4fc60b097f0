package orderqueue

import (
	"sync"
	"time"
)

const (
	// clockSlack is the least step of a clock that counts as one.
	clockSlack = 2 * time.Second
	// maxJumps bounds the memory that a clock which keeps jumping can take.
	maxJumps = 256
)

// steppingClock reads a wall clock, and remembers where it jumped forward, as
// measured by this process's monotonic clock.
type steppingClock struct {
	read func() time.Time

	mu sync.Mutex
	// wall is the last reading, which was taken at the instant mono.
	wall, mono time.Time
	jumps      []jump // oldest first
}

// jump is a span that the wall clock skipped.
type jump struct {
	from time.Time
	size time.Duration
}

func (c *steppingClock) now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	mono, wall := time.Now(), c.read().Round(0)
	if skipped := wall.Sub(c.wall) - mono.Sub(c.mono); !c.wall.IsZero() && skipped > clockSlack {
		c.jumps = append(c.jumps[max(len(c.jumps)-maxJumps+1, 0):], jump{c.wall, skipped})
	}
	c.wall, c.mono = wall, mono
	return wall
}

// after returns the reading at which d will truly have passed since the reading
// start. A nil clock knows of no jumps.
func (c *steppingClock) after(start time.Time, d time.Duration) time.Time {
	end := start.Add(d)
	if c == nil {
		return end
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, j := range c.jumps {
		if !j.from.Before(start) && j.from.Before(end) {
			end = end.Add(j.size)
		}
	}
	return storable(end)
}
