package orderqueue_test

import (
	"testing"

	. "github.com/orderonce/orderonce/orderqueue" //nolint:revive // see scenario_test.go
)

func TestAnAmountInYenHasBothFormsAndAnyOtherHasNoYenForm(t *testing.T) {
	dollars := Money{Minor: 1250, Currency: "USD"}
	s := newScene(t, Config{})
	c := s.pressed("a")
	for _, step := range []struct {
		given Facts
		want  Money
	}{
		{Facts{PayableYen: new(int64(0))}, Yen(0)},
		{Facts{Payable: dollars}, dollars},
		{Facts{}, dollars},
		{Facts{Payable: Yen(980)}, Yen(980)},
		{Facts{Payable: Yen(5), PayableYen: new(int64(5))}, Yen(5)},
		{Facts{Payable: Yen(5), PayableYen: new(int64(6))}, Yen(6)}, // the task's facts, with the older form changed
	} {
		s.report(c, Report{State: StateInCart, Facts: step.given})
		task, events := s.get("a"), s.events("a")
		summary := events[len(events)-1].Data.Task
		for _, got := range []Facts{task.Facts, task.Reports[0].Facts, {Payable: summary.Payable, PayableYen: summary.PayableYen}} {
			equal(s, "the amount", got.Payable, step.want)
			equal(s, "whether it has a yen form", got.PayableYen != nil, step.want != dollars)
			equal(s, "whether the forms agree", got.PayableYen == nil || *got.PayableYen == step.want.Minor, true)
		}
	}
}

func TestAnAmountThatMakesNoSenseIsRefused(t *testing.T) {
	s := newScene(t, Config{})
	c := s.doubted()
	s.refused(s.decide("a", DecisionOrdered, func(r *Resolution) { r.Payable, r.PayableYen = Yen(5), new(int64(6)) }), ErrInvalid)
	for _, f := range []Facts{
		{Payable: Money{Minor: 5, Currency: "USD"}, PayableYen: new(int64(5))},
		{Payable: Money{Minor: 5}},
		{Payable: Money{Minor: 5, Currency: "usd"}},
		{Payable: Yen(-5)},
	} {
		_, err := s.tryReport(c, Report{State: StateInCart, Facts: f})
		s.refused(err, ErrInvalid)
		s.refused(s.decide("a", DecisionOrdered, func(r *Resolution) { r.Payable, r.PayableYen = f.Payable, f.PayableYen }), ErrInvalid)
		s.refused(s.decide("a", DecisionNotOrdered, func(r *Resolution) { r.ApprovedTotal, r.ApprovedTotalYen = f.Payable, f.PayableYen }), ErrInvalid)
	}
}

func TestAnApprovedTotalInAnotherCurrencyLeavesNoLimitInYenBehind(t *testing.T) {
	s := newScene(t, Config{})
	s.submit("a")
	for _, limit := range []Money{Yen(9000), {Minor: 9000, Currency: "USD"}} {
		s.report(s.lease("w1", "a"), stuck(ReasonOverLimit))
		s.ok(s.decide("a", DecisionRetry, func(r *Resolution) { r.ApprovedTotal = limit }))
		task := s.get("a")
		equal(s, "the limit", task.ApprovedTotal, limit)
		equal(s, "whether it has a yen form", task.ApprovedTotalYen != nil, limit.Currency == "JPY")
	}
}
