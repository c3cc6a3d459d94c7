import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { verifyReceipt } from "../../../src/client/receipts.ts";
import { ok } from "../../support/caller.ts";
import { deployForFile, legacyHolder, linkHolder, times, verdict } from "../../support/helpers.ts";
import { run } from "../docs/project.ts";
import { act, blockUnder, book, payloadOf, receiptOf, scratch, withTerms } from "./support.ts";

const app = await deployForFile({ env: { FIRMQUOTE_DESK_NAME: "Northern Metals" } });
const { desk } = app;
const owner = await app.counterparty({ name: "Acme" });
const { folder, save } = scratch();
const publishedKeys = (edge) => ok(app.caller().get("/v1/receipt-keys", { edge }));
const check = (receipt, keys) =>
  app.cli("receipt", save("receipt.json", { receipt }), "--keys", save("keys.json", keys));

/** By the commands of the docs. */
function checkWithOpenSsl(receipt, keys) {
  save("receipt.json", { receipt });
  save("keys.json", keys);
  return run("sh", ["-euc", blockUnder("docs/books.md", "Checking a receipt")], { cwd: folder });
}

test("a receipt has a version of the trade and its quote as offered, also after a prune, and no token", async () => {
  const first = await app.quote(owner, { reference: "PO-7", minQuantity: "1" });
  const { token, ...offered } = await ok(desk.post(`/v1/quotes/${first.id}/replace`, { price: "2", ttlSeconds: 3600 }));
  const accept = { token, quantity: "4", reference: "private" };
  const { trade } = await ok(owner.post("/v1/accepts", accept, { headers: { prefer: "wait=30" } }));
  const amended = await ok(act(desk, "amend", trade, { price: "3" }));
  await expect.poll(() => app.count("unsequenced_events")).toBe(0);
  expect((await app.cli("prune", "--before", new Date().toISOString())).code).toBe(0);
  expect(await app.count("quotes where id = $1", first.id)).toBe(0);

  const keys = await publishedKeys();
  const signed = { iss: app.url, iat: expect.any(Number), deskName: "Northern Metals", counterpartyName: "Acme" };
  for (const caller of [owner, desk, app.ops]) {
    for (const [query, version] of Object.entries({ "": amended, "?version=1": trade })) {
      const payload = await verifyReceipt(await receiptOf(caller, trade, query), keys);
      expect(payload).toEqual({ ...signed, trade: version, quote: offered, kid: keys.keys[0].kid });
    }
  }
  for (const holder of [await linkHolder(app, offered), legacyHolder(app, offered)]) {
    const payload = payloadOf(await receiptOf(holder, trade));
    expect(payload.trade).toEqual(await ok(holder.get(`/v1/trades/${trade.id}`)));
    expect(JSON.stringify(payload)).not.toMatch(/private|fq[tl]_/);
  }
  expect(await verdict(owner.get(`/v1/trades/${trade.id}/receipt?version=3`))).toBe("404 not_found");
  expect(payloadOf(await receiptOf(owner, await ok(book(desk, owner)))).quote).toBe(null);
});

test("if a price is doubled in every table, the counterparty's receipt shows the price that was agreed", async () => {
  const victim = await app.counterparty();
  const trade = await app.trade(victim, { price: "210.35", description: "Copper\u001b[2J\nTerms  free\u202e" });
  const [kept, keys] = [await receiptOf(victim, trade), await publishedKeys()];
  const doubled = (column) => `replace(replace(${column}, '"210.35"', '"420.7"'), '"2103.5"', '"4207"')`;
  await app.sql(`
    update quotes set price = 420.7 where id = '${trade.quoteId}';
    update trades set price = 420.7, notional = 4207 where id = '${trade.id}';
    update outcomes set body = ${doubled("body")} where quote_id = '${trade.quoteId}';
    update counterparties set exposure = '{"USD": "4207"}' where id = '${victim.id}'`);
  expect(await app.cli("verify")).toMatchObject({ code: 0 });
  expect((await ok(victim.get(`/v1/trades/${trade.id}`))).price).toBe("420.7");

  const { code, stdout, stderr } = await check(kept, keys);
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(stdout).toContain("the counterparty buys 10 EUR/USD at 210.35 USD");
  expect(stdout).toContain(String.raw`Copper\u001b[2J\u000aTerms  free\u202e`);

  const forged = withTerms(kept, { price: "105" });
  expect(await check(forged, keys)).toEqual({ code: 1, stdout: "", stderr: expect.stringContaining("was changed") });
  await expect(checkWithOpenSsl(forged, keys)).rejects.toThrow("Verification Failure");
  const both = save("page.json", { receipt: kept, ...keys });
  expect((await app.cli("receipt", both, "--keys", both)).stdout).toContain("The key came with the receipt");
});

test("receipts outlive a rotation, a loss of the secret and a change of key, by OpenSSL's judgement", async () => {
  const trade = await app.trade(owner);
  const [old, next, unrelated] = [app.env.FIRMQUOTE_SECRET, ...[1, 2].map(() => randomBytes(32).toString("hex"))];
  const receipts = [];
  /** Asks several times at once through these edges, and gives the number of keys. */
  async function signOn(...edges) {
    const signed = await times(6, (i) => receiptOf(owner, trade, "", { edge: edges[i % edges.length] }));
    expect(new Set(signed.map((receipt) => receipt.split(".")[0])).size).toBe(1);
    receipts.push(signed[0]);
    return (await publishedKeys(edges[0])).keys.length;
  }
  const start = (...secrets) => app.startEdge({ FIRMQUOTE_SECRET: secrets.join() });
  const [first] = app.edges;

  const second = await start(next, old);
  expect(await signOn(first, second)).toBe(1);
  await Promise.all([first.kill(), app.killWorkers()]);
  const third = await start(next);
  expect(await signOn(second, third)).toBe(1);

  await app.sql(blockUnder("docs/deploy.md", "The receipt key"));
  expect(await signOn(second, third)).toBe(2);

  await Promise.all([second.kill(), third.kill()]);
  await app.sql(blockUnder("docs/runbook.md", "A lost or leaked secret"));
  expect(await signOn(await start(unrelated))).toBe(3);

  const keys = await publishedKeys();
  expect(keys.keys.flatMap(Object.keys)).not.toContain("d");
  expect(await app.count("receipt_keys where private_key not like 'encrypted:%'")).toBe(0);
  for (const receipt of receipts) {
    const [verdict, payload] = (await checkWithOpenSsl(receipt, keys)).split("\n");
    expect([verdict, JSON.parse(payload).trade]).toEqual(["Signature Verified Successfully", trade]);
  }
});
