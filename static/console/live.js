// A sale as it happens.

import { pause, randomId } from "../client.js";
import { fill, h, redraw } from "../common/dom.js";
import { money, whole } from "../common/format.js";
import { admin } from "./api.js";
import { chart } from "./chart.js";
import { t } from "./messages.js";
import { readNumber } from "./reading.js";
import { asking, attempt, field, table, tile } from "./widgets.js";

/** @typedef {import("./api.js").Sale} Sale */

const MAX_SAMPLES = 600;
const COUNTS = /** @type {const} */ (["available", "pending", "held", "sold"]);

/** Kept while the operator looks at other tabs. @type {Map<string, Record<string, number>[]>} */
const histories = new Map();

/** @param {Sale} first @param {(sale: Sale) => void} onSample */
export function liveView(first, onSample) {
  const [tiles, charts, items] = [h("div", { class: "tiles" }), h("div", { class: "tiles wide" }), h("div")];
  const trouble = h("div", { role: "alert" });
  const view = h("div", { class: "stack" }, trouble, tiles, charts, items);
  /** @param {Sale} sale */
  const draw = (sale) => {
    const samples = remember(sale);
    const line = sale.line_counts && [
      tile("entrants", sale.line_counts.entrants),
      tile("admitted", sale.line_counts.admitted),
    ];
    fill(
      tiles,
      COUNTS.map((count) => tile(count, sale[count])),
      tile("orders", sale.orders),
      line,
    );
    const rates = ["orders_rate", "refusals_rate", "backlog"].map((name) => chart(name, samples, [name]));
    fill(charts, chart("stock", samples, ["available", "held", "sold"]), rates);
    redraw(items, sale.items, () => itemTable(sale));
    onSample(sale);
  };
  draw(first);
  (async () => {
    for (await pause(800); view.isConnected; await pause(800)) {
      await attempt(async () => draw(await admin("GET", `/sales/${first.id}`)), trouble);
    }
  })();
  return view;
}

/** @param {Sale} sale */
function remember({ id, now, available, held, sold, backlog, orders, outcomes }) {
  const refusals = Object.entries(outcomes).filter(([outcome]) => outcome !== "accepted" && outcome !== "replay");
  /** @type {Record<string, number>} */
  const sample = {
    at: Date.parse(now) / 1000,
    available,
    held,
    sold,
    backlog,
    orders,
    refusals: refusals.reduce((sum, [, count]) => sum + count, 0),
  };
  const earlier = histories.get(id) ?? [];
  const before = earlier.at(-1) ?? sample;
  for (const count of ["orders", "refusals"]) {
    sample[`${count}_rate`] = Math.max(0, (sample[count] - before[count]) / (sample.at - before.at || 1));
  }
  const samples = [...earlier.slice(1 - MAX_SAMPLES), sample];
  histories.set(id, samples);
  return samples;
}

/** @param {Sale} sale */
function itemTable(sale) {
  const rows = sale.items.map((item) => {
    const counts = [item.stock, ...COUNTS.map((count) => item[count])].map(whole);
    return [
      item.name,
      h("code", {}, item.sku),
      money(item.price, sale.currency),
      ...counts,
      restockButton(sale.id, item),
    ];
  });
  return table("items", ["item", "sku", "price", "stock", ...COUNTS, "actions"], rows);
}

/** One dialog has one key, so a repeat adds nothing twice. @param {string} id @param {Sale["items"][0]} item */
function restockButton(id, { sku }) {
  const units = h("input", { inputmode: "numeric", required: true });
  let key = "";
  const content = () => {
    key = randomId();
    return field(t("units_to_add"), units);
  };
  const restock = async () => admin("POST", `/sales/${id}/restock`, { sku, add: readNumber("add", units.value), key });
  return asking("restock", content, restock);
}
