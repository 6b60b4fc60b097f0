package appshop

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
)

const pageSize = 25

func (s *Shop) listed() []Order {
	orders := slices.DeleteFunc(slices.Clone(s.orders), func(o Order) bool { return !o.listed })
	slices.SortStableFunc(orders, func(a, b Order) int { return b.PlacedAt.Compare(a.PlacedAt) })
	return orders
}

func (s *Shop) orderList(w http.ResponseWriter, r *http.Request) {
	page, _ := strconv.Atoi(r.FormValue("page")) // Anything else is the first page.
	orders := s.listed()
	list := []object{}
	for i, order := range orders {
		if i/pageSize+1 == max(page, 1) {
			list = append(list, order.listEntry())
		}
	}
	writeApp(w, "list", "購入履歴", object{
		"orderListData": object{"ordersFound": len(orders), "pageSize": pageSize, "orderList": list},
	})
}

func (o Order) listEntry() object {
	var items []object
	for _, line := range o.Lines {
		it, v, _ := line.resolve()
		link := ItemURL(line.Code) + "?s-id=ph_pc_itemname"
		if len(it.variants) > 1 {
			link += "&variantId=" + v.id
		}
		items = append(items, object{
			"itemName": it.title, "itemPrice": v.priceYen, "itemUnits": strconv.Itoa(line.Quantity), "itemUrl": link,
		})
	}
	return object{
		"orderNumber": o.Number, "shopName": shopName, "senderName": "operator", "items": items,
		"orderDate": o.PlacedAt.UTC().Format("2006-01-02T15:04:05.000Z"),
	}
}

func (s *Shop) orderDetail(w http.ResponseWriter, r *http.Request) {
	orders := s.listed()
	i := slices.IndexFunc(orders, func(o Order) bool { return o.Number == r.FormValue("order_number") })
	if i < 0 || r.FormValue("shop_id") != shopID || r.FormValue("act") != "detail_page_view" || s.conditions.DetailChanged {
		writeStatic(w, http.StatusOK, "購入履歴", "<p>表示できる情報がありません。</p>")
		return
	}
	order, at := orders[i], inJapan(orders[i].PlacedAt)
	writeApp(w, "detail", "購入履歴", object{
		"number": order.Number, "parcels": order.Parcels,
		"subtotal": order.TotalYen - ShippingYen, "shipping": ShippingYen,
		"when": fmt.Sprintf("%s(%c) %s", at.Format("2006/01/02"), []rune("日月火水木金土")[at.Weekday()], at.Format("15:04")),
	})
}
