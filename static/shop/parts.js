// What the list and the sale's page both show.

import { h, webUrl } from "../common/dom.js";
import { countdown, money } from "../common/format.js";
import { t } from "./messages.js";
import { shop } from "./session.js";

/** @typedef {import("../client.js").Sale} Sale */

/** The clock moves a sale on between two polls. @param {Sale} sale */
export function stateOf(sale) {
  if (shop.now() >= Date.parse(sale.ends_at)) return "ended";
  return sale.state === "upcoming" && shop.now() >= Date.parse(sale.starts_at) ? "open" : sale.state;
}

/** @param {string} state */
export const stateBadge = (state) => h("span", { class: `badge ${state}` }, t(`state.${state}`));

/** @param {Sale} sale */
export function picture(sale) {
  const src = webUrl(sale.image_url);
  return src
    ? h("img", { class: "picture", src, alt: "" })
    : h("div", { class: "picture", "aria-hidden": "true" }, [...sale.title.trim()][0]);
}

/** @param {number} minor @param {string} currency */
export const price = (minor, currency) => (minor ? money(minor, currency) : t("free"));

/** @param {Sale} sale */
export function priceRange({ items, currency }) {
  const lowest = Math.min(...items.map((item) => item.price));
  return items.every((item) => item.price === lowest) ? price(lowest, currency) : t("from", money(lowest, currency));
}

/** @param {Sale} sale @param {"available" | "stock"} count */
export const total = (sale, count) => sale.items.reduce((sum, item) => sum + item[count], 0);

/** Counts down by the server's clock. @param {string} label @param {string} time */
export function timer(label, time) {
  const face = h(
    "span",
    { class: "figure", role: "timer", "data-until": time },
    countdown(Date.parse(time) - shop.now()),
  );
  return h("p", { class: "row spread" }, h("span", { class: "soft" }, label), face);
}

setInterval(() => {
  for (const face of document.querySelectorAll("[data-until]")) {
    face.textContent = countdown(Date.parse(face.getAttribute("data-until") ?? "") - shop.now());
  }
}, 200);
