// What the browser tests share: sales, buyers, an SMS gateway, and checks on every page.

import { createHmac, randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import AxeBuilder from "@axe-core/playwright";
import { test as base, expect } from "@playwright/test";

export { expect };
export const { ADMIN_TOKEN, BUYER_SECRET, SHOP_URL, SMS_URL, STAMPEDE_URL } = process.env;

export const inSeconds = (seconds) => new Date(Date.now() + seconds * 1000).toISOString();
export const size = (sku, stock) => ({ sku, name: `EU ${sku}`, price: 18_000, stock });

export async function admin(method, path, body) {
  const request = { method, headers: { authorization: `Bearer ${ADMIN_TOKEN}` }, body: JSON.stringify(body) };
  return (await fetch(`${STAMPEDE_URL}/api/admin${path}`, request)).json();
}

export function jwtFor(buyer, seconds = 3600) {
  const parts = [{ alg: "HS256" }, { sub: buyer, exp: Math.floor(Date.now() / 1000) + seconds }];
  const signed = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  return `${signed}.${createHmac("sha256", BUYER_SECRET).update(signed).digest("base64url")}`;
}

export async function openSale(changes = {}) {
  const id = `drop-${randomUUID().slice(0, 8)}`;
  const settings = {
    title: "Aurora runner",
    currency: "USD",
    starts_at: inSeconds(-60),
    ends_at: inSeconds(3600),
    items: [size("42", 10)],
    hold_seconds: 900,
    limits: { repeat_seconds: 0 },
  };
  const sale = {
    id,
    path: `/sales/${id}`,
    /** As a buyer who has signed in before. */
    visit: async (page, buyer, seconds) => {
      await page.addInitScript((jwt) => localStorage.setItem("stampede.jwt", jwt), jwtFor(buyer, seconds));
      await page.goto(sale.path, { waitUntil: "commit" });
    },
    edit: async (more) => expect((await admin("PUT", `/sales/${id}`, Object.assign(settings, more))).id).toBe(id),
    sellTo: (...buyers) =>
      admin("POST", `/sales/${id}/orders`, { orders: buyers.map((buyer) => ({ buyer, key: "1", sku: "42" })) }),
    claimed: async () => {
      const { stock, available } = await admin("GET", `/sales/${id}`);
      return stock - available;
    },
  };
  await sale.edit(changes);
  return sale;
}

/** Checks the state on a light desktop and a dark phone, and leaves a picture of each in target/screens. */
export async function inspect(page, name) {
  for (const [device, width, colorScheme] of [
    ["phone", 390, "dark"],
    ["desktop", 1200, "light"],
  ]) {
    await page.setViewportSize({ width, height: 800 });
    await page.emulateMedia({ colorScheme });
    const { violations } = await new AxeBuilder({ page }).setLegacyMode().options({ preload: false }).analyze();
    const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
    expect(serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}`)).toEqual([]);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(width);
    await page.screenshot({ path: `target/screens/${name}-${device}.png`, fullPage: true, caret: "initial" });
  }
}

export const test = base.extend({
  gateway: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
    async ({}, use) => {
      const gateway = { messages: [], isDown: false };
      const server = createServer(async (request, response) => {
        if (!gateway.isDown) gateway.messages.push(await json(request));
        response.writeHead(gateway.isDown ? 500 : 200).end();
      });
      server.listen(new URL(SMS_URL).port, "127.0.0.1");
      await use(gateway);
      server.close();
    },
    { scope: "worker", auto: true },
  ],
  context: async ({ context }, use) => {
    const errors = [];
    context.on("weberror", (error) => errors.push(String(error.error())));
    // Chromium itself logs every refusal by the API and every dropped connection.
    const isFromApi = (message) =>
      message.text().startsWith("Failed to load") && message.location().url.includes("/api/");
    context.on(
      "console",
      (message) => message.type() === "error" && !isFromApi(message) && errors.push(message.text()),
    );
    await use(context);
    expect(errors).toEqual([]);
  },
});
