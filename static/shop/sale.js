// A sale's page.

import { fill, h, redraw } from "../common/dom.js";
import { when } from "../common/format.js";
import { ChoiceForm } from "./choice.js";
import { estimate, fairnessCheck, placeText } from "./line.js";
import { t } from "./messages.js";
import { orderCard } from "./orders.js";
import { picture, price, priceRange, stateBadge, stateOf, timer, total } from "./parts.js";
import { isSignedIn } from "./session.js";
import { Visit } from "./visit.js";

/** @typedef {import("../client.js").Sale} Sale */

/** @param {HTMLElement} main @param {string} id */
export function showSale(main, id) {
  const [art, heading, stock, about] = [
    h("div"),
    h("div", { class: "stack" }),
    h("div"),
    h("p", { class: "description" }),
  ];
  const [notice, place, check] = [h("div", { role: "alert" }), h("div", { class: "stack", role: "status" }), h("div")];
  const [line, more] = [h("div", { class: "card stack" }, place, check), h("div")];
  const orders = h("section", { class: "stack", "aria-label": t("orders"), "aria-live": "polite", tabindex: -1 });
  const visit = new Visit(id, draw);
  const form = new ChoiceForm((choice) => visit.proceed(choice), draw);
  const page = h(
    "div",
    { class: "sale" },
    art,
    h("div", { class: "stack" }, heading, stock, line, form.element, notice, orders, more, about),
  );
  // Wakes the button at the start, between two polls.
  setInterval(draw, 50);

  function draw() {
    const { sale, allowance, message, trouble } = visit;
    if (!sale) return redraw(main, trouble, () => trouble && h("h1", {}, trouble));
    redraw(main, "page", () => page);
    const [state, chosen] = [stateOf(sale), sale.items.find((item) => item.sku === form.sku)];
    const cost = chosen ? price(chosen.price, sale.currency) : priceRange(sale);
    redraw(art, [sale.image_url, sale.title], () => picture(sale));
    redraw(heading, [sale.title, state, cost], () => {
      document.title = sale.title;
      return [
        h("div", { role: "status" }, stateBadge(state)),
        h("h1", {}, sale.title),
        h("p", { class: "figure" }, cost),
      ];
    });
    redraw(stock, [state, sale.starts_at, sale.items, sale.per_buyer_limit], () => supply(sale, state));
    redraw(about, sale.description, () => sale.description);
    const words =
      message || trouble || (state === "all_held" && !visit.orders.length && !sale.line && t("problem.all_held"));
    redraw(notice, words, () => words && h("p", { class: message ? "notice bad" : "notice" }, words));
    drawLine(sale);
    redraw(orders, [visit.orders, sale.checkout_url], () =>
      visit.orders.map((order) => orderCard(sale, order, () => visit.cancel(order))),
    );

    // A second purchase takes a deliberate step, so that no stray click makes one.
    const hasBought = allowance < sale.per_buyer_limit;
    const hidesForm = (hasBought && !visit.wantsMore) || ["served", "missed"].includes(visit.place?.status ?? "");
    if (hidesForm && form.element.contains(document.activeElement)) orders.focus();
    form.element.hidden = hidesForm;
    form.update(sale, allowance, action(visit, sale, state));
    const offersMore = hidesForm && allowance > 0 && state === "open" && !sale.line;
    const onclick = () => {
      visit.wantsMore = true;
    };
    redraw(more, offersMore, () => offersMore && h("button", { type: "button", onclick }, t("buy_more")));
  }

  /** @param {Sale} sale */
  function drawLine(sale) {
    const own = visit.place;
    line.hidden = !own;
    if (!own) return fill(check);
    redraw(place, [own.status, own.secured, own.position, own.turn_ends_at, estimate(sale, own)], () =>
      placeText(sale, own),
    );
    return redraw(check, own.position, () => own.position !== null && fairnessCheck(sale, own));
  }
}

/** @param {Sale} sale @param {string} state */
function supply(sale, state) {
  const [left, stock] = [total(sale, "available"), total(sale, "stock")];
  const limit = h("span", {}, t("limit", sale.per_buyer_limit));
  if (state === "upcoming") {
    return h(
      "div",
      { class: "card" },
      timer(t("starts_in"), sale.starts_at),
      h("p", { class: "row spread soft" }, when(sale.starts_at), limit),
    );
  }
  if (state === "ended" || state === "recovering") return null;
  const label = t("left_of", left, stock);
  return [
    h("p", { class: "row spread soft" }, label, limit),
    h("progress", { value: left, max: stock || 1, "aria-label": label }),
  ];
}

/** What the button says and does. @param {Visit} visit @param {Sale} sale @param {string} state */
function action(visit, sale, state) {
  /** @param {string} key */
  const asleep = (key) => ({ label: t(key), isAwake: false, buys: false });
  if (visit.isBusy) return asleep("buying");
  if (state === "ended") return asleep("state.ended");
  if (!isSignedIn(sale.id)) return { label: t("sign_in"), isAwake: true, buys: false };
  if (sale.line && !visit.place)
    return { label: t(sale.line.closes_at_start ? "join_draw" : "join"), isAwake: true, buys: false };
  if (state !== "open") return asleep(`state.${state}`);
  return sale.line && visit.place?.status !== "your_turn"
    ? asleep("buy")
    : { label: t("buy"), isAwake: true, buys: true };
}
