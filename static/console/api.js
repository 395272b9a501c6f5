// The operator's API. The token is kept for this tab only.

import { Problem, Stampede } from "../client.js";
import { t } from "./messages.js";

/**
 * @typedef {{available: number, pending: number, held: number, sold: number}} Counts
 * @typedef {Omit<import("../client.js").Sale, "items"> & Counts & {items: (import("../client.js").Item & Counts)[],
 *   stock: number, orders: number, backlog: number, paused: boolean, outcomes: Record<string, number>,
 *   line_counts?: {entrants: number, admitted: number}}} Sale
 */

const TOKEN_KEY = "stampede.admin";

export const client = new Stampede({ credential: sessionStorage.getItem(TOKEN_KEY) });

/** @param {string | null} token */
export function keepToken(token) {
  client.credential = token;
  if (token) sessionStorage.setItem(TOKEN_KEY, token);
  else sessionStorage.removeItem(TOKEN_KEY);
}

/** @param {string} method @param {string} path @param {unknown} [body] @param {Record<string, string>} [headers] */
export const admin = (method, path, body, headers) => client.request(method, `/api/admin${path}`, { body, headers });

/** With the tag of its settings. @param {string} id @returns {Promise<Sale & {etag: string}>} */
export async function readSale(id) {
  const { json, headers } = await client.exchange("GET", `/api/admin/sales/${encodeURIComponent(id)}`);
  return { ...json, etag: headers.get("etag") };
}

/** @param {unknown} problem */
export function explain(problem) {
  if (!(problem instanceof Problem)) throw problem;
  return problem.message || t("no_reply");
}

/** @param {string} path @param {string} name */
export async function download(path, name) {
  const reply = await fetch(`/api/admin${path}`, { headers: { authorization: `Bearer ${client.credential}` } }).catch(
    () => null,
  );
  const file = await reply?.blob().catch(() => null);
  if (!reply || !file) throw new Problem({}, 0);
  if (!reply.ok) throw new Problem(await reply.json().catch(() => ({})), reply.status);
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: name });
  link.click();
  URL.revokeObjectURL(link.href);
}
