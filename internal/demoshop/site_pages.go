package demoshop

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/PuerkitoBio/goquery"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/internal/amount"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

// page is one of the shop's pages as a Site got it.
type page struct {
	evidence.Page
	*goquery.Selection
	origin *url.URL
}

func (p page) has(selector string) bool { return p.Find(selector).Length() > 0 }

func (p page) notUnderstood(format string, args ...any) error {
	return fmt.Errorf("%w: %s: %s", trading.ErrNotUnderstood, p.URL, fmt.Sprintf(format, args...))
}

func (p page) expect(selector string) error {
	if !p.has(selector) {
		return p.notUnderstood("it has no %s", selector)
	}
	return nil
}

// form returns where a form posts, and its hidden fields.
func (p page) form(selector string) (action string, fields url.Values) {
	form, fields := p.Find(selector), url.Values{}
	for _, input := range form.Find("input[type=hidden]").EachIter() {
		fields.Set(input.AttrOr("name", ""), input.AttrOr("value", ""))
	}
	return form.AttrOr("action", p.URL), fields
}

func (p page) amount(within *goquery.Selection, selector string) (int64, error) {
	found := within.Find(selector)
	if found.Length() != 1 {
		return 0, p.notUnderstood("it has %d of %s, not one", found.Length(), selector)
	}
	money, err := amount.Yen.Parse(found.Text())
	if err != nil {
		return 0, p.notUnderstood("%s: %v", selector, err)
	}
	return money.Minor, nil
}

// timeAt reads a time element, and returns zero if there is none.
func (p page) timeAt(within *goquery.Selection, selector string) (time.Time, error) {
	stamp, shown := within.Find(selector).Attr("datetime")
	if !shown {
		return time.Time{}, nil
	}
	t, err := time.Parse(time.RFC3339, stamp)
	if err != nil {
		return t, p.notUnderstood("%s: %v", selector, err)
	}
	return t.UTC(), nil
}

func (p page) item() (trading.Item, error) {
	if err := p.expect("form#add, #sold-out"); err != nil {
		return trading.Item{}, err
	}
	item := trading.Item{URL: p.URL, Title: p.Find("#item-title").Text()}
	for _, choice := range p.Find("#variants .variant").EachIter() {
		price, err := p.amount(choice, ".price")
		if err != nil {
			return item, err
		}
		item.Variants = append(item.Variants, trading.Variant{
			ID: choice.Find("input").AttrOr("value", ""), Label: choice.Find(".label").Text(),
			PriceYen: price, Price: orderqueue.Yen(price), SoldOut: choice.Find("input").Is("[disabled]"),
		})
	}
	if item.Variants == nil {
		price, err := p.amount(p.Selection, "#item-price")
		if err != nil {
			return item, err
		}
		item.Variants = []trading.Variant{{PriceYen: price, Price: orderqueue.Yen(price), SoldOut: p.has("#sold-out")}}
	}
	for _, field := range p.Find("form#add .option [name]").EachIter() {
		option := trading.Option{Name: strings.TrimPrefix(field.AttrOr("name", ""), optionField), Required: field.Is("[required]")}
		for _, choice := range field.Find(`option:not([value=""])`).EachIter() {
			option.Values = append(option.Values, choice.AttrOr("value", ""))
		}
		item.Options = append(item.Options, option)
	}
	return item, nil
}

func (p page) lines(within *goquery.Selection) ([]trading.Line, error) {
	var lines []trading.Line
	for _, row := range within.Find(".line").EachIter() {
		path, linked := row.Find("a.title").Attr("href")
		quantity, err := strconv.Atoi(row.Find(".quantity").Text())
		if !linked || err != nil || quantity < 1 {
			return nil, p.notUnderstood("a line lacks its item or its quantity")
		}
		price, err := p.amount(row, ".price")
		if err != nil {
			return nil, err
		}
		line := trading.Line{
			ID: row.AttrOr("data-line", ""), ItemURL: p.origin.String() + path, Title: row.Find("a.title").Text(),
			VariantID: row.Find(".variant").Text(), Quantity: quantity, PriceYen: price, Price: orderqueue.Yen(price),
		}
		for _, option := range row.Find(".option").EachIter() {
			if line.Options == nil {
				line.Options = map[string]string{}
			}
			line.Options[option.Find(".option-name").Text()] = option.Find(".option-value").Text()
		}
		lines = append(lines, line)
	}
	return lines, nil
}

func (p page) orders() ([]trading.Order, error) {
	var orders []trading.Order
	for _, card := range p.Find(".order").EachIter() {
		order, err := p.order(card)
		if err != nil {
			return nil, err
		}
		orders = append(orders, order)
	}
	return orders, nil
}

func (p page) order(card *goquery.Selection) (trading.Order, error) {
	total, err := p.amount(card, ".total")
	if err != nil {
		return trading.Order{}, err
	}
	o := trading.Order{
		Number: card.Find(".order-number").Text(), ShopName: "Demo Shop",
		State: stateOf(card.Find(".state").Text()), TotalYen: &total, Total: orderqueue.Yen(total),
	}
	o.StateUnsure, o.StateLabel = o.State == "", card.Find(".state").Text()
	o.PlacedAt, err = p.timeAt(card, ".placed-at")
	if err != nil {
		return o, err
	}
	o.PayDeadline, err = p.timeAt(card, ".pay-deadline")
	if err != nil {
		return o, err
	}
	o.Lines, err = p.lines(card)
	if err != nil {
		return o, err
	}
	if o.Number == "" || o.PlacedAt.IsZero() || len(o.Lines) == 0 {
		return o, p.notUnderstood("an order lacks its number, its time or its items")
	}
	return o, nil
}

func stateOf(label string) orderqueue.State {
	for state, known := range stateLabels {
		if known == label {
			return state
		}
	}
	return ""
}
