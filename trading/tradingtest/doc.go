// Package tradingtest has fakes for testing code that uses package trading, and
// conformance suites for your own [trading.Shop], [trading.Site] and
// [trading.Journal].
//
// A [Shop] keeps a ledger, so a test can count what was really bought, and its
// [Quirks] are those of real shops. [Journal] and [Evidence] stand for the worker's
// disk. A [Process] is one run of a worker: it wraps these, or real ones, and makes
// any call fail, hang or crash, before or after its effect. To restart the worker,
// wrap the same parts in a new Process.
//
// With a [Clock] and [trading.Worker.RunOnce], or under testing/synctest, a test
// takes no real time. Nothing here touches the network or the disk, and a test
// that passes on these fakes says nothing about a real shop's pages.
//
// A crash does not clear the memory of a Shop of your own, so make a new one at
// the restart if it keeps anything there.
//
// # Some faults
//
//	a crash just after the permit         Fault{Op: OpPermit, After: true, Crash: true}
//	the shop takes the order and hangs    Fault{Op: OpSubmit, After: true, Hang: true}
//	the browser resends the order         Fault{Op: OpSubmit, Repeat: true}
//	a lost answer                         Fault{Op: OpReport, After: true, Err: ErrDropped}
//	a slow answer                         Fault{Op: OpPermit, After: true, Delay: time.Minute}
//	a request that arrives an hour late   Fault{Op: OpReport, Err: ErrDropped, Late: time.Hour}
//	the gateway is busy three times       Fault{Op: OpLease, Err: Busy(time.Second), Times: 3}
//	a full disk                           Fault{Op: OpCommit, Err: ErrDiskFull, Times: Always}
//	the machine sleeps before the press   Fault{Op: OpConfirm, After: true, Do: advanceClock}
//
// # What TestShop checks
//
//   - Normalize, Ready, Open and the reads write nothing. A bad item anywhere in
//     the basket, or an unknown checkout value, is refused.
//   - The cart is shown whole, and Remove takes out one line.
//   - Check notices another total, and presses nothing.
//   - One Submit makes one order. The history lists it first, and shows nothing
//     untrue about it.
//   - No checkout value or reference carries over to the next order.
//   - Nothing is pressed when Press.Allowed refuses, or after Close.
//   - Add, Remove and Submit fail, and change nothing, once the context has ended.
//   - A signed-out account gives ErrSignedOut, never an empty history.
package tradingtest
