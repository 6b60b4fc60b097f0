# The demo shop: go run ./examples/demoshop
# docs/profiles.md explains every key.
version: 1
site: demo
base_url: http://127.0.0.1:31110

account:
  login_url: /login
  check_url: /account
  signed_in: {element: "#signed-in"}

pages:
  signed_out: {element: "form#login"}
  blocked: {element: "#blocked"}
  challenge: {element: "#three-d-secure"}

item:
  path: ^/item/[^/]+/$
  variant_param: variant
  title: "#item-title"
  unavailable: {element: "#sold-out"}
  variant: "#variants"
  options: "form#add"
  quantity: "#quantity"
  add: "#add-to-cart"
  added: {element: "#cart"}
  incomplete: {element: "#not-added"}

cart:
  url: /cart
  rows: "#cart tr.line"
  empty: {element: "#cart-empty"}
  item_url: {css: a.title, attribute: href}
  title: a.title
  variant: .variant
  quantity: .quantity
  price: .price
  options:
    rows: .option
    name: .option-name
    value: .option-value
  remove: button.remove

checkout:
  steps:
    - click: "#checkout"
    - click: "#skip-offer"
      optional: true
  total: {label: Total}
  address: {css: "#address", expect: "1-1 Example Street"}
  payment_method: {css: "#payment-method", expect: "Card ending 4242"}

submit:
  button: "#place-order"
  request: /checkout/place$
  payment: at_submit
  done: {element: "#order-complete"}
  order_number: "#order-number"
  unpaid: {element: .pay-deadline}
  pay_deadline: {css: .pay-deadline, attribute: datetime}
  refused: {element: "#order-refused"}

history:
  url: /orders?page={page}
  rows: "#history .order"
  empty: {element: "#no-orders"}
  last: {element: "#history-end"}
  number: .order-number
  placed_at: {css: .placed-at, attribute: datetime}
  total: .total
  pay_deadline: {css: .pay-deadline, attribute: datetime}
  stage: .state
  stages:
    Awaiting payment: awaiting_payment
    Paid: paid
    Shipped: shipped
    Delivered: delivered
    Cancelled: cancelled
  lines:
    rows: tr.line
    item_url: {css: a.title, attribute: href}
    title: a.title
    variant: .variant
    quantity: .quantity
    price: .price

order:
  url: /orders/{number}
  rows: "#order-detail .order"
  missing: {element: "#order-not-found"}
  number: .order-number
  placed_at: {css: .placed-at, attribute: datetime}
  total: .total
  pay_deadline: {css: .pay-deadline, attribute: datetime}
  stage: .state
  stages:
    Awaiting payment: awaiting_payment
    Paid: paid
    Shipped: shipped
    Delivered: delivered
    Cancelled: cancelled
  lines:
    rows: tr.line
    item_url: {css: a.title, attribute: href}
    title: a.title
    variant: .variant
    quantity: .quantity
    price: .price
