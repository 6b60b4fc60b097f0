# OpenCart 4.1.0.3 with its own theme, in English and dollars, paid on delivery.
# Change base_url and the default address, then rehearse.
version: 1
site: opencart
base_url: http://127.0.0.1:8080
currency: USD
time_zone: UTC

# An account page's URL has a token, and a request without it signs the account out.
# So those pages are reached by the links in the home page's footer.
account:
  login_url: /index.php?route=account/login&language=en-gb
  check_url: /index.php?route=common/home&language=en-gb
  steps:
    - click: {role: link, name: My Account, within: footer}
  signed_in: {element: "#account-account"}

pages:
  signed_out: {element: "#form-login"}

item:
  path: ^/index\.php$
  keep_params: [route, product_id]
  query: route=product%2Fproduct
  title: "#content h1"
  price: "#content h2 > .price-new"
  # The shop's owner chooses the words for an item that has run out.
  unavailable: [{text: "Availability: Out Of Stock"}, {text: "Availability: Pre-Order"}]
  options: "#form-product"
  option_label: '^(.*?) *\([+-].*\)$'
  quantity: "#input-quantity"
  add: "#button-cart"
  added: {element: "#alert .alert-success"}
  incomplete: {element: "#form-product .invalid-feedback.d-block"}

cart:
  url: /index.php?route=checkout/cart&language=en-gb
  rows: "#output-cart tbody tr"
  empty: {element: {css: "#shopping-cart p", contains: Your shopping cart is empty}}
  item_url: {css: td.text-wrap > a, attribute: href}
  title: td.text-wrap > a
  quantity: input[name=quantity]
  options:
    rows: td.text-wrap li
    name: {pattern: '^- ([^:]+):'}
    value: {pattern: '^[^:]+: (.*)$'}
    ignore: [Model, Reward Points]
    defaults: true
    cut_after: 20
    cut_mark: ..
  remove: a.btn-danger

checkout:
  # The shop makes a draft order when the checkout opens, and soon stops updating it. The button would
  # then confirm that draft, whatever the page shows. Only the "done" page makes the shop forget it.
  reset:
    url: /index.php?route=checkout/success&language=en-gb
  url: /index.php?route=checkout/checkout&language=en-gb
  values:
    # One of the account's saved addresses, as the checkout lists it.
    address: {default: "Test Buyer, 1 Warehouse Road, Portland, Oregon, United States", shown: "#input-shipping-address"}
  steps:
    - {choose: "#input-shipping-address", value: "{address}"}
    - click: "#button-shipping-methods"
    - {choose: "#form-shipping-method", value: flat.flat}
    - click: "#button-shipping-method"
    - click: "#button-payment-methods"
    - {choose: "#form-payment-method", value: cod.cod}
    - click: "#button-payment-method"
    - {choose: "#input-comment", value: "{reference}"}
  lines:
    rows: "#checkout-confirm tbody tr"
    item_url: {css: a, attribute: href}
    title: a
    quantity: {css: td:first-child, pattern: '^(\d+)x'}
  total: "#checkout-confirm tfoot tr:last-child td:last-child"
  address: {css: "#input-shipping-address", expect: "{address}"}
  payment_method: {css: "#input-payment-method", expect: Cash On Delivery}

submit:
  button: "#button-confirm"
  request: payment/cod\.confirm
  request_method: GET
  payment: on_delivery
  done: {url: route=checkout/success}

history:
  url: /index.php?route=common/home&language=en-gb
  steps:
    - click: {role: link, name: Order History, within: footer}
  rows: "#account-order tbody tr"
  empty: {text: You have not made any previous orders}
  next: {css: a.page-link, text: ">"}
  number: {css: td:nth-child(1), pattern: '#(\d+)'}
  stage: td:nth-child(3)
  total: td:nth-child(4)
  placed_at: {css: td:nth-child(5), format: DD/MM/YYYY}
  link: {css: a.btn-info, attribute: href}
  # A draft is listed as Voided.
  stages:
    Pending: ordered
    Processing: ordered
    Processed: ordered
    Shipped: shipped
    Complete: delivered
    Voided: cancelled
    Canceled: cancelled
    Denied: cancelled
    Expired: cancelled
    Failed: cancelled
  default_stage: ordered

# The state comes from the history: this page has only a log of states, in pages.
order:
  number: {css: .form-control, contains: Order ID, pattern: '(\d+)'}
  total: {css: "#content > .table-responsive tbody tr:last-child td:nth-child(3)"}
  note: {css: .form-control.mb-3, contains: Note}
  lines:
    rows: tr[id^=product-row-]
    item_url: {css: td:first-child > a, attribute: href}
    title: td:first-child > a
    quantity: td:nth-child(2)
    options:
      rows: li
      name: {pattern: '^- ([^:]+):'}
      value: {pattern: '^[^:]+: (.*)$'}
