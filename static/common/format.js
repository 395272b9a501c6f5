// Money, times and durations.

import { locale } from "./language.js";

/** ISO 4217's minor units where they are not two. Browsers know only how many digits are usually shown. */
const CURRENCIES_BY_DIGITS = [
  "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF",
  "",
  "",
  "BHD IQD JOD KWD LYD OMR TND",
  "CLF UYW",
];

/** @param {string} currency */
export function digitsOf(currency) {
  const digits = CURRENCIES_BY_DIGITS.findIndex((codes) => currency && codes.split(" ").includes(currency));
  return digits < 0 ? 2 : digits;
}

/** 59900 gives "599.00", with no rounding at any size. @param {number} minor @param {string} currency */
export function decimal(minor, currency) {
  const digits = digitsOf(currency);
  const text = String(minor).padStart(digits + 1, "0");
  return digits ? `${text.slice(0, -digits)}.${text.slice(-digits)}` : text;
}

/** @param {number} minor @param {string} currency */
export function money(minor, currency) {
  const digits = digitsOf(currency);
  const format = new Intl.NumberFormat(locale, {
    style: "currency",
    currency,
    minimumFractionDigits: digits,
    maximumFractionDigits: digits,
  });
  return format.format(/** @type {Intl.StringNumericLiteral} */ (decimal(minor, currency)));
}

/** @param {number} count */
export const whole = (count) => Math.round(count).toLocaleString(locale);

/** @param {string} time */
export const when = (time) => new Date(time).toLocaleString(locale, { dateStyle: "medium", timeStyle: "short" });

/** Such as "2 days 03:15:09" or "14:59". @param {number} ms */
export function countdown(ms) {
  const seconds = Math.max(0, Math.ceil(ms / 1000));
  const days = Math.floor(seconds / 86_400);
  const clock = new Date(seconds * 1000).toISOString().slice(seconds < 3600 ? 14 : 11, 19);
  return days ? `${days.toLocaleString(locale, { style: "unit", unit: "day", unitDisplay: "long" })} ${clock}` : clock;
}
