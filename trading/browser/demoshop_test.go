package browser

import (
	"bytes"
	"context"
	"errors"
	"image/png"
	"maps"
	"net/http"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"

	"github.com/orderonce/orderonce/internal/demoshop"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/tradingtest"
)

func TestTheSiteKeepsTheContractAtTheDemoShop(t *testing.T) {
	t.Parallel()
	tradingtest.TestSite(t, func(t *testing.T) tradingtest.SiteFixture {
		rig := borrowDemo(t)
		return tradingtest.SiteFixture{
			Site: rig.site, Ledger: rig.orders, SignOut: rig.shop.ExpireLogins,
			Intent: trading.Intent{ItemURL: rig.shop.ItemURL("tea") + "?utm_source=mail#top", Quantity: 2}, TotalYen: 2000,
			SoldOut:  rig.intent(demoshop.ItemSoldOut),
			AddStray: func() { must(t, rig.shop.AddByHand(rig.account, "price-300", 1)) },
		}
	})
}

func TestTheShopKeepsTheContractAtTheDemoShop(t *testing.T) {
	t.Parallel()
	tradingtest.TestShop(t, func(t *testing.T) tradingtest.ShopFixture {
		rig := borrowDemo(t)
		items := []trading.BasketItem{{ItemURL: rig.shop.ItemURL("tea"), Quantity: 2}, {ItemURL: rig.shop.ItemURL("price-500"), Quantity: 1}}
		return tradingtest.ShopFixture{
			Shop: rig.site.Shop(), Ledger: rig.orders, SignOut: rig.shop.ExpireLogins,
			Basket: trading.Basket{Items: items}, Total: orderqueue.Yen(2500),
			SoldOut:  trading.BasketItem{ItemURL: rig.shop.ItemURL(demoshop.ItemSoldOut), Quantity: 1},
			AddStray: func() { must(t, rig.shop.AddByHand(rig.account, "price-300", 1)) },
		}
	})
}

func TestAnIntentsTextStaysText(t *testing.T) {
	t.Parallel()
	rig := borrowDemo(t)
	const hostile = `'"]); fetch('/cart/remove', {method: 'POST'}); //</script> ${1} \ 贈り物`
	intent := rig.intent(demoshop.ItemVariants)
	intent.VariantID, intent.Options = "m", map[string]string{"Wrapping": "Gift box", "Message": hostile}
	c := open(t, rig.site, intent)
	must(t, c.Add(t.Context()))

	if lines := rig.shop.Cart(rig.account); len(lines) != 1 || lines[0].VariantID != "m" || !maps.Equal(lines[0].Options, intent.Options) {
		t.Errorf("the shop's cart holds %+v, want %+v", lines, intent)
	}
	cart, err := rig.site.Cart(t.Context())
	if must(t, err); len(cart.Lines) != 1 || !cart.Lines[0].Same(c.Line()) || cart.Lines[0].PriceYen != 2200 {
		t.Errorf("Cart shows %+v, want %+v at 2200 yen", cart.Lines, c.Line())
	}
}

func TestAWrongChoiceIsNamedWithTheValidOnesBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	rig := borrowDemo(t)
	wrapped := map[string]string{"Wrapping": "None"}
	for _, tc := range []struct {
		intent trading.Intent
		want   error
		says   string
	}{
		{trading.Intent{Options: wrapped}, trading.ErrInvalidIntent, `needs a variant_id, one of ["s" "m" "l"]`},
		{trading.Intent{VariantID: `"], #add-to-cart, [x="`}, trading.ErrInvalidIntent, `it offers ["s" "m"]`},
		{trading.Intent{VariantID: "l"}, trading.ErrUnavailable, `the variant "l"`},
		{trading.Intent{VariantID: "s"}, trading.ErrInvalidIntent, `the option "Wrapping", one of ["None" "Gift box"]`},
		{trading.Intent{VariantID: "s", Options: map[string]string{"Wrapping": "Add to cart"}}, trading.ErrInvalidIntent, `it offers ["None" "Gift box"]`},
		{trading.Intent{VariantID: "s", Options: map[string]string{"Ribbon": "Red"}}, trading.ErrInvalidIntent, `no option "Ribbon"`},
		{trading.Intent{VariantID: "s", Options: wrapped, Quantity: 1000}, trading.ErrUnavailable, `the quantity "1000"`},
	} {
		tc.intent.ItemURL = rig.shop.ItemURL(demoshop.ItemVariants)
		_, err := rig.site.Open(t.Context(), tc.intent)
		wantError(t, err, tc.want, tc.says)
	}
	if lines := rig.shop.Cart(rig.account); len(lines) != 0 {
		t.Errorf("the cart holds %+v", lines)
	}
}

func TestAConfirmationPageThatIsNotAsExpectedStopsTheCheckout(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		code string
		want error
		says string
	}{
		{demoshop.ItemOtherAddress, trading.ErrMismatch, "checkout.address"},
		{demoshop.ItemOtherPayment, trading.ErrMismatch, "checkout.payment_method"},
		{demoshop.ItemPriceUnreadable, trading.ErrNotUnderstood, "checkout.total (profile line"},
	} {
		t.Run(tc.code, func(t *testing.T) {
			rig := borrowDemo(t)
			c := open(t, rig.site, rig.intent(tc.code))
			must(t, c.Add(t.Context()))
			_, err := c.Confirm(t.Context())
			wantError(t, err, tc.want, tc.says)
			_, err = c.Submit(t.Context(), leave(1000))
			wantError(t, err, trading.ErrNotPressed)
			rig.wantShopSaw(t, 0, 0)
		})
	}
}

func TestTheShopsAnswerToThePressIsReadAsItIs(t *testing.T) {
	t.Parallel()
	submit := func(t *testing.T, code string) (*demoRig, oneItem, trading.Placement, error) {
		rig := borrowDemo(t)
		c, press := confirmed(t, rig.site, rig.intent(code))
		placement, err := c.Submit(t.Context(), press)
		return rig, c, placement, err
	}
	t.Run("unpaid", func(t *testing.T) {
		rig, _, placement, err := submit(t, demoshop.ItemPayLater)
		if must(t, err); placement.Payment != trading.PaymentByPerson || time.Until(placement.PayDeadline) < 71*time.Hour {
			t.Errorf("got %+v, want an order for a person to pay within three days", placement)
		}
		rig.wantShopSaw(t, 1, 1)
	})
	t.Run("refused", func(t *testing.T) {
		rig, _, _, err := submit(t, demoshop.ItemRefused)
		wantError(t, err, trading.ErrRefused)
		rig.wantShopSaw(t, 1, 0)
	})
	t.Run("502, and a second Submit", func(t *testing.T) {
		rig, c, _, err := submit(t, demoshop.ItemBadGateway)
		wantDoubt(t, err)
		_, err = c.Submit(t.Context(), leave(1000))
		wantDoubt(t, err)
		shown := c.Snapshot(t.Context())
		if _, err := png.Decode(bytes.NewReader(shown.PNG)); err != nil || shown.Status != 502 || shown.Method != http.MethodPost || !bytes.Contains(shown.HTML, []byte("Bad gateway")) {
			t.Errorf("the snapshot is %s %s, HTTP %d; its screenshot: %v", shown.Method, shown.URL, shown.Status, err)
		}
		rig.wantShopSaw(t, 1, 1)
	})
	t.Run("the browser's confirm box", func(t *testing.T) {
		rig, c, _, err := submit(t, demoshop.ItemScriptDialog)
		wantError(t, err, trading.ErrChallenge, "Place this order?")
		if shown := c.Snapshot(t.Context()); !bytes.Contains(shown.HTML, []byte("Confirm your order")) {
			t.Errorf("the snapshot behind the box holds %q", shown.HTML)
		}
		rig.wantShopSaw(t, 0, 0)

		_, err = cdp.Call(t.Context(), c.target, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true})
		must(t, err)
		placement, err := c.AwaitPerson(t.Context())
		if must(t, err); placement.OrderNumber != rig.orders()[0] {
			t.Errorf("got %+v, want the order %q", placement, rig.orders())
		}
		rig.wantShopSaw(t, 1, 1)
	})
}

func TestAShopThatHangsAfterThePressIsDoubtAndItsPageCanBeClosed(t *testing.T) {
	t.Parallel()
	rig := borrowDemo(t)
	c, press := confirmed(t, rig.site, rig.intent(demoshop.ItemHang))
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() {
		_, err := c.Submit(ctx, press)
		result <- err
	}()
	eventually(t, "the shop takes the order", func() bool { return len(rig.orders()) == 1 })
	cancel()
	wantDoubt(t, <-result)
	eventually(t, "the window knows of its request", func() bool { return !c.usable() })
	if shown := c.Snapshot(t.Context()); shown.Method != http.MethodPost || shown.Status != 0 || len(shown.HTML) == 0 {
		t.Errorf("the snapshot is %s %s, HTTP %d, with %d bytes", shown.Method, shown.URL, shown.Status, len(shown.HTML))
	}
	must(t, c.Close(t.Context()))
	rig.wantShopSaw(t, 1, 1)
}

func TestTheHistoryIsReadPageByPage(t *testing.T) {
	t.Parallel()
	rig := borrowDemo(t)
	for _, code := range []string{"tea", "price-2500", demoshop.ItemPayLater} {
		_, err := rig.shop.OrderByHand(rig.account, code, 2)
		must(t, err)
	}
	numbers := rig.orders()
	must(t, rig.shop.Cancel(numbers[1]))

	first, err := rig.site.Orders(t.Context(), 1)
	if must(t, err); first.Last || len(first.Orders) != 2 {
		t.Fatalf("page 1 has %+v, last: %t", first.Orders, first.Last)
	}
	if o := first.Orders[0]; o.Number != numbers[2] || o.State != orderqueue.StateAwaitingPayment || o.PayDeadline.Sub(o.PlacedAt) != 72*time.Hour {
		t.Errorf("the newest order is %+v", o)
	}
	if o := first.Orders[1]; o.State != orderqueue.StateCancelled || *o.TotalYen != 5000 || o.Lines[0].PriceYen != 2500 || o.Lines[0].Quantity != 2 {
		t.Errorf("the cancelled order is %+v", o)
	}
	second, err := rig.site.Orders(t.Context(), 2)
	if must(t, err); !second.Last || len(second.Orders) != 1 || second.Orders[0].Lines[0].ItemURL != rig.shop.ItemURL("tea") {
		t.Errorf("page 2 has %+v, last: %t", second.Orders, second.Last)
	}
	for _, number := range []string{"no-such-order", "../orders/" + numbers[0], ".."} {
		if detail, err := rig.site.Order(t.Context(), number); err != nil || detail.Found {
			t.Errorf("Order(%q) gave %+v, %v", number, detail.Order, err)
		}
	}

	rig.shop.SetConditions(demoshop.Conditions{HistoryChanged: true})
	changed, err := rig.site.Orders(t.Context(), 1)
	if wantError(t, err, trading.ErrNotUnderstood, "history.rows"); changed.Last || !bytes.Contains(changed.Page.HTML, []byte("new look")) {
		t.Errorf("a changed history gave last: %t and the page %q", changed.Last, changed.Page.HTML)
	}
}

func TestABlockAndAThrottleAreReported(t *testing.T) {
	t.Parallel()
	rig := borrowDemo(t)
	rig.shop.SetConditions(demoshop.Conditions{Blocked: true})
	wantError(t, rig.site.Ready(t.Context()), trading.ErrBlocked)

	rig.shop.SetConditions(demoshop.Conditions{ThrottlePercent: 100, RetryAfterSeconds: 7})
	_, err := rig.site.Cart(t.Context())
	if busy, ok := errors.AsType[*trading.ThrottledError](err); !ok || busy.RetryAfter != 7*time.Second {
		t.Errorf("got %v, want to be throttled for 7s", err)
	}
}
