package trading

import (
	"errors"
	"fmt"
	"time"
)

// purpose says how much of the day's quota a read may draw on.
type purpose int

const (
	// forRecovery is a read that a purchase depends on. It may use the whole quota.
	forRecovery purpose = iota
	// forQuery is a read that somebody asked for.
	forQuery
	// forJob is a read by a background job.
	forJob
)

const (
	queryShare = 90 // per cent of the quota, counting all reads
	jobShare   = 60 // per cent of the quota, counting the jobs' reads
)

var errQuota = errors.New("the day's quota of site reads is used up")

// spend counts one read, in the day of now's time zone. Jobs get half of their share at midnight and the rest
// as the day goes on, so that a backlog cannot leave the evening without any.
func (r Reads) spend(p purpose, quota int, now time.Time) (Reads, error) {
	if today := now.Format(time.DateOnly); r.Day != today {
		r.Day, r.Total, r.Background = today, 0, 0
	}
	limit := quota
	if p != forRecovery {
		limit = quota * queryShare / 100
	}
	if r.Total >= limit {
		return r, errQuota
	}
	if p == forJob {
		elapsed := now.Sub(dayStart(now)).Hours() / 24
		if float64(r.Background) >= float64(quota*jobShare/100)*(1+elapsed)/2 {
			return r, fmt.Errorf("%w, as far as background jobs may use it", errQuota)
		}
		r.Background++
	}
	r.Total++
	return r, nil
}
