# EverShop 2.2.1 with its own theme, in dollars, paid on delivery. .ci/real-shop buys with this file.
# Change base_url and the default address, then rehearse.
version: 1
site: evershop
base_url: http://127.0.0.1:3000
currency: USD
time_zone: UTC

account:
  login_url: /account/login
  check_url: /account
  signed_in: {element: .account-header}

pages:
  signed_out: {element: "#loginForm"}

# Each variant is an item of its own, and its URL cannot be learned from the page where it is
# chosen. So items are known by their SKU. A task names a variant in `options`, as in {"Color": "Black"}.
item:
  title: h1.product__single__name
  sku: {label: SKU, within: .product__single__attributes}
  price: .product__single__price
  unavailable: {element: {role: button, name: Sold out}}
  options: .variant__container
  quantity: "#field-qty"
  add: {role: button, name: Add to cart, within: "#productForm"}
  added: {element: .minicart__items__container}

cart:
  url: /cart
  rows: .cart__item
  empty: {element: .empty-shopping-cart}
  title: a.font-medium
  sku: {css: a.font-medium + div, pattern: '^SKU (.+)$'}
  quantity: span.w-8
  options:
    rows: a.font-medium + div ~ div
    name: {pattern: '^([^:]+):'}
    value: {pattern: '^[^:]+: *(.*)$'}
  remove: {role: button, name: Remove}

checkout:
  url: /checkout
  values:
    name: {default: Test Buyer, shown: '[name="shippingAddress.full_name"]'}
    phone: {default: 555 0100, shown: '[name="shippingAddress.telephone"]'}
    street: {default: 1 Warehouse Road, shown: '[name="shippingAddress.address_1"]'}
    street_2: {default: "", shown: '[name="shippingAddress.address_2"]'}
    city: {default: Portland, shown: '[name="shippingAddress.city"]'}
    country: {default: United States, shown: '[id="field-shippingAddress.country"]'}
    state: {default: Oregon, shown: '[id="field-shippingAddress.province"]'}
    postcode: {default: "97201", shown: '[name="shippingAddress.postcode"]'}
    shipping: {default: Standard, shown: {css: .summary-row > span, pattern: '^Shipping \((.*)\)$'}}
    coupon:
      shown: {css: .cart__total__summary span, contains: Discount(, pattern: '\((.*)\)'}
      rejected: {text: Invalid coupon}
  steps:
    # The shop keeps a coupon on the cart, even when the cart is emptied.
    - {click: .cart__total__summary a.text-destructive, optional: true}
    - {choose: '[name="shippingAddress.full_name"]', value: "{name}"}
    - {choose: '[name="shippingAddress.telephone"]', value: "{phone}"}
    - {choose: '[name="shippingAddress.address_1"]', value: "{street}"}
    - {choose: '[name="shippingAddress.address_2"]', value: "{street_2}"}
    - {choose: '[name="shippingAddress.city"]', value: "{city}"}
    - {choose: '[name="shippingAddress.postcode"]', value: "{postcode}"}
    - click: '[id="field-shippingAddress.country"]'
    - click: {role: option, name: "{country}"}
    - click: '[id="field-shippingAddress.province"]'
    - click: {role: option, name: "{state}"}
    - click: {text: "{shipping}", within: .shipping-methods-list}
    - click: "#payment-method-cod-label"
    - {choose: "#field-coupon", value: "{coupon}", if: coupon}
    - {click: .coupon-form button, if: coupon}
    - {choose: .checkout-shipping-note textarea, value: "{reference}"}
  lines:
    rows: .item__summary__list > li
    title: .min-w-0 > .font-medium
    quantity: span.absolute
    options:
      rows: .min-w-0 > div > div
      name: span:first-child
      value: span:last-child
  total: .grand-total > div:last-child
  address: {css: '[name="shippingAddress.address_1"]', expect: "{street}"}
  payment_method: {css: ".payment-methods-list label:has([aria-checked=true])", expect: Cash on delivery}

submit:
  button: {role: button, name: Place Order}
  request: /api/carts/[^/]+/checkout$
  payment: on_delivery
  done: {url: /checkout/success/}
  order_number: {css: h1 + p, pattern: 'Order #(\d+)'}

# The pages show little, so orders are read from their data. Each build names its keys anew.
history:
  url: /account/orders
  paging: none
  sort: unsorted
  state: eContext.graphqlResponse.$any.orders.*
  number: {path: orderNumber}
  id: {path: uuid}
  placed_at: {path: createdAt.value, format: epoch_ms}
  total: {path: grandTotal.text}
  note: {path: shippingNote}
  stage: [{path: status.code}, {path: shipmentStatus.code}]
  stages:
    new: ordered
    processing: ordered
    processing shipped: shipped
    processing delivered: delivered
    completed: delivered
    canceled: cancelled
  default_stage: ordered
  lines:
    state: items.*
    sku: {path: productSku}
    title: {path: productName}
    quantity: {path: qty}

order:
  url: /account/orders/{id}
  missing: {text: Order not found}
  state: eContext.graphqlResponse.$any
  number: {path: orderNumber}
  total: {path: grandTotal.text}
  stage: [{path: status.code}, {path: shipmentStatus.code}]
  lines:
    state: items.*
    sku: {path: productSku}
    title: {path: productName}
    quantity: {path: qty}
  shipments:
    state: shipments.*
    carrier: {path: carrierName}
    tracking_number: {path: trackingNumber}
