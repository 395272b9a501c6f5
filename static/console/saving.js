// Saves a sale without undoing what another operator has saved.

import { Problem } from "../client.js";
import { admin, readSale } from "./api.js";
import { t } from "./messages.js";
import { readSettings, refuse } from "./reading.js";

/** @typedef {Record<string, any>} Settings */

/** A price means nothing without its currency. */
const PRICED = ["items", "currency"];

/** @param {string} typedId @param {Settings} settings */
export async function create(typedId, settings) {
  const id = typedId.trim().toLowerCase();
  if (!/^[a-z0-9-]{1,64}$/.test(id)) refuse("id", t("id_rule"));
  await admin("PUT", `/sales/${id}`, settings, { "if-none-match": "*" }).catch((problem) =>
    problem.code === "stale" ? refuse("id", t("id_taken")) : Promise.reject(problem),
  );
  return id;
}

/**
 * Sends only what was changed. If the sale has changed too, both stand unless they touch the same setting.
 * @param {Settings} opened the sale as the form was filled from it
 * @param {FormData} untouched
 * @param {FormData} typed
 */
export async function update(opened, untouched, typed) {
  const [before, after] = [untouched, typed].map((data) => /** @type {Settings} */ (readSettings(data, opened)));
  const mine = Object.keys(after).filter((name) => differ(before[name], after[name]));
  const patch = Object.fromEntries(mine.map((name) => [name, after[name]]));
  const relied = mine.some((name) => PRICED.includes(name)) ? [...new Set([...mine, ...PRICED])] : mine;
  for (let { etag } = opened; ; ) {
    try {
      return (await admin("PATCH", `/sales/${opened.id}`, patch, { "if-match": etag })).id;
    } catch (problem) {
      if (!(problem instanceof Problem && problem.code === "stale")) throw problem;
    }
    /** @type {Settings} */
    const now = await readSale(opened.id);
    const clashes = relied.filter((name) => differ(settingOf(opened, name), settingOf(now, name)));
    if (clashes.length) refuse("", t("changed_meanwhile", clashes.map((name) => t(name)).join(", ")));
    etag = now.etag;
  }
}

/** @param {unknown} one @param {unknown} other */
const differ = (one, other) => JSON.stringify(one) !== JSON.stringify(other);

/** Without the counts that orders move. @param {Settings} sale @param {string} name */
function settingOf(sale, name) {
  if (name !== "items") return sale[name];
  return sale.items.map((/** @type {Settings} */ item) => [item.sku, item.name, item.price, item.stock]);
}
