// Signs the operator in, and shows the view that the fragment names.

import { Problem } from "../client.js";
import { byId, fill, h, redraw } from "../common/dom.js";
import { whole } from "../common/format.js";
import { languageSwitch } from "../common/language.js";
import { admin, client, keepToken, readSale } from "./api.js";
import { saleForm } from "./form.js";
import { auditView, deliveriesView, doctorView } from "./health.js";
import { liveView } from "./live.js";
import { t } from "./messages.js";
import { ordersView, refundsView } from "./orders.js";
import { action, alerts, asking, attempt, badge, field, moment, pagedTable } from "./widgets.js";

/** @typedef {import("./api.js").Sale} Sale */

const content = h("div", { class: "stack", tabindex: -1 });

/** @param {string} label @param {string} base @param {string[]} keys @param {string} current */
const tabs = (label, base, keys, current) =>
  h(
    "nav",
    { class: "row", "aria-label": t(label) },
    keys.map((key) => h("a", { href: `${base}/${key}`, "aria-current": String(key === current) }, t(key))),
  );

async function salesView() {
  /** @param {Sale} sale */
  const cells = (sale) => [
    [h("a", { href: `#/sales/${sale.id}` }, h("strong", {}, sale.title)), h("p", { class: "soft" }, sale.id)],
    badge(sale.state),
    moment(sale.starts_at),
    ...[sale.stock, sale.available, sale.held, sale.sold].map(whole),
  ];
  const heading = h(
    "div",
    { class: "row spread" },
    h("h1", {}, t("sales")),
    h("a", { class: "button primary", href: "#/new" }, t("new_sale")),
  );
  return [
    heading,
    await pagedTable(
      "sales",
      "/sales?limit=100",
      ["title", "state", "starts_at", "stock", "available", "held", "sold"],
      cells,
    ),
  ];
}

/** @param {Sale} sale */
function deleteButton({ id, title }) {
  const remove = () => admin("DELETE", `/sales/${id}`).then(() => location.assign("#/sales"));
  return asking("delete", () => h("p", {}, t("delete_sure", title)), remove);
}

/** @param {string} id @param {string} tab */
async function saleView(id, tab) {
  const [heading, path] = [h("div", { class: "row spread" }), `/sales/${encodeURIComponent(id)}`];
  /** @param {Sale} sale */
  const drawHeading = ({ title, state, paused }) => {
    const toggle = async () => drawHeading(await admin("PATCH", path, { paused: !paused }));
    redraw(heading, [title, state, paused], () => [
      h("div", { class: "row" }, h("h1", {}, title), badge(state)),
      h(
        "div",
        { class: "row" },
        h("a", { class: "button", href: path }, t("view_page")),
        action(paused ? "resume" : "pause", toggle),
      ),
    ]);
  };
  /** @type {Record<string, (sale: Sale) => HTMLElement | Promise<HTMLElement>>} */
  const views = {
    live: (sale) => liveView(sale, drawHeading),
    orders: ordersView,
    refunds: refundsView,
    audit: auditView,
    edit: (sale) => h("div", { class: "stack" }, saleForm(sale), h("div", { class: "row" }, deleteButton(sale))),
  };
  const sale = await readSale(id);
  drawHeading(sale);
  return [heading, tabs("sales", `#${path}`, Object.keys(views), tab), await (views[tab] ?? views.live)(sale)];
}

function signInView() {
  const token = h("input", { type: "password", required: true, autocomplete: "current-password" });
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    // A header cannot carry what is not ASCII, and pasting often brings invisible characters along.
    keepToken(token.value.replace(/[^ -~]/g, "").trim());
    show();
  };
  const button = h("button", { class: "primary" }, t("sign_in"));
  return h(
    "form",
    { class: "card stack narrow", onsubmit },
    h("h1", {}, t("console")),
    field(t("admin_token"), token),
    button,
  );
}

function show() {
  const { hash } = location;
  const [, section = "", id = "", tab = "live"] = hash.split("/");
  const signOut = () => {
    keepToken(null);
    show();
  };
  const tools = [
    tabs("console", "#", ["sales", "deliveries", "doctor"], section || "sales"),
    h("button", { class: "quiet", type: "button", onclick: signOut }, t("sign_out")),
  ];
  fill(byId("tools"), client.credential ? tools : [], languageSwitch());
  if (!client.credential) return void fill(content, signInView());

  /** @type {Record<string, () => Promise<Node[]>>} */
  const sections = {
    new: async () => [h("h1", {}, t("new_sale")), saleForm()],
    deliveries: deliveriesView,
    doctor: doctorView,
  };
  attempt(async () => {
    try {
      const view = await (id ? saleView(id, tab) : (sections[section] ?? salesView)());
      if (hash === location.hash) fill(content, view).focus({ preventScroll: true });
    } catch (problem) {
      fill(content);
      if (!(problem instanceof Problem && problem.status === 401)) throw problem;
      signOut();
      throw new Problem({ detail: t("wrong_token") }, 401);
    }
  });
}

document.title = t("console");
fill(byId("main"), h("div", { class: "stack" }, alerts, content));
addEventListener("hashchange", show);
show();
