package rakuten

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/trading"
)

// itemOffer is what an item page offers.
type itemOffer struct {
	code, title string
	selectors   []string
	skus        []sku
	options     []option
	// opens and closes are zero where the page gives no time that can be read.
	opens, closes time.Time
	raw           json.RawMessage
}

type sku struct {
	trading.Variant
	// buttons are the labels to press on the item page, one for each selector.
	buttons []string
	hidden  bool
}

type option struct {
	key, label string
	required   bool
	selections []selection
}

type selection struct{ value, label string }

// itemInfo is the part of the site's itemInfoSku that is known.
type itemInfo struct {
	ManageNumber  scalar `json:"manageNumber"`
	Title         scalar `json:"title"`
	InventoryType string `json:"inventoryType"`
	// VariantID and TaxIncludedPrice are those of an item without variants.
	VariantID        lenientScalar `json:"variantId"`
	TaxIncludedPrice lenientScalar `json:"taxIncludedPrice"`
	VariantSelectors []struct {
		Label scalar `json:"label"`
	} `json:"variantSelectors"`
	SKU                  []skuEntry `json:"sku"`
	CustomizationOptions []struct {
		Key        scalar `json:"key"`
		Label      scalar `json:"label"`
		Required   scalar `json:"required"`
		Selections []struct {
			Value        scalar `json:"value"`
			DisplayValue scalar `json:"displayValue"`
		} `json:"selections"`
	} `json:"customizationOptions"`
	PurchasablePeriod struct {
		Start scalar `json:"start"`
		End   scalar `json:"end"`
	} `json:"purchasablePeriod"`
	PurchaseInfo purchaseInfo `json:"purchaseInfo"`
}

// ReadItem reads an item page, in EUC-JP as the site sends it or in UTF-8 as a
// browser saves it. The page's URL must be the item's. Hidden variants are left
// out, and Raw is the page's itemInfoSku. A page that is gone is
// [trading.ErrUnavailable].
func ReadItem(page evidence.Page) (trading.Item, error) {
	l, err := readItemOffer(page)
	if err != nil {
		return trading.Item{}, err
	}
	ref, err := ParseItemURL(page.URL)
	if err != nil {
		return trading.Item{}, notUnderstood("%q is not an item's address", shorten(page.URL))
	}
	return l.item(ref), nil
}

func (l itemOffer) item(ref ItemRef) trading.Item {
	item := trading.Item{URL: ref.URL(), Title: l.title, Variants: []trading.Variant{}, Raw: l.raw}
	for _, s := range l.skus {
		if !s.hidden {
			item.Variants = append(item.Variants, s.Variant)
		}
	}
	for _, o := range l.options {
		item.Options = append(item.Options, trading.Option{Name: o.label, Required: o.required, Values: o.values()})
	}
	return item
}

// selectorLabel names the i-th selector, such as 色, if the page does.
func (l itemOffer) selectorLabel(i int) string {
	if i < len(l.selectors) {
		return l.selectors[i]
	}
	return ""
}

func readItemOffer(page evidence.Page) (itemOffer, error) {
	doc, err := parsePage(page)
	if errors.Is(err, statusError(http.StatusNotFound)) || errors.Is(err, statusError(http.StatusGone)) {
		return itemOffer{}, fmt.Errorf("%w: there is no such item page: %w", trading.ErrUnavailable, err)
	}
	if err != nil {
		return itemOffer{}, err
	}
	l, err := decodeItemOffer(doc.scripts.Filter("#item-page-app-data").First().Text())
	if err != nil {
		return itemOffer{}, notUnderstood("item page: %v", err)
	}
	return l, nil
}

func decodeItemOffer(appData string) (itemOffer, error) {
	raw, err := findItemInfo(appData)
	if err != nil {
		return itemOffer{}, err
	}
	var info itemInfo
	if err := json.Unmarshal(raw, &info); err != nil {
		return itemOffer{}, fmt.Errorf("itemInfoSku: %w", err)
	}
	if info.Title == "" || info.ManageNumber == "" {
		return itemOffer{}, errors.New("itemInfoSku lacks title or manageNumber")
	}
	l := itemOffer{code: string(info.ManageNumber), title: string(info.Title), raw: raw}
	// The period's format is unconfirmed. One that cannot be read is left for
	// the site to enforce, and does not stop every purchase.
	l.opens, _ = info.PurchasablePeriod.Start.parseTime(japan())
	l.closes, _ = info.PurchasablePeriod.End.parseTime(japan())
	for _, selector := range info.VariantSelectors {
		l.selectors = append(l.selectors, string(selector.Label))
	}
	for _, o := range info.CustomizationOptions {
		opt := option{key: string(o.Key), label: string(cmp.Or(o.Label, o.Key)), required: o.Required == "true"}
		if opt.label == "" {
			return itemOffer{}, errors.New("an option has neither label nor key")
		}
		for _, s := range o.Selections {
			opt.selections = append(opt.selections, selection{string(s.Value), string(cmp.Or(s.DisplayValue, s.Value))})
		}
		l.options = append(l.options, opt)
	}
	l.skus, err = info.skus()
	return l, err
}

func findItemInfo(appData string) (json.RawMessage, error) {
	if strings.TrimSpace(appData) == "" {
		return nil, errors.New("no script#item-page-app-data")
	}
	type holder struct {
		ItemInfoSKU json.RawMessage `json:"itemInfoSku"`
	}
	var data struct {
		NewAPI holder `json:"newApi"`
		API    struct {
			Data holder `json:"data"`
		} `json:"api"`
	}
	if err := json.Unmarshal([]byte(appData), &data); err != nil {
		return nil, fmt.Errorf("item-page-app-data: %w", err)
	}
	for _, raw := range []json.RawMessage{data.NewAPI.ItemInfoSKU, data.API.Data.ItemInfoSKU} {
		if len(raw) > 0 && raw[0] == '{' {
			return raw, nil
		}
	}
	return nil, errors.New("no itemInfoSku under newApi or api.data")
}

func (o option) values() []string {
	var labels []string
	for _, s := range o.selections {
		labels = append(labels, s.label)
	}
	return labels
}
