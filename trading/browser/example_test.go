package browser_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/browser"
)

// site.Shop() goes into trading.Config.Shop. The browser starts at the first page.
func Example() {
	profile, err := browser.LoadProfile("../../examples/profiles/demoshop.yaml")
	if err != nil {
		log.Fatal(err)
	}
	site, err := browser.New(browser.Config{Profile: profile, DataDir: "data/browser"})
	if err != nil {
		log.Fatal(err)
	}
	defer site.Close()

	pasted := trading.BasketItem{ItemURL: "http://127.0.0.1:31110/item/tea/?variant=m&utm_source=mail"}
	basket, err := site.Shop().Normalize(trading.Basket{Items: []trading.BasketItem{pasted}})
	fmt.Println(basket.Items[0].ItemURL, basket.Items[0].VariantID, err)

	// Until site.RehearseShop has passed, no checkout presses the button.
	_, err = site.Rehearsed()
	fmt.Println(err)
	// Output:
	// http://127.0.0.1:31110/item/tea/ m <nil>
	// the site profile has not been rehearsed
}

func ExampleParseProfile() {
	_, err := browser.ParseProfile("shop.yaml", []byte(`version: 1
site: teashop
base_url: https://tea.example.com
item:
  title: h1
  add: #add-to-cart
`))
	for mistake := range strings.Lines(err.Error()) {
		if !strings.Contains(mistake, "is missing") {
			fmt.Print(mistake)
		}
	}
	// Output:
	// shop.yaml:6: item.add: has no value; fill it in, with quotes if it starts with #
}
