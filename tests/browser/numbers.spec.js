import { expect, test } from "@playwright/test";
import { readFractional, readScaled } from "../../static/console/numbers.js";

const table = (read, cases) =>
  expect(Object.fromEntries(Object.keys(cases).map((typed) => [typed, read(typed)]))).toEqual(cases);

test("a typed number is what was meant, or is refused with the reason", () => {
  table((typed) => readScaled(typed, 0), {
    "１００ ": 100,
    "1,000": 1000,
    "1 000": 1000,
    "1.000.000": 1_000_000,
    "1,00,000": 100_000,
    "100\u202f200": 100_200,
    "5.0": 5,
    "1.000": "ambiguous",
    "50 60 70": "ambiguous",
    "100 200": "ambiguous",
    "50\n60": "ambiguous",
    "1,2,3": "ambiguous",
    2.5: "too_fine",
    "": "not_a_number",
    "-1": "not_a_number",
    "1e3": "not_a_number",
  });
  table((typed) => readScaled(typed, 2), {
    "$1,299.5": 129_950,
    "1.299,00 €": 129_900,
    "1 299,00": 129_900,
    "1’299.00": 129_900,
    "12,99": 1299,
    ".5": 50,
    "1,299": 129_900,
    "12 99": "ambiguous",
    1.299: "ambiguous",
    "1,299,00": "ambiguous",
    0.125: "too_fine",
    "12$99": "not_a_number",
    "99¢": "not_a_number",
    "12⁹⁹": "not_a_number",
  });
  table((typed) => readScaled(typed, 3), { 1.299: 1299, "1,299": "ambiguous", "1,299.000": 1_299_000 });
  table(readFractional, { "0,5": 0.5, 0.001: 0.001, 1.125: 1.125, "1,500": 1500, "1.500": "ambiguous" });
});

test("no locale's way of writing a number is read as another number", () => {
  for (const locale of ["en-US", "de-DE", "fr-FR", "de-CH", "en-IN", "zh-CN", "pt-BR", "ru-RU"]) {
    const price = new Intl.NumberFormat(locale, { minimumFractionDigits: 2 });
    for (let minor = 1; minor < 9e12; minor = Math.ceil(minor * 1.37)) {
      expect(readScaled(price.format(minor / 100), 2)).toBe(minor);
      expect([minor, "ambiguous"]).toContain(readScaled(minor.toLocaleString(locale), 0));
    }
  }
});
