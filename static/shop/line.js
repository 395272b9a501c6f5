// The buyer's place in the line.

import { fill, h } from "../common/dom.js";
import { explain, t } from "./messages.js";
import { timer, total } from "./parts.js";
import { shop } from "./session.js";

/** @typedef {import("../client.js").Sale} Sale @typedef {import("../client.js").Place} Place */

/** @param {Sale} sale @param {Place} place */
export function placeText(sale, place) {
  if (place.status === "your_turn" && place.turn_ends_at) return timer(t("line.your_turn"), place.turn_ends_at);
  if (place.status === "missed") return h("p", {}, t("line.missed"));
  if (!place.secured) return h("p", {}, t("line.securing"));
  if (place.position === null) return h("p", {}, t("line.early"));
  const position = h("p", { class: "figure" }, t("line.position", place.position));
  return [position, place.status === "waiting" && h("p", { class: "soft" }, estimate(sale, place))];
}

/** Promises no turn to someone whom the stock may not reach. @param {Sale} sale @param {Place} place */
export function estimate(sale, place) {
  if (["sold_out", "ended", "paused"].includes(place.state)) return t(`problem.${place.state}`);
  const [ahead, left] = [place.ahead ?? 0, total(sale, "available")];
  if (ahead >= left) return t("line.unlikely", ahead, left);
  const turnsAtOnce = Math.max(1, Math.floor(left / sale.per_buyer_limit));
  return t("line.soon", ahead, Math.ceil((Math.ceil((ahead + 1) / turnsAtOnce) * (sale.line?.turn_seconds ?? 0)) / 60));
}

/** Keeps the hash that was published before the start, to hold the seed against. @param {string} sale */
export async function rememberSeedHash(sale) {
  const proof = await shop.request("GET", `/api/sales/${sale}/line/proof?limit=1`, { isPublic: true });
  localStorage.setItem(`stampede.seed/${sale}`, proof.seed_hash);
}

/** @param {Sale} sale @param {Place} place */
export function fairnessCheck(sale, place) {
  const box = h("div", { role: "status" });
  const onclick = async () => {
    fill(box, h("p", { class: "soft" }, t("buying")));
    try {
      const { isFair } = await import("./proof.js");
      const verdict = await isFair(sale.id, place, localStorage.getItem(`stampede.seed/${sale.id}`));
      fill(box, h("p", { class: verdict ? "notice good" : "notice bad" }, t(verdict ? "line.fair" : "line.unfair")));
    } catch (problem) {
      fill(box, h("p", { class: "notice bad" }, explain(problem)), button);
    }
  };
  const button = h("button", { type: "button", onclick }, t("line.check"));
  // Browsers offer SHA-256 only on HTTPS and localhost.
  return isSecureContext && fill(box, button);
}
