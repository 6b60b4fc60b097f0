// Package browser buys in a real Chrome, Chromium or Edge, by the steps that a
// site [Profile] gives. [Site.Shop] is a [trading.Shop], and each of its purchases
// is a [trading.AttendedPurchase]. A [Site] is also the older [trading.Site], for
// one item to an order and for yen.
//
// It promises:
//
//   - The browser is driven over a pipe and opens no port.
//   - A locator finds exactly one visible element, or the step stops.
//   - The page itself holds the submit button locked. Only Submit and HandOver
//     unlock it, for one press, and only while the total, the lines, the address,
//     the payment method and the task's checkout values still read as they did.
//   - No window goes to a host that is not allowed, and the text of an intent
//     reaches the page as a value, never as script or selector.
//   - A profile places no order until [Site.RehearseShop] has passed with it.
//
// It cannot know that some other button, such as "buy now" on an item page,
// places an order too, unless the profile names the order's request. It keeps the
// browser from resending a request as far as it can, and the worker still counts
// the orders afterwards. It never hides that the browser is automated, holds no
// password, and leaves every challenge to a person.
package browser
