package clientapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/orderonce/orderonce/orderqueue"
)

const (
	currency = "CNY"
	// maxSkipped bounds the tasks that one claim skips, as they must not be handed out.
	maxSkipped = 100
)

// leasePurchase returns a purchase that may be handed out, and its lease's claim id.
// The claim ids follow from the request, so a repeat after a crash finds the same lease.
func (s *Server) leasePurchase(ctx context.Context, c *claim, p *Profile) (*Task, string, error) {
	for n := range maxSkipped {
		claimID := fmt.Sprintf("client-%s-%d", c.RequestHash, n)
		lease, err := s.cfg.Queue.Lease(ctx, orderqueue.LeaseRequest{WorkerID: c.ClientID, ClaimID: claimID, Site: s.cfg.Site, Mode: p.mode()})
		if errors.Is(err, orderqueue.ErrLeaseLost) {
			continue // an earlier try used it, on a task that it never handed out
		}
		if lease == nil || err != nil {
			return nil, "", err
		}
		task := purchaseTask(&lease.Task)
		if !p.mayTake(task) {
			return nil, "", nil // an earlier try leased it, when the client was still live
		}
		permitted, err := s.permitForClient(ctx, orderqueue.Claim{TaskID: task.ID, WorkerID: c.ClientID, ClaimID: claimID}, task)
		if err != nil {
			return nil, "", err
		}
		if permitted {
			return task, claimID, nil
		}
	}
	return nil, "", nil
}

func purchaseTask(t *orderqueue.Task) *Task {
	return &Task{
		ID: t.ID, Type: TypePurchase, Mode: t.Mode, Version: t.LeaseCount, Priority: t.Priority,
		Payload: payloadOf(t), CreatedAt: t.CreatedAt, UpdatedAt: t.UpdatedAt,
	}
}

// payloadOf is the intent, with the limit that a person approved in place of its own.
func payloadOf(t *orderqueue.Task) json.RawMessage {
	fields := objectOf(t.Intent)
	if t.ApprovedTotal.Currency != currency || fields == nil {
		return t.Intent
	}
	fields["max_price_cent"] = strconv.AppendInt(nil, t.ApprovedTotal.Minor, 10)
	payload, _ := json.Marshal(fields) // each value was read as JSON just now
	return payload
}

// permitForClient takes the permit in the client's name, since the client will ask
// for none. A task that must not be handed out is ended, with the cause.
func (s *Server) permitForClient(ctx context.Context, lease orderqueue.Claim, task *Task) (bool, error) {
	if err := checkPayload(task.Payload); err != nil {
		return false, s.failUnseen(ctx, lease, orderqueue.ReasonInvalidIntent, "intent: "+err.Error())
	}
	err := s.confirmLease(ctx, lease, task.Mode)
	if refusal, ok := errors.AsType[*orderqueue.Error](err); ok && errors.Is(err, orderqueue.ErrPermitRefused) {
		return false, s.failUnseen(ctx, lease, 0, refusal.Msg)
	}
	if errors.Is(err, orderqueue.ErrLeaseLost) {
		return false, nil
	}
	return err == nil, err
}

// confirmLease renews the lease, and for a live task gets the permit. The claim
// id is also the permit's request id, so only a repeat of the same claim gets it again.
func (s *Server) confirmLease(ctx context.Context, lease orderqueue.Claim, mode orderqueue.Mode) (err error) {
	if mode == orderqueue.ModeLive {
		_, err = s.cfg.Queue.Permit(ctx, orderqueue.PermitRequest{Claim: lease, RequestID: lease.ClaimID})
	} else {
		_, err = s.cfg.Queue.Renew(ctx, lease)
	}
	return err
}

// failUnseen ends a lease that no client has seen. It does not say NoOrder, so the
// queue makes the task needs_human if an earlier holder may have bought.
func (s *Server) failUnseen(ctx context.Context, lease orderqueue.Claim, reason orderqueue.Reason, cause string) error {
	_, err := s.cfg.Queue.Report(ctx, orderqueue.Report{
		Claim: lease, Outcome: orderqueue.StatusFailed,
		Facts: orderqueue.Facts{ErrorCode: reason, Detail: fmt.Sprintf("not handed to client %s: %s", lease.WorkerID, cause)},
	})
	return err
}

func (s *Server) holdsPurchase(ctx context.Context, c *claim, task *Task) (bool, error) {
	err := s.confirmLease(ctx, orderqueue.Claim{TaskID: task.ID, WorkerID: c.ClientID, ClaimID: c.ClaimID}, task.Mode)
	if errors.Is(err, orderqueue.ErrLeaseLost) || errors.Is(err, orderqueue.ErrPermitRefused) {
		return false, nil
	}
	return err == nil, err
}
