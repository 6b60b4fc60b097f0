package orderqueue

// cancellable reports whether cancel would change the task, or refuses.
func (d *draft) cancellable() (bool, error) {
	switch {
	case d.Status == StatusCancelled:
		return false, nil
	case d.OrderKnown():
		return false, d.refuse("has an order%s, which only the shop can cancel", numberInBrackets(d.SiteOrderID))
	case d.Status == StatusSucceeded:
		return false, d.refuse("has succeeded")
	case d.MayHaveSubmitted:
		return false, d.refuse("may have been submitted, so it cannot be cancelled")
	case d.likelyOrdered():
		return false, d.refuse("cannot be cancelled, as %s", d.describeDoubt())
	}
	return !d.Status.endedWithoutOrder() && (!d.Status.Active() || !d.CancelRequested), nil
}

// cancel looks at the revision only if it would change the task, so that a
// repeat stays harmless.
func (d *draft) cancel(c Cancellation) error {
	if changes, err := d.cancellable(); !changes {
		return err
	}
	if c.Revision != 0 && c.Revision != d.Revision {
		return d.errRevisionChanged(c.Revision)
	}
	var data EventData
	if c.Actor != "" {
		data.Cancellation = &c
	}
	if d.Status.Active() {
		d.CancelRequested = true
		d.emit(EventCancelRequested, data)
		return nil
	}
	d.moveTo(StatusCancelled)
	d.emit(EventCancelled, data)
	return nil
}
