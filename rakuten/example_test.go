package rakuten_test

import (
	"fmt"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/rakuten"
)

func ExampleParseItemURL() {
	item, err := rakuten.ParseItemURL("マグカップ #楽天市場\nhttps://item.rakuten.co.jp/utsuwa/mug-01/?variantId=ai-m&scid=share")
	fmt.Println(item.URL(), item.VariantID, err)

	_, err = rakuten.ParseItemURL("https://a.r10.to/hXyZ")
	fmt.Println(err)
	// Output:
	// https://item.rakuten.co.jp/utsuwa/mug-01/ ai-m <nil>
	// invalid intent: item_url: a link to a.r10.to does not name the item; open it and give the item page's URL
}

// A refusal can come as HTTP 200. It is an error, not a history with no orders.
func ExampleReadOrders() {
	page := evidence.Page{Status: 200, HTML: []byte("Reference  #18.6f2d3e17.1773100000.1a2b3c4d")}
	_, err := rakuten.ReadOrders(page, 1)
	fmt.Println(err)
	// Output: blocked by the site: the page says only Reference#18.6f2d3e17.1773100000.1a2b3c4d
}
