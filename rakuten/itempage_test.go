package rakuten

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

func TestAnItemPageReadsTheSameInEitherEncodingAndLayout(t *testing.T) {
	want := trading.Item{
		URL: mugURL, Title: "波佐見焼 マグカップ",
		Variants: []trading.Variant{
			{ID: "ai-m", Label: "藍 / M", PriceYen: 1980, Price: orderqueue.Yen(1980), Stock: new(3)},
			{ID: "ai-l", Label: "藍 / L", PriceYen: 2480, Price: orderqueue.Yen(2480), SoldOut: true},
			{ID: "shiro-m", Label: "白 / M", PriceYen: 1980, Price: orderqueue.Yen(1980)},
		},
		Options: []trading.Option{
			{Name: "ラッピング", Required: true, Values: []string{"なし", "あり（2～3日）"}},
			{Name: "名入れ"},
		},
	}
	older := edited(t, edited(t, mugPage(t), `{"newApi":`, `{"newApi":null,"api":{"data":`), "}</script>", "}}</script>")
	for name, html := range map[string]string{"EUC-JP": fixture(t, "item.euc-jp.html"), "UTF-8": mugPage(t), "api.data": older} {
		got, err := ReadItem(served(html))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if !strings.Contains(string(got.Raw), `"itemId":9007199254740993`) {
			t.Errorf("%s: the raw data lost the item id's digits: %s", name, got.Raw)
		}
		got.Raw = nil
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAChangedItemPageIsNotUnderstood(t *testing.T) {
	for _, c := range []struct{ from, to, words string }{
		{"item-page-app-data", "app", "no script"},
		{"itemInfoSku", "itemInfo", "no itemInfoSku"},
		{`"title":`, `"name":`, "lacks title"},
		{`"multiple"`, `"bundle"`, "inventoryType"},
		{`"multiple"`, `"single"`, "4 entries"},
		{`"sku":`, `"skus":`, "0 entries"},
		{"1980.0", "1980.5", "taxIncludedPrice"},
		{"1980.0", "null", "taxIncludedPrice"},
		{"1980.0", `"1.000"`, "taxIncludedPrice"},
		{"1980.0", `{"value":1980}`, "a number or a string"},
		{`"quantity":3`, `"quantity":-3`, "quantity"},
		{`"ai-l"`, `"ai-m"`, "listed twice"},
		{`["藍","M"]`, `[]`, "selectorValues"},
	} {
		_, err := ReadItem(served(edited(t, mugPage(t), c.from, c.to)))
		wantError(t, err, trading.ErrNotUnderstood, c.words)
	}
}

func TestAnItemWithoutVariantsHasItsPriceAndStock(t *testing.T) {
	sold := func(condition string, quantity int) string {
		return fmt.Sprintf(`"purchaseInfo":{"variantMappedInventories":[{"sku":"only","quantity":%d}],
			"purchaseBySellType":{"purchaseCondition":%q,"normalPurchase":{"price":{"minPrice":1200.0}}}}`, quantity, condition)
	}
	for members, want := range map[string]trading.Variant{
		sold("enabled", 4):  {ID: "only", Stock: new(4)},
		sold("enabled", 0):  {ID: "only", Stock: new(0)},
		sold("", 0):         {ID: "only", Stock: new(0), SoldOut: true},
		sold("sold-out", 4): {ID: "only", Stock: new(4), SoldOut: true},
		`"variantId":"own","taxIncludedPrice":1200`: {ID: "own"},
	} {
		l, err := decodeItemOffer(`{"newApi":{"itemInfoSku":{"manageNumber":"p","title":"皿","inventoryType":"single","sku":[],` + members + `}}}`)
		if err != nil {
			t.Fatalf("%s: %v", members, err)
		}
		want.Price, want.PriceYen = orderqueue.Yen(1200), 1200
		if diff := cmp.Diff([]trading.Variant{want}, l.item(ItemRef{}).Variants); diff != "" {
			t.Errorf("%s: %s", members, diff)
		}
		if _, err := l.choose(trading.BasketItem{Quantity: 2}, duringTheSale()); (err != nil) != want.SoldOut {
			t.Errorf("%s: buying it gave %v", members, err)
		}
	}
}

func TestStockThatIsOnlyInTheSecondListCounts(t *testing.T) {
	l, err := readItemOffer(served(edited(t, mugPage(t), `"purchaseInfo":{`, `"purchaseInfo":{"variantMappedInventories":[{"sku":"shiro-m","quantity":1}],`)))
	if err != nil {
		t.Fatal(err)
	}
	_, err = l.choose(trading.BasketItem{VariantID: "shiro-m", Quantity: 2, Options: map[string]string{"wrap": "0"}}, duringTheSale())
	wantError(t, err, trading.ErrUnavailable, "has 1 in stock")
}

func TestAnItemPageThatIsGoneMeansUnavailable(t *testing.T) {
	_, err := ReadItem(evidence.Page{URL: mugURL, Status: http.StatusNotFound})
	wantError(t, err, trading.ErrUnavailable, "404")
}

func duringTheSale() time.Time { return time.Date(2026, 3, 10, 0, 0, 0, 0, time.UTC) }

func mugListing(t *testing.T) itemOffer {
	t.Helper()
	l, err := readItemOffer(served(mugPage(t)))
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestAChoiceIsPutInThePagesOwnWords(t *testing.T) {
	want := map[string]string{"ラッピング": "あり（2～3日）"}
	for _, options := range []map[string]string{want, {"wrap": "1", "name": " "}, {"ﾗｯﾋﾟﾝｸﾞ": "あり (2〜3日)"}} {
		got, err := mugListing(t).choose(trading.BasketItem{VariantID: "ai-m", Quantity: 3, Options: options}, duringTheSale())
		if err != nil || !cmp.Equal(got.options, want) || !cmp.Equal(got.sku.buttons, []string{"藍", "M"}) {
			t.Errorf("%v gave %+v, %v", options, got, err)
		}
	}
}

func TestAWrongChoiceIsAnsweredWithTheValidOnes(t *testing.T) {
	const variants = `the choices are "ai-m" (藍 / M), "ai-l" (藍 / L) sold out, "shiro-m" (白 / M)`
	const wrappings = `one of "なし", "あり（2～3日）"`
	type options = map[string]string
	plain := options{"ラッピング": "なし"}
	for _, c := range []struct {
		intent trading.BasketItem
		kind   error
		words  string
	}{
		{trading.BasketItem{Options: plain}, trading.ErrInvalidIntent, "variant_id is needed; " + variants},
		{trading.BasketItem{VariantID: "aka", Options: plain}, trading.ErrInvalidIntent, variants},
		{trading.BasketItem{VariantID: "ai-l", Options: plain}, trading.ErrUnavailable, "is sold out; " + variants},
		{trading.BasketItem{VariantID: "shiro-l", Options: plain}, trading.ErrUnavailable, "not on offer; " + variants},
		{trading.BasketItem{VariantID: "ai-m", Quantity: 4, Options: plain}, trading.ErrUnavailable, "has 3 in stock"},
		{trading.BasketItem{VariantID: "ai-m"}, trading.ErrInvalidIntent, `"ラッピング" is required and takes ` + wrappings},
		{trading.BasketItem{VariantID: "ai-m", Options: options{"wrap": ""}}, trading.ErrInvalidIntent, "is required"},
		{trading.BasketItem{VariantID: "ai-m", Options: options{"wrap": "金"}}, trading.ErrInvalidIntent, wrappings},
		{trading.BasketItem{VariantID: "ai-m", Options: options{"のし": "あり"}}, trading.ErrInvalidIntent, `it has "ラッピング", "名入れ"`},
		{trading.BasketItem{VariantID: "ai-m", Options: options{"wrap": "1", "ラッピング": "なし"}}, trading.ErrInvalidIntent, "given twice"},
	} {
		_, err := mugListing(t).choose(c.intent, duringTheSale())
		wantError(t, err, c.kind, c.words)
	}
}

func TestAnItemOutsideItsSalePeriodIsUnavailable(t *testing.T) {
	intent := trading.BasketItem{VariantID: "ai-m", Options: map[string]string{"wrap": "0"}}
	_, err := mugListing(t).choose(intent, time.Date(2026, 3, 1, 0, 59, 59, 0, time.UTC))
	wantError(t, err, trading.ErrUnavailable, "opens at 2026-03-01 10:00 JST")
	_, err = mugListing(t).choose(intent, time.Date(2026, 3, 31, 15, 0, 0, 0, time.UTC))
	wantError(t, err, trading.ErrUnavailable, "closed at 2026-03-31 23:59 JST")
}

func FuzzReadItem(f *testing.F) {
	f.Add(fixture(f, "item.euc-jp.html"), "ai-m")
	f.Add(mugPage(f), "ai-l")
	f.Fuzz(func(t *testing.T, html, variant string) {
		l, err := readItemOffer(served(html))
		if err != nil {
			return
		}
		if l.title == "" || len(l.skus) == 0 || !json.Valid(l.raw) {
			t.Fatalf("an empty listing passed: %+v", l)
		}
		c, err := l.choose(trading.BasketItem{VariantID: variant, Options: map[string]string{"wrap": "0"}}, duringTheSale())
		if err == nil && (c.sku.SoldOut || c.sku.hidden || variant != "" && c.sku.ID != variant) {
			t.Fatalf("variant %q chose %+v", variant, c.sku)
		}
	})
}
