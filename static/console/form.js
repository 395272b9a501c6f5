// Creates or edits a sale. Each control is named as the API names its field, so a refusal finds its place.

import { Problem } from "../client.js";
import { fill, h } from "../common/dom.js";
import { decimal } from "../common/format.js";
import { explain } from "./api.js";
import { t } from "./messages.js";
import { LIMITS, localTime, readSettings } from "./reading.js";
import { create, update } from "./saving.js";
import { field } from "./widgets.js";

const HOUR_MS = 3_600_000;
const ITEM_FIELDS = ["sku", "name", "price", "stock"];

/** @returns {Record<string, any>} */
function blankSale() {
  const start = Math.ceil(Date.now() / HOUR_MS) * HOUR_MS;
  const [starts_at, ends_at] = [start, start + HOUR_MS].map((ms) => new Date(ms).toISOString());
  const terms = {
    per_buyer_limit: 1,
    hold_seconds: 900,
    grace_seconds: 60,
    limits: { repeat_seconds: 1, lapsed_holds: 3 },
  };
  return { currency: "USD", starts_at, ends_at, items: [{}], ...terms };
}

/** @param {string} name @param {unknown} value @param {Record<string, unknown>} [attributes] */
const input = (name, value, attributes = {}) =>
  h("div", {}, field(t(name), h("input", { name, value, ...attributes })));
/** @param {string} name @param {string[]} values @param {string} chosen */
const select = (name, values, chosen) =>
  h(
    "div",
    {},
    field(
      t(name),
      h(
        "select",
        { name },
        values.map((value) => h("option", { value, selected: value === chosen }, t(value))),
      ),
    ),
  );
/** @param {string} title @param {import("../common/dom.js").Child[]} fields @param {Node[]} rest */
const section = (title, fields, ...rest) =>
  h("section", { class: "card stack" }, h("h2", {}, title), h("div", { class: "tiles fields" }, fields), rest);

/** @param {import("./api.js").Sale} [sale] */
export function saleForm(sale) {
  /** @type {Record<string, any>} */
  const before = sale ?? blankSale();
  const { line, limits } = before;
  const zone = new Intl.DateTimeFormat().resolvedOptions().timeZone;
  const summary = h("div", { role: "alert" });
  const numeric = { inputmode: "decimal" };
  const form = h(
    "form",
    { class: "stack", novalidate: true },
    section(
      t("about"),
      [
        !sale && input("id", ""),
        input("title", before.title),
        select("access", ["public", "unlisted", "backend"], before.access),
      ],
      h(
        "div",
        { class: "tiles fields" },
        ["image_url", "checkout_url"].map((name) => input(name, before[name], { type: "url" })),
      ),
      h("div", {}, field(t("description"), h("textarea", { name: "description", rows: 3 }, before.description))),
    ),
    section(
      t("schedule", zone),
      ["starts_at", "ends_at"].map((name) => input(name, localTime(before[name]), { type: "datetime-local", step: 1 })),
    ),
    section(
      t("items"),
      [input("currency", before.currency, { maxlength: 3 }), h("div"), h("div"), h("div")],
      ...itemRows(before),
    ),
    section(t("terms"), [
      ...["per_buyer_limit", "hold_seconds", "grace_seconds"].map((name) => input(name, before[name], numeric)),
      select("line", ["no_line", "fair_line", "draw"], line && (line.closes_at_start ? "draw" : "fair_line")),
      input("line.turn_seconds", line?.turn_seconds ?? 60, numeric),
    ]),
    section(
      t("limits"),
      LIMITS.map((name) => input(`limits.${name}`, limits[name] || "", numeric)),
    ),
    summary,
    h("div", {}, h("button", { class: "primary" }, t("save"))),
  );
  const untouched = new FormData(form);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const data = new FormData(form);
    try {
      const id = await (sale
        ? update(sale, untouched, data)
        : create(String(data.get("id")), readSettings(data, before)));
      location.hash = `#/sales/${id}`;
    } catch (problem) {
      showProblem(form, summary, problem);
    }
  });
  return form;
}

/** @param {Record<string, any>} settings */
function itemRows({ items, currency }) {
  const rows = h("div", { class: "stack" });
  const renumber = () => {
    rows.querySelectorAll("input").forEach((control, index) => {
      control.name = `items[${Math.floor(index / ITEM_FIELDS.length)}].${ITEM_FIELDS[index % ITEM_FIELDS.length]}`;
    });
  };
  /** @param {Record<string, any>} item */
  const add = (item) => {
    /** @type {Record<string, unknown>} */
    const shown = { ...item, price: item.price === undefined ? "" : decimal(item.price, currency) };
    const onclick = () => {
      row.remove();
      renumber();
      adder.focus();
    };
    const fields = ITEM_FIELDS.map((name) => input(name, shown[name]));
    const row = h(
      "fieldset",
      { class: "tiles item", "aria-label": t("item") },
      fields,
      h("button", { type: "button", onclick }, t("remove")),
    );
    rows.append(row);
    renumber();
    return row;
  };
  const adder = h("button", { type: "button", onclick: () => add({}).querySelector("input")?.focus() }, t("add_item"));
  items.forEach(add);
  return [rows, h("div", {}, adder)];
}

/** @param {HTMLFormElement} form @param {HTMLElement} summary @param {unknown} problem */
function showProblem(form, summary, problem) {
  form.querySelector("#fault")?.remove();
  for (const name of ["aria-invalid", "aria-describedby"]) form.querySelector(`[${name}]`)?.removeAttribute(name);
  const [words, name] = [explain(problem), problem instanceof Problem ? (problem.field ?? "") : ""];
  const control = name && form.elements.namedItem(name);
  fill(summary, !control && h("p", { class: "notice bad" }, words));
  if (!(control instanceof HTMLElement)) return;
  control.ariaInvalid = "true";
  control.setAttribute("aria-describedby", "fault");
  control.parentElement?.after(h("p", { class: "error", id: "fault", role: "alert" }, words.replace(`${name}: `, "")));
  control.focus();
}
