package clientapi

import (
	"context"
	"errors"
	"fmt"

	"github.com/orderonce/orderonce/internal/ids"
	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/orderqueue"
)

// submit stores a submission, passes it on, and only then acknowledges it. After a
// crash in between, the client's repeat, any claim, or Run passes it on.
func (s *Server) submit(ctx context.Context, sub *submission) (Receipt, error) {
	err := s.store(ctx, sub)
	if refusal, refused := errors.AsType[*Error](err); refused {
		if err := s.noteRefusedOrder(ctx, sub, refusal); err != nil {
			return Receipt{}, err
		}
	}
	if err != nil {
		return Receipt{}, err
	}
	if err := s.passOnPending(ctx); err != nil {
		return Receipt{}, err
	}
	if err := s.markSeen(ctx, sub.ClientID); err != nil {
		return Receipt{}, err
	}
	stored, err := submissionByKey(ctx, s.tables.db, sub.ClientID, sub.IdempotencyKey)
	if err != nil {
		return Receipt{}, err
	}
	return stored.receipt(), nil
}

// store saves a new submission, accepts a repeat, and refuses the rest.
func (s *Server) store(ctx context.Context, sub *submission) error {
	sub.Digest = sub.digest()
	stored, err := submissionByKey(ctx, s.tables.db, sub.ClientID, sub.IdempotencyKey)
	if err != nil {
		return err
	}
	if stored == nil {
		if err := s.findLease(ctx, sub); err != nil {
			return err
		}
		if err := sub.check(typeOf(sub.TaskID)); err != nil {
			return err
		}
		sub.ResultID, sub.AcceptedAt = ids.New("result"), sqldb.At(s.now())
		stored, err = s.tables.add(ctx, sub)
		if err != nil {
			return err
		}
	}
	if stored.Digest != sub.Digest {
		return keyConflict()
	}
	return nil
}

// findLease notes in sub which lease it speaks for, or refuses a client that never
// had the task. Among several leases of one client, task_version tells which. If
// it names none of them, the newest is taken, and TaskVersion stays 0.
func (s *Server) findLease(ctx context.Context, sub *submission) error {
	claims, err := s.tables.claimsOf(ctx, sub.ClientID, sub.TaskID)
	if err != nil {
		return err
	}
	if len(claims) == 0 {
		return s.checkWithoutClaim(ctx, sub)
	}
	version, _ := objectOf([]byte(sub.Body)).count("task_version")
	sub.ClaimID = claims[0].ClaimID
	for i := range claims {
		task, err := claims[i].task()
		if err != nil {
			return err
		}
		if int64(task.Version) == version || len(claims) == 1 {
			sub.ClaimID, sub.TaskVersion = claims[i].ClaimID, task.Version
		}
	}
	return nil
}

// checkWithoutClaim refuses a client of which no claim is on record, unless the record may be lost.
func (s *Server) checkWithoutClaim(ctx context.Context, sub *submission) error {
	if typeOf(sub.TaskID) == TypeCollect {
		query, err := s.findQuery(ctx, sub.TaskID)
		switch {
		case err != nil:
			return err
		case query == nil:
			return taskNotFound(sub.TaskID)
		}
		return notAssigned(sub.ClientID, sub.TaskID)
	}
	task, err := s.cfg.Queue.Get(ctx, sub.TaskID)
	if errors.Is(err, orderqueue.ErrTaskNotFound) || errors.Is(err, orderqueue.ErrInvalid) {
		return taskNotFound(sub.TaskID)
	}
	if err != nil {
		return err
	}
	lost, err := s.holdersUnknown(ctx, task.ID)
	if err != nil {
		return err
	}
	if !lost || task.Site != s.cfg.Site {
		return notAssigned(sub.ClientID, sub.TaskID)
	}
	sub.ClaimID = "client-unknown" // the queue takes a claim that it does not know for an earlier holder's
	return nil
}

// holdersUnknown reports whether the queue put the task in doubt with no report and
// no decision, as a restore does. The backup then lacks the claims that followed it.
func (s *Server) holdersUnknown(ctx context.Context, taskID string) (bool, error) {
	filter := orderqueue.EventFilter{TaskID: taskID, SkipPruned: true}
	decided := false
	for {
		page, err := s.cfg.Queue.Events(ctx, filter)
		if len(page.Items) == 0 || err != nil {
			return false, err
		}
		for _, e := range page.Items {
			if e.Type == orderqueue.EventNeedsHuman && e.Data.Report == nil && !decided {
				return true, nil
			}
			decided = e.Type == orderqueue.EventResolved
		}
		filter.After = page.Next
	}
}

// noteRefusedOrder calls a person if a refused submission names an order that no
// task has. The client will not send it again, and the order still exists.
func (s *Server) noteRefusedOrder(ctx context.Context, sub *submission, refusal *Error) error {
	number := orderNumber(objectOf([]byte(sub.Body)).object("purchase"))
	if number == "" {
		return nil
	}
	owners, err := s.cfg.Queue.List(ctx, orderqueue.Filter{Site: s.cfg.Site, SiteOrderID: number})
	if owners.Total > 0 || err != nil {
		return err
	}
	_, err = s.cfg.Queue.Raise(ctx, orderqueue.Notice{
		Kind: orderqueue.AlertOrphanOrder, Subject: number,
		Message: fmt.Sprintf("Client %s reported order %s for task %.160q, and was refused: %s.", sub.ClientID, number, sub.TaskID, refusal.Message),
	})
	return err
}
