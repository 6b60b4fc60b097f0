// Package orderqueue is a queue for work that cannot be undone: orders, payouts,
// anything that must not happen twice.
//
// # Start with Submit and Work
//
// [New] makes a [Queue] on a store from package ordersql. A caller adds a task
// with [Queue.Submit]. A worker calls [Work], and its handler takes the
// irreversible step inside [Job.Once]:
//
//	queue.Submit(ctx, orderqueue.Request{ID: "payout-42", Site: "bank", Intent: intent})
//
//	cfg := orderqueue.WorkConfig{WorkerID: "w1", Drain: 20 * time.Second, Recover: true, Verify: findTransfer}
//	orderqueue.Work(ctx, queue, cfg, func(ctx context.Context, job *orderqueue.Job) error {
//		return job.Once(ctx, pay)
//	})
//
// Each of these needs has an example:
//
//   - Finish the jobs in hand at a deploy: [WorkConfig.Drain].
//   - Take over from a worker that died: [WorkConfig.Recover].
//   - Try again later: [Retry].
//   - Ask the other system about a job in doubt: [WorkConfig.Verify], and to act
//     on its "no" without a person, [WorkConfig.ReleaseAbsent].
//   - Start later: [Request.NotBefore].
//   - Have a second person agree: [Request.Hold] and [Queue.Approve].
//   - Give each kind of task its own type and handler: [Kind].
//   - Record an amount or an error code: [Result] and [WithErrorCode].
//   - Close a span or a metric: [WorkConfig.Trace].
//   - Settle a doubt by hand: [Queue.Resolve].
//
// Package worktest crashes a handler in a test. Package orderhttp puts a network
// between callers, workers and the queue. Package trading is a complete worker
// for shops, built on the calls under Work: [Queue.Lease], [Queue.Permit] and
// [Queue.Report].
//
// # What it promises
//
// Other queues hand a job out again when its worker goes quiet. This one never
// does so unasked. A worker leases a task, asks for a permit just before the
// irreversible step, and reports. If the worker vanishes, the task becomes stale,
// and waits for a worker that recovers it or for a person.
//
//   - A task's irreversible step is permitted at most once, unless it is released
//     in a recorded decision: a person's, the handler's own report that the step had
//     no effect, or that of ReleaseAbsent, which is off by default.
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
// that write when it wakes; after ReleaseAbsent, that can be a second one.
package orderqueue
