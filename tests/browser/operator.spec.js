import { readFile } from "node:fs/promises";
import { ADMIN_TOKEN, admin, expect, inspect, openSale, size, test } from "./fixtures.js";

const button = (scope, name) => scope.getByRole("button", { name, exact: true });
const tab = (page, name) => page.getByRole("link", { name, exact: true }).click();

async function signIn(page, fragment = "") {
  await page.goto(`/admin${fragment}`);
  await page.getByLabel("Admin token").fill(` ${ADMIN_TOKEN}\u200b`);
  await button(page, "Sign in").click();
}

test("a sale is created in local time, with errors beside their fields, and edited", async ({ page }) => {
  await page.goto("/admin");
  await page.getByLabel("Admin token").fill("wrong");
  await button(page, "Sign in").click();
  await expect(page.getByText("That is not the admin token.")).toBeVisible();
  await inspect(page, "console-sign-in");
  await signIn(page);
  await tab(page, "New sale");
  await expect(page.getByText("Schedule, in Asia/Shanghai")).toBeVisible();
  const typed = {
    "Id, as": (await openSale()).id,
    Title: "Spring drop",
    Starts: "2099-06-18T20:00",
    Ends: "2099-06-18T19:00",
    SKU: "42",
    Name: "EU 42",
    Price: "1.2.3",
    Stock: "1,000",
  };
  for (const [label, value] of Object.entries(typed)) await page.getByLabel(label).fill(value);

  for (const [label, error, cure] of [
    ["Price", /price such as 1299.00/, "$１,299.5"],
    ["Ends", /must be after/, "2099-06-18T21:00"],
    ["Id, as", /exists/, " Spring "],
  ]) {
    await button(page, "Save").click();
    await expect(page.getByLabel(label)).toHaveAccessibleDescription(error);
    if (label === "Price") await inspect(page, "console-form");
    await page.getByLabel(label).fill(cure);
  }
  await button(page, "Save").click();
  await expect(page.getByRole("heading", { name: "Spring drop" })).toBeVisible();
  const saved = await admin("GET", "/sales/spring");
  expect(saved).toMatchObject({ starts_at: "2099-06-18T12:00:00Z", items: [{ price: 129_950, stock: 1000 }] });

  await tab(page, "Edit");
  await page.getByLabel("Title").fill("<i>Summer</i>");
  await button(page, "Save").click();
  await expect(page.getByRole("heading", { name: "<i>Summer</i>" })).toBeVisible();
  expect(await admin("GET", "/sales/spring")).toEqual({ ...saved, title: "<i>Summer</i>", now: expect.any(String) });
  await page.getByRole("link", { name: "Sales", exact: true }).click();
  await expect(page.getByRole("link", { name: "New sale" })).toBeVisible();
  await inspect(page, "console-sales");
});

test("a sale is watched, restocked and paused", async ({ page }) => {
  const sale = await openSale({ items: [size("42", 300)], hold_seconds: null });
  await signIn(page, `#/sales/${sale.id}`);
  for (let wave = 0; wave < 7; wave++) {
    await sale.sellTo("again", ...Array.from({ length: 64 >> wave }, (_, buyer) => `${wave}-${buyer}`));
    await expect(page.locator(".chart").first()).toContainText(`Sold ${129 - (64 >> wave)}`);
  }
  await inspect(page, "console-live");
  await button(page, "Restock").click();
  await page.getByLabel("Units to add").fill("50");
  await button(page.getByRole("dialog"), "Restock").click();
  await expect(page.getByRole("cell", { name: "350", exact: true })).toBeVisible();
  await button(page, "Pause").click();
  await expect(button(page, "Resume")).toBeVisible();
  expect((await admin("GET", `/sales/${sale.id}`)).state).toBe("paused");
});

test("two operators' edits both stand, or the second is told of the clash", async ({ page }) => {
  const sale = await openSale({ items: [size("42", 100)] });
  const stored = () => admin("GET", `/sales/${sale.id}`);
  await signIn(page, `#/sales/${sale.id}/edit`);
  await page.getByLabel("Title").fill("Mine");
  await sale.edit({ items: [size("42", 10)], paused: true });
  await button(page, "Save").click();
  await expect(page.getByRole("heading", { name: "Mine" })).toBeVisible();
  expect(await stored()).toMatchObject({ stock: 10, paused: true });

  await button(page, "Restock").click();
  await page.getByLabel("Units to add").fill("1.000");
  await button(page.getByRole("dialog"), "Restock").click();
  await expect(page.getByRole("dialog")).toContainText("more than one way");
  await page.getByLabel("Units to add").fill("50");
  await admin("POST", `/sales/${sale.id}/restock`, { sku: "42", add: 30, key: "colleague" });
  await button(page.getByRole("dialog"), "Restock").click();
  await expect.poll(async () => (await stored()).stock).toBe(90);

  await tab(page, "Edit");
  await page.getByLabel("Price").fill("1.299,00");
  await admin("POST", `/sales/${sale.id}/restock`, { sku: "42", add: 1, key: "again" });
  await button(page, "Save").click();
  await expect(page.getByText("nothing was saved: Items")).toBeVisible();
  await expect(page.getByLabel("Price")).toHaveValue("1.299,00");
  await inspect(page, "console-clash");
  expect((await stored()).items).toMatchObject([{ stock: 91, price: 18_000 }]);
});

test("an order is found, paid, cancelled, refunded and exported, and the audit is clean", async ({ page }) => {
  const sale = await openSale();
  await sale.sellTo("<b>ann</b>", "bob", "cat");
  await expect.poll(async () => (await admin("GET", `/sales/${sale.id}`)).held).toBe(3);
  await signIn(page, `#/sales/${sale.id}/orders`);
  await expect(page.getByRole("row")).toHaveCount(4);
  await inspect(page, "console-orders");
  const saved = page.waitForEvent("download");
  await button(page, "Export CSV").click();
  expect((await readFile(await (await saved).path(), "utf8")).split("\r\n")).toHaveLength(5);

  await page.getByLabel("Buyer or order id").fill("<b>ann</b> ");
  await button(page, "Search").click();
  await expect(page.getByRole("row")).toHaveCount(2);
  await button(page, "Mark paid").click();
  await page.getByLabel("Payment id").fill("pay-1");
  await button(page.getByRole("dialog"), "Mark paid").click();
  await expect(page.getByRole("row", { name: "<b>ann</b>" })).toContainText("Paid");
  await button(page, "Cancel order").click();
  await button(page.getByRole("dialog"), "Cancel order").click();
  await expect(page.getByRole("row", { name: "<b>ann</b>" })).toContainText("Cancelled");

  await tab(page, "Refunds");
  await button(page, "Mark refunded").click();
  await expect(page.getByRole("row", { name: "pay-1" })).toContainText("Refunded");
  await tab(page, "Audit");
  await expect(page.getByText("Every unit is accounted for.")).toBeVisible();
  await inspect(page, "console-audit");
  await tab(page, "Doctor");
  await expect(page.getByRole("row", { name: "mysql_durability" })).toContainText("OK");
  await inspect(page, "console-doctor");
});

test("an expired order gets more time, and a sale is deleted only once nobody has anything in it", async ({ page }) => {
  const sale = await openSale({ hold_seconds: 1, grace_seconds: 0 });
  await sale.sellTo("ann");
  const orders = async () => (await admin("GET", `/sales/${sale.id}/orders`)).data;
  await expect.poll(async () => (await orders())[0]?.status).toBe("expired");
  await signIn(page, `#/sales/${sale.id}/orders`);
  await expect(button(page, "Mark paid")).toBeVisible();
  await button(page, "Give more time").click();
  await page.getByLabel("Minutes to add").fill("１０");
  await button(page.getByRole("dialog"), "Give more time").click();
  await expect(page.getByRole("row", { name: "ann" })).toContainText("Confirmed");

  await tab(page, "Edit");
  await button(page, "Delete sale").click();
  await button(page.getByRole("dialog"), "Delete sale").click();
  await expect(page.getByRole("dialog")).toContainText("The sale has");
  await admin("POST", `/sales/${sale.id}/orders/${(await orders())[0].id}/cancel`);
  await expect(async () => {
    await button(page.getByRole("dialog"), "Delete sale").click();
    await expect(page).toHaveURL(/#\/sales$/, { timeout: 1000 });
  }).toPass();
});

test("a failed delivery is listed and sent again", async ({ page, gateway }) => {
  const sale = await openSale();
  gateway.isDown = true;
  await sale.sellTo("unreached");
  await expect
    .poll(async () => (await admin("GET", "/events?status=failed")).data.map((event) => event.sale))
    .toContain(sale.id);
  await signIn(page, "#/deliveries");
  const row = page.getByRole("row", { name: sale.id });
  await expect(row).toContainText("The receiver answered 502.");
  await inspect(page, "console-deliveries");
  gateway.isDown = false;
  await button(row, "Send again").click();
  await expect(row).toContainText("Pending");
  await expect.poll(() => gateway.messages.map(({ to }) => to)).toContain("unreached");
});
