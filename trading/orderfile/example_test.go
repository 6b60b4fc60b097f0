package orderfile_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading/orderfile"
)

func Example() {
	const file = `Task ID;Item URL;Quantity;Max total
po-1;https://shop.example/cup;2;45,50 €
po-1;https://shop.example/plate;1;
po-2;https://shop.example/apron;1;20 EUR
`
	ctx := context.Background()
	q, err := orderqueue.New(orderqueue.NewMemoryStore(), orderqueue.Config{})
	if err != nil {
		log.Fatal(err)
	}
	importer, err := orderfile.New(orderfile.Config{Site: "my-shop"})
	if err != nil {
		log.Fatal(err)
	}
	for range 2 {
		orders, err := importer.Read(ctx, strings.NewReader(file))
		if err == nil {
			err = importer.Compare(ctx, q, orders)
		}
		if err == nil {
			err = importer.Submit(ctx, q, orders)
		}
		if err != nil {
			log.Fatal(err)
		}
		for _, o := range orders {
			fmt.Println("row", o.Line(), o.ID, "created:", o.Receipt.Created)
		}
	}

	_, err = importer.Read(ctx, strings.NewReader("item_url,max_total\nhttps://shop.example/cup,$12.50\n"))
	fmt.Println(err)
	// Output:
	// row 2 po-1 created: true
	// row 4 po-2 created: true
	// row 2 po-1 created: false
	// row 4 po-2 created: false
	// row 2: max_total: "$12.50" does not say which currency; write its code, as in 12.50 USD, or give Currency
}
