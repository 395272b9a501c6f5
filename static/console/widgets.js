// The parts that the console's views are made of.

import { fill, h } from "../common/dom.js";
import { when, whole } from "../common/format.js";
import { admin, explain } from "./api.js";
import { t } from "./messages.js";

/** @typedef {import("../common/dom.js").Child} Child */

export const alerts = h("div", { role: "alert" });

/** Shows what goes wrong. @param {() => Promise<unknown>} work @param {HTMLElement} [where] */
export async function attempt(work, where = alerts) {
  try {
    await work();
    fill(where);
  } catch (problem) {
    fill(where, h("p", { class: "notice bad" }, explain(problem)));
  }
}

/** Takes no second click while it works. @param {string} key @param {() => Promise<unknown>} work */
export function action(key, work) {
  const onclick = async () => {
    if (button.ariaDisabled === "true") return;
    button.ariaDisabled = "true";
    await attempt(work);
    button.ariaDisabled = null;
  };
  const button = h("button", { type: "button", onclick }, t(key));
  return button;
}

/** @param {string} state */
export const badge = (state) => h("span", { class: `badge ${state}` }, t(state));
/** @param {string} time */
export const moment = (time) => h("time", { datetime: time }, when(time));
/** @param {string} key @param {number} count */
export const tile = (key, count) =>
  h("div", { class: "card" }, h("p", { class: "soft" }, t(key)), h("p", { class: "figure" }, whole(count)));
/** @param {string} label @param {HTMLElement} control */
export const field = (label, control) => h("label", { class: "field" }, label, control);

/** @param {string} key names the table @param {string[]} columns @param {(Child | Child[])[][]} rows */
export function table(key, columns, rows) {
  if (!rows.length) return h("p", { class: "card soft" }, t("nothing"));
  const head = h(
    "thead",
    {},
    h(
      "tr",
      {},
      columns.map((column) => h("th", { scope: "col" }, t(column))),
    ),
  );
  const body = h(
    "tbody",
    {},
    rows.map((cells) =>
      h(
        "tr",
        {},
        cells.map((cell) => h("td", {}, cell)),
      ),
    ),
  );
  return h(
    "div",
    { class: "card table", role: "region", "aria-label": t(key), tabindex: 0 },
    h("table", {}, head, body),
  );
}

/**
 * One of the API's lists, a page at a time.
 * @template Row
 * @param {string} key
 * @param {string} path with its query
 * @param {string[]} columns
 * @param {(row: Row, replace: (newer: Row) => void) => (Child | Child[])[]} cells
 */
export async function pagedTable(key, path, columns, cells) {
  const box = h("div", { class: "stack", tabindex: -1 });
  /** @type {Row[]} */
  const rows = [];
  let next = "";
  const draw = () => {
    /** @param {number} index */
    const replacer = (index) => (/** @type {Row} */ newer) => {
      rows[index] = newer;
      draw();
      box.focus({ preventScroll: true });
    };
    fill(
      box,
      table(
        key,
        columns,
        rows.map((row, index) => cells(row, replacer(index))),
      ),
      next && action("more", load),
    );
  };
  const load = async () => {
    const page = await admin("GET", `${path}&after=${next}`);
    rows.push(...page.data);
    next = page.next;
    draw();
  };
  await load();
  return box;
}

/**
 * Asks before doing. The dialog stays open to show a refusal.
 * @param {string} key
 * @param {Child} content
 * @param {() => Promise<unknown>} work
 */
function ask(key, content, work) {
  const [refusal, go] = [h("div", { role: "alert" }), h("button", { class: "primary" }, t(key))];
  /** @param {Event} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    go.disabled = true;
    await attempt(() => work().then(() => dialog.close()), refusal);
    go.disabled = false;
  };
  const buttons = h(
    "div",
    { class: "row" },
    h("button", { type: "button", onclick: () => dialog.close() }, t("back")),
    go,
  );
  const form = h("form", { class: "stack", onsubmit }, h("h2", {}, t(key)), content, refusal, buttons);
  const dialog = h("dialog", { class: "card", "aria-label": t(key), onclose: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
}

/** A button that opens `ask`. @param {string} key @param {() => Child} content @param {() => Promise<unknown>} work */
export const asking = (key, content, work) =>
  h("button", { type: "button", onclick: () => ask(key, content(), work) }, t(key));
