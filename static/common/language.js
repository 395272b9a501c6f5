// English, Simplified Chinese and Traditional Chinese.

import { h } from "./dom.js";

const NAMES = { en: "English", "zh-Hans": "简体中文", "zh-Hant": "繁體中文" };
const TAGS = Object.keys(NAMES);

function choose() {
  for (const wish of [localStorage.getItem("stampede.language") ?? "", ...navigator.languages]) {
    if (wish.startsWith("en")) return "en";
    if (wish.startsWith("zh")) return new Intl.Locale(wish).maximize().script === "Hant" ? "zh-Hant" : "zh-Hans";
  }
  return "en";
}

export const language = choose();
/** The browser's own variant of the language, for dates and numbers. */
export const locale = navigator.languages.find((wish) => language === "en" && wish.startsWith("en")) ?? language;
document.documentElement.lang = language;

/**
 * @param {Record<string, string[]>} messages each in the three languages, with `{0}` for a value
 * @returns {(key: string, ...values: (string | number)[]) => string} "" for a key that has no message
 */
export function translator(messages) {
  return (key, ...values) =>
    (messages[key]?.[TAGS.indexOf(language)] ?? "").replace(/\{(\d)\}/g, (_, index) =>
      values[index].toLocaleString(locale),
    );
}

export function languageSwitch() {
  const options = Object.entries(NAMES).map(([tag, name]) =>
    h("option", { value: tag, lang: tag, selected: tag === language }, name),
  );
  const select = h("select", { "aria-label": "Language / 语言", class: "quiet" }, options);
  select.addEventListener("change", () => {
    localStorage.setItem("stampede.language", select.value);
    location.reload();
  });
  return select;
}
