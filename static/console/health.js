// The audit, the doctor and failed deliveries.

import { fill, h } from "../common/dom.js";
import { admin } from "./api.js";
import { t } from "./messages.js";
import { action, asking, badge, moment, pagedTable, table, tile } from "./widgets.js";

/** @typedef {Record<string, any>} Row */

/** @param {import("./api.js").Sale} sale */
export async function auditView({ id }) {
  const view = h("div", { class: "stack" });
  const rebuild = () => admin("POST", `/sales/${id}/rebuild`).then(draw);
  const draw = async () => {
    const audit = await admin("GET", `/sales/${id}/audit`);
    const rows = [
      ...audit.problems.map((/** @type {Row} */ found) => [
        h("code", {}, found.kind),
        found.detail,
        found.sku,
        found.order,
        found.buyer,
      ]),
      ...audit.parked.map((/** @type {Row} */ claim) => [
        t("parked"),
        [claim.fault, h("p", { class: "soft" }, claim.payload)],
        "",
        "",
        "",
      ]),
    ];
    fill(
      view,
      h("p", { class: audit.ok ? "notice good" : "notice bad" }, t(audit.ok ? "audit_ok" : "audit_bad")),
      h(
        "div",
        { class: "tiles" },
        ["stock", "available", "pending", "held", "sold"].map((count) => tile(count, audit[count])),
      ),
      rows.length > 0 && table("audit", ["check", "detail", "sku", "order", "buyer"], rows),
      h(
        "div",
        {},
        asking("rebuild", () => h("p", {}, t("rebuild_sure")), rebuild),
      ),
    );
  };
  await draw();
  return view;
}

export async function doctorView() {
  const { checks } = await admin("GET", "/doctor");
  /** @param {Row} check */
  const cells = (check) => [
    h("code", {}, check.name),
    badge(check.ok ? "good" : "bad"),
    [check.detail, check.fix && h("p", { class: "soft" }, check.fix)],
  ];
  return [h("h1", {}, t("doctor")), table("doctor", ["check", "state", "detail"], checks.map(cells))];
}

export async function deliveriesView() {
  /** @param {Row} event @param {(newer: Row) => void} replace */
  const cells = (event, replace) => [
    [h("code", {}, event.type), h("p", { class: "soft" }, event.sale)],
    moment(event.created_at),
    event.attempts,
    event.last_error,
    event.next_attempt_at ? moment(event.next_attempt_at) : t("given_up"),
    event.status === "failed"
      ? action("resend", async () => replace(await admin("POST", `/events/${event.id}/retry`)))
      : badge("pending"),
  ];
  const columns = ["event", "time", "attempts", "reason", "next_attempt", "actions"];
  return [h("h1", {}, t("deliveries")), await pagedTable("deliveries", "/events?status=failed", columns, cells)];
}
