// Package rakuten reads Rakuten Ichiba's pages, and buys there: [Site.Shop] is
// the [trading.Shop] for one account.
//
// None of it has been run against the live site. It is built from public
// descriptions of the pages and tested against a local imitation of them. The
// site's terms may forbid automated use: the account's owner must check.
//
// The readers ([ParseItemURL], [ReadItem], [ReadOrders], [ReadOrder]) make no
// request. A page that they do not understand is [trading.ErrNotUnderstood],
// never an empty answer. A sign-in form is [trading.ErrSignedOut], and a refusal
// is [trading.ErrBlocked] or a [trading.ThrottledError]; none is worked around.
//
// The package holds no checkout steps, since Rakuten's have not been observed.
// A [Site] buys only through a profile that the account's owner has completed
// and rehearsed. Without one it reads, and a purchase is
// [trading.ErrNotImplemented].
package rakuten
