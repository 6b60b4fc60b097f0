# Zen Cart 2.2.2 with its own theme, Responsive Classic. The shop is in English and dollars,
# ships at its flat rate to the account's address, and is paid on delivery.
# Change base_url, time_zone and the address, then rehearse.
version: 1
site: zencart
base_url: http://127.0.0.1:8080
currency: USD
time_zone: UTC

account:
  check_url: /index.php?main_page=account
  signed_in: {element: "#accountDefault"}

pages:
  signed_out: {url: main_page=(login|time_out)}
  # The shop takes a browser with no window for a crawler, and gives it no session.
  blocked: {url: main_page=cookie_usage}

# A task names each choice in `options`, as in {"Model": "Premium", "Memory": "8 mb"}.
item:
  path: ^/index\.php$
  keep_params: [main_page, products_id]
  query: ^main_page=product_info&products_id=\d+$
  title: "#productName"
  price: "#productPrices > :is(.productBasePrice, .productSpecialPrice, .productSalePrice)"
  stock: {css: "#productDetailsList", pattern: '(\d+) Units in Stock'}
  unavailable: {element: "#cartAdd .button_sold_out"}
  options: "#productAttributes"
  # A label may end in a surcharge and a weight, as in "Red ( +$0.10 ) (0.1 lbs)".
  option_label: '^(.*?)\s*\(.*\)$'
  quantity: "#cartAdd input[name=cart_quantity]"
  add: "#addToCartButton"
  added: {url: main_page=shopping_cart}

cart:
  url: /index.php?main_page=shopping_cart
  rows: "#cartContentsDisplay tr:not(.tableHeading)"
  # The link of an item with options has a digest of them after its id.
  item_url: {css: .cartProductDisplay > a, attribute: href, pattern: '^(.*products_id=\d+)'}
  title: .cartProdTitle
  quantity: .cartQuantity input
  price: .cartUnitDisplay
  options:
    rows: .cartAttribsList li
    name: {pattern: '^(.*?) - '}
    value: {pattern: '^.*? - (.*)$'}
    defaults: true
  empty: {element: "#cartEmptyText"}
  remove: .cartRemoveItemDisplay a

checkout:
  url: /index.php?main_page=checkout_shipping
  steps:
    - click: "#ship-flat-flat"
    - click: "#checkoutShipping .button_continue_checkout"
    - click: "#pmt-cod"
    - {choose: "#checkoutPayment textarea[name=comments]", value: "{reference}"}
    - click: "#paymentSubmit input"
  total: "#ottotal .totalBox"
  address: {css: "#checkoutShipto address", expect: 123 Any Avenue}
  payment_method: {css: "#checkoutConfirmDefaultPaymentTitle", expect: Cash on Delivery}
  lines:
    rows: "#cartContentsDisplay tr:not(.cartTableHeading)"
    title: {css: .cartProductDisplay, without: ul}
    quantity: .cartQuantity
    options:
      rows: .cartAttribsList li
      name: {pattern: '^(.*?):'}
      value: {pattern: '^.*?: (.*)$'}

submit:
  button: "#btn_submit"
  payment: on_delivery
  request: main_page=checkout_process
  done: {element: "#checkoutSuccessOrderNumber"}
  order_number: {css: "#checkoutSuccessOrderNumber", pattern: '(\d+)'}

# Orders show their day and no time. A page number past the end repeats a page.
history:
  url: /index.php?main_page=account_history
  next: {css: .navSplitPagesLinks a, contains: Next}
  rows: "#accountHistoryDefault > fieldset"
  empty: {element: "#noAcctHistoryDefault"}
  number: {css: legend, pattern: '(\d+)'}
  placed_at: {label: Order Date, format: "dddd DD MMMM, YYYY"}
  total: {label: Order Cost}
  stage: {css: .notice, pattern: 'Order Status: (.*)'}
  stages: {Pending: ordered, Processing: ordered, Delivered: delivered}
  default_stage: ordered

order:
  url: /index.php?main_page=account_history_info&order_id={number}
  # An unknown number leads back to the history.
  missing: {element: "#accountHistoryDefault"}
  number: {css: "#orderHistoryDetailedOrder", pattern: '#(\d+)'}
  placed_at: {css: "#accountHistInfo > div:first-child", pattern: 'Order Date: (.*)', format: "dddd DD MMMM, YYYY"}
  # Each amount comes before its label here.
  total: "#orderTotals > .amount:nth-last-of-type(2)"
  stage: "#myAccountOrdersStatus tr:last-child td:nth-child(2)"
  note: "#myAccountOrdersStatus tr:nth-child(2) td:nth-child(3)"
  lines:
    rows: "#orderHistoryHeading tr:not(.tableHeading)"
    item_url: {css: .accountProductDisplay > a, attribute: href}
    title: .accountProductDisplay > a
    quantity: .accountQuantityDisplay
    options:
      rows: .orderAttribsList li
      name: {pattern: '^(.*?) - '}
      value: {pattern: '^.*? - (.*)$'}
