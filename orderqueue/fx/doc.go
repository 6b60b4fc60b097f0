// Package fx locks an exchange rate for each task that is submitted with a
// settle currency, so that a proxy buyer's price does not move after the order.
//
// A [Book] fetches rates from a [Source] in the background and keeps them in the
// gateway's database. Its Quote and CrossRates methods are the queue's hooks: they
// answer from memory, so a submit never waits on the source.
//
// The quoted rate is steady: it moves only when the market has moved by more than a
// buffer, or when it is a day old. When the source fails, the last good rate is used
// for a limited time, and an alert is raised.
//
// These are reference rates with a markup. Nothing here buys currency, and a
// card issuer's rate will differ.
//
// # Rates
//
// A mid rate from the yen is cut to 14 decimals, and never rounded up. For an
// order in another currency it is crossed through the yen, and cut to 10
// significant digits. From the settle currency itself it is 1, and the markup is
// still added. JPY is a settle currency with any source, and a code may be in any
// letter case. The table fx_rates keeps each change of a rate.
//
// A rate that is zero, or that jumps by more than [Config.MaxJump], is rejected,
// and the others are kept. The rates of [Fixed] are always current. Those of
// [ECB] are current until 21:00 UTC on the bank's next working day. The bank
// publishes at about 16:00 CET, except on weekends, 1 January, Good Friday, Easter
// Monday, 1 May, and 25 and 26 December, so those days raise no alert. Its reader
// is tested on files in the bank's format with invented rates.
package fx
