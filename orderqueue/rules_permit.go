package orderqueue

import (
	"fmt"
	"time"

	"github.com/orderonce/orderonce/internal/coded"
)

// permit grants the one press. A refusal for expiry is remembered, so that the
// task becomes expired when the lease ends.
func (d *draft) permit(req PermitRequest) error {
	if err := d.checkHolder(req.Claim); err != nil {
		return err
	}
	h := d.lastHolder()
	refuse := func(why string) error {
		return coded.New(coded.PermitRefused, "no permit for task %s: %s", d.ID, why)
	}
	switch {
	case req.ClaimID == "":
		return refuse("the request has no claim_id")
	case req.Kind != d.Kind:
		return refuse(fmt.Sprintf("its kind is %q, and the request names %q", d.Kind, scrub(req.Kind, 128)))
	case d.OrderKnown() && !h.Ordered:
		// Before the repeat below: if the first answer was lost and an earlier
		// holder's order has turned up since, there is still time to stop.
		return refuse("it has an order already")
	case d.doubtedByOthers(h):
		return refuse(d.describeDoubt())
	case h.PermitRequest == req.RequestID:
		d.extend()
		return nil
	case d.OrderKnown():
		return refuse("it has an order already")
	case d.MayHaveSubmitted:
		return refuse("it may have been submitted already")
	case d.Mode != ModeLive:
		return refuse("it is a dry run")
	case d.CancelRequested:
		return refuse("it was cancelled")
	case d.passed(d.ExpiresAt):
		h.TooLate, d.changed = true, true
		return refuse("it expired at " + d.ExpiresAt.Format(time.RFC3339))
	}
	h.MayHaveSubmitted, h.PermitRequest = true, req.RequestID
	d.MayHaveSubmitted, d.PermitGrantedAt = true, d.now
	d.extend()
	d.emit(EventPermitted, EventData{})
	return nil
}
