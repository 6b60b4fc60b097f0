// Package trading is the worker that buys. It pulls a task from a [Gateway],
// checks it out at a [Shop], keeps the evidence and a [Journal] on its own disk,
// and reports back. It then follows the order until it is delivered, and compares
// the account with what the gateway knows. It opens no port.
//
// The worker presses a task's order button at most once, unless a person
// releases the task for another press. It never reports a failure while an order
// may exist: after a crash or a lost answer it searches the order history, and
// either adopts the order or hands the task to a person, with the reason.
//
// It controls the press and not the network, so a request that a browser resends
// can still make two orders; the worker finds that afterwards and raises an
// alert. A process that freezes between its last check and a write makes that
// write when it wakes, so run one worker for each account. It never works around
// a challenge or a block.
//
// Package tradingtest has fakes for testing code that uses a worker, and a
// conformance suite for a Shop of your own.
package trading
