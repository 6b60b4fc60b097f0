package rakuten

import (
	"regexp"
	"strings"
	"time"

	"github.com/PuerkitoBio/goquery"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/internal/yen"
	"github.com/orderonce/orderonce/trading"
)

const totalLabel = "支払い金額"

var orderedAt = regexp.MustCompile(`注文日時:(\d{4}/\d\d/\d\d)\(.\)(\d\d?:\d\d)`)

// ReadOrder reads the detail page of the order with the given number, as a
// browser has rendered it. It gives the time to the minute, the total, and the
// state of the parcel that is furthest behind; it gives no lines. Raw is the
// page's __INITIAL_STATE__, from which nothing is taken.
//
// How the site shows a missing, unpaid or cancelled order is unknown. So a page
// without the order is [trading.ErrNotUnderstood], an order without a parcel
// has no state, and no order is ever read as paid, unpaid or cancelled.
func ReadOrder(page evidence.Page, number string) (trading.OrderDetail, error) {
	unread := trading.OrderDetail{Page: page}
	parsed, err := parseOrderNumber(number)
	if err != nil {
		return unread, err
	}
	doc, err := parsePage(page)
	if err != nil {
		return unread, err
	}
	body := doc.shown.Find("body")
	if !showsNumber(body, number) {
		return unread, notUnderstood("order detail: the page does not show the number %s", number)
	}
	// A page about a missing order might repeat the number, but could not date it.
	when := orderedAt.FindStringSubmatch(textOf(body))
	if when == nil {
		return unread, notUnderstood("order detail: no 注文日時; the site's language must be Japanese")
	}
	placedAt, err := time.ParseInLocation("2006/01/02 15:04", when[1]+" "+when[2], japan())
	if err != nil {
		return unread, notUnderstood("order detail: 注文日時: %v", err)
	}
	stage, err := slowestParcel(body)
	if err != nil {
		return unread, err
	}
	order := trading.Order{
		Number: number, ShopID: parsed.shopID, PlacedAt: placedAt.UTC(),
		State: stage.state, TotalYen: paidTotal(body),
	}
	return trading.OrderDetail{Found: true, Order: order, StageLabel: stage.label, Raw: doc.state(), Page: page}, nil
}

// showsNumber looks at each element on its own, since in the text of the whole
// page the serial could run into the digits that follow it.
func showsNumber(body *goquery.Selection, number string) bool {
	whole := regexp.MustCompile(`(^|\D)` + regexp.QuoteMeta(number) + `(\D|$)`)
	for _, element := range body.Find("*").EachIter() {
		if whole.MatchString(element.Contents().Not("*").Text()) {
			return true
		}
	}
	return false
}

// paidTotal returns the amount in the row that holds the label, one number and
// nothing else. Footnotes repeat the label, but say more. Rows that disagree
// give nil, because a wrong total would be reported as a changed order.
func paidTotal(body *goquery.Selection) *int64 {
	var total *int64
	for _, number := range body.Find(styled("number-display")).EachIter() {
		row := number
		for row.Length() > 0 && !strings.Contains(textOf(row), totalLabel) {
			row = row.Parent()
		}
		figure, labelled := strings.CutPrefix(textOf(row), totalLabel)
		if !labelled || strings.TrimPrefix(figure, ":") != textOf(number)+"円" {
			continue
		}
		amount, err := yen.Parse(number.Text() + "円")
		if err != nil || total != nil && *total != amount {
			return nil
		}
		total = &amount
	}
	return total
}
