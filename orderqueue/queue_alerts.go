package orderqueue

import (
	"context"

	"github.com/orderonce/orderonce/internal/coded"
)

// Alerts returns the alerts that match, newest first.
func (q *Queue) Alerts(ctx context.Context, f AlertFilter) (page Page[Alert], err error) {
	if err := f.prepare(); err != nil {
		return page, err
	}
	f.Subject = scrub(f.Subject, maxLabel)
	if f.Kind != "" {
		if err := checkKind(f.Kind); err != nil {
			return page, err
		}
	}
	if err := q.sweepIfDue(ctx); err != nil {
		return page, err
	}
	err = q.view(ctx, func(r Reader) (err error) { page, err = r.Alerts(AlertQuery{AlertFilter: f}); return err })
	page.Items = copyOf(page.Items)
	return page, err
}

// Raise opens the alert that n describes, unless its cause has one already, or
// ends it. Ending an alert that does not exist returns one whose ID is 0.
func (q *Queue) Raise(ctx context.Context, n Notice) (alert Alert, err error) {
	if err := n.prepare(); err != nil {
		return alert, err
	}
	err = q.update(ctx, q.store, func(t *txn) error {
		n, err := t.withoutRedactedText(n)
		if err == nil {
			alert, err = t.notify(n)
		}
		return err
	})
	return alert, err
}

// Acknowledge closes an alert. It is not raised again while its cause lasts.
// Repeating the call is harmless.
func (q *Queue) Acknowledge(ctx context.Context, id int64) (alert Alert, err error) {
	missing := coded.New(coded.NotFound, "id: there is no alert %d", id)
	if id <= 0 {
		return alert, missing
	}
	err = q.update(ctx, q.store, func(t *txn) error {
		found, err := t.Alerts(AlertQuery{ID: id, AlertFilter: AlertFilter{All: true}})
		if err != nil {
			return err
		}
		if len(found.Items) == 0 {
			return missing
		}
		alert = found.Items[0]
		if !alert.Open() {
			return nil
		}
		alert.AckedAt = t.now
		return t.putAlert(&alert, EventAlertClosed)
	})
	return alert, err
}

// unendedAlerts returns the alerts whose cause has not ended, even if they are acknowledged.
func (t *txn) unendedAlerts(kind AlertKind, subject string) ([]Alert, error) {
	page, err := t.Alerts(AlertQuery{AlertFilter: AlertFilter{Kind: kind, Subject: subject, All: true}, Lasting: true})
	return page.Items, err
}

// notify raises, updates or ends an alert. One cause has at most one alert.
func (t *txn) notify(n Notice) (Alert, error) {
	lasting, err := t.unendedAlerts(n.Kind, n.Subject)
	if err != nil {
		return Alert{}, err
	}
	alert := Alert{Kind: n.Kind, Subject: n.Subject, Cause: n.Cause, Message: scrub(n.Message, maxDetail)}
	for _, old := range lasting {
		switch {
		case n.Ended && (n.Cause == "" || n.Cause == old.Cause):
			alert = old
			if err := t.endAlert(&alert); err != nil {
				return alert, err
			}
		case n.Ended, n.Cause != old.Cause:
		case old.Message == alert.Message:
			return old, nil
		default:
			old.Message = alert.Message
			return old, t.putAlert(&old, "")
		}
	}
	if n.Ended {
		return alert, nil
	}
	alert.RaisedAt = t.now
	err = t.putAlert(&alert, EventAlertRaised)
	return alert, err
}

func (t *txn) endAlert(a *Alert) error {
	event := EventAlertClosed
	if !a.Open() {
		event = "" // it closed when it was acknowledged
	}
	a.EndedAt = t.now
	return t.putAlert(a, event)
}

// putAlert saves a, sets its ID, and logs the event if there is one.
func (t *txn) putAlert(a *Alert, event EventType) (err error) {
	a.ID, err = t.PutAlert(*a)
	if err == nil && event != "" {
		t.events = append(t.events, Event{Type: event, TaskID: a.TaskID(), At: t.now, Data: EventData{Alert: new(*a)}})
	}
	return err
}
