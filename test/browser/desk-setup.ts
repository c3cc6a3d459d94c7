import { afterAll, afterEach, expect } from "vitest";
import { ok } from "../support/caller.ts";
import { TERMS } from "../support/deployment.ts";
import { deploy } from "../support/shared.ts";
import { launchChromium } from "./chromium.ts";
import { Dealer } from "./desk.ts";

/** One deployment and one browser for a file. A test fails if a page's script did. */
export async function setUpDesk() {
  const [app, browser] = await Promise.all([deploy(), launchChromium()]);
  const dealers = [];
  afterAll(() => Promise.all([browser.close(), app.close()]));
  afterEach(() => expect(dealers.flatMap(({ faults }) => faults.splice(0))).toEqual([]));

  /** With a key of null it stays on the sign-in page. */
  async function signIn(key = app.desk.secret, { url = app.url, ...options } = {}) {
    const dealer = await Dealer.signIn(browser, url, key, options);
    dealers.push(dealer);
    return dealer;
  }

  /** Signs in for one test only, since an open console keeps reading. */
  async function visit({ onTestFinished }, key, options) {
    const dealer = await signIn(key, options);
    onTestFinished(() => dealer.page.context().close());
    return dealer;
  }

  return { app, browser, signIn, visit };
}

export const ticket = (id, more) => ({
  Counterparty: id,
  Instrument: "EUR/USD",
  Currency: "USD",
  Quantity: "10",
  ...more,
});

export const request = (owner, terms) =>
  ok(owner.post("/v1/requests", { instrument: "EUR/USD", quantity: "10", currency: "USD", ...terms }));

export const order = (owner, terms) => ok(owner.post("/v1/orders", { ...TERMS, ...terms }));
