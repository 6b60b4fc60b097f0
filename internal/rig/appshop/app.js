"use strict";

const cartHost = "/cart.step.rakuten.co.jp";
const root = document.getElementById("root");

function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat(Infinity));
  return element;
}

// Each view appears a moment late, as it does when an app fetches its code.
function show(...children) {
  root.replaceChildren();
  setTimeout(() => root.append(...children.flat(Infinity)), 30);
}

// A button ignores a click that no pointer made.
function button(label, action) {
  const element = h("button", {type: "button", "aria-label": label}, h("span", {}, label));
  let pressed = false;
  element.addEventListener("pointerdown", () => { pressed = true; });
  element.addEventListener("click", () => {
    if (pressed) action(element);
    pressed = false;
  });
  return element;
}

// A closed dialog stays in the page at zero size, with all of its text and buttons.
const closed = "width:0;height:0;overflow:hidden";
function dialog(...children) {
  const element = h("div", {role: "dialog", style: closed}, children);
  element.open = () => element.setAttribute("style", "position:fixed;inset:20%;background:white;border:solid");
  return element;
}

async function call(name, body, next) {
  const response = await fetch(`${cartHost}/api/${name}`, {method: "POST", body: JSON.stringify(body)});
  const answer = await response.json().catch(() => null);
  if (!answer) show(h("p", {}, "エラーが発生しました。"));
  else if (answer.goTo) location.assign(answer.goTo);
  else next(answer);
}

const figure = text => h("div", {class: "text--4b number-display--1xZ"}, text);
const row = (label, yen) => h("div", {}, h("div", {}, label), h("div", {}, figure(yen.toLocaleString("en-US")), h("span", {}, "円")));
const labelled = (label, value) => h("div", {}, label, document.createComment(""), "：", document.createComment(""), value);

function amounts({subtotal, shipping}) {
  return h("section", {},
    row("小計", subtotal), row("送料", shipping), row("支払い金額", subtotal + shipping),
    h("div", {}, h("div", {}, "お問い合わせ"), figure("0120-000-000")),
    h("p", {}, "※支払い金額が10,000円以上のとき、ポイントが2倍になります。"));
}

function itemView() {
  const item = JSON.parse(document.getElementById("item-page-app-data").textContent).newApi.itemInfoSku;
  const selectors = item.variantSelectors ?? [], options = item.customizationOptions ?? [];
  const picked = [];
  const pick = (axis, value) => element => {
    picked[axis] = value;
    for (const other of element.parentNode.querySelectorAll("button")) other.setAttribute("aria-pressed", other === element);
  };
  const controls = options.map(option => option.selections.length === 0
    ? h("input", {type: "text"})
    : h("select", {}, h("option", {value: ""}, "選択してください"),
      option.selections.map(s => h("option", {value: s.value}, s.displayValue))));
  const quantity = h("select", {}, [1, 2, 3, 4, 5].map(n => h("option", {}, String(n))));
  const incomplete = dialog("未選択の項目があります"), added = dialog("商品をかごに追加しました");

  function add() {
    const sku = item.inventoryType === "single" ? item : item.sku.find(s => (s.selectorValues ?? []).every((value, axis) => picked[axis] === value));
    if (!sku || options.some((option, i) => option.required && controls[i].value === "")) return incomplete.open();
    const chosen = options.flatMap((option, i) => controls[i].value === "" ? []
      : [[option.label, controls[i].selectedOptions?.[0].text ?? controls[i].value]]);
    const line = {code: item.manageNumber, variantId: sku.variantId, options: Object.fromEntries(chosen), quantity: Number(quantity.value)};
    call("add", line, added.open);
  }

  show(
    h("h1", {}, item.title),
    h("div", {irc: "SkuSelectionArea"}, selectors.map((selector, axis) =>
      h("div", {}, h("div", {}, selector.label), selector.values.map(v => button(v.value, pick(axis, v.value)))))),
    h("div", {irc: "OptionArea"}, options.map((option, i) => h("label", {}, h("span", {}, option.label), controls[i]))),
    h("div", {irc: "Quantity"}, "数量", quantity),
    h("div", {}, button("かごに追加", add)),
    h("div", {id: "AddToCartPurchaseButtonFixed", style: "position:fixed;bottom:0"}, button("かごに追加", add)),
    incomplete, added);
}

// The state in the page is a snapshot from its load: a removal changes only what is shown.
function cartView(state) {
  const lines = Object.values(state.shopItems).flatMap(shop => Object.values(shop.items));
  if (lines.length === 0) return show(h("p", {}, "買い物かごに商品がありません"));
  show(
    lines.map((line, index) => h("div", {},
      h("a", {href: line.itemUrl}, line.name), h("span", {}, `数量 ${line.quantity}`),
      button("削除する", () => call("remove", {index}, cartView)))),
    button("購入手続き", () => call("checkout", {}, bill => bill.askAddress ? addressView(bill) : confirmationView(bill))),
    dialog("かごを空にしますか", button("削除する", () => {}), button("購入手続き", () => {})));
}

const address = "東京都千代田区見本町1-2-3";

function addressView(bill) {
  history.pushState(null, "", `${cartHost}/address`);
  show(h("h1", {}, "お届け先の選択"), h("p", {}, address), button("次へ", () => confirmationView(bill)));
}

function confirmationView(bill) {
  history.pushState(null, "", `${cartHost}/order-confirmation`);
  const order = () => call("order", {}, completionView);
  const date = dialog("お届け日時を選択してください", button("この日時で注文する", order));
  show(
    h("ol", {}, ["買い物かご", "注文確認", "注文完了"].map(step => h("li", {}, step))),
    h("div", {}, h("div", {}, "お届け先"), h("div", {}, address)),
    h("div", {}, h("div", {}, "支払い方法"), h("div", {}, "クレジットカード 下4桁 0000")),
    amounts(bill),
    button("注文を確定する", bill.askDate ? date.open : order),
    date, dialog(row("支払い金額", 1), button("注文を確定する", () => {}), button("次へ", () => {})));
}

function completionView({orderNumber}) {
  history.pushState(null, "", `${cartHost}/completed`);
  show(h("h1", {}, "ご注文ありがとうございます"), labelled("注文番号", orderNumber));
}

function listView({orderListData}) {
  show(h("h1", {}, "購入履歴"), orderListData.orderList.map(order => h("p", {}, order.items.map(item => item.itemName).join("、"))));
}

function parcel(stage) {
  const done = "item-done--a1", current = "item-shipping-active--b2";
  const marks = {checking: [current, "", "", ""], shipped: [done, "item-active--c3"], delivered: [done, done, done, current]}[stage];
  return h("div", {class: "shipping-status--7e"}, h("ul", {}, marks.map((mark, i) =>
    h("li", {class: `item--3f ${mark}`}, h("div", {class: "title--8u"}, ["ショップ", "出荷", "配達店", "配達完了"][i])))));
}

function detailView(order) {
  show(labelled("注文番号", order.number), labelled("注文日時", order.when), order.parcels.map(parcel),
    amounts(order), h("button", {disabled: ""}, "キャンセル"));
}

({item: itemView, cart: cartView, list: listView, detail: detailView})[root.dataset.view](window.__INITIAL_STATE__);
