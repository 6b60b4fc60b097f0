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
//
// # Item links
//
// An item's address is taken with or without its scheme, last slash, tracking
// and fragment. Its variantId becomes the variant, and is refused if the intent
// names another. A link through hb.afl.rakuten.co.jp, af.moshimo.com or
// rd.rakuten.co.jp stands for the item that it leads to, and is not visited. A
// category is refused. So is an item whose page turns out to have another URL,
// since its order could not be found again in the history.
//
// Before the cart is touched, an unknown variant, an unknown option or a missing
// required one is [trading.ErrInvalidIntent], with the valid choices. An option is
// named by its label and its choice by its text, spacing and character width
// aside. Too little stock, a withdrawn item or a time outside the sale period is
// [trading.ErrUnavailable]. A stock of 0 is left for the site to refuse if the
// page says that buying is enabled, and so is a sale period that is not ISO 8601.
//
// # What is read, and how well it is known
//
// "A saved page" is a real page that somebody saved. "One" and "several" count
// the independent programs or articles that rely on the fact.
//
//   - An item: title, variants, prices, stock, options and sale period, from the
//     JSON in the page. Known from a saved page; the sold-out marks, and the
//     price of an item without variants, from several.
//   - The order list: number, time, shop and items, from orderListData. The
//     address and the paging are known from several, and the keys from one.
//   - An order: its time, 支払い金額 in either of two markups, and each parcel's
//     progress, 配送業者 and 伝票番号. Known from a saved page; of the last two,
//     only the labels.
//   - Signed out: a page that stays at login.account.rakuten.com, or a redirect
//     to grp01.id.rakuten.co.jp. A visit that passes through the first and
//     member.id.rakuten.co.jp, and comes back by itself, is signed in. Known
//     from several.
//   - A refusal: a bare "Reference #…", even with HTTP 200, or the page
//     アクセスが集中しております, both known from saved pages; or HTTP 403, 429 or 503.
//   - The cart and the checkout: only what the profile says. The draft's button
//     labels are known from one or several, and from no saved page.
//
// An order has come as far as its slowest parcel:
//
//	the parcel shows                       state
//	出荷準備中, or a bar up to ショップ    ordered
//	a bar up to 出荷 or 配達店             shipped
//	only a carrier and a 伝票番号          shipped
//	a bar up to 配達完了                   delivered
//	配送状況を確認できません, other words  none, and the order is not proved live
//
// # What is unknown
//
//   - How an unpaid or cancelled order looks, and its payment deadline.
//   - How a missing order's page looks. When an order's page cannot be read, up to
//     4 pages of the list are read instead, outside the worker's quota of reads.
//   - How an empty history, or a page past the end, looks. No orders are accepted
//     only when orderList is empty, and ordersFound and pageSize agree.
//   - Whether the list is always newest first. In a history of several pages, a
//     page in another order is not understood.
//   - Whether a listed item has a link and a variant. What the list does not show
//     matches any task.
//
// # What has been tested
//
// The links, the item page, the order list and the order's page are tested and
// fuzzed on pages written for the tests. They are also tested in Chromium at
// internal/rig/appshop, an imitation that invents what the descriptions leave open;
// there the order's page shows three of its seven stages. The sign-in redirects,
// the block and the overload page are tested both ways. Checkout, recovery and
// queries are tested only at the imitation, with its own profile. The draft
// profile is known only to load once its blanks are filled. Signing in by hand
// and 3-D Secure are not tested.
//
// # The scraper
//
// With [Config.ScraperURL], an item_detail query also sends POST /api/item_detail
// with {"url": ITEM_URL} and a bearer token to that service. The "purchase" block
// of its answer is passed on in the raw data, and a failure of the service fails
// the query. The block's shape is unknown, so no purchase depends on it. The key
// "url" is an assumption, tested only against a mock: check it with your service.
package rakuten
