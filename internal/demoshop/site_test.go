package demoshop_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/orderonce/orderonce/internal/demoshop"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
)

// fixture is a shop on a clock that moves only when told to, and a Site that buys there.
type fixture struct {
	*testing.T
	shop    *demoshop.Shop
	site    *demoshop.Site
	elapsed atomic.Int64
}

func setUp(t *testing.T, cfg demoshop.Config) *fixture {
	t.Helper()
	f, start := &fixture{T: t}, time.Now()
	cfg.Now = func() time.Time { return start.Add(time.Duration(f.elapsed.Load())) }
	var err error
	f.shop, err = demoshop.Start("127.0.0.1:0", cfg)
	f.must(err)
	t.Cleanup(func() { f.must(f.shop.Close()) })
	f.site, err = demoshop.NewSite(demoshop.SiteConfig{URL: f.shop.URL()})
	f.must(err)
	f.must(f.site.Ready(t.Context()))
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) pass(d time.Duration) { f.elapsed.Add(int64(d)) }

func (f *fixture) item(code string) trading.BasketItem {
	return trading.BasketItem{ItemURL: f.shop.ItemURL(code), Quantity: 1}
}

func basket(items ...trading.BasketItem) trading.Basket { return trading.Basket{Items: items} }

func leave(total orderqueue.Money) trading.Press {
	return trading.Press{Total: total, Allowed: func() error { return nil }}
}

// buy goes through a whole checkout, and stops at the first error.
func (f *fixture) buy(ctx context.Context, item trading.BasketItem) (trading.Purchase, trading.Placement, error) {
	c, err := f.site.Shop().Open(ctx, basket(item))
	if err != nil {
		return nil, trading.Placement{}, err
	}
	if err := c.Add(ctx, 0); err != nil {
		return c, trading.Placement{}, err
	}
	shown, err := c.Confirm(ctx)
	if err != nil {
		return c, trading.Placement{}, err
	}
	placed, err := c.Submit(ctx, leave(shown.Total))
	return c, placed, err
}

func (f *fixture) wantShop(presses, orders int) {
	f.Helper()
	if gotPresses, got := f.shop.Presses(), f.shop.Ledger(); gotPresses != presses || len(got) != orders {
		f.Fatalf("the shop saw %d presses and took %v; want %d presses and %d orders", gotPresses, got, presses, orders)
	}
}

func TestItemCodesPickTheTotalAndWhoPays(t *testing.T) {
	for code, want := range map[string]struct {
		total   int64
		payment trading.Payment
	}{
		"anything":               {1000, trading.PaymentAtSubmit},
		"緑茶 & <b>it's+ok?":       {1000, trading.PaymentAtSubmit},
		"price-30000":            {30000, trading.PaymentAtSubmit},
		demoshop.ItemShipping:    {1500, trading.PaymentAtSubmit},
		demoshop.ItemOffer:       {1000, trading.PaymentAtSubmit},
		demoshop.ItemPriceRaised: {31000, trading.PaymentAtSubmit},
		demoshop.ItemPayLater:    {1000, trading.PaymentByPerson},
		demoshop.ItemPayAfter:    {1000, trading.PaymentByWorker},
	} {
		t.Run(code, func(t *testing.T) {
			f := setUp(t, demoshop.Config{})
			c, placed, err := f.buy(t.Context(), f.item(code))
			f.must(err)
			sales := []demoshop.Sale{{OrderNumber: placed.OrderNumber, ItemURL: f.shop.ItemURL(code), Quantity: 1, TotalYen: want.total}}
			if diff := cmp.Diff(sales, f.shop.Ledger()); diff != "" {
				t.Error(diff)
			}
			if placed.Payment != want.payment || placed.PayDeadline.IsZero() != (want.payment == trading.PaymentAtSubmit) {
				t.Errorf("placement = %+v, want payment %d", placed, want.payment)
			}
			detail, err := f.site.Order(t.Context(), placed.OrderNumber)
			f.must(err)
			if got := detail.Order.Lines[0]; got.ItemURL != c.Lines()[0].ItemURL || got.Title != c.Lines()[0].Title {
				t.Errorf("the order shows %+v for the line %+v", got, c.Lines()[0])
			}
		})
	}
}

func TestEachFaultIsToldAsWhatItIs(t *testing.T) {
	for code, want := range map[string]struct {
		err             error // nil for an error that the worker must take for doubt
		presses, orders int
	}{
		demoshop.ItemSoldOut:         {trading.ErrUnavailable, 0, 0},
		demoshop.ItemVariants:        {trading.ErrInvalidIntent, 0, 0},
		demoshop.ItemAddAnswerLost:   {nil, 0, 0},
		demoshop.ItemPriceUnreadable: {trading.ErrNotUnderstood, 0, 0},
		demoshop.ItemChangedPage:     {trading.ErrNotUnderstood, 0, 0},
		demoshop.ItemOtherAddress:    {trading.ErrMismatch, 0, 0},
		demoshop.ItemOtherPayment:    {trading.ErrMismatch, 0, 0},
		demoshop.ItemRefused:         {trading.ErrRefused, 1, 0},
		demoshop.Item3DSecure:        {trading.ErrChallenge, 1, 0},
		demoshop.ItemDialog:          {trading.ErrChallenge, 1, 0},
		demoshop.ItemNeverArrives:    {nil, 1, 0},
		demoshop.ItemBadGateway:      {nil, 1, 1},
		demoshop.ItemReset:           {nil, 1, 1},
	} {
		t.Run(code, func(t *testing.T) {
			f := setUp(t, demoshop.Config{})
			_, _, err := f.buy(t.Context(), f.item(code))
			doubt := err != nil && !errors.Is(err, trading.ErrRefused) && !errors.Is(err, trading.ErrNotPressed)
			if (want.err == nil && !doubt) || (want.err != nil && !errors.Is(err, want.err)) {
				t.Errorf("error = %v, want %v", err, want.err)
			}
			f.wantShop(want.presses, want.orders)
		})
	}
}

func TestASubmitThatHangsEndsWithItsContextAndLeavesAnOrder(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f := setUp(t, demoshop.Config{OnAnswer: func(r *http.Request) {
		if r.URL.Path == "/checkout/place" {
			cancel()
		}
	}})
	if _, _, err := f.buy(ctx, f.item(demoshop.ItemHang)); !errors.Is(err, context.Canceled) || errors.Is(err, trading.ErrNotPressed) {
		t.Errorf("error = %v, want doubt", err)
	}
	f.wantShop(1, 1)
}

func TestACheckoutSendsItsOrderAndItsPaymentOnceHoweverOftenItIsAsked(t *testing.T) {
	f := setUp(t, demoshop.Config{})
	c, placed, err := f.buy(t.Context(), f.item(demoshop.ItemPayAfter))
	f.must(err)
	if _, err := c.Submit(t.Context(), leave(orderqueue.Yen(1000))); !errors.Is(err, trading.ErrNotPressed) {
		t.Errorf("a second submit: %v", err)
	}
	f.must(c.Pay(t.Context(), placed.OrderNumber))
	if err := c.Pay(t.Context(), placed.OrderNumber); err == nil {
		t.Error("a second payment was sent")
	}
	f.wantShop(1, 1)
	if order := f.shop.Orders()[0]; order.Payments != 1 || order.State != orderqueue.StatePaid {
		t.Errorf("order = %+v, want it paid once", order)
	}
}

func TestVariantAndOptionsReachTheOrderAndWrongOnesNameTheChoices(t *testing.T) {
	f := setUp(t, demoshop.Config{})
	item := f.item(demoshop.ItemVariants)
	for _, wrong := range []struct {
		variant string
		options map[string]string
		says    string
	}{
		{"xl", nil, `["s" "m" "l"]`},
		{"l", nil, "Large is sold out"},
		{"m", nil, `["None" "Gift box"]`},
		{"m", map[string]string{"Wrapping": "None", "Ribbon": "Red"}, `["Wrapping" "Message"]`},
	} {
		item.VariantID, item.Options = wrong.variant, wrong.options
		if _, err := f.site.Shop().Open(t.Context(), basket(item)); err == nil || !strings.Contains(err.Error(), wrong.says) {
			t.Errorf("Open(%+v) = %v, want it to say %s", item, err, wrong.says)
		}
	}
	item.Quantity, item.Options = 2, map[string]string{"Wrapping": "Gift box", "Message": ` <i>"おめでとう"</i> & a=b`}
	c, placed, err := f.buy(t.Context(), item)
	f.must(err)
	detail, err := f.site.Order(t.Context(), placed.OrderNumber)
	f.must(err)
	if diff := cmp.Diff(c.Lines(), detail.Order.Lines); diff != "" || *detail.Order.TotalYen != 4400 {
		t.Errorf("total %d, lines: %s", *detail.Order.TotalYen, diff)
	}
}

func TestNormalizeTakesOnlyThisShopsItems(t *testing.T) {
	site, err := demoshop.NewSite(demoshop.SiteConfig{URL: "http://127.0.0.1:31110/"})
	if err != nil {
		t.Fatal(err)
	}
	got, err := site.Shop().Normalize(basket(trading.BasketItem{ItemURL: " http://localhost:31110/item/tea?variant=m&ref=mail#top"}))
	if err != nil || got.Items[0].ItemURL != "http://127.0.0.1:31110/item/tea/" || got.Items[0].VariantID != "m" {
		t.Errorf("Normalize = %+v, %v", got, err)
	}
	for _, itemURL := range []string{
		"", "/item/tea/", "http://shop.example:31110/item/tea/", "http://127.0.0.1:31111/item/tea/",
		"http://127.0.0.1:31110/cart", "http://127.0.0.1:31110/item/", "http://127.0.0.1:31110/item/../",
		"http://127.0.0.1:31110/item/a/b/", "http://127.0.0.1:31110/item/tea/?variant=s",
	} {
		if _, err := site.Shop().Normalize(basket(trading.BasketItem{ItemURL: itemURL, VariantID: "m"})); !errors.Is(err, trading.ErrInvalidIntent) {
			t.Errorf("Normalize(%q) = %v, want an invalid intent", itemURL, err)
		}
	}
}

func TestTheHistoryLagsIsPagedAndMovesThroughShipping(t *testing.T) {
	f := setUp(t, demoshop.Config{ListLag: 10 * time.Minute, ShipAfter: time.Hour, PageSize: 2})
	var numbers []string
	for range 3 {
		_, placed, err := f.buy(t.Context(), f.item("tea"))
		f.must(err)
		numbers = append(numbers, placed.OrderNumber)
	}
	f.wantShop(3, 3)
	_, err := f.shop.OrderByHand("another-account", "tea", 1)
	f.must(err)

	wantPage := func(n int, last bool, want ...string) {
		t.Helper()
		page, err := f.site.Orders(t.Context(), n)
		f.must(err)
		var got []string
		for _, o := range page.Orders {
			got = append(got, o.Number)
		}
		if !cmp.Equal(got, want) || page.Last != last {
			t.Errorf("page %d = %v, last %t; want %v, %t", n, got, page.Last, want, last)
		}
	}
	wantState := func(want orderqueue.State) {
		t.Helper()
		detail, err := f.site.Order(t.Context(), numbers[0])
		if err != nil || detail.Order.State != want || detail.Found != (want != "") {
			t.Errorf("found %t, state %q, error %v; want %q", detail.Found, detail.Order.State, err, want)
		}
	}
	wantPage(1, true)
	wantState("")
	f.pass(10 * time.Minute)
	wantPage(1, false, numbers[2], numbers[1])
	wantPage(2, true, numbers[0])
	for _, state := range []orderqueue.State{orderqueue.StatePaid, orderqueue.StateShipped, orderqueue.StateDelivered} {
		wantState(state)
		f.pass(time.Hour)
	}
	f.must(f.shop.Cancel(numbers[0]))
	wantState(orderqueue.StateCancelled)
}

func TestTheSiteSignsInAgainAndTheCartIsStillThere(t *testing.T) {
	f := setUp(t, demoshop.Config{})
	f.must(f.shop.AddByHand(demoshop.DefaultAccount, "price-300", 2))
	f.shop.ExpireLogins()
	cart, err := f.site.Cart(t.Context())
	if err != nil || len(cart.Lines) != 1 || cart.Lines[0].Quantity != 2 || cart.Lines[0].PriceYen != 300 {
		t.Errorf("cart = %+v, %v", cart.Lines, err)
	}
}

func TestAShopInTroubleIsNeverReadAsAnEmptyHistory(t *testing.T) {
	f := setUp(t, demoshop.Config{})
	for conditions, want := range map[demoshop.Conditions]error{
		{Blocked: true}:        trading.ErrBlocked,
		{SignInRefused: true}:  trading.ErrSignedOut,
		{HistoryChanged: true}: trading.ErrNotUnderstood,
	} {
		f.shop.SetConditions(conditions)
		f.shop.ExpireLogins()
		_, listErr := f.site.Orders(t.Context(), 1)
		_, detailErr := f.site.Order(t.Context(), "D1-1")
		if !errors.Is(listErr, want) || !errors.Is(detailErr, want) {
			t.Errorf("with %+v: %v and %v, want %v", conditions, listErr, detailErr, want)
		}
	}
	f.shop.SetConditions(demoshop.Conditions{ThrottlePercent: 100, RetryAfterSeconds: 7})
	_, err := f.site.Orders(t.Context(), 1)
	if throttled, ok := errors.AsType[*trading.ThrottledError](err); !ok || throttled.RetryAfter != 7*time.Second {
		t.Errorf("in a 429 storm: %v", err)
	}
}
