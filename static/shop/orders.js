// One of the buyer's orders.

import { h, webUrl } from "../common/dom.js";
import { t } from "./messages.js";
import { price, timer } from "./parts.js";

/**
 * @param {import("../client.js").Sale} sale
 * @param {import("../client.js").Order} order
 * @param {() => void} onCancel
 */
export function orderCard(sale, order, onCancel) {
  const name = sale.items.find((item) => item.sku === order.sku)?.name ?? order.sku;
  const payBy = order.status === "confirmed" && order.pay_by && deadline(sale, order.pay_by, order.expires_at);
  const checkout =
    order.status === "confirmed" &&
    order.amount > 0 &&
    webUrl(sale.checkout_url?.replaceAll("{sale}", sale.id).replaceAll("{order}", order.id));
  return h(
    "article",
    { class: "card stack" },
    h(
      "p",
      { class: "row spread" },
      h("strong", {}, `${name} × ${order.quantity} · ${price(order.amount, order.currency)}`),
      h("span", { class: `badge ${order.status}` }, t(`order.${order.status}`)),
    ),
    h("p", { class: "soft" }, t(`about.${order.status}`)),
    payBy && timer(t("pay_within"), payBy),
    checkout && h("a", { class: "button primary", href: checkout }, t("checkout")),
    payBy && h("button", { type: "button", onclick: () => confirm(t("cancel_sure")) && onCancel() }, t("cancel")),
  );
}

/**
 * An outage gives the buyer more time. The grace is for the shop's report, and is not shown.
 * @param {import("../client.js").Sale} sale
 * @param {string} payBy
 * @param {string | null} expiresAt
 */
function deadline(sale, payBy, expiresAt) {
  const deferredMs = Date.parse(expiresAt ?? payBy) - sale.grace_seconds * 1000;
  return new Date(Math.max(Date.parse(payBy), deferredMs)).toISOString();
}
