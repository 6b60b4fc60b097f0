package browser_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/browser"
)

// A Site goes into trading.Config.Site. Its browser starts at the first page.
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

	intent, err := site.Normalize(trading.Intent{ItemURL: "http://127.0.0.1:31110/item/tea/?variant=m&utm_source=mail"})
	fmt.Println(intent.ItemURL, intent.VariantID, err)

	// Until site.Rehearse has passed, no checkout presses the button.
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
