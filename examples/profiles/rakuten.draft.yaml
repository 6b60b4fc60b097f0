# A DRAFT for Rakuten Ichiba. UNTRIED: no line of it has been run against the
# live site, and nobody who wrote it has seen a cart or a confirmation page there.
#
# The values below are labels that public descriptions of the site mention. What
# they do not mention is left empty, and the file does not load until you have
# filled in or deleted each empty key. Nothing loads it by default.
#
# Check the site's terms first: they may forbid automated buying. Then copy this
# file and follow docs/first-order.md. Every key is in docs/profiles.md.
version: 1
site: rakuten
base_url: https://cart.step.rakuten.co.jp
hosts:
  - item.rakuten.co.jp
  - order.my.rakuten.co.jp
  # Checkout may ask for the password again, which a person types on this host.
  - login.account.rakuten.com
  # A signed-in visit can pass through that host and this one, and come back.
  - member.id.rakuten.co.jp
  # Adding to the cart goes to one of these.
  - t.direct.step.rakuten.co.jp
  - t.basket.step.rakuten.co.jp

account:
  check_url: https://order.my.rakuten.co.jp/purchase-history/order-list

pages:
  signed_out:
    - url: '^https://grp01\.id\.rakuten\.co\.jp/'
    - url: '^https://login\.account\.rakuten\.com/'
  challenge:
    - url: '^https://login\.account\.rakuten\.com/session/upgrade'
    # When 3-D Secure appears, and how it looks, is unknown. Add a mark if you meet it.
  blocked:
    - text: 'Reference #'
    - {title: アクセスが集中しております, status: 403}

item:
  variant_param: variantId
  variant: '[irc="SkuSelectionArea"]'
  options: '[irc="OptionArea"]'
  quantity: '[irc="Quantity"]'
  add: {aria_label: かごに追加, within: '#AddToCartPurchaseButtonFixed'}
  incomplete:
    - text: 未選択の項目があります
    # The quantity is over the item's purchase limit.
    - text: 注文個数が購入可能数を超えております

cart:
  url: /cart
  state: __INITIAL_STATE__.shopItems.*.items.*
  item_url: {path: itemUrl}
  quantity: {path: quantity}
  price: {path: price}
  # The key of a line's variant id: {path: KEY}. Delete this if itemUrl has a
  # variantId, or if you buy no item that has variants.
  variant:
  # A line's options: state, name and value. Delete this if you buy no item that has options.
  options:
  # What an empty cart says: {text: WORDS}.
  empty:
  remove: {aria_label: 削除する}

checkout:
  steps:
    - click: {aria_label: 購入手続き}
    # An address step, which only some checkouts have.
    - click: {text: 次へ}
      optional: true
    # The confirmation page has ticked newsletter boxes. This would clear them:
    # - click: {text: すべての選択を解除}
    #   optional: true
    # Medicines add a consent page. It is for a person, so there is no step for it.
  # The page also has a phone number. Compare the rehearsal's total with the page.
  # Shipping is first priced here, and the site may apply a coupon by itself.
  total: {label: 支払い金額}
  # Where the page shows each, and words that it must hold: {label: LABEL, expect: WORDS}.
  address:
  payment_method:

submit:
  # It can open a dialog about the delivery date in place of ordering. That
  # dialog's markup is unknown, so the task then needs a person.
  button: {aria_label: 注文を確定する}
  # at_submit for a card; by_person for a convenience store or a bank transfer.
  payment:
  # Do not use 注文完了: the confirmation page shows those words too.
  done: {text: ご注文ありがとう}
  order_number: {pattern: '注文番号\D{0,10}(\d+-\d{8}-\d+)'}
  # The request that places the order is unknown, so `request` is not set. Without
  # it the browser cannot stop that request from being sent a second time.
