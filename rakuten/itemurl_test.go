package rakuten

import (
	"errors"
	"net/url"
	"testing"

	"github.com/orderonce/orderonce/trading"
)

// pastedLinks maps what people paste to the variant that it names.
func pastedLinks() map[string]string {
	wrapped := url.QueryEscape(mugURL + "?variantId=ai-m&scid=af")
	return map[string]string{
		mugURL:                             "",
		"item.rakuten.co.jp/utsuwa/mug-01": "",
		"HTTP://Item.Rakuten.co.jp/utsuwa/mug-01":                "",
		"\u3000" + mugURL + "\r\n":                               "",
		"<" + mugURL + ">":                                       "",
		"(see " + mugURL + ").":                                  "",
		mugURL + "#review?variantId=ai-l":                        "",
		mugURL + "?variantId=":                                   "",
		mugURL + "?scid=%zz&s-id=a&l-id=b&rafcid=c&utm_source=d": "",
		mugURL + "?s-id=top&variantId=ai-m#10000001":             "ai-m",
		mugURL + "?s-id=top&amp;variantId=ai-m":                  "ai-m",
		"マグカップ 2.5L\n#楽天市場 #器\n" + mugURL + "?variantId=ai-m をチェック":                                             "ai-m",
		"これ→" + mugURL + "です。 https://a.r10.to/x " + mugURL:                                                     "",
		"https://hb.afl.rakuten.co.jp/ichiba/1.2/?pc=" + wrapped + "&link=t":                                    "ai-m",
		"https://hb.afl.rakuten.co.jp/ichiba/1.2/?pc=" + mugURL:                                                 "",
		"//af.moshimo.com/af/c/click?a_id=1&url=" + wrapped:                                                     "ai-m",
		"https://rd.rakuten.co.jp/rat/?R2=" + url.QueryEscape("https://af.moshimo.com/af/c/click?url="+wrapped): "ai-m",
	}
}

// refusedLinks maps text to words that its refusal must have.
func refusedLinks() map[string]string {
	return map[string]string{
		"":      "holds no URL",
		"マグカップ": "holds no URL",
		"https://item.rakuten.co.jp/utsuwa/c/0000000101/":         "category",
		"https://item.rakuten.co.jp/utsuwa/c/":                    "category",
		"https://item.rakuten.co.jp/utsuwa/":                      "/{shop}/{code}/",
		"https://item.rakuten.co.jp/utsuwa/../":                   "/{shop}/{code}/",
		"https://item.rakuten.co.jp/utsuwa/a%2Fb/":                "/{shop}/{code}/",
		"https://item.rakuten.co.jp/utsuwa/mug-01/review/":        "/{shop}/{code}/",
		"https://a.r10.to/hXyZ":                                   "give the item page's URL",
		"https://m.rakuten.co.jp/utsuwa/i/10000001/":              "give the item page's URL",
		"https://hb.afl.rakuten.co.jp/ichiba/1.2/":                "give the item page's URL",
		"https://item.rakuten.co.jp/book/123/":                    "Rakuten Books",
		"https://books.rakuten.co.jp/rb/123/":                     "Rakuten Books",
		"https://item.fril.jp/abc":                                "Rakuma",
		"https://item.rakuten.co.jp.example.com/utsuwa/mug-01/":   "the host is",
		"https://example.com/?u=" + mugURL:                        "the host is",
		"https://rd.rakuten.co.jp/rat/?R2=https://example.com/a/": "the host is",
		"https://item.rakuten.co.jp@example.com/utsuwa/mug-01/":   "not a plain web address",
		"https://item.rakuten.co.jp:8443/utsuwa/mug-01/":          "not a plain web address",
		mugURL + " https://item.rakuten.co.jp/utsuwa/mug-02/":     "2 items",
		mugURL + "?variantId=a&variantId=b":                       `both "a" and "b"`,
		mugURL + "?variantId=%zz":                                 "variantId",
	}
}

func TestPastedLinksGiveTheItemAndItsVariant(t *testing.T) {
	for text, variant := range pastedLinks() {
		got, err := ParseItemURL(text)
		if err != nil || got.URL() != mugURL || got.VariantID != variant {
			t.Errorf("%q gave %+v, %v; want the mug, variant %q", text, got, err, variant)
		}
	}
}

func TestALinkToAnythingButOneItemIsRefusedWithTheReason(t *testing.T) {
	for text, words := range refusedLinks() {
		_, err := ParseItemURL(text)
		wantError(t, err, trading.ErrInvalidIntent, words)
	}
}

func TestTheVariantInALinkMovesToTheIntentUnlessTheyDisagree(t *testing.T) {
	link := mugURL + "?variantId=ai-m"
	for _, variant := range []string{"", "ai-m"} {
		got, err := new(Site).Normalize(trading.Intent{ItemURL: link, VariantID: variant, Quantity: 2})
		if err != nil || got.ItemURL != mugURL || got.VariantID != "ai-m" || got.Quantity != 2 {
			t.Errorf("with variant_id %q: got %+v, %v", variant, got, err)
		}
	}
	_, err := new(Site).Normalize(trading.Intent{ItemURL: link, VariantID: "ai-l"})
	wantError(t, err, trading.ErrInvalidIntent, `variant_id is "ai-l"`)
}

func FuzzParseItemURL(f *testing.F) {
	for _, seeds := range []map[string]string{pastedLinks(), refusedLinks()} {
		for text := range seeds {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		ref, err := ParseItemURL(text)
		if err != nil {
			if !errors.Is(err, trading.ErrInvalidIntent) {
				t.Fatalf("the error %v is not an invalid intent", err)
			}
			return
		}
		if u, err := url.Parse(ref.URL()); err != nil || u.Host != itemHost || u.RawQuery+u.Fragment != "" {
			t.Fatalf("%q is not a bare item URL", ref.URL())
		}
		if again, err := ParseItemURL(ref.URL()); err != nil || again.URL() != ref.URL() {
			t.Fatalf("%q parses again as %+v, %v", ref.URL(), again, err)
		}
	})
}
