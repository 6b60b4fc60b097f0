// Package orderqueue is a queue for work that cannot be undone: orders, payouts,
// anything that must not happen twice.
//
// Other queues hand a job out again when its worker goes quiet. This one never
// does so unasked. A worker leases a task, asks for a permit just before the
// irreversible step, and reports. A task gets one permit. If its worker vanishes,
// the task becomes stale and waits, until the worker returns, a worker asks for
// it with [LeaseRequest.Recover], or a person decides.
//
// # What it promises
//
//   - A task's irreversible step is permitted at most once, unless a person
//     releases it in a recorded decision.
//   - One task at a time is active in a lane; see [Scope].
//   - What was acknowledged survives a crash, given a durable [Store].
//   - Failed, cancelled and expired mean that the task has no live order. Doubt
//     is stale or needs_human, with the reason.
//
// # What it does not
//
// It does not promise exactly once: a task in doubt may have run once or not at
// all, and someone must find out which. It covers only workers that take the
// permit. A process that freezes between its last check and a write still makes
// that write when it wakes.
//
// # Where to start
//
// [New] makes a [Queue] on a store from package ordersql. Callers use
// [Queue.Submit] and [Queue.Wait]; workers use [Work] and [Job.Once]; people use
// [Queue.Resolve]. Package orderhttp puts a network between them, and package
// trading is a complete worker for shops.
package orderqueue
