// Turns what was typed in the sale's form into settings.

import { Problem } from "../client.js";
import { decimal, digitsOf } from "../common/format.js";
import { t } from "./messages.js";
import { readFractional, readScaled } from "./numbers.js";

export const LIMITS = ["repeat_seconds", "lapsed_holds", "per_address_per_second", "per_second", "burst", "wait_ms"];
const FRACTIONAL = ["limits.repeat_seconds", "limits.per_address_per_second", "limits.per_second"];

/** @param {string} field @param {string} detail @returns {never} */
export function refuse(field, detail) {
  throw new Problem({ code: "invalid", field, detail }, 422);
}

/** @param {string} field @param {string} typed */
export function readNumber(field, typed) {
  const read = FRACTIONAL.includes(field) ? readFractional(typed) : readScaled(typed, 0);
  return typeof read === "number" ? read : refuse(field, t(`number.${read}`));
}

/** @param {string} field @param {string} typed @param {string} currency */
function readPrice(field, typed, currency) {
  const read = readScaled(typed, digitsOf(currency));
  return typeof read === "number" ? read : refuse(field, t(`price.${read}`, decimal(129_900, currency)));
}

/** As a datetime-local input takes it. @param {string | number} time */
export function localTime(time) {
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

/**
 * @param {FormData} data
 * @param {Record<string, any>} before the settings that the form was filled from
 */
export function readSettings(data, before) {
  /** @param {string} field */
  const text = (field) => String(data.get(field) ?? "").trim();
  /** @param {string} field */
  const number = (field) => readNumber(field, text(field));
  /** @param {string} field */
  const optionalNumber = (field) => (text(field) ? number(field) : null);
  /** @param {string} field */
  const time = (field) => {
    const [typed, ms] = [text(field).padEnd(19, ":00"), Date.parse(text(field))];
    // An hour that comes twice when clocks go back keeps the one that was meant, and one that is skipped is refused.
    if (before[field] && localTime(before[field]) === typed) return before[field];
    return Number.isNaN(ms) || localTime(ms) !== typed ? refuse(field, t("need_time")) : new Date(ms).toISOString();
  };

  const currency = text("currency").toUpperCase();
  const items = [];
  for (let index = 0; data.has(`items[${index}].sku`); index++) {
    const at = `items[${index}]`;
    const price = readPrice(`${at}.price`, text(`${at}.price`), currency);
    const sku = String(data.get(`${at}.sku`));
    const isKnown = before.items.some((/** @type {{sku: string}} */ item) => item.sku === sku);
    items.push({ sku: isKnown ? sku : sku.trim(), name: text(`${at}.name`), price, stock: number(`${at}.stock`) });
  }
  const limits = Object.fromEntries(LIMITS.map((name) => [name, optionalNumber(`limits.${name}`)]));
  return {
    ...Object.fromEntries(
      ["title", "description", "image_url", "checkout_url", "access"].map((field) => [field, text(field)]),
    ),
    currency,
    items,
    starts_at: time("starts_at"),
    ends_at: time("ends_at"),
    per_buyer_limit: number("per_buyer_limit"),
    hold_seconds: optionalNumber("hold_seconds"),
    grace_seconds: number("grace_seconds"),
    limits: { ...limits, repeat_seconds: limits.repeat_seconds ?? 0, wait_ms: limits.wait_ms ?? 0 },
    line:
      text("line") === "no_line"
        ? null
        : { turn_seconds: number("line.turn_seconds"), closes_at_start: text("line") === "draw" },
  };
}
