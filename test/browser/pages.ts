import { afterAll, afterEach, beforeEach, expect } from "vitest";
import { pass, startHttpProxy } from "../integration/client/http-proxy.ts";
import { ok } from "../support/caller.ts";
import { deployForFile } from "../support/helpers.ts";
import { launchChromium } from "./chromium.ts";
import { PHONE, text } from "./phone.ts";

export const says = (page, words) => expect.poll(() => text(page)).toContain(words);
export const tap = (page, name) => page.getByRole("button", { name }).tap();
export const choose = (page, name) => page.getByRole("radio", { name }).tap();

/** Has the page read now, and not at its next poll, until it says this. */
export const saysOnWaking = (page, words) =>
  expect
    .poll(() => page.evaluate('document.dispatchEvent(new Event("visibilitychange"))').then(() => text(page)))
    .toContain(words);

/** A deployment and a browser for a test file, with a proxy between them. No page may throw. */
export async function phonesForFile() {
  const env = { FIRMQUOTE_DESK_NAME: "Acme Metals" };
  const [app, browser] = await Promise.all([deployForFile({ env }), launchChromium()]);
  const proxy = await startHttpProxy(app.url);
  const errors = [];
  beforeEach(() => proxy.script());
  afterEach(async () => {
    await Promise.all(browser.contexts().map((context) => context.close()));
    expect(errors.splice(0)).toEqual([]);
  });
  afterAll(() => Promise.all([browser.close(), proxy.close()]));

  const newPhone = async (options) =>
    (await browser.newContext({ ...PHONE, ...options })).on("weberror", (error) => errors.push(error.error()));
  const urlOf = async (...request) => (await ok(app.desk.post(...request))).url.replace(app.url, proxy.url);
  return {
    app,
    proxy,
    errors,
    newPhone,
    linkTo: ({ id }) => urlOf(`/v1/quotes/${id}/link`),
    standingLink: ({ id }) => urlOf("/v1/links", { counterpartyId: id }),
    /** On a new phone, unless it is given one. */
    async open(url, phone) {
      const page = await (phone ?? (await newPhone())).newPage();
      await page.goto(url);
      return page;
    },
    posts: () => proxy.seen.filter(({ method }) => method === "POST"),
    /** Gives accepts and declines to `handle`, and passes on all else. */
    onPost(handle) {
      proxy.handle = (exchange) => (exchange.method === "POST" ? handle : pass)(exchange);
    },
  };
}
