// What one buyer knows and does on a sale's page. It draws nothing.

import { backOffMs, Problem } from "../client.js";
import { rememberSeedHash } from "./line.js";
import { explain, t } from "./messages.js";
import { stateOf } from "./parts.js";
import { poll } from "./polling.js";
import { isSignedIn, renewBeforeStart, shop, signIn, signOut } from "./session.js";

/** A token can still buy for this long after a reply was lost. */
const DOUBT_MS = 130_000;

export class Visit {
  /** @type {import("../client.js").Sale | null} */
  sale = null;
  /** @type {import("../client.js").Order[]} */
  orders = [];
  /** @type {import("../client.js").Place | null} */
  place = null;
  message = "";
  trouble = "";
  isBusy = false;
  wantsMore = false;
  #doubtUntil = 0;
  #pendingPolls = 0;
  #changes = 0;

  /** @param {string} id @param {() => void} onChange */
  constructor(id, onChange) {
    this.id = id;
    this.onChange = onChange;
    /** @param {Problem} problem */
    const onProblem = (problem) => {
      if (problem.code === "unauthorized") signOut();
      else this.trouble = problem.isPassing ? t("reconnecting") : explain(problem);
      onChange();
    };
    this.refreshSale = poll(() => this.#readSale(), onProblem);
    this.refreshOwn = poll(() => this.#readOwn(), onProblem);
    addEventListener("storage", () => this.refreshOwn());
  }

  get allowance() {
    const kept = this.orders.filter((order) => ["pending", "confirmed", "paid"].includes(order.status));
    return (this.sale?.per_buyer_limit ?? 0) - kept.reduce((units, order) => units + order.quantity, 0);
  }

  /** @param {import("../client.js").Choice} choice */
  proceed(choice) {
    this.#act(async () => {
      const outcome = isSignedIn(this.id) ? "signed in" : await signIn(this.id);
      if (outcome === "impossible") this.message = t("no_sign_in");
      if (outcome !== "signed in") return;
      if (this.sale?.line && !this.place) {
        this.place = await shop.joinLine(this.id);
        await rememberSeedHash(this.id);
      } else {
        this.#take(await shop.buy(this.id, choice));
      }
    });
  }

  /** @param {import("../client.js").Order} order */
  cancel(order) {
    this.#act(async () => this.#take(await shop.cancel(order)));
  }

  /** @param {() => Promise<void>} action */
  async #act(action) {
    if (this.isBusy) return;
    [this.isBusy, this.message] = [true, ""];
    this.onChange();
    try {
      await action();
    } catch (problem) {
      this.message = explain(problem, this.sale?.currency);
      this.#doubtUntil = Date.now() + DOUBT_MS;
      if (problem instanceof Problem && problem.code === "unauthorized") signOut();
    }
    this.isBusy = false;
    this.#changes++;
    this.onChange();
    this.refreshOwn();
    this.refreshSale();
  }

  /** @param {import("../client.js").Order | null} order */
  #take(order) {
    if (!order) return;
    this.orders = [order, ...this.orders.filter(({ id }) => id !== order.id)];
    [this.wantsMore, this.#pendingPolls] = [false, 0];
  }

  async #readSale() {
    const isFirst = !this.sale;
    this.sale = await shop.sale(this.id);
    this.trouble = "";
    if (isFirst && isSignedIn(this.id)) this.#act(async () => this.#take(await shop.resume(this.id)));
    renewBeforeStart(this.sale);
    this.onChange();
    return ["open", "all_held", "recovering"].includes(stateOf(this.sale)) ? 2000 : 6000;
  }

  async #readOwn() {
    if (!this.sale || !isSignedIn(this.id)) return 60_000;
    const changes = this.#changes;
    const [orders, place] = await Promise.all([shop.orders(this.id), this.sale.line ? this.#readPlace() : null]);
    // A reply that an action has overtaken must not undo it.
    if (changes !== this.#changes || this.isBusy) return 200;
    if (this.orders.some(({ id }) => !orders.some((order) => order.id === id))) this.message = t("lost");
    else if (orders.length > this.orders.length) this.message = "";
    [this.orders, this.place] = [orders, place];
    // A turn must not find the button asleep for want of a poll.
    if (place && place.state !== this.sale.state) this.refreshSale();
    this.onChange();

    if (orders.some((order) => order.status === "pending") || place?.secured === false)
      return backOffMs(this.#pendingPolls++);
    if (place?.status === "waiting")
      return Math.min(2000 + (place.ahead ?? 0), 200 * (this.sale.line?.turn_seconds ?? 0), 15_000);
    const awaitsNews =
      orders.some((order) => order.status === "confirmed" && order.pay_by) || place?.status === "your_turn";
    return awaitsNews || Date.now() < this.#doubtUntil ? 3000 : 30_000;
  }

  #readPlace() {
    return shop.place(this.id).catch((problem) => (problem.code === "not_found" ? null : Promise.reject(problem)));
  }
}
