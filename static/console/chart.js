// A line chart of recent samples.

import { h } from "../common/dom.js";
import { whole } from "../common/format.js";
import { t } from "./messages.js";

const SVG = "http://www.w3.org/2000/svg";
const SHORTEST_SPAN_S = 10;

/**
 * @param {string} key
 * @param {Record<string, number>[]} samples oldest first, each with its time in seconds as `at`
 * @param {string[]} series
 */
export function chart(key, samples, series) {
  const last = samples[samples.length - 1];
  const span = Math.max(last.at - samples[0].at, SHORTEST_SPAN_S);
  const peak = Math.max(...samples.flatMap((sample) => series.map((name) => sample[name])));
  const svg = document.createElementNS(SVG, "svg");
  for (const [name, value] of Object.entries({
    viewBox: "0 0 100 100",
    preserveAspectRatio: "none",
    "aria-hidden": "true",
  })) {
    svg.setAttribute(name, value);
  }
  series.forEach((name, index) => {
    const line = svg.appendChild(document.createElementNS(SVG, "polyline"));
    const points = samples.map((sample) => [
      100 - (100 * (last.at - sample.at)) / span,
      100 - (100 * sample[name]) / (peak || 1),
    ]);
    line.setAttribute("points", points.join(" "));
    line.setAttribute("class", `series-${index}`);
  });
  const legend = series.map((name, index) =>
    h("span", { class: `series-${index}` }, series.length > 1 && `${t(name)} `, whole(last[name])),
  );
  const scale = h(
    "p",
    { class: "row spread soft" },
    h("span", {}, t("last_seconds", Math.round(span))),
    t("peak", Math.round(peak)),
  );
  return h(
    "section",
    { class: "card stack chart" },
    h("div", { class: "row spread" }, h("h2", {}, t(key)), h("p", { class: "row" }, legend)),
    svg,
    scale,
  );
}
