package appshop

import (
	"encoding/json"
	"fmt"
	"slices"
)

const (
	shopID   = "400001"
	shopCode = "utsuwa"
	shopName = "うつわ屋"
)

// ShippingYen is added to every order, and first shown on the confirmation page.
const ShippingYen = 550

// The codes of the items.
const (
	// Plate costs 1,200 yen and has no choices.
	Plate = "plate"
	// Mug has the variants ai-m (1,980 yen), ai-l (2,480), shiro-m (1,980) and
	// shiro-l (sold out). It needs ラッピング, なし or あり, and takes text for 名入れ.
	Mug = "mug"
	// Teapot is sold out.
	Teapot = "teapot"
)

// ItemURL is the public address of an item, as a task names it. No page links to it.
func ItemURL(code string) string { return "https:/" + itemPath(code) }

func itemPath(code string) string { return itemHost + "/" + shopCode + "/" + code + "/" }

type item struct {
	title     string
	selectors []selector
	variants  []variant
	options   []option
}

type variant struct {
	id       string
	values   []string
	priceYen int64
	stock    int
}

type selector struct {
	Key    string          `json:"key"`
	Label  string          `json:"label"`
	Values []selectorValue `json:"values"`
}

type selectorValue struct {
	Value string `json:"value"`
	Label string `json:"label"`
}

type option struct {
	Key        string      `json:"key"`
	Label      string      `json:"label"`
	InputType  string      `json:"inputType"`
	Required   bool        `json:"required"`
	Selections []selection `json:"selections"`
}

type selection struct {
	Value        string `json:"value"`
	DisplayValue string `json:"displayValue"`
}

func findItem(code string) (item, bool) {
	switch code {
	case Plate:
		return item{title: "豆皿 五枚組", variants: []variant{{id: "normal", priceYen: 1200, stock: 9}}}, true
	case Teapot:
		return item{title: "常滑焼 急須", variants: []variant{{id: "normal", priceYen: 5500}}}, true
	case Mug:
		return item{
			title: "波佐見焼 マグカップ",
			selectors: []selector{
				{"Key0", "色", []selectorValue{{"藍", "藍"}, {"白", "白"}}},
				{"Key1", "サイズ", []selectorValue{{"M", "M"}, {"L", "L"}}},
			},
			variants: []variant{
				{"ai-m", []string{"藍", "M"}, 1980, 9},
				{"ai-l", []string{"藍", "L"}, 2480, 9},
				{"shiro-m", []string{"白", "M"}, 1980, 9},
				{"shiro-l", []string{"白", "L"}, 2480, 0},
			},
			options: []option{
				{"wrap", "ラッピング", "select", true, []selection{{"0", "なし"}, {"1", "あり"}}},
				{"name", "名入れ", "text", false, []selection{}},
			},
		}, true
	}
	return item{}, false
}

// resolve gives the line's item and variant. Without a variant id it is the item's first.
func (l Line) resolve() (item, variant, bool) {
	it, _ := findItem(l.Code)
	i := slices.IndexFunc(it.variants, func(v variant) bool { return v.id == l.VariantID || l.VariantID == "" })
	if i < 0 {
		return item{}, variant{}, false
	}
	return it, it.variants[i], true
}

func subtotal(lines []Line) (yen int64) {
	for _, line := range lines {
		_, v, _ := line.resolve()
		yen += v.priceYen * int64(line.Quantity)
	}
	return yen
}

// object is JSON for a page to embed. Its shape is written out where it is
// built, so that the readers' own types play no part in what they are tested on.
type object = map[string]any

func (it item) appData(code string) object {
	var skus, stocks []object
	for _, v := range it.variants {
		skus = append(skus, object{
			"variantId": v.id, "selectorValues": v.values, "hidden": false,
			"taxIncludedPrice": json.Number(fmt.Sprintf("%d.0", v.priceYen)),
		})
		stock := object{"quantity": v.stock}
		if v.stock == 0 {
			stock = object{"stockCondition": "sold-out"}
		}
		stocks = append(stocks, object{"variantId": v.id, "newPurchaseSku": stock})
	}
	info := object{
		"shopId": shopID, "itemId": 10000001, "manageNumber": code, "title": it.title, "inventoryType": "multiple",
		"variantSelectors": it.selectors, "sku": skus, "customizationOptions": it.options,
		"purchaseInfo": object{"sku": stocks},
	}
	if len(it.variants) == 1 {
		// An item without variants lists none, and keeps its price and stock elsewhere.
		v, condition := it.variants[0], "enabled"
		if v.stock == 0 {
			condition = "sold-out"
		}
		info["inventoryType"], info["variantId"], info["sku"] = "single", v.id, []object{}
		info["purchaseInfo"] = object{
			"purchaseBySellType":       object{"purchaseCondition": condition, "normalPurchase": object{"price": object{"minPrice": v.priceYen}}},
			"variantMappedInventories": []object{{"sku": v.id, "quantity": v.stock}},
		}
	}
	return object{"newApi": object{"itemInfoSku": info}}
}
