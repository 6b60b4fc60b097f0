// Package retryafter reads HTTP's Retry-After header.
package retryafter

import (
	"net/http"
	"strconv"
	"time"
)

// Of returns the wait that the header asks for, in seconds or as a date, or else 0.
func Of(header http.Header, now time.Time) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(text); err == nil {
		return max(at.Sub(now), 0)
	}
	return 0
}
