// A sale's orders and refunds.

import { fill, h } from "../common/dom.js";
import { money } from "../common/format.js";
import { admin, download } from "./api.js";
import { t } from "./messages.js";
import { readNumber } from "./reading.js";
import { action, asking, attempt, badge, field, moment, pagedTable, table } from "./widgets.js";

/** @typedef {import("../client.js").Order} Order */

const COLUMNS = ["order", "buyer", "item", "amount", "state", "time", "actions"];
const STATUSES = ["confirmed", "paid", "expired", "cancelled", "rejected"];

/** @param {import("./api.js").Sale} sale */
export async function ordersView({ id }) {
  const [results, words] = [h("div"), h("input", { type: "search" })];
  const status = h(
    "select",
    {},
    h("option", { value: "" }, t("any_status")),
    STATUSES.map((value) => h("option", { value }, t(value))),
  );
  const query = () =>
    new URLSearchParams(
      Object.entries({ buyer: words.value.trim(), status: status.value }).filter(([, value]) => value),
    );
  const search = async () => {
    // A buyer's id may look like an order's, so a miss falls through to the buyer.
    const typed = words.value.trim().toLowerCase();
    const order =
      /^[0-9a-f]{32}$/.test(typed) && (await admin("GET", `/sales/${id}/orders/${typed}`).catch(() => null));
    const path = `/sales/${id}/orders?reverse=true&${query()}`;
    fill(
      results,
      order ? table("orders", COLUMNS, [cells(order, search)]) : await pagedTable("orders", path, COLUMNS, cells),
    );
  };
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    attempt(search);
  };
  const exporter = action("export", () => download(`/sales/${id}/orders?format=csv&${query()}`, `${id}-orders.csv`));
  const buttons = h("div", { class: "row" }, h("button", {}, t("search")), exporter);
  await search();
  return h(
    "div",
    { class: "stack" },
    h("form", { class: "row search", onsubmit }, field(t("search_hint"), words), field(t("state"), status), buttons),
    results,
  );
}

/** @param {Order} order @param {(newer: Order) => void} replace */
function cells(order, replace) {
  const [path, payment] = [`/sales/${order.sale}/orders/${order.id}`, h("input", { required: true })];
  const pay = async () => replace(await admin("POST", `${path}/pay`, { payment_id: payment.value.trim() }));
  const cancel = async () => replace(await admin("POST", `${path}/cancel`));
  const minutes = h("input", { inputmode: "numeric", required: true });
  const extend = async () => {
    const from = Math.max(Date.now(), Date.parse(order.pay_by ?? ""));
    const payBy = new Date(from + 60_000 * readNumber("pay_by", minutes.value));
    replace(await admin("POST", `${path}/extend`, { pay_by: payBy.toJSON() }));
  };
  const isUnpaid =
    order.status === "confirmed" || (order.status === "expired" && order.reason !== "cancelled_by_operator");
  const actions = h(
    "div",
    { class: "row" },
    isUnpaid && order.amount > 0 && asking("pay", () => field(t("payment_id"), payment), pay),
    isUnpaid && order.pay_by && asking("extend", () => field(t("more_minutes"), minutes), extend),
    ["confirmed", "paid"].includes(order.status) && asking("cancel", () => h("p", {}, t("cancel_sure")), cancel),
  );
  const id = h("code", { title: order.id }, order.id.slice(0, 8));
  return [
    id,
    order.buyer,
    `${order.sku} × ${order.quantity}`,
    money(order.amount, order.currency),
    badge(order.status),
    moment(order.created_at),
    actions,
  ];
}

/** @param {import("./api.js").Sale} sale */
export function refundsView({ id }) {
  /** @param {Record<string, any>} refund @param {(newer: any) => void} replace */
  const cells = (refund, replace) => [
    h("code", {}, refund.payment_id),
    h("code", {}, refund.order),
    money(refund.amount, refund.currency),
    t(refund.reason),
    badge(refund.status),
    refund.status === "due" &&
      action("mark_refunded", async () => replace(await admin("POST", `/sales/${id}/refunds/${refund.id}/done`))),
  ];
  return pagedTable(
    "refunds",
    `/sales/${id}/refunds?status=due`,
    ["payment_id", "order", "amount", "reason", "state", "actions"],
    cells,
  );
}
