// Command demoshop runs a small web shop that sells nothing, so that you can try
// a worker or a service of your own against the faults of a real shop. It keeps
// everything in memory, and its control routes need no sign-in, so keep it on
// loopback. -help lists its flags. With port 0 in -addr it picks a port and
// prints it. Half of -step-delay passes before a page's effect, and half after.
//
// Sign in at /login with any account name and the password "demo". Each account
// has its own cart and history. A worker with RAKUTEN_SITE=demo and no profile
// signs in by itself, as RAKUTEN_ACCOUNT or else "demo". The shop sells in yen,
// and takes no checkout values.
//
// # Items
//
// Any /item/{code}/ is an item at 1,000 yen with free shipping, paid by card at
// the press. These codes differ, and one such item affects its whole order:
//
//	price-N             costs N yen, as in price-2500
//	with-variants       has s (2,000 yen), m (2,200) and l (sold out); the option
//	                    Wrapping must be None or Gift box, and Message is free text
//	with-shipping       costs 500 yen more at the confirmation page
//	with-offer          shows an offer page after the cart
//	sold-out            cannot be put in the cart
//	throttled           answers 429 the first two times
//	502-after-add       goes into the cart, but answers 502
//	price-raised        costs 31,000 yen at the confirmation page
//	price-unreadable    shows no total there
//	other-address       shows another address there
//	other-payment       shows another payment method there
//	changed-page        has a redesigned confirmation page
//	card-refused        is clearly refused
//	3d-secure           is not ordered until a person passes 3-D Secure
//	dialog-after-press  is not ordered until a person answers a dialog in the page
//	script-dialog       opens the browser's own confirm box, if there is a browser
//	pay-later           is ordered unpaid, and a person must pay within three days
//	pay-after-order     is ordered unpaid, with a button that the worker can pay with
//	no-order-number     has no order number on its "done" page
//	hang-after-order    is ordered, and the shop never answers
//	502-after-order     is ordered, and the shop answers 502
//	reset-after-order   is ordered, and the connection is reset; a resend buys again
//	502-before-order    answers 502, and is not ordered
//
// # What was bought
//
// GET /_ledger lists every order that the shop took, oldest first, even if it is
// cancelled or not yet in the history. A double purchase shows as two orders. Each
// has order_number, total_yen, and the item_url and quantity of its first line.
// GET /_orders has them in full, with account, lines, time, state and payments.
//
// # Control routes
//
// Each is POST /_control/{name} with a JSON body. A mistake gets HTTP 400 and
// {"error": "…"}. No fault or delay applies to these routes, or to the ledger.
//
//	add-by-hand      leaves a line in the cart: code, and optional quantity and account
//	order-by-hand    orders the same, and answers order_number
//	pay-by-hand      pays for order_number
//	cancel           cancels order_number
//	change-total     sets the total_yen of order_number
//	pass-challenges  passes every waiting 3-D Secure page and dialog
//	expire-logins    ends every session, and keeps the carts
//	conditions       replaces the conditions below; {} ends them all
//
// The conditions hold for the whole shop:
//
//	throttle_percent     this share of requests gets a 429 and has no effect
//	retry_after_seconds  is the Retry-After of those answers
//	blocked              every page answers 403
//	sign_in_refused      every sign-in fails, a worker's own included
//	history_changed      the history has a design that no reader knows
//
// For example:
//
//	curl http://127.0.0.1:31110/_control/conditions -d '{"throttle_percent": 30}'
package main
