import { createRequire } from "node:module";
import { expect } from "vitest";
import { PHONE, SCREENSHOTS } from "./phone.ts";

const AXE = createRequire(import.meta.url)("axe-core").source;

export const DESKTOP = { width: 1280, height: 860 };

/**
 * The console ignores a click on a button that has only just moved there, and a script clicks sooner than any person. So
 * each click is dated a second later, unless a test sets `aimMs` to 0.
 */
const TAKE_TIME_TO_AIM = `window.aimMs = 1000;
  addEventListener("click", (event) => Object.defineProperty(event, "timeStamp", { value: performance.now() + aimMs }), true);`;

/** Someone at the console, who finds things by what they are called. */
export class Dealer {
  /** Errors of the page's script, and breaches of its content policy. */
  faults = [];

  /** `options` are those of a browser context, and `prepare`, which gets the page before it is loaded. */
  static async signIn(browser, url, key, { prepare, ...options } = {}) {
    const permissions = ["clipboard-read", "clipboard-write"];
    const context = await browser.newContext({ viewport: DESKTOP, permissions, ...options });
    const dealer = new Dealer(await context.newPage());
    await context.addInitScript(TAKE_TIME_TO_AIM);
    await prepare?.(dealer.page);
    await dealer.page.goto(url);
    if (key) await dealer.enter(key);
    return dealer;
  }

  constructor(page) {
    this.page = page;
    page.setDefaultTimeout(30_000);
    page.on("pageerror", (error) => this.faults.push(error.message));
    page.on(
      "console",
      (message) => /Content.Security|Trusted/i.test(message.text()) && this.faults.push(message.text()),
    );
  }

  async enter(key) {
    await this.page.getByLabel("Desk or ops key").fill(key);
    await this.page.keyboard.press("Enter");
    await this.page.getByText("Live", { exact: true }).and(this.page.locator(".connection")).waitFor();
  }

  button = (name, within = this.page) => within.getByRole("button", { name, exact: true });
  link = (name, within = this.page) => within.getByRole("link", { name, exact: true });
  card = (name) => this.page.getByRole("region", { name, exact: true });
  form = (name) => this.page.getByRole("form", { name, exact: true });
  row = (table, hasText) => this.page.getByRole("table", { name: table }).getByRole("row").filter({ hasText });
  sees = (text, within = this.page) => within.getByText(text).first().waitFor();
  open = (screen) => this.page.getByRole("navigation").getByRole("link", { name: screen }).click();
  goTo = (...path) => this.page.evaluate((hash) => location.assign(`#${hash}`), path.map(encodeURIComponent).join("/"));

  /** A field whose value is `true` is checked. It gives the form's button. */
  async fill(name, fields = {}) {
    const form = this.form(name);
    for (const [label, value] of Object.entries(fields)) {
      const field = form.getByLabel(label, { exact: true });
      if (value === true) await field.check();
      else if (label === "Counterparty" || label === "Good for") await field.selectOption(value);
      else await field.fill(value);
    }
    return form.locator("[type=submit]");
  }

  async submit(name, fields) {
    await (await this.fill(name, fields)).click();
  }

  /** Presses a button, and gives the file that it saves. */
  async download(button, within) {
    const [file] = await Promise.all([this.page.waitForEvent("download"), this.button(button, within).click()]);
    return file;
  }

  /** Pastes into a field through the real clipboard, in place of what it holds. */
  async paste(field, text) {
    await this.page.evaluate((text) => navigator.clipboard.writeText(text), text);
    await field.selectText();
    await field.press("ControlOrMeta+V");
  }

  /** Makes the requests to these URLs fail, until the function that it gives is called. With `arrive`, only their answers do. */
  async lose(urls, { arrive = false } = {}) {
    let losing = true;
    await this.page.route(urls, async (route) => {
      if (!losing) return route.fallback();
      if (arrive) await route.fetch();
      await route.abort();
    });
    return async () => {
      losing = false;
      await this.page.unrouteAll({ behavior: "ignoreErrors" });
      await this.page.evaluate("dispatchEvent(new Event('online'))");
    };
  }

  /** No violation for axe-core, no markup from anybody's text, and nothing wider than the window. */
  async inspect(name) {
    const { page } = this;
    if (!(await page.evaluate("'axe' in window"))) await page.evaluate(AXE);
    const { violations, incomplete } = await page.evaluate("axe.run({ resultTypes: ['violations', 'incomplete'] })");
    // Text in the very colour of its background is no violation to axe-core, which thinks that it may be meant.
    expect(JSON.stringify(incomplete)).not.toContain("equalRatio");
    expect.soft(violations.map(({ id, nodes }) => `${name}: ${id} in ${nodes[0].html}`)).toEqual([]);
    expect(await page.locator("img, marquee").count()).toBe(0);
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(page.viewportSize().width);
    if (SCREENSHOTS) await this.#photograph(`${SCREENSHOTS}/desk-${name}`);
  }

  async #photograph(path) {
    const { page } = this;
    await page.screenshot({ path: `${path}.png` });
    const size = page.viewportSize();
    await page.setViewportSize(PHONE.viewport);
    await page.screenshot({ path: `${path}-phone.png`, fullPage: true });
    await page.setViewportSize(size);
  }
}
