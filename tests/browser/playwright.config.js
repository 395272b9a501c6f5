// `./dev test browser` starts the app and sets the variables.

import { defineConfig } from "@playwright/test";

const QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"];

export default defineConfig({
  outputDir: "../../target/browser",
  workers: 1,
  timeout: 120_000,
  expect: { timeout: 30_000 },
  reporter: "list",
  use: {
    baseURL: process.env.STAMPEDE_URL,
    locale: "en-US",
    timezoneId: "Asia/Shanghai",
    viewport: { width: 1200, height: 800 },
    launchOptions: { executablePath: process.env.CHROMIUM, args: QUIET },
  },
  webServer: {
    command: "node ../../examples/shop/server.js",
    url: `${process.env.SHOP_URL}/sign-in`,
    env: { PORT: new URL(process.env.SHOP_URL).port },
  },
});
