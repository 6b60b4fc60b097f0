package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/orderonce/orderonce/internal/wait"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

func (m *machine) runCareless(ctx context.Context, gateway trading.Gateway, shop trading.Shop) error {
	for wait.Sleep(ctx, m.dice(m.id, "rest").between(time.Second, 5*time.Second)) == nil {
		claim := orderqueue.Claim{WorkerID: m.id}
		m.set(func() {
			m.claim = cmp.Or(m.claim, m.freshID())
			claim.ClaimID = m.claim
		})
		lease, err := gateway.Lease(ctx, orderqueue.LeaseRequest{
			WorkerID: m.id, ClaimID: claim.ClaimID, Site: siteName, Account: m.account.name, Mode: orderqueue.ModeLive,
			Wait: longPoll, Recover: m.Recover,
		})
		switch {
		case errors.Is(err, orderqueue.ErrLeaseLost):
			m.set(func() { m.claim = "" })
		case lease != nil:
			// If the report is lost, the same claim gets the same task, and it begins again.
			claim.TaskID = lease.ID
			_, _ = gateway.Report(ctx, m.tryCarelessly(ctx, gateway, shop, &lease.Task, claim))
		}
	}
	return nil
}

// tryCarelessly takes every error for a failure, as the client of an ordinary queue would.
func (m *machine) tryCarelessly(ctx context.Context, gateway trading.Gateway, shop trading.Shop, task *orderqueue.Task, claim orderqueue.Claim) orderqueue.Report {
	report := orderqueue.Report{Claim: claim, Outcome: orderqueue.StatusFailed}
	for try := 0; try < 3 && report.Outcome == orderqueue.StatusFailed; try++ {
		purchase, err := openFor(ctx, shop, task)
		if err != nil {
			continue
		}
		if _, err := gateway.Permit(ctx, orderqueue.PermitRequest{Claim: claim, RequestID: m.freshID()}); err == nil {
			if placement, err := pressUnchecked(ctx, purchase); err == nil {
				report.Outcome, report.SiteOrderID = orderqueue.StatusSucceeded, placement.OrderNumber
			}
		}
		leave(ctx, purchase)
	}
	return report
}

func (m *machine) freshID() string { return fmt.Sprintf("%s-%020d", m.id, m.elapsed()) }
