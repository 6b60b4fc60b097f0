package trading

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/orderonce/orderonce/orderqueue"
)

// intentOf returns the task's intent, normalized. It makes no request.
func intentOf(shop Shop, task *orderqueue.Task) (Intent, error) {
	intent, err := ParseIntent(task.Intent)
	if err != nil {
		return Intent{}, err
	}
	return normalize(shop, intent)
}

func normalize(shop Shop, intent Intent) (Intent, error) {
	basket, err := shop.Normalize(intent.basketWithIntent(""))
	if err != nil {
		return Intent{}, err
	}
	if want := max(len(intent.Items), 1); len(basket.Items) != want {
		return Intent{}, fmt.Errorf("%w: the shop made %d items of the intent's %d", ErrNotUnderstood, len(basket.Items), want)
	}
	for i, item := range basket.Items {
		// A cart would merge the two into a line that is neither.
		first := slices.IndexFunc(basket.Items, item.sameProduct)
		if first < i {
			return Intent{}, fmt.Errorf("%w: items %d and %d are the same item: give it once, with a quantity", ErrInvalidIntent, first+1, i+1)
		}
	}
	if basket.intent != nil {
		intent = *basket.intent
	}
	intent.Checkout = basket.Checkout
	if len(intent.Items) == 0 {
		return intent.withItem(basket.Items[0]), nil
	}
	intent.Items = basket.Items
	return intent, nil
}

// sameProduct reports whether both have the same URL, variant and options, in any quantity.
func (b BasketItem) sameProduct(other BasketItem) bool {
	return b.ItemURL == other.ItemURL && b.VariantID == other.VariantID && maps.Equal(b.Options, other.Options)
}

// normalItemURL returns the URL as the shop writes it. One that is not an item
// page of the shop is [ErrInvalidIntent].
func normalItemURL(shop Shop, itemURL string) (string, error) {
	intent, err := normalize(shop, Intent{ItemURL: itemURL})
	return intent.ItemURL, err
}

func (i Intent) basketWithIntent(reference string) Basket {
	basket := i.Basket()
	basket.Reference, basket.intent = reference, &i
	return basket
}

func (i Intent) withItem(item BasketItem) Intent {
	i.ItemURL, i.Quantity, i.VariantID = item.ItemURL, item.Quantity, item.VariantID
	i.Options, i.ExpectedTitle = item.Options, item.ExpectedTitle
	return i
}

// blank is true for the intent of a task that has not been read, or cannot be.
func (i Intent) blank() bool { return i.ItemURL == "" && len(i.Items) == 0 }

// lines returns the lines that the intent asks for, as far as they are known
// without a visit to the shop.
func (i Intent) lines() (lines []Line) {
	for _, item := range i.Basket().Items {
		lines = append(lines, Line{ItemURL: item.ItemURL, VariantID: item.VariantID, Options: item.Options, Quantity: item.Quantity})
	}
	return lines
}

const referencePrefix = "ref-"

// referenceOf returns a task's [Basket.Reference]. It has a fixed length, so that
// none is a part of another, and it does not show the task's id to the shop.
func referenceOf(taskID string) string {
	digest := sha256.Sum256([]byte(taskID))
	return fmt.Sprintf("%s%x", referencePrefix, digest[:6])
}
