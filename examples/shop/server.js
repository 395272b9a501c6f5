// The smallest shop that works with Stampede. docs/integrating.md walks through it.
//
// It stands in for your own sign-in and payments: anyone may be any buyer here, and every payment succeeds.

import { createHmac, randomUUID, timingSafeEqual } from "node:crypto";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

const {
  PORT = "4000",
  STAMPEDE_URL = "http://127.0.0.1:3000",
  ADMIN_TOKEN = "",
  BUYER_SECRET = "",
  WEBHOOK_SECRET = "",
  SMS_URL = "",
} = process.env;
const FIVE_MINUTES_S = 300;

/** @typedef {{status: number, html?: string, location?: string}} Answer */
/** @typedef {(query: URLSearchParams, body: string, headers: import("node:http").IncomingHttpHeaders) => Promise<Answer>} Handler */

/** Keep this in your database. @type {Set<string>} */
const handledEvents = new Set();

/** @param {string} buyer */
function signJwt(buyer) {
  const parts = [
    { alg: "HS256", typ: "JWT" },
    { sub: buyer, exp: Math.floor(Date.now() / 1000) + 3600 },
  ];
  const signed = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  return `${signed}.${createHmac("sha256", BUYER_SECRET).update(signed).digest("base64url")}`;
}

/** @param {URLSearchParams} query @param {string} [rest] @param {object} [body] */
async function askAboutOrder(query, rest = "", body = undefined) {
  const [sale, order] = ["sale", "order"].map((name) => encodeURIComponent(query.get(name) ?? ""));
  const request = {
    method: body ? "POST" : "GET",
    headers: { authorization: `Bearer ${ADMIN_TOKEN}` },
    body: JSON.stringify(body),
  };
  return /** @type {any} */ (
    await (await fetch(`${STAMPEDE_URL}/api/admin/sales/${sale}/orders/${order}${rest}`, request)).json()
  );
}

/** @param {string} body @param {import("node:http").IncomingHttpHeaders} headers */
function isFromStampede(body, { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": signature }) {
  const key = Buffer.from(WEBHOOK_SECRET.replace("whsec_", ""), "base64");
  const expected = Buffer.from(`v1,${createHmac("sha256", key).update(`${id}.${timestamp}.${body}`).digest("base64")}`);
  // There are two signatures while the secret is being changed.
  const signatures = String(signature)
    .split(" ")
    .map((text) => Buffer.from(text));
  const matches = signatures.some((given) => given.length === expected.length && timingSafeEqual(given, expected));
  const isFresh = Math.abs(Date.now() / 1000 - Number(timestamp)) < FIVE_MINUTES_S;
  return key.length > 0 && isFresh && matches;
}

/** @type {Record<string, Handler>} */
const routes = {
  "GET /sign-in": async () => ({
    status: 200,
    html: '<form method="post"><label>Phone <input name="phone" required></label> <button>Continue</button></form>',
  }),

  "POST /sign-in": async (query, body) => {
    // The JWT must go to Stampede and nowhere else.
    const page = new URL(query.get("return_to") ?? "/", STAMPEDE_URL);
    if (page.origin !== new URL(STAMPEDE_URL).origin) return { status: 400, html: "That page is not ours." };
    page.hash = `jwt=${signJwt(new URLSearchParams(body).get("phone") ?? "")}`;
    return { status: 303, location: page.href };
  },

  "GET /checkout": async (query) => {
    // The amount comes from Stampede, never from the link.
    const order = await askAboutOrder(query);
    if (order.status !== "confirmed") return { status: 409, html: "This order cannot be paid." };
    const payment = `<input type="hidden" name="payment" value="${randomUUID()}">`;
    return {
      status: 200,
      html: `<form method="post">${payment}<button>Pay ${Number(order.amount)} minor units</button></form>`,
    };
  },

  "POST /checkout": async (query, body) => {
    // Charge the buyer here. Then report it, and repeat the report until the answer is neither 503 nor order_pending.
    const answer = await askAboutOrder(query, "/pay", { payment_id: new URLSearchParams(body).get("payment") });
    if (answer.id) return { status: 303, location: `${STAMPEDE_URL}/sales/${answer.sale}` };
    const isRefundDue = ["hold_ended", "conflict"].includes(answer.code);
    return {
      status: 409,
      html: isRefundDue ? "This payment cannot be taken. You will get your money back." : "Please reload to try again.",
    };
  },

  "POST /webhook": async (_, body, headers) => {
    if (!isFromStampede(body, headers)) return { status: 401 };
    const [{ type, data }, id] = [JSON.parse(body), String(headers["webhook-id"])];
    if (type === "order.confirmed" && !handledEvents.has(id)) {
      const sms = { to: data.buyer, text: `Your order ${data.id} is confirmed.` };
      // Anything but a success makes Stampede send the event again.
      if (!(await fetch(SMS_URL, { method: "POST", body: JSON.stringify(sms) })).ok) return { status: 502 };
      handledEvents.add(id);
    }
    return { status: 204 };
  },
};

createServer(async (request, response) => {
  const url = new URL(request.url ?? "/", "http://shop");
  const handler = routes[`${request.method} ${url.pathname}`] ?? (async () => ({ status: 404, html: "Not found." }));
  /** @type {Answer} */
  const answer = await text(request)
    .then((body) => handler(url.searchParams, body, request.headers))
    .catch(() => ({ status: 502, html: "Please try again." }));
  response.writeHead(answer.status, {
    "content-type": "text/html; charset=utf-8",
    ...(answer.location && { location: answer.location }),
  });
  response.end(
    answer.html &&
      `<!doctype html><html lang="en"><title>Example shop</title><link rel="icon" href="data:,">${answer.html}`,
  );
}).listen(Number(PORT), "127.0.0.1");
