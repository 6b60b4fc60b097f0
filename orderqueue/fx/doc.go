// Package fx locks an exchange rate for each task that is submitted with a
// settle currency, so that a proxy buyer's price does not move after the order.
//
// A [Book] fetches rates from a [Source] in the background and keeps them in the
// gateway's database. Its Quote and CrossRates methods are the queue's hooks: they
// answer from memory, so a submit never waits on the source.
//
// The quoted rate is steady: it moves only when the market has moved by more
// than a buffer, or when it is a day old. When the source fails, the last good
// rate serves for a limited time, and an alert is raised.
//
// These are reference rates with a markup. Nothing here buys currency, and a
// card issuer's rate will differ.
package fx
