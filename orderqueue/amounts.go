package orderqueue

import (
	"github.com/orderonce/orderonce/internal/iso4217"
)

// An amount has two forms: Money, and a field named for yen. The functions here
// keep the two in step.

// bothForms returns the amount that either form gives, in both.
func bothForms(amount Money, yen *int64) (Money, *int64) {
	if amount.IsZero() && yen != nil {
		amount = Yen(*yen)
	}
	return amount, amount.Yen()
}

// checkAmount refuses two forms that disagree, and fills in the one that is missing.
func checkAmount(field string, amount *Money, yen **int64) error {
	if *yen != nil {
		if err := notNegative(field+"_yen", **yen); err != nil {
			return err
		}
	}
	if err := amount.check(field); err != nil {
		return err
	}
	if *yen != nil && !amount.IsZero() && *amount != Yen(**yen) {
		return invalid("%s: is %s, but %s_yen is %d", field, amount, field, **yen)
	}
	*amount, *yen = bothForms(*amount, *yen)
	return nil
}

func (m Money) check(field string) error {
	if _, known := iso4217.Decimals(m.Currency); !known && !m.IsZero() {
		return invalid("%s: %q is not an ISO 4217 currency code in upper case", field, scrub(m.Currency, 16))
	}
	return notNegative(field, m.Minor)
}

// withBothForms fills in an event that was stored with amounts in yen alone. It
// changes nothing that the store may share.
func (e Event) withBothForms() Event {
	if s := e.Data.Task; s != nil && s.PayableYen != nil && s.Payable.IsZero() {
		e.Data.Task = new(*s)
		e.Data.Task.Payable = Yen(*s.PayableYen)
	}
	if r := e.Data.Report; r != nil && r.PayableYen != nil && r.Payable.IsZero() {
		e.Data.Report = new(*r)
		e.Data.Report.Payable = Yen(*r.PayableYen)
	}
	if e.Data.Resolution != nil {
		r := *e.Data.Resolution
		r.Payable, r.PayableYen = bothForms(r.Payable, r.PayableYen)
		r.ApprovedTotal, r.ApprovedTotalYen = bothForms(r.ApprovedTotal, r.ApprovedTotalYen)
		e.Data.Resolution = &r
	}
	return e
}
