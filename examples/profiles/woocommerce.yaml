# WooCommerce 10.9.1 on WordPress 7.0.4, with the Twenty Twenty-Five theme and the block cart and
# checkout. The shop is in English and euros, and is paid on delivery.
# Change base_url, the currency and the default address, then rehearse.
version: 1
site: woocommerce
base_url: http://127.0.0.1:8080
currency: EUR
number_format: "1.234,56"
time_zone: UTC
loading: {element: .wc-block-components-skeleton__element}

account:
  check_url: /my-account/
  signed_in: {element: .woocommerce-MyAccount-content}

pages:
  signed_out: {element: form.woocommerce-form-login}

# A task names a variation in `options`, as in {"Color": "Blue", "Size": "L"}.
item:
  path: ^/product/[^/]+/$
  title: h1.wp-block-post-title
  price: .wp-block-column > .wp-block-woocommerce-product-price .amount:first-child
  unavailable: {element: p.out-of-stock}
  options: table.variations
  quantity: form.cart input[name=quantity]
  add: .single_add_to_cart_button
  added: {text: added to your cart}

cart:
  url: /cart/
  rows: .wc-block-cart-items__row
  empty: {element: .wc-block-cart__empty-cart__title}
  item_url: {css: a.wc-block-components-product-name, attribute: href}
  title: a.wc-block-components-product-name
  quantity: .wc-block-components-quantity-selector__input
  options:
    rows: .wc-block-components-product-details > span
    name: {css: .wc-block-components-product-details__name, pattern: '^(.*):$'}
    value: .wc-block-components-product-details__value
  remove: .wc-block-cart-item__remove-link

checkout:
  url: /checkout/
  values:
    first_name: {default: Test, shown: "#shipping-first_name"}
    last_name: {default: Buyer, shown: "#shipping-last_name"}
    street: {default: Lagerweg 1, shown: "#shipping-address_1"}
    postcode: {default: "10115", shown: "#shipping-postcode"}
    city: {default: Berlin, shown: "#shipping-city"}
    state: {default: Berlin, shown: "#shipping-state"}
    country: {default: Germany, shown: "#shipping-country"}
    shipping: {default: Standard, shown: "#shipping-option label:has(:checked) .wc-block-components-radio-control__label"}
  steps:
    # The address of the last order is folded away.
    - {click: {role: button, name: Edit shipping address}, optional: true}
    - {choose: "#shipping-country", value: "{country}"}
    - {choose: "#shipping-first_name", value: "{first_name}"}
    - {choose: "#shipping-last_name", value: "{last_name}"}
    - {choose: "#shipping-address_1", value: "{street}"}
    - {choose: "#shipping-postcode", value: "{postcode}"}
    - {choose: "#shipping-city", value: "{city}"}
    - {choose: "#shipping-state", value: "{state}"}
    - click: {text: "{shipping}", within: "#shipping-option"}
    - {choose: "#payment-method", value: Cash on delivery}
    - {choose: "#order-notes input[type=checkbox]", value: "yes"}
    - {choose: "#order-notes textarea", value: "{reference}"}
  lines:
    rows: .wc-block-components-order-summary-item
    title: .wc-block-components-product-name
    quantity: .wc-block-components-order-summary-item__quantity > [aria-hidden]
    options:
      rows: .wc-block-components-product-details > span
      name: {css: .wc-block-components-product-details__name, pattern: '^(.*):$'}
      value: .wc-block-components-product-details__value
  total: .wc-block-components-totals-footer-item .wc-block-components-totals-item__value
  address: {css: "#shipping-address_1", expect: "{street}"}
  payment_method: {css: "#payment-method label:has(:checked)", expect: Cash on delivery}

submit:
  button: .wc-block-components-checkout-place-order-button
  # The same path, with __experimental_calc_totals first in its query, only works out the total.
  request: /wc/store/v1/checkout(\?_locale=\w+)?$
  payment: on_delivery
  done: {url: /order-received/}
  order_number: {label: "Order #"}

history:
  url: /my-account/orders/
  next: a.woocommerce-button--next
  rows: .woocommerce-orders-table__row
  empty: {text: No order has been made yet}
  number: {css: .woocommerce-orders-table__cell-order-number, pattern: '#(\d+)'}
  placed_at: {css: time, attribute: datetime}
  total: .woocommerce-orders-table__cell-order-total .amount
  stage: .woocommerce-orders-table__cell-order-status
  stages:
    Pending payment: awaiting_payment
    On hold: awaiting_payment
    Processing: ordered
    Completed: shipped
    Cancelled: cancelled
    Failed: cancelled
    Draft: cancelled
  default_stage: ordered

order:
  url: /my-account/view-order/{number}/
  missing: {text: Invalid order}
  number: mark.order-number
  stage: mark.order-status
  total: {label: Total, within: .order_details tfoot}
  note: {label: Note, within: .order_details tfoot}
  lines:
    rows: tr.order_item
    item_url: {css: .product-name > a, attribute: href}
    title: .product-name > a
    quantity: {css: .product-quantity, pattern: '(\d+)'}
