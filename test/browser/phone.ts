import { createRequire } from "node:module";
import { expect } from "vitest";

const AXE = createRequire(import.meta.url)("axe-core").source;

export const PHONE = { viewport: { width: 360, height: 640 }, deviceScaleFactor: 2, isMobile: true, hasTouch: true };
/** Set it to a folder to get a picture of each state. */
export const { SCREENSHOTS } = process.env;

export const button = (page) => page.getByRole("button", { name: "Accept" });
export const text = async (page) => (await page.innerText("main")).replace(/\s+/g, " ");

/** No violation for axe-core, and nothing wider than the screen. */
export async function inspect(page, name) {
  if (SCREENSHOTS) await page.screenshot({ path: `${SCREENSHOTS}/${name}.png`, fullPage: true });
  await page.evaluate(AXE);
  const { violations, passes } = await page.evaluate("axe.run()");
  expect(violations).toEqual([]);
  expect(passes.map(({ id }) => id)).toContain("color-contrast");
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(PHONE.viewport.width);
}
