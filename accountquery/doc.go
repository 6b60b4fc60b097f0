// Package accountquery asks a worker what an account really holds.
//
// The gateway only mirrors what workers reported, so it cannot see a shop's
// cancellation, a changed amount or an order placed by hand. A caller submits a
// query to a [Channel]. The worker where the account is signed in leases it,
// reads the site and answers. The caller gets the result with [Channel.Get] or
// [Channel.Wait].
//
//	queued ──lease──▶ leased ──answer──▶ succeeded, failed
//	   ▲                │
//	   └─lease runs out─┘   (failed after the last attempt, expired after the TTL)
//
// A query only reads, so its rules are not those of package orderqueue, and the
// two share no state:
//
//	                  orderqueue                  accountquery
//	the work          cannot be undone            is safe to repeat
//	at one time       one task in each lane       any number of queries
//	a lease runs out  stale, never queued again   queued again
//	renewal           yes                         no
//	a late answer     is kept                     is refused with ErrLeaseLost
//	a lease call      is the worker's heartbeat   is not
//	the record        is kept for good            is deleted after Config.Retention
//
// A query may run more than once, even on two workers at the same time, so never
// register a kind that writes. It ends once, and only the holder of its live
// lease can give it a result. The channel reads neither params nor results.
package accountquery
