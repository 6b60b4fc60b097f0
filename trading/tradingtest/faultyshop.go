package tradingtest

import (
	"context"
	"slices"

	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/trading"
)

// Shop wraps any shop in the process's faults. The wrapper keeps the shop's optional
// interfaces: [trading.Catalog], [trading.Payer] and [trading.AttendedPurchase].
func (p *Process) Shop(shop trading.Shop) trading.Shop {
	var catalog trading.Catalog
	if inner, ok := shop.(trading.Catalog); ok {
		catalog = faultyCatalog{inner, p}
	}
	var payer trading.Payer
	if inner, ok := shop.(trading.Payer); ok {
		payer = faultyPayer{inner, p}
	}
	return withOptionalInterfaces(faultyShop{faultyAccount{shop, p}, shop}, catalog, payer)
}

// account is what a [trading.Shop] and a [trading.Site] have in common.
type account interface {
	Ready(ctx context.Context) error
	Cart(ctx context.Context) (trading.Cart, error)
	Remove(ctx context.Context, line trading.Line) error
	Orders(ctx context.Context, page int) (trading.OrderPage, error)
	Order(ctx context.Context, number string) (trading.OrderDetail, error)
}

type faultyAccount struct {
	account account
	p       *Process
}

func (a faultyAccount) Ready(ctx context.Context) error {
	return callErrWithFaults(ctx, a.p, Call{Op: OpReady}, a.account.Ready)
}

func (a faultyAccount) Cart(ctx context.Context) (trading.Cart, error) {
	return callWithFaults(ctx, a.p, Call{Op: OpCart}, a.account.Cart)
}

func (a faultyAccount) Remove(ctx context.Context, line trading.Line) error {
	return callErrWithFaults(ctx, a.p, Call{Op: OpRemove}, func(ctx context.Context) error { return a.account.Remove(ctx, line) })
}

func (a faultyAccount) Orders(ctx context.Context, page int) (trading.OrderPage, error) {
	return sendWithFaults(ctx, a.p, Call{Op: OpOrders}, a.account.Orders, page)
}

func (a faultyAccount) Order(ctx context.Context, number string) (trading.OrderDetail, error) {
	return sendWithFaults(ctx, a.p, Call{Op: OpOrder}, a.account.Order, number)
}

type faultyCatalog struct {
	catalog trading.Catalog
	p       *Process
}

func (c faultyCatalog) Item(ctx context.Context, itemURL string) (trading.Item, error) {
	return sendWithFaults(ctx, c.p, Call{Op: OpItem}, c.catalog.Item, itemURL)
}

type faultyPayer struct {
	payer trading.Payer
	p     *Process
}

func (f faultyPayer) PayOrder(ctx context.Context, number string) (evidence.Page, error) {
	return sendWithFaults(ctx, f.p, Call{Op: OpPay}, f.payer.PayOrder, number)
}

type faultyShop struct {
	faultyAccount
	shop trading.Shop
}

func (s faultyShop) Terms() trading.Terms { return s.shop.Terms() }

func (s faultyShop) Normalize(basket trading.Basket) (trading.Basket, error) {
	return s.shop.Normalize(basket)
}

func (s faultyShop) Open(ctx context.Context, basket trading.Basket) (trading.Purchase, error) {
	inner, tab, err := openTab(ctx, s.p, s.shop.Open, basket)
	if err != nil {
		return nil, err
	}
	if attended, ok := inner.(attendance); ok {
		return struct {
			faultyPurchase
			faultyAttendance
		}{faultyPurchase{tab, inner}, faultyAttendance{attended, s.p}}, nil
	}
	return faultyPurchase{tab, inner}, nil
}

type faultyPurchase struct {
	*faultyTab
	purchase trading.Purchase
}

func (f faultyPurchase) Lines() []trading.Line { return f.purchase.Lines() }

func (f faultyPurchase) Add(ctx context.Context, index int) error {
	return callErrWithFaults(ctx, f.p, Call{Op: OpAdd}, func(ctx context.Context) error { return f.purchase.Add(ctx, index) })
}

func (f faultyPurchase) Confirm(ctx context.Context) (trading.Confirmation, error) {
	return callWithFaults(ctx, f.p, Call{Op: OpConfirm}, f.purchase.Confirm)
}

func (f faultyPurchase) Check(ctx context.Context, confirmed trading.Confirmation) error {
	return callErrWithFaults(ctx, f.p, Call{Op: OpCheck}, func(ctx context.Context) error { return f.purchase.Check(ctx, confirmed) })
}

// tab is what a [trading.Purchase] and a [trading.Checkout] have in common.
type tab interface {
	Submit(ctx context.Context, press trading.Press) (trading.Placement, error)
	Pay(ctx context.Context, orderNumber string) error
	Snapshot(ctx context.Context) evidence.Page
	Close(ctx context.Context) error
}

type faultyTab struct {
	tab tab
	p   *Process
}

// openTab opens a page that the process's crash will close.
func openTab[Request any, Tab tab](ctx context.Context, p *Process, open func(context.Context, Request) (Tab, error), request Request) (Tab, *faultyTab, error) {
	// Open writes nothing, so all its faults can apply before the call. Then no page stays
	// open that the caller never received.
	var none Tab
	if err := callErrWithFaults(ctx, p, Call{Op: OpOpen}, context.Context.Err); err != nil {
		return none, nil, err
	}
	inner, err := open(ctx, request)
	if err != nil {
		return none, nil, err
	}
	wrapped := &faultyTab{inner, p}
	p.mu.Lock()
	p.tabs = append(p.tabs, wrapped)
	p.mu.Unlock()
	if p.Crashed() {
		p.Crash() // it crashed while the page opened
		return none, nil, ErrCrashed
	}
	return inner, wrapped, nil
}

func (t *faultyTab) Submit(ctx context.Context, press trading.Press) (trading.Placement, error) {
	return sendWithFaults(ctx, t.p, Call{Op: OpSubmit}, t.tab.Submit, press)
}

func (t *faultyTab) Pay(ctx context.Context, number string) error {
	return callErrWithFaults(ctx, t.p, Call{Op: OpPay}, func(ctx context.Context) error { return t.tab.Pay(ctx, number) })
}

func (t *faultyTab) Snapshot(ctx context.Context) evidence.Page {
	if t.p.Crashed() {
		return evidence.Page{}
	}
	return t.tab.Snapshot(ctx)
}

func (t *faultyTab) Close(ctx context.Context) error {
	return callErrWithFaults(ctx, t.p, Call{Op: OpClose}, func(ctx context.Context) error {
		if err := t.tab.Close(ctx); err != nil {
			return err
		}
		t.p.mu.Lock()
		defer t.p.mu.Unlock()
		t.p.tabs = slices.DeleteFunc(t.p.tabs, func(open *faultyTab) bool { return open == t })
		return nil
	})
}

// attendance is what [trading.AttendedPurchase] and [trading.Attended] add.
type attendance interface {
	HandOver(ctx context.Context, press trading.Press) error
	AwaitPerson(ctx context.Context) (trading.Placement, error)
}

type faultyAttendance struct {
	attendance attendance
	process    *Process
}

func (a faultyAttendance) HandOver(ctx context.Context, press trading.Press) error {
	return callErrWithFaults(ctx, a.process, Call{Op: OpHandOver}, func(ctx context.Context) error { return a.attendance.HandOver(ctx, press) })
}

func (a faultyAttendance) AwaitPerson(ctx context.Context) (trading.Placement, error) {
	return callWithFaults(ctx, a.process, Call{Op: OpAwaitPerson}, a.attendance.AwaitPerson)
}
