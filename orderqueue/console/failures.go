package console

import (
	"maps"
	"sync"
	"time"
)

// failures limits the wrong tokens from one address.
type failures struct {
	mu        sync.Mutex
	byAddress map[string]failureCount
}

type failureCount struct {
	count int
	until time.Time
}

const (
	maxFailures   = 5
	failureWindow = 5 * time.Minute
	maxAddresses  = 4096
)

// try counts a wrong token. It returns how long the address must wait, if it has
// had its tries; a right token then fails too, or guessing could go on.
func (f *failures) try(address string, right bool, now time.Time) time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.DeleteFunc(f.byAddress, func(_ string, t failureCount) bool { return !now.Before(t.until) })
	if _, known := f.byAddress[address]; !known && len(f.byAddress) >= maxAddresses {
		address = "all others"
	}
	t := f.byAddress[address]
	switch {
	case t.count >= maxFailures:
		return t.until.Sub(now)
	case right:
		return 0
	case f.byAddress == nil:
		f.byAddress = make(map[string]failureCount)
	}
	f.byAddress[address] = failureCount{t.count + 1, now.Add(failureWindow)}
	return 0
}
