import { afterAll, expect, test } from "vitest";
import { ok } from "../support/caller.ts";
import { deploy } from "../support/shared.ts";
import { launchChromium } from "./chromium.ts";

const [deployment, browser] = await Promise.all([deploy({ workers: 0 }), launchChromium()]);
afterAll(() => Promise.all([browser.close(), deployment.close()]));
const partner = await deployment.counterparty();
const document = await ok(deployment.caller().get("/openapi.json"));

const page = await browser.newPage({ extraHTTPHeaders: { authorization: `Bearer ${partner.secret}` } });
await page.goto(`${deployment.url}/docs`);

async function show(operationId) {
  const { summary } = Object.values(document.paths)
    .flatMap(Object.values)
    .find((it) => it.operationId === operationId);
  await page.locator("[id^=link-]", { hasText: summary }).click();
  await page.getByRole("heading", { name: summary }).waitFor();
}

async function pressTry() {
  const [response] = await Promise.all([
    page.waitForResponse(/\/v1\//),
    page.getByRole("button", { name: "Try" }).click(),
  ]);
  return response;
}

test("TRY on a list sends no filter", async () => {
  const quote = await deployment.quote(partner);
  await show("listQuotes");
  const response = await pressTry();
  expect(new URL(response.url()).search).toMatch(/^(\?limit=\d+)?$/);
  expect((await response.json()).data).toMatchObject([{ id: quote.id }]);
});

test("TRY on an accept sends no reference and no metadata", async () => {
  await show("accept");
  expect(Object.keys((await pressTry()).request().postDataJSON())).toEqual(["token"]);
  await show("acceptBatch");
  expect((await pressTry()).request().postDataJSON()).toEqual({ accepts: [{ token: expect.any(String) }] });
});

test("an order's Idempotency-Key starts empty, and each new one makes an order", async () => {
  await show("placeOrder");
  const key = page.locator('input[data-pname="Idempotency-Key"]');
  expect(await key.inputValue()).toBe("");
  for (const value of ["first", "second"]) {
    await key.fill(value);
    expect((await pressTry()).status()).toBe(201);
  }
  expect(await deployment.count("orders")).toBe(2);
});
