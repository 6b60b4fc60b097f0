// Package tradingtest has fakes for testing code that uses package trading, and
// conformance suites for your own [trading.Shop], [trading.Site] and
// [trading.Journal].
//
// A [Shop] keeps a ledger, so a test can count what was really bought, and its
// [Quirks] are those of real shops. [Journal] and [Evidence] stand for the worker's disk. A
// [Process] is one life of a worker: it wraps these, or real ones, and makes any
// call fail, hang or crash, before or after its effect. To restart the worker,
// wrap the same parts in a new Process.
//
// With a [Clock] and [trading.Worker.RunOnce], or under testing/synctest, a test
// takes no real time. Nothing here touches the network or the disk, and a test
// that passes on these fakes says nothing about a real shop's pages.
package tradingtest
