// Reads numbers as people type them. What could mean two things is refused, and never guessed.

/** @typedef {"not_a_number" | "ambiguous" | "too_fine"} Fault */

/** In threes, or in India's twos and a last three. `_` stands for the mark. */
const GROUPED = /^[1-9]\d{0,2}(_\d{3})+$|^[1-9]\d?(_\d\d)+_\d{3}$/;

/**
 * @param {string} typed
 * @param {number} digits how many may follow the decimal mark
 * @returns {number | Fault} in units of the last of those digits
 */
export function readScaled(typed, digits) {
  const parts = split(typed, digits >= 3);
  if (typeof parts === "string") return parts;
  const [integer, fraction] = parts;
  if (/[1-9]/.test(fraction.slice(digits))) return "too_fine";
  return Number(integer + fraction.padEnd(digits, "0").slice(0, digits));
}

/** @param {string} typed @returns {number | Fault} */
export function readFractional(typed) {
  // A fraction is not written with a 0 at its end, so "1.500" may well be thousands.
  const parts = split(typed, !typed.trim().endsWith("0"));
  return typeof parts === "string" ? parts : Number(parts.join("."));
}

/**
 * @param {string} typed
 * @param {boolean} mayHaveThreeDecimals
 * @returns {[string, string] | Fault} the digits before and after the decimal mark
 */
function split(typed, mayHaveThreeDecimals) {
  // A cent sign is no unit of the field, and a raised digit would be read as a plain one.
  if (/[¢￠\p{No}]/u.test(typed)) return "not_a_number";
  // Typeset spaces only ever group digits. A plain one may part the cells of a pasted column.
  const text = typed
    .replace(/(?<=\d)[\u00a0\u2009\u202f’](?=\d)/g, "'")
    .normalize("NFKC")
    .replaceAll("。", ".")
    .replace(/^[\s\p{Sc}\p{Cf}]+|[\s\p{Sc}\p{Cf}]+$/gu, "");
  if (!/^[\d.,'\s]*\d[.,]?$/.test(text)) return "not_a_number";

  const [, before, mark, after] = text.match(/^(.*?)(?:([.,])(\d*))?$/s) ?? [];
  if (/^[1-9]\d{0,2}$/.test(before) && after?.length === 3) {
    if ((mark === ".") !== mayHaveThreeDecimals) return "ambiguous";
    return mark === "." ? [before, after] : [before + after, ""];
  }
  const [integer, fraction] = mark && before.includes(mark) ? [text, ""] : [before, after ?? ""];
  const [groupMark] = integer.match(/\D/) ?? [];
  if (!groupMark) return [integer || "0", fraction];
  const couldBeColumn = /^\d+(\s+[1-9]\d*)+$/.test(text);
  if (couldBeColumn || !GROUPED.test(integer.replaceAll(groupMark, "_"))) return "ambiguous";
  return [integer.replaceAll(groupMark, ""), fraction];
}
