# CubeCart 6.5.6 with its own skin, Foundation, in English and dollars. It ships by the Flat Rate
# module to the account's default address, and is paid by invoice through Print Order Form.
# Change base_url, time_zone, the address and the payment method's name, then rehearse.
version: 1
site: cubecart
base_url: http://127.0.0.1:8080
currency: USD
time_zone: UTC

account:
  check_url: /index.php?_a=account
  signed_in: {element: {role: heading, name: Your Account}}

pages:
  signed_out: {element: "#login_form"}

# A task names each choice in `options`, as in {"Size": "Large", "Colour": "Blue"}.
item:
  path: ^/[^/.]+/[^.]+$
  title: "#main_content h1"
  price: "#ptp"
  unavailable: {text: This product is currently out of stock}
  options: form.add_to_basket .thinpad-left
  # A label may end in a surcharge, as in "Large +$2.50".
  option_label: '^(.*?) [+-]\$[\d,.]+$'
  quantity: "#main_content input[name=quantity]"
  add: {role: button, name: Add to Basket, within: "#main_content"}
  added: {element: "#basket-detail"}
  incomplete: {element: "form.add_to_basket .error"}

# For a signed-in account, the cart and the confirmation page are one page.
cart:
  url: /index.php?_a=basket
  rows: "#content_checkout_medium_up tbody tr"
  item_url: {css: td:nth-child(3) > a, attribute: href}
  title: td:nth-child(3) > a
  price: td:nth-child(4)
  quantity: input.quantity
  options:
    rows: .item_options li
    name: strong
    value: {pattern: '^.*?: (.*?)(?: \([+-]\$[\d,.]+\))?$'}
    cut_after: 37
    cut_mark: …
  empty: {text: Your basket is empty}
  remove: a[href*=remove-item]

checkout:
  url: /index.php?_a=confirm
  # A change of address or shipping, or a coupon, sends the order button's own form, which the
  # browser stops. So a task can choose none of them.
  steps:
    - click: "#Print_Order_Form"
    - {choose: "#delivery_comments", value: "{reference}"}
  total: {label: Grand Total, within: "#content_checkout_medium_up"}
  address: {css: "select[name=delivery_address]", expect: "Warehouse (PORTLAND, 97201)"}
  payment_method: {css: "#payment_method input:checked + label", expect: Pay by invoice}
  lines:
    rows: "#content_checkout_medium_up tbody tr"
    item_url: {css: td:nth-child(3) > a, attribute: href}
    title: td:nth-child(3) > a
    quantity: input.quantity
    options:
      rows: .item_options li
      name: strong
      value: {pattern: '^.*?: (.*?)(?: \([+-]\$[\d,.]+\))?$'}

submit:
  button: "#checkout_proceed"
  payment: by_invoice
  # The form only leads to this page, and loading it places the order.
  request: _a=gateway
  request_method: GET
  done: {url: module=Print_Order_Form}
  order_number: {label: Order ID}

# Do not use `next`: the shop often leaves its pager out although there are more pages.
history:
  url: /index.php?_a=vieworder&page={page}
  rows: "#main_content tbody tr"
  empty: {text: No orders have been made}
  number: td:first-child a
  placed_at: {css: td:first-child, without: a, format: ["D MMM YYYY, HH:mm", "Today, HH:mm", "Yesterday, HH:mm"]}
  total: td:nth-child(2)
  stage: td:nth-child(3)
  stages:
    Pending: ordered
    Processing: ordered
    Order Complete: shipped
    Declined: cancelled
    Failed Fraud Review: cancelled
    Cancelled: cancelled

order:
  url: /index.php?_a=vieworder&cart_order_id={number}
  # An unknown number leads back to the history.
  missing: {element: {role: heading, name: Order History}}
  # The heading leaves the number out.
  number: {css: "a[href*='_a=receipt']", attribute: href, pattern: 'cart_order_id=([\d-]+)'}
  placed_at: {label: Order Date, format: "D MMM YYYY, HH:mm"}
  total: {label: Grand Total}
  stage: .order_status span
  note: "#main_content > h3 + p"
  # A line's options run together here, so they are not read.
  lines:
    rows: "#main_content tbody tr"
    title: {css: td:first-child, without: small, pattern: '^(.*) \([^()]*\)$'}
    price: td:nth-child(2)
    quantity: td:nth-child(3)
