// Stampede's client for browsers. A shop can import it from /client.js to build its own page.

/**
 * @typedef {{sku: string, name: string, price: number, stock: number, available: number}} Item
 * @typedef {{id: string, title: string, description?: string, image_url?: string, checkout_url?: string,
 *   currency: string, starts_at: string, ends_at: string, now: string, state: string, items: Item[],
 *   per_buyer_limit: number, hold_seconds: number | null, grace_seconds: number,
 *   line?: {turn_seconds: number, closes_at_start: boolean}}} Sale
 * @typedef {{id: string, sale: string, buyer: string, sku: string, quantity: number, amount: number, currency: string,
 *   status: string, version: number, created_at: string, pay_by: string | null, expires_at: string | null,
 *   payment_id?: string, reason?: string}} Order
 * @typedef {{status: string, ticket: string, position: number | null, secured: boolean, number: number | null,
 *   ahead: number | null, entrants: number, turn_ends_at: string | null, state: string}} Place
 * @typedef {{sku?: string, quantity?: number, amount?: number}} Choice `amount` is the total that the buyer was shown
 * @typedef {{url: string, choice: Choice, isRefused?: boolean, isInDoubt?: boolean, order?: Order, wonAt?: number}} Attempt
 * @typedef {{body?: unknown, isPublic?: boolean, headers?: Record<string, string>}} RequestOptions
 */

const REQUEST_DEADLINE_MS = 20_000;
const MAX_TRIES = 12;
const SIGN_IN_KEY = "stampede.sign_in";
const SIGN_IN_LIFE_MS = 3_600_000;

export class Problem extends Error {
  /**
   * @param {{code?: string, detail?: string, field?: string, available?: number, amount?: number}} body
   * @param {number} status 0 if no reply came
   * @param {number} [retryAfterMs]
   */
  constructor(body, status, retryAfterMs = 0) {
    super(body.detail);
    this.code = body.code ?? "outcome_unknown";
    this.field = body.field;
    this.available = body.available;
    this.amount = body.amount;
    this.status = status;
    this.retryAfterMs = retryAfterMs;
  }

  /** Whether the same request may soon fare better. */
  get isPassing() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

/**
 * Waits for up to half as long again, so that a crowd does not return as one, and never less than the server asked.
 * @param {number} ms
 * @param {unknown} [problem]
 */
export function pause(ms, problem) {
  const least = Math.max(ms, problem instanceof Problem ? problem.retryAfterMs : 0);
  return new Promise((resolve) => setTimeout(resolve, least * (1 + Math.random() / 2)));
}

/** @param {number} tries */
export const backOffMs = (tries) => Math.min(250 * 1.6 ** tries, 8000);

/** `randomUUID` exists only on HTTPS and localhost. */
export const randomId = () => crypto.getRandomValues(new BigUint64Array(2)).join("-");

/** The nonce of a sign-in that this browser has begun lately. It starts with its time. */
function openSignIn() {
  const nonce = localStorage.getItem(SIGN_IN_KEY);
  return Math.abs(Date.now() - Number.parseInt(nonce ?? "", 10)) < SIGN_IN_LIFE_MS ? nonce : null;
}

/** Leaves for the shop's sign-in, with a `return_to` that only this browser can know. @param {string} signInUrl */
export function beginSignIn(signInUrl) {
  const nonce = openSignIn() ?? `${Date.now()}-${randomId()}`;
  localStorage.setItem(SIGN_IN_KEY, nonce);
  const [destination, page] = [new URL(signInUrl), new URL(location.href)];
  page.hash = "";
  page.searchParams.set("sign_in", nonce);
  destination.searchParams.set("return_to", page.href);
  location.assign(destination);
}

/**
 * Takes the JWT that the shop put in the fragment, and removes it from the address and the history. Anyone can send a
 * link with their own JWT, so it gives null unless this browser began the sign-in.
 */
export function takeJwtFromFragment() {
  const page = new URL(location.href);
  const [jwt, nonce] = [new URLSearchParams(page.hash.slice(1)).get("jwt"), page.searchParams.get("sign_in")];
  if (jwt === null && nonce === null) return null;
  if (jwt !== null) page.hash = "";
  page.searchParams.delete("sign_in");
  history.replaceState(null, "", page);
  if (!nonce || nonce !== openSignIn()) return null;
  localStorage.removeItem(SIGN_IN_KEY);
  return jwt;
}

/**
 * Unverified: only the server can tell whether they are true.
 * @param {string | null} jwt
 * @returns {{sub?: string | number, name?: unknown, email?: unknown, exp?: number, sales?: string[]}}
 */
export function claimsOf(jwt) {
  try {
    const bytes = atob((jwt ?? "").split(".")[1].replaceAll("-", "+").replaceAll("_", "/"));
    return JSON.parse(new TextDecoder().decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0)))) ?? {};
  } catch {
    return {};
  }
}

export class Stampede {
  /** A cached reply can only be too old, so the largest offset seen is the best. */
  #clockOffsetMs = -Infinity;

  /** @param {{origin?: string, credential?: string | null}} [options] the credential is the buyer's JWT */
  constructor({ origin = new URL(import.meta.url).origin, credential = null } = {}) {
    this.origin = origin;
    this.credential = credential;
  }

  /** The server's time, once a sale has been read. */
  now() {
    return Date.now() + (Number.isFinite(this.#clockOffsetMs) ? this.#clockOffsetMs : 0);
  }

  /**
   * Throws a Problem unless the reply is a success.
   * @param {string} method
   * @param {string} path
   * @param {RequestOptions} [options]
   * @returns {Promise<any>}
   */
  async request(method, path, options) {
    return (await this.exchange(method, path, options)).json;
  }

  /**
   * As `request`, with the reply's headers.
   * @param {string} method
   * @param {string} path
   * @param {RequestOptions} [options]
   * @returns {Promise<{json: any, headers: Headers}>}
   */
  async exchange(method, path, { body, isPublic = false, headers: more } = {}) {
    const headers = new Headers(more);
    if (body) headers.set("content-type", "application/json");
    if (!isPublic) headers.set("authorization", `Bearer ${this.credential}`);
    const signal = path.startsWith("/api/admin/") ? null : AbortSignal.timeout(REQUEST_DEADLINE_MS);
    const reply = await fetch(this.origin + path, { method, headers, signal, body: JSON.stringify(body) }).catch(
      () => null,
    );
    const json = reply?.status === 204 ? {} : await reply?.json().catch(() => null);
    if (!reply || !json) throw new Problem({}, 0);
    if (!reply.ok) throw new Problem(json, reply.status, 1000 * Number(reply.headers.get("retry-after")));
    return { json, headers: reply.headers };
  }

  /** @returns {Promise<Sale[]>} */
  async sales() {
    const sales = await this.#all("/api/sales", true);
    for (const sale of sales) this.#setClock(sale);
    return sales;
  }

  /** @param {string} sale @returns {Promise<Sale>} */
  async sale(sale) {
    return this.#setClock(await this.request("GET", `/api/sales/${sale}`, { isPublic: true }));
  }

  /** Newest first. @param {string} sale @returns {Promise<Order[]>} */
  orders(sale) {
    return this.#all(`/api/sales/${sale}/orders`, false);
  }

  /** @param {Order} order @returns {Promise<Order>} */
  cancel(order) {
    return this.request("POST", `/api/sales/${order.sale}/orders/${order.id}/cancel`);
  }

  /** Polls until the order is no longer pending. @param {Order} order @returns {Promise<Order>} */
  async outcome(order) {
    let latest = order;
    for (let polls = 0; latest.status === "pending"; polls++) {
      await pause(backOffMs(polls));
      latest = await patiently(() => this.request("GET", `/api/sales/${order.sale}/orders/${order.id}`));
    }
    return latest;
  }

  /** @param {string} sale @returns {Promise<Place>} */
  joinLine(sale) {
    return patiently(() => this.request("POST", `/api/sales/${sale}/line`));
  }

  /** @param {string} sale @returns {Promise<Place>} */
  place(sale) {
    return this.request("GET", `/api/sales/${sale}/line`);
  }

  /**
   * Gets a token and buys. Calls that overlap, in any tab, give one order. The token is kept until its outcome is
   * known, so neither a reload nor a lost reply leads to a second.
   * @param {string} sale
   * @param {Choice} [choice]
   * @returns {Promise<Order>}
   */
  buy(sale, choice = {}) {
    const askedAt = Date.now();
    return this.#alone(sale, async () => {
      const earlier = this.#attempt(sale);
      if (earlier?.order && (earlier.wonAt ?? 0) >= askedAt) return earlier.order;
      if (earlier && !earlier.order) {
        const order = await this.#repeat(sale, { url: earlier.url, choice, isInDoubt: !earlier.isRefused });
        if (order) return order;
      }
      const grant = await patiently(() => this.request("POST", `/api/sales/${sale}/tokens`));
      return this.#send(sale, { url: grant.purchase_url, choice });
    });
  }

  /** Finishes a purchase that a reload cut short. @param {string} sale @returns {Promise<Order | null>} */
  resume(sale) {
    return this.#alone(sale, async () => {
      const earlier = this.#attempt(sale);
      const isOpen = earlier && !earlier.order && !earlier.isRefused;
      return isOpen ? this.#repeat(sale, { ...earlier, isInDoubt: true }) : null;
    });
  }

  /** Gives null if the token is dead and bought nothing. @param {string} sale @param {Attempt} attempt */
  async #repeat(sale, attempt) {
    try {
      return await this.#send(sale, attempt);
    } catch (problem) {
      const code = problem instanceof Problem ? problem.code : "";
      if (!["token_used", "token_expired", "invalid_token"].includes(code)) throw problem;
      localStorage.removeItem(this.#key(sale));
      return code === "token_used" ? (await this.orders(sale))[0] : null;
    }
  }

  /**
   * An attempt that fails is either refused, and never sent again without a new call, or thrown as outcome_unknown.
   * @param {string} sale
   * @param {Attempt} attempt
   * @returns {Promise<Order>}
   */
  async #send(sale, attempt) {
    /** @param {Partial<Attempt>} outcome */
    const keep = (outcome) => localStorage.setItem(this.#key(sale), JSON.stringify({ ...attempt, ...outcome }));
    let { isInDoubt = false } = attempt;
    /** @param {Problem} problem */
    const noteDoubt = (problem) => {
      isInDoubt ||= problem.code === "outcome_unknown";
      throw problem;
    };
    keep({});
    try {
      const order = await patiently(() => this.request("POST", attempt.url, { body: attempt.choice }).catch(noteDoubt));
      keep({ order, wonAt: Date.now() });
      return order;
    } catch (problem) {
      // Passing trouble says nothing of an earlier request that got no answer.
      const isUnknown = isInDoubt && problem instanceof Problem && problem.isPassing;
      keep({ isRefused: !isUnknown });
      throw isUnknown ? new Problem({}, 0) : problem;
    }
  }

  /** @param {string} sale @returns {Attempt | null} */
  #attempt(sale) {
    return JSON.parse(localStorage.getItem(this.#key(sale)) ?? "null");
  }

  /** @param {string} sale */
  #key(sale) {
    return `stampede.attempt/${sale}/${claimsOf(this.credential).sub}`;
  }

  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();

  /**
   * Browsers offer locks across tabs only on HTTPS and localhost. Elsewhere calls queue within the tab.
   * @template T
   * @param {string} sale
   * @param {() => Promise<T>} work
   * @returns {Promise<T>}
   */
  async #alone(sale, work) {
    if (navigator.locks) return await navigator.locks.request(this.#key(sale), work);
    const turn = this.#queue.then(work, work);
    this.#queue = turn;
    return turn;
  }

  /** @param {Sale} sale */
  #setClock(sale) {
    this.#clockOffsetMs = Math.max(this.#clockOffsetMs, Date.parse(sale.now) - Date.now());
    return sale;
  }

  /** @param {string} path @param {boolean} isPublic */
  async #all(path, isPublic) {
    const rows = [];
    for (let after = ""; after !== null; ) {
      const page = await this.request("GET", after ? `${path}?after=${after}` : path, { isPublic });
      rows.push(...page.data);
      after = page.next;
    }
    return rows;
  }
}

/**
 * Repeats a request while its trouble is passing. A long Retry-After is the caller's to show.
 * @template T
 * @param {() => Promise<T>} request
 * @returns {Promise<T>}
 */
async function patiently(request) {
  for (let tries = 1; ; tries++) {
    try {
      return await request();
    } catch (problem) {
      const waits = problem instanceof Problem && problem.isPassing && problem.retryAfterMs <= 10_000;
      if (!waits || tries === MAX_TRIES) throw problem;
      await pause(backOffMs(tries), problem);
    }
  }
}
