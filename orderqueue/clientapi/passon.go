package clientapi

import (
	"context"
	"fmt"

	"github.com/orderonce/orderonce/internal/coded"
	"github.com/orderonce/orderonce/orderqueue"
)

// statusUnknown is the task status of a submission that the queue would not take.
const statusUnknown = "unknown"

// passOnPending gives the queue or the channel each stored submission that it lacks,
// oldest first. One may be given twice, after a crash or by two gateways, which is harmless.
func (s *Server) passOnPending(ctx context.Context) error {
	if err := s.passingOn.Lock(ctx); err != nil {
		return err
	}
	defer s.passingOn.Unlock()
	for {
		sub, err := s.tables.oldestPending(ctx)
		if sub == nil || err != nil {
			return err
		}
		passOn := s.passOnPurchase
		if typeOf(sub.TaskID) == TypeCollect {
			passOn = s.passOnCollect
		}
		status, err := passOn(ctx, sub)
		if err != nil && !coded.Transient(err) {
			status, err = statusUnknown, s.park(ctx, sub, err)
		}
		if err != nil {
			return err
		}
		redacted, err := s.isRedacted(ctx, sub.TaskID)
		if err != nil {
			return err
		}
		if err := s.tables.markPassedOn(ctx, sub.Seq, status, redacted); err != nil {
			return err
		}
	}
}

// passOnPurchase reports to the queue, and returns the task's status.
func (s *Server) passOnPurchase(ctx context.Context, sub *submission) (string, error) {
	task, err := s.cfg.Queue.Get(ctx, sub.TaskID)
	if err != nil {
		return "", err
	}
	report := reportOf(sub, &task)
	ack, err := s.cfg.Queue.Report(ctx, report)
	if err != nil {
		return "", err
	}
	latest := sub.TaskVersion == task.LeaseCount
	if ack.Late && !showsDoubt(ack, latest) && report.MayHaveSubmitted && report.SiteOrderID == "" {
		ack, err = s.raiseLateDoubt(ctx, sub, report, latest)
	}
	return string(ack.Status), err
}

// showsDoubt reports whether the task's status is enough to tell a person of a lease's doubt.
// For an earlier lease it never is: the task gives only the latest one's reason, and that
// one's result ends needs_human.
func showsDoubt(ack orderqueue.Ack, latest bool) bool {
	return latest && ack.Status == orderqueue.StatusNeedsHuman
}

// raiseLateDoubt makes sure that a person hears of a doubt that has no order number.
// The queue takes a decision to cover all that the lease may have done, but whoever
// decided had not seen this submission. So it is reported under a claim of its own.
func (s *Server) raiseLateDoubt(ctx context.Context, sub *submission, report orderqueue.Report, latest bool) (orderqueue.Ack, error) {
	report.ClaimID = sub.ResultID
	ack, err := s.cfg.Queue.Report(ctx, report)
	if showsDoubt(ack, latest) || err != nil {
		return ack, err
	}
	_, err = s.cfg.Queue.Raise(ctx, orderqueue.Notice{
		Kind: orderqueue.AlertLateOrder, Subject: sub.TaskID, Cause: sub.ResultID,
		Message: fmt.Sprintf("Task %s is %s, but client %s may have placed an order for it: %s", sub.TaskID, ack.Status, sub.ClientID, report.Detail),
	})
	return ack, err
}

// park calls a person for a submission that was refused for good, so that it holds up no other.
func (s *Server) park(ctx context.Context, sub *submission, refusal error) error {
	_, err := s.cfg.Queue.Raise(ctx, orderqueue.Notice{
		Kind: orderqueue.AlertReportParked, Subject: sub.TaskID, Cause: sub.ResultID,
		Message: fmt.Sprintf("Submission %s of client %s is kept, but task %s did not take it: %v", sub.ResultID, sub.ClientID, sub.TaskID, refusal),
	})
	return err
}
