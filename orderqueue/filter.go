package orderqueue

import (
	"time"
)

// Filter selects tasks. A zero field selects all. Each Since is inclusive and
// each Until is exclusive.
type Filter struct {
	// Statuses selects tasks in any of these.
	Statuses []Status
	Site     string
	Account  string
	// SiteOrderID matches a task's order number, or one of its duplicates.
	SiteOrderID                string
	CreatedSince, CreatedUntil time.Time
	// OrderedSince and OrderedUntil select among the tasks that have an OrderedAt.
	OrderedSince, OrderedUntil time.Time
	// MaxBytes, unless it is 0, ends the page early, with the task that brings it to
	// about this size. Only an empty page is then the end of the list. A store or
	// an older gateway may ignore it.
	MaxBytes int
	// NoTotal skips the count, so the page's Total must not be used. Set it for the later
	// pages of a long list, since a count by date reads the whole range.
	NoTotal bool
	Paging
}

// Paging selects a part of a list. Lists are newest first.
type Paging struct {
	// Limit is 50 by default and 500 at most.
	Limit  int
	Offset int
	// Before selects items older than the one with this Seq (for alerts, ID).
	// Unlike Offset, it skips nothing while the list changes.
	Before int64
}

// Page is a part of a list.
type Page[T any] struct {
	Items []T `json:"items"`
	// Total counts all that match the filter, whatever the paging.
	Total int `json:"total"`
}
