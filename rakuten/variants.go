package rakuten

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/orderonce/orderonce/trading"
)

type skuEntry struct {
	VariantID        scalar   `json:"variantId"`
	SelectorValues   []scalar `json:"selectorValues"`
	Hidden           scalar   `json:"hidden"`
	TaxIncludedPrice scalar   `json:"taxIncludedPrice"`
}

// purchaseInfo has the stock, in either or both of two lists.
type purchaseInfo struct {
	SKU []struct {
		VariantID      scalar `json:"variantId"`
		NewPurchaseSKU struct {
			Quantity       scalar `json:"quantity"`
			StockCondition scalar `json:"stockCondition"`
		} `json:"newPurchaseSku"`
	} `json:"sku"`
	Inventories []struct {
		SKU      scalar `json:"sku"`
		Quantity scalar `json:"quantity"`
	} `json:"variantMappedInventories"`
	BySellType struct {
		Condition      scalar `json:"purchaseCondition"`
		NormalPurchase struct {
			Price struct {
				Min scalar `json:"minPrice"`
			} `json:"price"`
		} `json:"normalPurchase"`
	} `json:"purchaseBySellType"`
}

const soldOut = "sold-out"

func (info itemInfo) skus() ([]sku, error) {
	entries := info.SKU
	switch single := info.InventoryType == "single"; {
	case !single && info.InventoryType != "multiple":
		return nil, fmt.Errorf("inventoryType is %q", shorten(info.InventoryType))
	case single && len(entries) == 0:
		entries = []skuEntry{info.soleEntry()}
	case len(entries) == 0, single && len(entries) > 1:
		return nil, fmt.Errorf("inventoryType is %s, and sku has %d entries", info.InventoryType, len(entries))
	}
	var skus []sku
	for _, entry := range entries {
		s := sku{Variant: trading.Variant{ID: string(entry.VariantID)}, hidden: entry.Hidden == "true"}
		for _, value := range entry.SelectorValues {
			s.buttons = append(s.buttons, string(value))
		}
		s.Label = strings.Join(s.buttons, " / ")
		if !s.hidden {
			if err := info.complete(&s, entry.TaxIncludedPrice); err != nil {
				return nil, fmt.Errorf("variant %q: %w", shorten(s.ID), err)
			}
		}
		if slices.ContainsFunc(skus, func(other sku) bool { return other.ID == s.ID }) {
			return nil, fmt.Errorf("variant %q is listed twice", shorten(s.ID))
		}
		skus = append(skus, s)
	}
	return skus, nil
}

// soleEntry stands for an item without variants, whose page lists none.
func (info itemInfo) soleEntry() skuEntry {
	purchase, id := info.PurchaseInfo, info.VariantID.scalar
	if len(purchase.Inventories) == 1 {
		id = cmp.Or(id, purchase.Inventories[0].SKU)
	}
	if len(purchase.SKU) == 1 {
		id = cmp.Or(id, purchase.SKU[0].VariantID)
	}
	return skuEntry{VariantID: id, TaxIncludedPrice: cmp.Or(purchase.BySellType.NormalPurchase.Price.Min, info.TaxIncludedPrice.scalar)}
}

// complete gives a variant that is on offer its price and stock.
func (info itemInfo) complete(s *sku, price scalar) (err error) {
	if len(info.SKU) > 1 && (s.ID == "" || len(s.buttons) == 0) {
		return errors.New("no variantId or selectorValues to tell it from the others")
	}
	s.Price, err = price.yen()
	if err != nil {
		return fmt.Errorf("taxIncludedPrice or minPrice: %w", err)
	}
	s.PriceYen = s.Price.Minor
	s.Stock, s.SoldOut, err = info.PurchaseInfo.stockOf(scalar(s.ID))
	return err
}

// stockOf returns nil for a variant whose quantity the page does not give.
func (p purchaseInfo) stockOf(variantID scalar) (stock *int, isSoldOut bool, err error) {
	var quantity scalar
	isSoldOut = p.BySellType.Condition == soldOut
	for _, entry := range p.SKU {
		if entry.VariantID == variantID {
			quantity, isSoldOut = entry.NewPurchaseSKU.Quantity, isSoldOut || entry.NewPurchaseSKU.StockCondition == soldOut
		}
	}
	for _, entry := range p.Inventories {
		if entry.SKU == variantID {
			quantity = cmp.Or(quantity, entry.Quantity)
		}
	}
	if quantity == "" {
		return nil, isSoldOut, nil
	}
	count, err := quantity.count()
	if err != nil {
		return nil, false, fmt.Errorf("quantity: %w", err)
	}
	// Some shops sell with none in stock. The page then says that buying is enabled.
	return &count, isSoldOut || count == 0 && p.BySellType.Condition != "enabled", nil
}
