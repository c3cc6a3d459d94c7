// Counterparties' activity, and the keys' last use and expiry, in the console and on /ops.
import { expect, test, vi } from "vitest";
import { activityOf, BEHIND, revoke } from "../integration/activity/support.ts";
import { ok } from "../support/caller.ts";
import { times } from "../support/helpers.ts";
import { setUpDesk } from "./desk-setup.ts";
import { SCREENSHOTS } from "./phone.ts";

const { app, browser, signIn } = await setUpDesk();
await app.sql("insert into counterparties (id, name) select 'c' || n, 'Yard ' || n from generate_series(1, 9999) n");
const owner = await app.counterparty({ id: "zinc", name: "Zinc & Co" });
await app.trade(owner);
const quote = await app.quote(owner);
await revoke(app, owner);
await times(50, () => owner.accept(quote));
await vi.waitUntil(async () => (await activityOf(app, owner)).refused[0]?.count === 51, BEHIND);
await app.sql(`update activity_counterparties
  set first_failed_at = first_failed_at - interval '1 minute', passed_at = passed_at - interval '1 minute'`);

const dealer = await signIn();
const { page, sees } = dealer;

test("among 10,000 counterparties, the one that is refused is found by a filter and from its alarm", async () => {
  await dealer.goTo("counterparties");
  await page.getByLabel("Only with refusals").check();
  await sees("51 refused", dealer.row("Counterparties", "Zinc & Co"));
  await expect.poll(() => dealer.row("Counterparties", "Yard").count()).toBe(0);

  await dealer.link("Zinc & Co", page.locator(".warnings")).click();
  await sees("51", dealer.row("Refusals", "unauthorized"));
  await sees(/^Last used/, dealer.row("Keys", "Revoked"));
  await dealer.inspect("activity");
});

test("a key is made with an expiry, and is shown as expired after it", async () => {
  await dealer.goTo("keys");
  await dealer.submit("Create key", { "Label of a new key": "Summer cover", "Expires, if ever": "2999-09-01" });
  await sees("2999", dealer.row("Keys", "Summer cover"));
  const key = (await ok(app.desk.get("/v1/keys"))).data.find(({ label }) => label === "Summer cover");
  expect(key.expiresAt).toBe(new Date("2999-09-01T00:00").toISOString());

  await app.sql("update api_keys set expires_at = created_at where id = $1", key.id);
  await page.reload();
  await sees("Expired", dealer.row("Keys", "Summer cover"));
  await dealer.inspect("key-expiry");
});

test("/ops leads from a quote's refused accepts to its counterparty, and fits a phone", async () => {
  const httpCredentials = { username: "ops", password: app.ops.secret };
  const ops = await (await browser.newContext({ httpCredentials, viewport: { width: 390, height: 800 } })).newPage();
  await ops.goto(`${app.url}/ops?q=${quote.id}`);
  await ops.getByText("50 accepts came, and all were refused.").waitFor();
  if (SCREENSHOTS) await ops.screenshot({ path: `${SCREENSHOTS}/ops-refused.png`, fullPage: true });
  expect(await ops.evaluate("document.documentElement.scrollWidth")).toBe(390);
  await ops.getByRole("link", { name: "zinc" }).click();
  await ops.locator("#found").getByText("51 refused in a day").waitFor();
});
