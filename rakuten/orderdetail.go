package rakuten

import (
	"regexp"
	"strings"
	"time"

	"github.com/PuerkitoBio/goquery"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/internal/amount"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

const totalLabel = "支払い金額"

var orderedAt = regexp.MustCompile(`注文日時:(\d{4}/\d\d/\d\d)\(.\)(\d\d?:\d\d)`)

// ReadOrder reads the detail page of the order with the given number, as a
// browser has rendered it. It gives the time to the minute, the total, the
// shipments, and the state of the parcel that is furthest behind; it gives no
// lines. Raw is the page's __INITIAL_STATE__, from which nothing is taken.
//
// How the site shows a missing, unpaid or cancelled order is unknown. So a page
// without the order is [trading.ErrNotUnderstood], and no order is ever read as
// paid, unpaid or cancelled. One that has no parcel, or a parcel whose progress
// cannot be read, has StateUnsure and no state. A page that shows amounts but no
// total that can be read is not understood.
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
	total, err := paidTotal(body)
	if err != nil {
		return unread, err
	}
	parcels := body.Find(classSelector("shipping-status")).Filter("div")
	stage := slowestParcel(parcels)
	order := trading.Order{
		Number: number, ShopID: parsed.shopID, PlacedAt: placedAt.UTC(), Total: total, TotalYen: total.Yen(),
		State: stage.state, StateLabel: stage.label, StateUnsure: stage.state == "", Shipments: shipments(parcels),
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
// nothing else. Footnotes repeat the label, but say more. It is zero only for a
// page with neither the label nor any amount.
func paidTotal(body *goquery.Selection) (orderqueue.Money, error) {
	var none, total orderqueue.Money
	numbers := body.Find(classSelector("number-display"))
	for _, number := range numbers.EachIter() {
		row := number
		for row.Length() > 0 && !strings.Contains(textOf(row), totalLabel) {
			row = row.Parent()
		}
		// The newer markup has 円 inside the number's element, and the older one beside it.
		figure := strings.TrimSuffix(strings.TrimSpace(number.Text()), "円") + "円"
		rest, labelled := strings.CutPrefix(textOf(row), totalLabel)
		if !labelled || strings.TrimPrefix(rest, ":") != normalizeText(figure) {
			continue
		}
		shown, err := amount.Yen.Parse(figure)
		if err != nil {
			return none, notUnderstood("order detail: %s: %v", totalLabel, err)
		}
		if !total.IsZero() && total != shown {
			return none, notUnderstood("order detail: %s is both %s and %s", totalLabel, total, shown)
		}
		total = shown
	}
	if total.IsZero() && (numbers.Length() > 0 || strings.Contains(textOf(body), totalLabel)) {
		return none, notUnderstood("order detail: no row holds %s and one amount in yen", totalLabel)
	}
	return total, nil
}
