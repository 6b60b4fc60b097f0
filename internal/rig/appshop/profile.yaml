# The profile of the JavaScript test shop. It is not a profile for Rakuten:
# much of what it names was invented for that shop.
version: 1
site: rakuten
base_url: http://127.0.0.1

account:
  check_url: /order.my.rakuten.co.jp/purchase-history/order-list

pages:
  signed_out: {url: '/login\.account\.rakuten\.com/'}
  challenge: {url: '/login\.account\.rakuten\.com/session/upgrade'}
  blocked: {text: 'Reference #'}

item:
  variant_param: variantId
  variant: '[irc="SkuSelectionArea"]'
  options: '[irc="OptionArea"]'
  quantity: '[irc="Quantity"]'
  add: {aria_label: かごに追加, within: '#AddToCartPurchaseButtonFixed'}
  added: {text: 商品をかごに追加しました}
  incomplete: {text: 未選択の項目があります}

cart:
  url: /cart.step.rakuten.co.jp/cart
  state: __INITIAL_STATE__.shopItems.*.items.*
  item_url: {path: itemUrl}
  quantity: {path: quantity}
  price: {path: price}
  variant: {path: sku}
  options:
    state: choices.*
    name: {path: name}
    value: {path: value}
  empty: {text: 買い物かごに商品がありません}
  remove: {aria_label: 削除する}

checkout:
  steps:
    - click: {aria_label: 購入手続き}
    - click: {text: 次へ}
      optional: true
  total: {label: 支払い金額}
  address: {label: お届け先, expect: 見本町1-2-3}
  payment_method: {label: 支払い方法, expect: クレジットカード}

submit:
  button: {aria_label: 注文を確定する}
  payment: at_submit
  done: {text: ご注文ありがとう}
  order_number: {pattern: '注文番号\D{0,10}(\d+-\d{8}-\d+)'}
  request: /api/order$
