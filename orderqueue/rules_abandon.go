package orderqueue

// The decision abandon says that no live order is left. The lease count does not prove
// that the person has seen an order that was reported late, so these rules ask for
// more proof.

// noteLateOrder is called when a new order is reported. The order is late if a person
// has already decided on this lease, or if the report is from an earlier round.
func (d *draft) noteLateOrder(isLatest bool) {
	c := &d.Custody.c
	if c.DecidedOn != nil && *c.DecidedOn == d.LeaseCount || !isLatest && d.Round > 0 {
		c.LateOrder = true
	}
}

// newestOrder is the number that the gateway learnt of last, if any.
func (d *draft) newestOrder() string {
	if n := len(d.OtherOrderIDs); n > 0 {
		return d.OtherOrderIDs[n-1]
	}
	return d.SiteOrderID
}

// sawOrder reports whether r, whose revision was checked, shows that the person
// knows of the task's order.
func (d *draft) sawOrder(r Resolution) bool {
	return r.Force || r.Revision != 0 || r.SiteOrderID != "" && r.SiteOrderID == d.newestOrder()
}

func (d *draft) checkAbandon(r Resolution) error {
	switch {
	case r.SiteOrderID != "" && !d.hasOrder(r.SiteOrderID):
		return d.refuse("has no order %s; abandon takes only the number of the task's own order", r.SiteOrderID)
	case d.Custody.c.LateOrder && d.liveOrder() && !d.sawOrder(r):
		return d.refuse("has an order%s that turned up after the last decision; to abandon it, give its site_order_id, the task's revision, or force",
			numberInBrackets(d.newestOrder()))
	}
	return nil
}

func (d *draft) abandon(r Resolution) {
	repeated := d.Status == StatusFailed && !d.RecheckOrder // a repeated abandon asks for no new check
	d.coverWarnings()
	d.Custody.c.Abandoned = true
	d.moveTo(StatusFailed)
	d.RecheckOrder = !repeated && !d.sawOrder(r) && d.SiteOrderID != "" && !d.Custody.c.OrderCancelled
	d.endAlert(AlertPaymentDue, d.ID)
}
