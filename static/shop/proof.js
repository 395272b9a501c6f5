// Checks a place against the public proof, by the method in docs/line.md.

import { shop } from "./session.js";

const ROUNDS = 90;

/** @param {ArrayLike<number>} bytes */
const sha256 = async (bytes) => new Uint8Array(await crypto.subtle.digest("SHA-256", Uint8Array.from(bytes)));
/** @param {string} text */
const hashText = (text) => sha256(new TextEncoder().encode(text));
/** @param {Uint8Array} bytes */
const hex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");

/**
 * @param {string} sale
 * @param {import("../client.js").Place} place
 * @param {string | null} promisedHash the seed's hash as this browser saw it on joining
 */
export async function isFair(sale, place, promisedHash) {
  /** @param {string} after */
  const read = (after) => shop.request("GET", `/api/sales/${sale}/line/proof?after=${after}`, { isPublic: true });
  const proof = await read("");
  let listHash = hex(await hashText(proof.seed));
  if (listHash !== proof.seed_hash || listHash !== (promisedHash ?? listHash)) return false;

  let [count, number] = [0, -1];
  for (let page = proof; page; page = page.next && (await read(page.next))) {
    for (const ticket of page.data) {
      listHash = hex(await hashText(listHash + ticket));
      if (ticket === place.ticket) number = count;
      count++;
    }
  }
  // Whoever is not in the list came late, and stands behind all who are.
  if (number < 0) return (place.position ?? 0) > count && place.position === (place.number ?? 0) + 1;
  return place.position === 1 + (await shuffled(await hashText(proof.seed + listHash), count, number));
}

/** @param {Uint8Array} key @param {number} count @param {number} number */
async function shuffled(key, count, number) {
  let index = number;
  for (let round = 0; round < ROUNDS; round++) {
    const pivot = Number(new DataView((await sha256([...key, round])).buffer).getBigUint64(0) % BigInt(count));
    const partner = (pivot + count - index) % count;
    const larger = Math.max(index, partner);
    const coin = await sha256([...key, round, larger >>> 24, larger >>> 16, larger >>> 8, larger]);
    if (coin[0] & 1) index = partner;
  }
  return index;
}
