package clientapi

import (
	"context"
	"encoding/json"
	"time"

	"github.com/orderonce/orderonce/internal/sqldb"
	"github.com/orderonce/orderonce/internal/wait"
)

const (
	// reservationTime is how long a repeated claim waits for the first try, before
	// it takes that one to have crashed.
	reservationTime = 5 * time.Second
	reservationPoll = 50 * time.Millisecond
)

// claim answers a claim in three steps: reserve the request, lease a task, and
// save which task that was. The client hears of the task only after the last.
//
// The reservation keeps two tries of one request from leasing two tasks. Safety does
// not rest on it: a request keeps the first task that is saved, and a purchase has one permit.
func (s *Server) claim(ctx context.Context, clientID, requestID string, p *Profile) (*Task, error) {
	if _, err := s.registerWorker(ctx, clientID, p, ""); err != nil {
		return nil, err
	}
	// A result that the queue has not heard of may be the reason not to buy again.
	if err := s.passOnPending(ctx); err != nil {
		return nil, err
	}
	c := &claim{RequestHash: hashOf(clientID + "\n" + requestID), ClientID: clientID}
	before, err := s.reserve(ctx, c)
	if err != nil {
		return nil, err
	}
	if before.TaskID != "" {
		return s.repeatClaim(ctx, &before, p)
	}

	// After an error the reservation stays, which tells a repeat to look for this try's lease.
	task, err := s.leaseTask(ctx, c, p, before.ClaimedAt.Time)
	if err != nil {
		return nil, err
	}
	// Saved even if the client has gone, since it will ask again.
	ctx = context.WithoutCancel(ctx)
	if task == nil {
		return nil, s.tables.unreserve(ctx, c.RequestHash)
	}
	return s.assign(ctx, c, task, p)
}

// reserve waits until the request is the caller's to answer, or has its task. It
// returns the row that an earlier try left, if any.
func (s *Server) reserve(ctx context.Context, c *claim) (claim, error) {
	for {
		c.ClaimedAt = sqldb.At(s.now())
		before, reserved, err := s.tables.putClaim(ctx, c, func(before *claim) bool {
			return c.ClaimedAt.Sub(before.ClaimedAt.Time).Abs() < reservationTime
		})
		if reserved || before.TaskID != "" || err != nil {
			return before, err
		}
		if err := wait.Sleep(ctx, reservationPoll); err != nil {
			return claim{}, err
		}
	}
}

// leaseTask leases a task for a reserved request. Purchases come first, since only
// they can be assigned to a client. crashedAt is when an unfinished try began, or zero.
func (s *Server) leaseTask(ctx context.Context, c *claim, p *Profile, crashedAt time.Time) (task *Task, err error) {
	collects := p.supports(TypeCollect) && s.cfg.Queries != nil
	if collects && !crashedAt.IsZero() {
		task, err = s.unsavedCollect(ctx, c.ClientID, crashedAt)
	}
	if task == nil && err == nil && p.supports(TypePurchase) {
		task, c.ClaimID, err = s.leasePurchase(ctx, c, p)
	}
	if task == nil && err == nil && collects {
		task, err = s.leaseCollect(ctx, c.ClientID)
	}
	return task, err
}

// assign saves the request's task, and returns what the client may have.
func (s *Server) assign(ctx context.Context, c *claim, task *Task, p *Profile) (*Task, error) {
	encoded, err := json.Marshal(task)
	if err != nil {
		return nil, err
	}
	c.TaskID, c.Task = task.ID, string(encoded)
	stored, saved, err := s.tables.putClaim(ctx, c, func(*claim) bool { return false })
	if err != nil {
		return nil, err
	}
	if !saved {
		return s.repeatClaim(ctx, &stored, p) // another try saved its task first
	}
	return task, nil
}

// repeatClaim gives a request its task again, but only while the client still has it.
// Later, a purchase may be done, or in another client's hands.
func (s *Server) repeatClaim(ctx context.Context, c *claim, p *Profile) (*Task, error) {
	task, err := c.task()
	if err != nil || !p.mayTake(task) {
		return nil, err
	}
	holds := s.holdsPurchase
	if task.Type == TypeCollect {
		holds = s.holdsCollect
	}
	held, err := holds(ctx, c, task)
	if err != nil {
		return nil, err
	}
	if !held {
		s.cfg.Logger.WarnContext(ctx, "a claim repeats the X-Request-Id of a lease that is over, and gets no task", "client", c.ClientID, "task", task.ID)
		return nil, nil
	}
	return task, nil
}
