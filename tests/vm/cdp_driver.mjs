// Stock Playwright fills in a form in a guest's Chromium: node cdp_driver.mjs ENDPOINT PAGE TEXT

import { chromium } from "playwright-core";

const [endpoint, address, text] = process.argv.slice(2);
const browser = await chromium.connectOverCDP(endpoint, { timeout: 0 });
const [page] = browser.contexts()[0].pages();
page.setDefaultTimeout(0);
await page.goto(address);
await page.getByLabel("Note").fill(text);
await page.getByRole("button", { name: "Send" }).click();
await page.getByText("Thank you").waitFor();
console.log((await page.screenshot()).toString("base64"));
await browser.close();
