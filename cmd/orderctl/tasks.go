package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/orderonce/orderonce/internal/amount"
	"github.com/orderonce/orderonce/internal/display"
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
		a.showSuspects(t)
		if len(t.Reports) > 0 {
			a.write("")
			amounts := amountsOf(t.Reports, func(r orderqueue.ReportRow) orderqueue.Money { return payable(r.Facts) })
			a.table("REPORTED STATE ORDER "+amounts.header()+" DETAIL", rowsOf(t.Reports, func(r orderqueue.ReportRow) []string {
				return []string{a.time(r.ReportedAt), string(r.State), r.SiteOrderID, amounts.cell(payable(r.Facts)), cause(r.ErrorCode, r.Detail)}
			}))
		}
		if commands := a.allowedCommands(t); len(commands) > 0 {
			a.write("\nThe rules allow:")
			for _, command := range commands {
				a.printf("  orderctl %s", command)
			}
		}
	})
}

func (s *screen) describe(t orderqueue.Task) {
	var waiting string
	if t.WaitingFor != nil {
		waiting = t.WaitingFor.Message
	}
	payableLabel, payableText := amountField("Payable", payable(t.Facts))
	approvedLabel, approvedText := amountField("Approved", amount.Either(t.ApprovedTotal, t.ApprovedTotalYen))
	s.fields(
		"Task", t.ID,
		"Status", status(t),
		"Waiting for", waiting,
		"Order", orderOf(t),
		"Accepted", textIf(t.Accepted, "the shop said that it took the order"),
		"Cleared orders", strings.Join(t.ClearedOrders, ", "),
		"Order state", string(t.KnownState),
		"Ordered", s.time(t.OrderedAt),
		payableLabel, payableText,
		"Pay by", s.time(t.PayDeadline),
		"Shipments", shipments(t),
		"Settlement", settlement(t.Settlement),
		"Detail", cause(t.ErrorCode, t.Detail),
		"Kind", t.Kind,
		"Hold", hold(t),
		"Not before", s.time(t.NotBefore),
		"Attempts spent", textIf(t.Attempts > 0, strconv.Itoa(t.Attempts)),
		"Next look", s.time(t.VerifyAt),
		"Site", t.Site,
		"Account", t.Account,
		"Redacted", textIf(!t.RedactedAt.IsZero(), s.time(t.RedactedAt)),
		"Intent", textIf(t.RedactedAt.IsZero(), compact(t.Intent)),
		approvedLabel, approvedText,
		"Metadata", display.NamedValues(t.Metadata),
		"Priority", textIf(t.Priority != 0, strconv.Itoa(t.Priority)),
		"Submitted", s.time(t.CreatedAt),
		"Expires", s.time(t.ExpiresAt),
		"Assigned to", t.AssignedWorker,
		"Worker", t.LeaseOwner,
		"Lease count", strconv.Itoa(t.LeaseCount),
		"Revision", textIf(t.Revision != 0, strconv.FormatInt(t.Revision, 10)),
		"Permit", s.time(t.PermitGrantedAt),
		"Evidence", join(" sha256:", t.EvidenceRef, t.EvidenceSHA256),
		"Result", compact(t.Result),
	)
}

func hold(t orderqueue.Task) string {
	if t.Hold == nil {
		return ""
	}
	return join("; ", t.Hold.Reason, "requested by "+t.Hold.RequestedBy, textIf(t.ApprovedBy != "", "approved by "+t.ApprovedBy))
}

func settlement(rate *orderqueue.Settlement) string {
	switch {
	case rate == nil:
		return ""
	case rate.Rate == "":
		return fmt.Sprintf("in %s, but no rate from %s was locked", rate.Currency, rate.From)
	}
	return join(" ", rate.Amount(), rate.Currency, "at", rate.Rate, cmp.Or(textIf(rate.From != "", "for 1 "+rate.From), "a yen"))
}

func shipments(t orderqueue.Task) (text string) {
	for _, shipment := range t.Shipments {
		text = join("; ", text, shipment.String())
	}
	return text
}

func (s *screen) showSuspects(t orderqueue.Task) {
	for _, number := range t.SuspectOrders {
		var suspect orderqueue.Suspect
		if i := slices.IndexFunc(t.SuspectDetails, func(s orderqueue.Suspect) bool { return s.Number == number }); i >= 0 {
			suspect = t.SuspectDetails[i]
		}
		s.write("")
		s.fields(
			"Suspect order", number,
			"Placed", s.time(suspect.PlacedAt),
			"State", string(suspect.State),
			"Total", amount.Show(suspect.Total),
			"Lines", strings.Join(suspect.Lines, "; "),
			"Agrees", strings.Join(suspect.Agrees, "; "),
			"Differs", strings.Join(suspect.Differs, "; "),
		)
	}
}

// allowedCommands spells out what a person may do, with the lease count and the
// revision that they saw.
func (s *screen) allowedCommands(t orderqueue.Task) (commands []string) {
	revision := textIf(t.Revision != 0, fmt.Sprint("--revision ", t.Revision))
	total := "--payable AMOUNT"
	if payable(t.Facts).Yen() != nil {
		total = "--payable-yen YEN"
	}
	switch t.Status {
	case orderqueue.StatusStale:
		commands = append(commands, "reclaim "+t.ID)
	case orderqueue.StatusHeld:
		commands = append(commands, join(" ", "approve", t.ID, revision))
	}
	for _, choice := range t.Choices {
		commands = append(commands, join(" ",
			fmt.Sprintf("resolve %s %s --lease-count %d", choice.Decision, t.ID, t.LeaseCount), revision, "--note WHY",
			textIf(choice.Decision == orderqueue.DecisionOrdered && t.SiteOrderID == "", "--order-number NUMBER "+total),
			textIf(choice.NeedsForce, " # only with --force"),
			textIf(!choice.SettlesAt.IsZero(), "until "+s.time(choice.SettlesAt))))
	}
	if t.Cancellable {
		commands = append(commands, join(" ", "cancel", t.ID, revision))
	}
	return commands
}

// status keeps a dry run that succeeded from being read as a purchase.
func status(t orderqueue.Task) string {
	return join(" ", string(t.Status), textIf(t.Mode == orderqueue.ModeDryRun, "(dry run)"),
		textIf(t.CancelRequested && t.Status.Active(), "(cancel requested)"), textIf(t.AwaitsWorker, "(awaits a worker)"))
}

func orderOf(t orderqueue.Task) string {
	switch {
	case t.SiteOrderID != "":
		return strings.Join(append([]string{t.SiteOrderID}, t.OtherOrderIDs...), ", also ")
	case t.OrderKnown():
		return "placed"
	}
	// A failed task keeps the flag, though it is known to have no order.
	return textIf(mayHaveOrder(t) && (!t.Status.Ended() || t.Status == orderqueue.StatusNeedsHuman), "may exist")
}

func mayHaveOrder(t orderqueue.Task) bool { return t.MayHaveSubmitted || len(t.SuspectOrders) > 0 }

func compact(value json.RawMessage) string {
	var out bytes.Buffer
	if json.Compact(&out, value) != nil {
		return string(value)
	}
	return out.String()
}

// scopeFlags narrows a command to some of the tasks.
type scopeFlags struct {
	Site    string `help:"Only this site's."`
	Account string `help:"Only this account's."`
}

type listCommand struct {
	Status      []orderqueue.Status `help:"Only these, as in stale,needs_human."`
	OrderNumber string              `placeholder:"NUMBER" help:"Only the task with this order."`
	scopeFlags
	Period period `embed:"" group:"By the day of the submit"`
	limitFlag
}

func (c *listCommand) Run(ctx context.Context, a *app) (err error) {
	filter := orderqueue.Filter{Statuses: c.Status, Site: c.Site, Account: c.Account, SiteOrderID: c.OrderNumber}
	filter.CreatedSince, filter.CreatedUntil, err = c.Period.bounds(a.zone)
	if err != nil {
		return err
	}
	page, err := a.tasks(ctx, filter, c.Limit)
	if err != nil {
		return err
	}
	amounts := amountsOf(page.Items, func(t orderqueue.Task) orderqueue.Money { return payable(t.Facts) })
	header := "TASK STATUS SITE ACCOUNT ORDER " + amounts.header() + " SUBMITTED ERROR"
	wide := slices.ContainsFunc(page.Items, func(t orderqueue.Task) bool { return t.Kind != "" || a.waitsFor(t) != "" })
	return showPage(a.screen, page, "tasks", header+textIf(wide, " KIND WAITS"), func(t orderqueue.Task) []string {
		row := []string{t.ID, status(t), t.Site, t.Account, orderOf(t), amounts.cell(payable(t.Facts)), a.time(t.CreatedAt), reason(t.ErrorCode)}
		if wide {
			row = append(row, t.Kind, a.waitsFor(t))
		}
		return row
	})
}

// waitsFor says what a held or scheduled task waits for.
func (s *screen) waitsFor(t orderqueue.Task) string {
	if t.Status == orderqueue.StatusScheduled {
		return "until " + s.time(t.NotBefore)
	}
	return textIf(t.Status == orderqueue.StatusHeld, hold(t))
}

func (a *app) tasks(ctx context.Context, filter orderqueue.Filter, most int) (orderqueue.Page[orderqueue.Task], error) {
	return collect(a.screen, most, func(t orderqueue.Task) int64 { return t.Seq },
		func(paging orderqueue.Paging) (orderqueue.Page[orderqueue.Task], error) {
			filter.Paging = paging
			filter.NoTotal = paging.Before != 0
			return a.orders.List(ctx, filter)
		})
}
