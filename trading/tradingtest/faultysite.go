package tradingtest

import (
	"context"

	"github.com/orderonce/orderonce/trading"
)

// Site wraps any site in the process's faults. The result is a
// [trading.Catalog], and its checkouts are [trading.Attended], if the site's are.
func (p *Process) Site(site trading.Site) trading.Site {
	wrapped := faultySite{faultyAccount{site, p}, site}
	if catalog, ok := site.(trading.Catalog); ok {
		return struct {
			faultySite
			faultyCatalog
		}{wrapped, faultyCatalog{catalog, p}}
	}
	return wrapped
}

type faultySite struct {
	faultyAccount
	site trading.Site
}

func (s faultySite) PaysAtSubmit() bool {
	prepaid, ok := s.site.(trading.Prepaid)
	return ok && prepaid.PaysAtSubmit()
}

func (s faultySite) Normalize(intent trading.Intent) (trading.Intent, error) {
	return s.site.Normalize(intent)
}

func (s faultySite) Open(ctx context.Context, intent trading.Intent) (trading.Checkout, error) {
	inner, tab, err := openTab(ctx, s.p, s.site.Open, intent)
	if err != nil {
		return nil, err
	}
	if attended, ok := inner.(attendance); ok {
		return struct {
			faultyCheckout
			faultyAttendance
		}{faultyCheckout{tab, inner}, faultyAttendance{attended, s.p}}, nil
	}
	return faultyCheckout{tab, inner}, nil
}

type faultyCheckout struct {
	*faultyTab
	checkout trading.Checkout
}

func (c faultyCheckout) Line() trading.Line { return c.checkout.Line() }

func (c faultyCheckout) Add(ctx context.Context) error {
	return callErrWithFaults(ctx, c.p, Call{Op: OpAdd}, c.checkout.Add)
}

func (c faultyCheckout) Confirm(ctx context.Context) (int64, error) {
	return callWithFaults(ctx, c.p, Call{Op: OpConfirm}, c.checkout.Confirm)
}
