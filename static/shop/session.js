// Who the buyer is. The shop signs buyers in, and hands over a JWT.

import { beginSignIn, claimsOf, Stampede, takeJwtFromFragment } from "../client.js";
import { webUrl } from "../common/dom.js";

const JWT_KEY = "stampede.jwt";
const MINUTE_MS = 60_000;
/** Spread out, so that the shop's sign-in does not get the whole crowd at once. */
const RENEW_BEFORE_MS = (3 + 2 * Math.random()) * MINUTE_MS;

const handedOver = takeJwtFromFragment();
if (handedOver) localStorage.setItem(JWT_KEY, handedOver);
export const shop = new Stampede({ credential: localStorage.getItem(JWT_KEY) });

addEventListener("storage", (event) => event.key === JWT_KEY && location.reload());
addEventListener("hashchange", () => location.hash.includes("jwt=") && location.reload());

/** @param {string} sale */
export function isSignedIn(sale) {
  const { exp = 0, sales } = claimsOf(shop.credential);
  return exp * 1000 > shop.now() && (!Array.isArray(sales) || sales.includes(sale));
}

export function signOut() {
  localStorage.removeItem(JWT_KEY);
  shop.credential = null;
  dispatchEvent(new Event("signinchange"));
}

/** What the buyer would know themselves by. */
export function buyerName() {
  const { name, email, sub = "" } = claimsOf(shop.credential);
  return String([name, email].find((claim) => claim && typeof claim === "string") ?? sub);
}

/**
 * @param {string} sale
 * @returns {Promise<"guest" | "leaving" | "impossible">}
 */
export async function signIn(sale) {
  const { url, guest_sale } = await shop.request("GET", "/api/sign-in", { isPublic: true });
  if (webUrl(url)) {
    beginSignIn(url);
    return "leaving";
  }
  if (guest_sale !== sale) return "impossible";
  const { jwt } = await shop.request("POST", "/api/guests", { isPublic: true });
  localStorage.setItem(JWT_KEY, jwt);
  shop.credential = jwt;
  dispatchEvent(new Event("signinchange"));
  return "guest";
}

/** Once for each start, and never in its last seconds. @param {import("../client.js").Sale} sale */
export function renewBeforeStart(sale) {
  const [startsMs, key] = [Date.parse(sale.starts_at), `stampede.renewed/${sale.id}/${sale.starts_at}`];
  const { exp } = claimsOf(shop.credential);
  const leadMs = startsMs - shop.now();
  if (
    exp &&
    exp * 1000 < startsMs + 5 * MINUTE_MS &&
    leadMs < RENEW_BEFORE_MS &&
    leadMs > 15_000 &&
    !sessionStorage.getItem(key)
  ) {
    sessionStorage.setItem(key, "true");
    signIn(sale.id).catch(() => sessionStorage.removeItem(key));
  }
}
