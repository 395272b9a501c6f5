import { expect, inSeconds, inspect, jwtFor, openSale, SHOP_URL, STAMPEDE_URL, size, test } from "./fixtures.js";

const button = (page, name) => page.getByRole("button", { name });

test("from the list, through the shop's sign-in and checkout, to a paid order and an SMS", async ({
  page,
  gateway,
}) => {
  const sale = await openSale({
    title: "Aurora runner",
    description: "Knitted in one piece, with a plate that returns what you put in. One hundred pairs, and no more.",
    items: [size("41", 25), size("42", 25), size("43", 50), size("44", 0)],
    starts_at: inSeconds(3000),
    checkout_url: `${SHOP_URL}/checkout?sale={sale}&order={order}`,
  });
  await openSale({ title: "Midnight concert", items: [{ ...size("1", 5), price: 0 }] });
  // The page must follow the server's clock, not this one.
  await page.addInitScript(() => {
    const now = Date.now;
    Date.now = () => now() - 600_000;
  });
  await page.goto("/");
  await expect(page.getByText("Midnight concert")).toBeVisible();
  await inspect(page, "list");
  await page.locator(`a[href$="${sale.id}"]`).click();
  await button(page, "Sign in to buy").click();
  await page.getByLabel("Phone").fill("+8613800138000");
  await button(page, "Continue").click();

  await expect(page.getByRole("timer")).toHaveText(/^4\d:\d\d$/);
  expect(page.url()).toBe(`${STAMPEDE_URL}/sales/${sale.id}`);
  await expect(button(page, "Coming soon")).toBeDisabled();
  await expect(page.getByText("Signed in as +8613800138000")).toBeVisible();
  await inspect(page, "upcoming");
  await sale.edit({ starts_at: inSeconds(3) });
  await page.reload();
  await expect(button(page, "Buy now")).toBeEnabled();
  await page.getByRole("radio", { name: "EU 41" }).focus();
  await page.keyboard.press("ArrowRight");
  await inspect(page, "open");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");

  await expect(page.getByText("It’s yours")).toBeVisible();
  await page.reload();
  await expect(page.getByText("EU 42 × 1 · $180.00")).toBeVisible();
  await expect(page.getByRole("timer")).toHaveText(/^1[345]:\d\d$/);
  await inspect(page, "confirmed");
  await page.getByRole("link", { name: "Go to checkout" }).click();
  await button(page, "Pay 18000").click();
  await expect(page.getByText("Paid", { exact: true })).toBeVisible();
  await expect.poll(() => gateway.messages.map(({ to }) => to)).toEqual(["+8613800138000"]);
});

test("a double click and a second tab make one order, and it can be cancelled", async ({ page, context }) => {
  const [sale, other] = [await openSale({ per_buyer_limit: 5 }), await context.newPage()];
  await sale.visit(page, "ann");
  await other.goto(sale.path);
  await expect(button(other, "Buy now")).toBeEnabled();
  const { promise, resolve } = Promise.withResolvers();
  await context.route("**/purchase/*", (route) => promise.then(() => route.continue()));
  await button(page, "Buy now").dblclick();
  await button(other, "Buy now").click();
  resolve();
  for (const tab of [page, other]) await expect(tab.getByText("It’s yours")).toHaveCount(1);
  expect(await sale.claimed()).toBe(1);

  await button(page, "Buy more").click();
  await page.getByLabel("Quantity").fill("3");
  await button(page, "Buy now").click();
  await expect(page.getByText("It’s yours")).toHaveCount(2);
  page.on("dialog", (dialog) => dialog.accept());
  await button(page, "Cancel order").first().click();
  await expect(page.getByText("Cancelled")).toBeVisible();
  expect(await sale.claimed()).toBe(1);
});

test("a lost reply and a reload in mid-purchase hide no win and make no second order", async ({ page }) => {
  const sale = await openSale({ per_buyer_limit: 5 });
  let sent = 0;
  await page.route("**/purchase/*", async (route) => {
    await route.fetch();
    sent++;
    await route.abort();
  });
  await sale.visit(page, "ann");
  await button(page, "Buy now").click();
  await expect.poll(() => sent).toBeGreaterThan(1);
  await page.unrouteAll({ behavior: "ignoreErrors" });
  await page.reload();
  await expect(page.getByText("It’s yours")).toHaveCount(1);
  expect(await sale.claimed()).toBe(1);
});

test("a link with someone else's JWT signs nobody in, and replaces no sign-in", async ({ page }) => {
  const sale = await openSale();
  const followLink = async (query = "") => {
    await page.goto("about:blank");
    await page.goto(`${sale.path}${query}#jwt=${jwtFor("mallory")}`);
    await expect(page).toHaveURL(STAMPEDE_URL + sale.path);
  };
  await followLink();
  await button(page, "Sign in to buy").click();
  await expect(page.getByLabel("Phone")).toBeVisible();
  const ownReturn = new URL(new URL(page.url()).searchParams.get("return_to"));
  await page.goto(ownReturn.href);
  await expect(page).toHaveURL(STAMPEDE_URL + sale.path);
  await followLink("?sign_in=guess");
  await button(page, "Sign in to buy").click();
  await page.getByLabel("Phone").fill("ann");
  await button(page, "Continue").click();
  await expect(page.getByText("Signed in as ann")).toBeVisible();
  await followLink(ownReturn.search);
  await expect(page.getByText("Signed in as ann")).toBeVisible();
});

test("a price that has changed since it was shown buys nothing, and the new one is shown", async ({ page }) => {
  const sale = await openSale({ hold_seconds: null });
  await page.route(
    "**/tokens",
    async (route) => {
      await sale.edit({ items: [{ ...size("42", 10), price: 25_000 }] });
      await route.continue();
    },
    { times: 1 },
  );
  await sale.visit(page, "ann");
  await button(page, "Buy now").click();
  await expect(page.getByRole("alert")).toContainText("nothing was bought. It now comes to $250.00.");
  expect(await sale.claimed()).toBe(0);
  await expect(page.locator(".figure")).toHaveText("$250.00");
  await inspect(page, "price-changed");
  await button(page, "Buy now").click();
  await expect(page.getByText("EU 42 × 1 · $250.00")).toBeVisible();
});

for (const [answers, words, bought] of [
  [["too_busy"], "Please try again in 18 s", 0],
  [["unavailable"], "Something went wrong", 0],
  [["outcome_unknown", "unavailable"], "If your order went through", 1],
]) {
  test(`after ${answers.join(" and ")}, a reload buys ${bought}`, async ({ page }) => {
    const sale = await openSale();
    const left = [...answers];
    await page.route("**/purchase/*", (route) => {
      const code = left.shift();
      const headers = { "retry-after": left.length ? "1" : "18" };
      return route.fulfill({ status: code === "too_busy" ? 429 : 503, headers, json: { code } });
    });
    await sale.visit(page, "ann");
    await button(page, "Buy now").click();
    await expect(page.getByRole("alert")).toContainText(words);
    await page.unrouteAll();
    await page.reload();
    // The button wakes only once any attempt has been resumed.
    await expect(bought ? page.getByText("It’s yours") : button(page, "Buy now")).toBeEnabled();
    expect(await sale.claimed()).toBe(bought);
  });
}

test("refusals are kind, and polling obeys Retry-After", async ({ page }) => {
  const sale = await openSale({ items: [size("42", 3)], per_buyer_limit: 3 });
  await sale.visit(page, "ann");
  await page.getByLabel("Quantity").fill("3");
  await sale.sellTo("bob");
  await button(page, "Buy now").click();
  await expect(page.getByRole("alert")).toHaveText("Only 2 left. Please choose fewer.");
  await inspect(page, "refused");
  await sale.sellTo("cat", "dan");
  await expect(button(page, "All reserved")).toBeDisabled();

  const times = [];
  await page.route(`**/api/sales/${sale.id}`, (route) => {
    times.push(Date.now());
    return route.fulfill({ status: 503, headers: { "retry-after": "3" }, json: { code: "unavailable" } });
  });
  await expect.poll(() => times.length).toBe(2);
  expect(times[1] - times[0]).toBeGreaterThanOrEqual(3000);
  await page.goto("/sales/absent");
  await expect(page.getByRole("heading")).toHaveText("We could not find this sale.");
});

test("markup stays text, and the language follows the browser and the switch", async ({ browser }) => {
  const sale = await openSale({ title: "<img src=x onerror=alert(1)>", currency: "JPY" });
  const page = await (await browser.newContext({ locale: "zh-TW" })).newPage();
  await sale.visit(page, "<b>");
  await expect(page.getByRole("heading")).toHaveText("<img src=x onerror=alert(1)>");
  await expect(button(page, "立即搶購")).toBeVisible();
  await expect(page.getByText("18,000")).toBeVisible();
  await inspect(page, "chinese");
  await page.getByRole("combobox").selectOption("zh-Hans");
  await expect(button(page, "立即抢购")).toBeVisible();
  await page.context().close();
});

test("a sign-in that would lapse around the start is renewed before it", async ({ page }) => {
  const sale = await openSale({ starts_at: inSeconds(150) });
  await sale.visit(page, "ann", 160);
  await expect(page.getByLabel("Phone")).toBeVisible();
});

test("a buyer joins the line, checks the shuffle and buys in turn", async ({ page }) => {
  const sale = await openSale({ starts_at: inSeconds(3000), items: [size("42", 0)], line: { turn_seconds: 600 } });
  for (let rival = 0; rival < 20; rival++) {
    await fetch(`${STAMPEDE_URL}/api/sales/${sale.id}/line`, {
      method: "POST",
      headers: { authorization: `Bearer ${jwtFor(`${rival}`)}` },
    });
  }
  await sale.visit(page, "ann");
  await button(page, "Join the line").click();
  await expect(page.getByText("no need to hurry")).toBeVisible();
  await sale.edit({ starts_at: inSeconds(0) });
  await expect(page.getByText(/Your place: \d+/)).toBeVisible();

  await page.route(
    "**/line/proof*",
    async (route) => {
      const proof = await (await route.fetch()).json();
      await route.fulfill({ json: { ...proof, seed: "another" } });
    },
    { times: 1 },
  );
  await button(page, "Check that my place is fair").click();
  await expect(page.getByText("does not match")).toBeVisible();
  await page.reload();
  await button(page, "Check that my place is fair").click();
  await expect(page.getByText("Checked in your browser")).toBeVisible();
  await sale.edit({ items: [size("42", 21)] });
  await expect(page.getByText("It’s your turn")).toBeVisible();
  await expect(button(page, "Buy now")).toBeEnabled();
  await inspect(page, "turn");
  await button(page, "Buy now").click();
  await expect(page.getByText("It’s yours")).toBeVisible();
});

test("a shop's own page can use the client, and no other origin can", async ({ page, request }) => {
  const sale = await openSale();
  await page.goto(`${SHOP_URL}/sign-in`);
  const buy = async ([origin, id, credential]) => {
    const client = new (await import(`${origin}/client.js`)).Stampede({ credential });
    return (await client.outcome(await client.buy(id))).status;
  };
  expect(await page.evaluate(buy, [STAMPEDE_URL, sale.id, jwtFor("ann")])).toBe("confirmed");
  for (const [path, origin] of [
    ["/api/sales", "https://elsewhere.example"],
    ["/api/admin/sales", SHOP_URL],
  ]) {
    expect((await request.get(path, { headers: { origin } })).headers()).not.toHaveProperty(
      "access-control-allow-origin",
    );
  }
});

test("the page is small, strict and fit for a CDN", async ({ page, request }) => {
  const replies = [];
  page.on("response", (reply) => reply.url().includes("/api/") || replies.push(reply));
  await page.goto((await openSale()).path);
  await expect(button(page, "Sign in to buy")).toBeVisible();
  const [html, ...assets] = replies;
  expect(replies.reduce((bytes, reply) => bytes + Number(reply.headers()["content-length"]), 0)).toBeLessThan(30_000);
  expect(html.headers()["content-security-policy"]).toContain("default-src 'none'");
  for (const asset of assets) expect(asset.headers()["cache-control"]).toContain("immutable");

  const { etag } = (await request.get("/")).headers();
  expect((await request.get("/", { headers: { "if-none-match": etag } })).status()).toBe(304);
  expect(assets[0].url()).toContain(etag.slice(1, 13));
  expect((await request.get(assets[0].url().replace(etag.slice(1, 13), "0".repeat(12)))).status()).toBe(404);
});
