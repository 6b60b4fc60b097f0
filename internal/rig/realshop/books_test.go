//go:build realshop

package realshop

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/uptrace/bun"

	"github.com/orderonce/orderonce/internal/rig/pgtest"
	"github.com/orderonce/orderonce/trading"
)

// books reads the shop's own database.
type books struct{ db *bun.DB }

func openBooks(t *testing.T) books {
	return books{pgtest.Connect(t, setting(t, "ORDERONCE_EVERSHOP_DB_URL"))}
}

// sale is what an order holds, and where it goes.
type sale struct {
	// Lines reads as "1 apron-black, 2 green-tea", in the order of the SKUs.
	Lines    string
	Cents    int64
	Address  string
	Shipping string
	Coupon   string
}

// linesOf writes the lines that the worker read in the form of [sale.Lines].
func linesOf(o trading.Order) string {
	var lines []string
	for _, line := range slices.SortedFunc(slices.Values(o.Lines), func(a, b trading.Line) int { return strings.Compare(a.SKU, b.SKU) }) {
		lines = append(lines, fmt.Sprint(line.Quantity, " ", line.SKU))
	}
	return strings.Join(lines, ", ")
}

type order struct {
	Number, UUID string
	sale
}

// orders returns every order, oldest first.
func (b books) orders(t *testing.T) (orders []order) {
	t.Helper()
	must(t, b.db.NewRaw(`
		SELECT o.order_number AS number, o.uuid,
			(SELECT string_agg(qty || ' ' || product_sku, ', ' ORDER BY product_sku)
				FROM order_item WHERE order_item_order_id = o.order_id) AS lines,
			(o.grand_total * 100)::bigint AS cents,
			concat_ws(', ', a.full_name, a.address_1, nullif(a.address_2, ''), a.city, a.province, a.postcode) AS address,
			o.shipping_method_data -> 'snapshot' ->> 'name' AS shipping,
			coalesce(o.coupon, '') AS coupon
		FROM "order" o LEFT JOIN order_address a ON a.order_address_id = o.shipping_address_id
		ORDER BY o.order_id`).Scan(t.Context(), &orders))
	return orders
}

// cart returns the lines of every open cart, in the form of [sale.Lines].
func (b books) cart(t *testing.T) (lines string) {
	t.Helper()
	must(t, b.db.NewRaw(`
		SELECT coalesce(string_agg(i.qty || ' ' || i.product_sku, ', ' ORDER BY i.product_sku), '')
		FROM cart_item i JOIN cart c USING (cart_id) WHERE c.status`).Scan(t.Context(), &lines))
	return lines
}

// ship has the owner send an order of one line.
func (b books) ship(t *testing.T, by owner, o order, trackingNumber string) {
	t.Helper()
	var line, quantity int
	must(t, b.db.NewRaw(`SELECT order_item_id, qty FROM order_item JOIN "order" ON order_id = order_item_order_id WHERE order_number = ?`,
		o.Number).Scan(t.Context(), &line, &quantity))
	by.post(t, "/orders/"+o.UUID+"/shipments", fmt.Sprintf(
		`{"items": [{"order_item_id": %d, "qty": %d}], "carrier": "custom", "tracking_number": %q, "notifyCustomer": false}`,
		line, quantity, trackingNumber))
}
