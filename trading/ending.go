package trading

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/orderonce/orderonce/internal/amount"
	"github.com/orderonce/orderonce/internal/tenure"
	"github.com/orderonce/orderonce/orderqueue"
)

// ending is how a lease ends.
type ending struct {
	outcome orderqueue.Status
	reason  orderqueue.Reason
	detail  string
	// noOrder is true when this lease surely placed no order.
	noOrder bool
	// lookOnce has the history searched before the report is made.
	lookOnce bool
	// finding has the suspects, and reportPress is true when the gateway does not know
	// of a press that the journal has.
	finding     finding
	reportPress bool
	// leaveCart is true when the site would not take the removal of the own line.
	leaveCart bool
	// unfinished is why there is no final report: a shutdown, or a lost lease.
	unfinished error
}

var errCancelled = errors.New("the caller asked for the task to be cancelled")

// reasonFor gives an error its code.
func reasonFor(err error) orderqueue.Reason {
	for _, kind := range []struct {
		err    error
		reason orderqueue.Reason
	}{
		{ErrInvalidIntent, orderqueue.ReasonInvalidIntent},
		{ErrUnavailable, orderqueue.ReasonUnavailable},
		{ErrSignedOut, orderqueue.ReasonSignedOut},
		{ErrChallenge, orderqueue.ReasonChallenge},
		{ErrNotImplemented, orderqueue.ReasonNotImplemented},
		{ErrNotUnderstood, orderqueue.ReasonNotUnderstood},
		{ErrMismatch, orderqueue.ReasonCartMismatch},
		{errWrongCart, orderqueue.ReasonCartMismatch},
		{errOverLimit, orderqueue.ReasonOverLimit},
		{errDailyLimit, orderqueue.ReasonDailyLimit},
		{tenure.ErrTooLate, orderqueue.ReasonTimedOut},
		{context.DeadlineExceeded, orderqueue.ReasonTimedOut},
	} {
		if errors.Is(err, kind.err) {
			return kind.reason
		}
	}
	if isOwnFailure(err) {
		return 0
	}
	return orderqueue.ReasonRefused
}

// isOwnFailure reports whether the cause lies with the worker or the gateway, and not
// with the site.
func isOwnFailure(err error) bool {
	_, fromGateway := errors.AsType[*orderqueue.Error](err)
	return err == nil || fromGateway || errors.Is(err, errJournal) || errors.Is(err, errEvidence) ||
		errors.Is(err, errCancelled) || errors.Is(err, errDayNotCounted)
}

// stoppedBy ends an attempt that has no marker.
func (a *attempt) stoppedBy(ctx context.Context, err error) ending {
	if lost := a.tenure.Live(); lost != nil {
		return ending{unfinished: lost, leaveCart: true}
	}
	if ctx.Err() != nil || errors.Is(err, errLeaseNotRenewed) {
		return ending{unfinished: err, leaveCart: true}
	}
	end := ending{outcome: orderqueue.StatusNeedsHuman, reason: reasonFor(err), noOrder: true, detail: err.Error()}
	hopeless := errors.Is(err, ErrInvalidIntent) || errors.Is(err, ErrUnavailable)
	if hopeless && !a.entry.pressBarred(a.lease.Releases) {
		end.outcome = orderqueue.StatusFailed
	}
	end.leaveCart = blocksAccount(err) || isThrottled(err)
	a.health.checkoutStopped(err)
	return end
}

// notPressed ends an attempt that wrote its marker and did not press.
func (a *attempt) notPressed(ctx context.Context, what string, err error) ending {
	// If this cannot be saved and the process dies, the marker stands, which is the safe side.
	a.tryCommit(ctx, (*entryDraft).voided)
	end := ending{outcome: orderqueue.StatusNeedsHuman, reason: reasonFor(err), noOrder: true, detail: what + ": " + err.Error()}
	if end.reason == orderqueue.ReasonChallenge {
		// That code would tell the gateway that an order may yet follow.
		end.reason = orderqueue.ReasonRefused
	}
	end.leaveCart = blocksAccount(err) || isThrottled(err)
	return end
}

// refused ends an attempt whose press the site clearly turned down.
func (a *attempt) refused(ctx context.Context, err error) ending {
	// If this cannot be saved and the process dies, the press is in doubt.
	a.tryCommit(ctx, (*entryDraft).refused)
	return refusal(err)
}

// refusal has the history searched before the task fails, since a caller may then
// buy again at once.
func refusal(err error) ending {
	end := ending{outcome: orderqueue.StatusFailed, reason: orderqueue.ReasonRefused, noOrder: true, lookOnce: true, detail: err.Error()}
	if errors.Is(err, ErrUnavailable) {
		end.reason = orderqueue.ReasonUnavailable
	}
	return end
}

func rehearsed(total orderqueue.Money) ending {
	return ending{
		outcome: orderqueue.StatusSucceeded, noOrder: true,
		detail: fmt.Sprintf("dry run: the order would be %s, and passed every guard", amount.Show(total)),
	}
}

func challenged(err error) ending {
	return ending{outcome: orderqueue.StatusNeedsHuman, reason: orderqueue.ReasonChallenge, detail: err.Error()}
}

func inDoubt(why string) ending {
	return ending{outcome: orderqueue.StatusNeedsHuman, reason: orderqueue.ReasonOutcomeUnknown, detail: why, lookOnce: true}
}

func whyInDoubt(err error) string {
	if err == nil {
		return "the site accepted the order without showing its number"
	}
	return "no clear answer to the press: " + err.Error()
}

// currentEnding is the ending that the journal already has, or that its order implies.
func (e *Entry) currentEnding() ending {
	if !e.hasOrder() {
		return ending{outcome: e.Outcome, reason: e.ErrorCode, noOrder: e.NoOrder, detail: e.Detail}
	}
	end := ending{outcome: orderqueue.StatusNeedsHuman}
	switch {
	case e.State == orderqueue.StateCancelled:
		end.detail = "the order was placed, and then cancelled"
	case e.ReusedID:
		end.detail = "the order may be that of an earlier task with this id, and not what this one asks for"
	case e.OnDelivery && !e.PageOpen && e.State != orderqueue.StatePaid:
		end.outcome, end.detail = orderqueue.StatusSucceeded, "ordered, to be paid on delivery or by invoice"
	case isPaid(e.State):
		end.outcome, end.detail = orderqueue.StatusSucceeded, "ordered, with nothing left to pay"
	case e.PageOpen:
		end.reason, end.detail = orderqueue.ReasonChallenge, "ordered and not paid; the page waits for a person"
	case !e.Intent.pays():
		end.outcome, end.detail = orderqueue.StatusSucceeded, "ordered, and left unpaid as the intent asks"
	case !e.PayingAt.IsZero():
		end.reason, end.detail = orderqueue.ReasonOutcomeUnknown, "ordered; a payment was begun and may have gone through, so check before paying"
	case e.foreignPresses() > 0 || !slices.ContainsFunc(e.presses(), func(m Marker) bool { return !m.Cleared }):
		end.detail = "ordered, and a person must pay. A worker whose journal is not here may have begun to, so check before paying"
	case e.State == orderqueue.StateAwaitingPayment:
		end.detail = "ordered; a person must pay"
	default:
		end.detail = "ordered; the site does not show whether it is paid, and a person must pay if it is not"
	}
	return end
}

func (e *Entry) adoptedEnding(others []string) ending {
	end := e.currentEnding()
	end.detail = "found in the order history and adopted: " + end.detail
	if len(others) > 0 {
		end.detail += "; also new on the account, with other items: " + strings.Join(others, ", ")
	}
	return end
}
