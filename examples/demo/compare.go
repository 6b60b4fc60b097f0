package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/orderonce/orderonce/internal/demoshop"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

var errDisagree = errors.New("the shop and the gateway disagree")

// compare prints the shop's own ledger beside the gateway's tasks.
func (s *story) compare(ctx context.Context) error {
	tasks, err := s.orders.List(ctx, orderqueue.Filter{})
	if err != nil {
		return err
	}
	slices.Reverse(tasks.Items)
	return checkLedger(s.out, tasks.Items, s.shop.Ledger(), s.shop.Presses())
}

// checkLedger checks that each succeeded task has exactly its own order, and that the
// shop has no other. In this story no two tasks buy the same item.
func checkLedger(out io.Writer, tasks []orderqueue.Task, ledger []demoshop.Sale, presses int) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "\n   TASK\tSTATUS\tTHE GATEWAY SAYS\tTHE SHOP TOOK")
	agree, succeeded := true, 0
	for _, task := range tasks {
		var intent trading.Intent
		if err := json.Unmarshal(task.Intent, &intent); err != nil {
			return err
		}
		var says, took []string
		if task.Status == orderqueue.StatusSucceeded {
			succeeded++
			says = append(says, task.SiteOrderID+", "+showYen(task.PayableYen)+" yen")
		}
		for _, sale := range ledger {
			if sale.ItemURL == intent.Basket().Items[0].ItemURL {
				took = append(took, sale.OrderNumber+", "+showYen(&sale.TotalYen)+" yen")
			}
		}
		agree = agree && slices.Equal(says, took)
		fmt.Fprintf(table, "   %s\t%s\t%s\t%s\n", task.ID, task.Status, listOf(says), listOf(took))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Fprintf(out, "\nThe shop saw %d presses and took %d orders. The gateway has %d tasks that succeeded.\n", presses, len(ledger), succeeded)
	if !agree || len(ledger) != succeeded || presses != succeeded {
		return errDisagree
	}
	fmt.Fprintln(out, "They agree: nothing was bought twice, and no order was lost.")
	return nil
}

func listOf(orders []string) string {
	if len(orders) == 0 {
		return "no order"
	}
	return strings.Join(orders, " and ")
}
