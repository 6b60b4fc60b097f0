package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/orderonce/orderonce/orderqueue"
)

type getCommand struct {
	ID string `arg:"" help:"The task's id."`
}

func (c *getCommand) Run(ctx context.Context, a *app) error {
	t, err := a.orders.Get(ctx, c.ID)
	if err != nil {
		return err
	}
	return a.show(t, func() {
		a.describe(t)
		if len(t.Reports) > 0 {
			a.write("")
			a.table("REPORTED STATE ORDER YEN DETAIL", rowsOf(t.Reports, func(r orderqueue.ReportRow) []string {
				return []string{a.time(r.ReportedAt), string(r.State), r.SiteOrderID, money(r.PayableYen), cause(r.ErrorCode, r.Detail)}
			}))
		}
		if commands := a.openCommands(t); len(commands) > 0 {
			a.write("\nThe rules allow:")
			for _, command := range commands {
				a.sayf("  orderctl %s", command)
			}
		}
	})
}

func (s *screen) describe(t orderqueue.Task) {
	var waiting, settlement string
	if t.WaitingFor != nil {
		waiting = t.WaitingFor.Message
	}
	if rate := t.Settlement; rate != nil {
		settlement = join(" ", rate.Amount(), rate.Currency, "at", rate.Rate, "a yen")
	}
	s.fields(
		"Task", t.ID,
		"Status", status(t),
		"Waiting for", waiting,
		"Order", orderOf(t),
		"Order state", string(t.KnownState),
		"Ordered", s.time(t.OrderedAt),
		"Payable yen", money(t.PayableYen),
		"Pay by", s.time(t.PayDeadline),
		"Settlement", settlement,
		"Detail", cause(t.ErrorCode, t.Detail),
		"Site", t.Site,
		"Account", t.Account,
		"Intent", compact(t.Intent),
		"Approved yen", money(t.ApprovedTotalYen),
		"Metadata", namedValues(t.Metadata),
		"Priority", when(t.Priority != 0, strconv.Itoa(t.Priority)),
		"Submitted", s.time(t.CreatedAt),
		"Expires", s.time(t.ExpiresAt),
		"Assigned to", t.AssignedWorker,
		"Worker", t.LeaseOwner,
		"Lease count", strconv.Itoa(t.LeaseCount),
		"Permit", s.time(t.PermitGrantedAt),
		"Evidence", join(" sha256:", t.EvidenceRef, t.EvidenceSHA256),
		"Result", compact(t.Result),
	)
}

// openCommands spells out what a person may do, with the lease count that they saw.
func (s *screen) openCommands(t orderqueue.Task) (commands []string) {
	if t.Status == orderqueue.StatusStale {
		commands = append(commands, "reclaim "+t.ID)
	}
	for _, choice := range t.Choices {
		commands = append(commands, join(" ",
			fmt.Sprintf("resolve %s %s --lease-count %d --note WHY", choice.Decision, t.ID, t.LeaseCount),
			when(choice.Decision == orderqueue.DecisionOrdered && t.SiteOrderID == "", "--order-number NUMBER --payable-yen YEN"),
			when(choice.NeedsForce, " # only with --force"),
			when(!choice.SettlesAt.IsZero(), "until "+s.time(choice.SettlesAt))))
	}
	if t.Cancellable {
		commands = append(commands, "cancel "+t.ID)
	}
	return commands
}

// status keeps a dry run that succeeded from being read as a purchase.
func status(t orderqueue.Task) string {
	return join(" ", string(t.Status), when(t.Mode == orderqueue.ModeDryRun, "(dry run)"),
		when(t.CancelRequested && t.Status.Active(), "(cancel requested)"))
}

func orderOf(t orderqueue.Task) string {
	switch {
	case t.SiteOrderID != "":
		return strings.Join(append([]string{t.SiteOrderID}, t.OtherOrderIDs...), ", also ")
	case t.OrderKnown():
		return "placed"
	}
	// A failed task keeps the flag, though it is known to have no order.
	return when(t.MayHaveSubmitted && (!t.Status.Ended() || t.Status == orderqueue.StatusNeedsHuman), "may exist")
}

func compact(value json.RawMessage) string {
	var out bytes.Buffer
	if json.Compact(&out, value) != nil {
		return string(value)
	}
	return out.String()
}

func namedValues(values map[string]string) (text string) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		text = join(", ", text, name+"="+values[name])
	}
	return text
}

// scope narrows a command to some of the tasks.
type scope struct {
	Site    string `help:"Only this site's."`
	Account string `help:"Only this account's."`
}

type listCommand struct {
	Status      []orderqueue.Status `help:"Only these, as in stale,needs_human."`
	OrderNumber string              `placeholder:"NUMBER" help:"Only the task with this order."`
	scope
	Period period `embed:"" group:"By the day of the submit"`
	limit
}

func (c *listCommand) Run(ctx context.Context, a *app) (err error) {
	filter := orderqueue.Filter{Statuses: c.Status, Site: c.Site, Account: c.Account, SiteOrderID: c.OrderNumber}
	if filter.CreatedSince, filter.CreatedUntil, err = c.Period.bounds(a.zone); err != nil {
		return err
	}
	page, err := a.tasks(ctx, filter, c.Limit)
	if err != nil {
		return err
	}
	return showPage(a.screen, page, "tasks", "TASK STATUS SITE ACCOUNT ORDER YEN SUBMITTED ERROR", func(t orderqueue.Task) []string {
		return []string{t.ID, status(t), t.Site, t.Account, orderOf(t), money(t.PayableYen), a.time(t.CreatedAt), reason(t.ErrorCode)}
	})
}

func (a *app) tasks(ctx context.Context, filter orderqueue.Filter, most int) (orderqueue.Page[orderqueue.Task], error) {
	return collect(a.screen, most, func(t orderqueue.Task) int64 { return t.Seq },
		func(paging orderqueue.Paging) (orderqueue.Page[orderqueue.Task], error) {
			filter.Paging = paging
			return a.orders.List(ctx, filter)
		})
}
