// Drives Chromium for tests/vm/console_page.py. Each line of standard input is a call on one of
// Playwright's pages, and gets one line back.

import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const [executablePath, patienceMs] = process.argv.slice(2);
const browser = await chromium.launch({
  executablePath,
  args: ["--disable-gpu", "--disable-quic"],
});
const tabs = [];

async function open(options) {
  const context = await browser.newContext(options);
  context.setDefaultTimeout(Number(patienceMs));
  return addTab(context);
}

async function addTab(context) {
  const page = await context.newPage();
  const seen = { requests: [], errors: [] };
  page.on("request", (request) => seen.requests.push(request.url()));
  page.on("websocket", (socket) => seen.requests.push(socket.url()));
  page.on("pageerror", (error) => seen.errors.push(error.stack));
  page.on("console", (message) => {
    if (message.type() === "error") {
      seen.errors.push(`${message.text()} at ${message.location().url}`);
    }
  });
  const extras = {
    seen: () => seen,
    close: () => context.close(),
    addTab: () => addTab(context),
    offline: (isOffline) => context.setOffline(isOffline),
    async download(selector) {
      const [download] = await Promise.all([page.waitForEvent("download"), page.click(selector)]);
      return download.path();
    },
    async devtools(method, parameters) {
      return (await context.newCDPSession(page)).send(method, parameters);
    },
  };
  return tabs.push({ page, extras }) - 1;
}

/** `method` is one of the extras, or a path from the page such as "keyboard.press". */
async function call({ tab, method, args }) {
  if (method === "open") {
    return open(...args);
  }
  const { page, extras } = tabs[tab];
  const [name, part] = method.split(".").reverse();
  const result = await (name in extras ? extras : part ? page[part] : page)[name](...args);
  const isData = typeof result !== "object" || [Object, Array].includes(result?.constructor);
  return isData ? result : null;
}

for await (const line of createInterface({ input: process.stdin })) {
  const reply = await call(JSON.parse(line)).then(
    (result) => ({ result }),
    (error) => ({ error: error.message }),
  );
  console.log(JSON.stringify(reply));
}
await browser.close();
