// The list of sales.

import { fill, h, redraw } from "../common/dom.js";
import { when } from "../common/format.js";
import { t } from "./messages.js";
import { picture, priceRange, stateBadge, stateOf } from "./parts.js";
import { poll } from "./polling.js";
import { shop } from "./session.js";

const STATES_IN_ORDER = ["open", "upcoming", "all_held", "paused", "recovering", "sold_out", "ended"];

/** @param {HTMLElement} main */
export function showList(main) {
  const [notice, list] = [h("div", { role: "status" }), h("div")];
  document.title = t("sales");
  fill(main, h("div", { class: "stack" }, h("h1", {}, t("sales")), notice, list));
  const refresh = async () => {
    const sales = (await shop.sales()).map((sale) => ({ ...sale, now: "", state: stateOf(sale) }));
    sales.sort((one, other) => STATES_IN_ORDER.indexOf(one.state) - STATES_IN_ORDER.indexOf(other.state));
    fill(notice);
    const facts = sales.map((sale) => [sale.id, sale.title, sale.state, sale.starts_at, priceRange(sale)]);
    redraw(list, facts, () =>
      sales.length ? h("ul", { class: "sales" }, sales.map(card)) : h("p", { class: "notice" }, t("no_sales")),
    );
    return 10_000;
  };
  poll(refresh, () => fill(notice, h("p", { class: "notice" }, t("reconnecting"))));
}

/** @param {import("../client.js").Sale} sale */
function card(sale) {
  const start = sale.state === "upcoming" && h("span", { class: "soft" }, when(sale.starts_at));
  const facts = h("p", { class: "row" }, priceRange(sale), stateBadge(sale.state), start);
  return h(
    "li",
    {},
    h("a", { class: "stack", href: `/sales/${sale.id}` }, picture(sale), h("h2", {}, sale.title), facts),
  );
}
