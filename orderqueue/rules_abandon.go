package orderqueue

// An abandon says that no live order is left. The lease count does not show that
// the person has seen an order which turned up late, so these rules ask for more.

// noteLateOrder follows news of an order. It is late if a decision was taken on
// this very lease, or if a lease of an earlier round brings it.
func (d *draft) noteLateOrder(inCharge bool) {
	c := &d.Custody.c
	if c.DecidedOn != nil && *c.DecidedOn == d.LeaseCount || !inCharge && d.Round > 0 {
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
			numbered(d.newestOrder()))
	}
	return nil
}

func (d *draft) abandon(r Resolution) {
	settled := d.Status == StatusFailed && !d.RecheckOrder // a repeat opens no new question
	d.coverWarnings()
	d.Custody.c.Abandoned = true
	d.moveTo(StatusFailed)
	d.RecheckOrder = !settled && !d.sawOrder(r) && d.SiteOrderID != "" && !d.Custody.c.OrderCancelled
	d.endAlert(AlertPaymentDue, d.ID)
}
