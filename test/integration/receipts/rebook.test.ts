import { execFileSync, spawnSync } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { calculateJwkThumbprint } from "jose";
import { expect, test, vi } from "vitest";
import { signReceipt } from "../../../src/books/receipts/receipt.ts";
import { postgresProgram } from "../../../src/dev/programs.ts";
import { copyOf } from "../../../src/web/accept/browser/copies.ts";
import { ok } from "../../support/caller.ts";
import { deployForFile, exposureOf, linkHolder, standingHolder } from "../../support/helpers.ts";
import { act, blockUnder, book, payloadOf, receiptOf, scratch, withTerms } from "./support.ts";

const app = await deployForFile();
const { desk, databaseUrl } = app;
const owner = await app.counterparty();
const { folder, save } = scratch();

const [survivor, changedSince] = [await app.trade(owner), await app.trade(owner, { price: "2" })];
const backup = execFileSync(postgresProgram("pg_dump"), ["--format=custom", databaseUrl]);

/** With no worker, which nothing here needs afterwards. */
async function restore() {
  await Promise.all([...app.edges, ...app.workers].map((running) => running.kill()));
  const sessions = "pg_stat_activity where datname = current_database() and application_name = 'firmquote'";
  await vi.waitUntil(async () => (await app.count(sessions)) === 0, 30_000);
  execFileSync(postgresProgram("pg_restore"), ["--clean", "--single-transaction", "--dbname", databaseUrl], {
    input: backup,
  });
  expect(await app.cli("restored")).toMatchObject({ code: 0 });
  await app.startEdge();
}

/** Runs the runbook's lines on these receipts, or whole files. */
function followRunbook(...files) {
  rmSync(join(folder, "receipts"), { recursive: true, force: true });
  mkdirSync(join(folder, "receipts"));
  for (const [i, file] of files.entries()) save(`receipts/copy ${i}.json`, file.receipt ? file : { receipt: file });
  const command = `firmquote() { "${process.execPath}" "${app.launch.programs.cli}" "$@"; }`;
  const script = `${command}\n${blockUnder("docs/runbook.md", "Rebooking lost trades")}`;
  return spawnSync("sh", ["-euc", script], { cwd: folder, env: { DATABASE_URL: databaseUrl }, encoding: "utf8" });
}

const allTrades = async () => (await ok(desk.get("/v1/trades"))).data;
const rebookedFrom = async ({ id }) => (await allTrades()).filter(({ metadata }) => metadata?.rebookedFrom === id);

// What the restore loses, and the receipts that were kept of it.
const [lost, kept] = [{}, {}];
async function keep(name, trade, holder = owner) {
  [lost[name], kept[name]] = [trade, await receiptOf(holder, trade)];
  return trade;
}
await keep("survivor", survivor);
await keep("beforeChange", changedSince);
await keep("changedSince", await ok(act(desk, "amend", changedSince, { price: "2.5" })));
const linked = await app.quote(owner, { price: "3", reference: "PO-3" });
await keep("byLink", (await ok(owner.accept(linked))).trade, await linkHolder(app, linked));
await keep("beforeAmend", await app.trade(owner, { price: "4" }));
const allocations = [{ account: "yard", quantity: "7" }];
await keep("amended", await ok(act(desk, "amend", lost.beforeAmend, { quantity: "7", allocations })));
await keep("disputed", await ok(act(owner, "dispute", lost.amended, { reason: "It was 10" })));
await keep("beforeCancel", await app.trade(owner, { price: "5" }));
await keep("cancelled", await ok(act(desk, "cancel", lost.beforeCancel)));
await keep("beforeSettle", await app.trade(owner, { price: "6" }));
await keep("settled", await ok(act(desk, "settle", lost.beforeSettle)));
await keep("correction", await ok(book(desk, owner, { price: "7", corrects: lost.settled.id })));
await keep("laterDispute", await ok(act(owner, "dispute", lost.correction)));
await keep("laterChange", await ok(act(desk, "amend", lost.correction, { price: "8" })));
await keep("byHand", await app.trade(owner, { price: "9" }));
const newcomer = await app.counterparty();
await keep("ofNewcomer", await app.trade(newcomer), newcomer);
await restore();

test("a forged receipt books nothing, although its file holds the key that signed it", async () => {
  const { d, ...pair } = generateKeyPairSync("ed25519").privateKey.export({ format: "jwk" });
  const key = { ...pair, kid: await calculateJwkThumbprint(pair), alg: "EdDSA", use: "sig" };
  const forged = { receipt: await signReceipt(payloadOf(kept.amended), { ...key, d }), keys: [key] };
  const { status, stderr } = followRunbook(kept.byLink, forged, withTerms(kept.settled, { status: "booked" }));
  expect(status).toBe(1);
  expect(stderr).toMatch(/Nothing was booked.*copy 1.json: .*another key.*copy 2.json: .*was changed/s);
  expect(await allTrades()).toEqual([survivor, changedSince]);
});

test("each lost trade is booked once, as its latest receipt shows it, past a halt and a limit", async () => {
  await ok(desk.post("/v1/halts", { all: true }));
  await ok(desk.put(`/v1/counterparties/${owner.id}`, { creditLimits: { USD: "1" } }));
  const names =
    "correction settled cancelled disputed amended byLink byLink survivor beforeChange beforeAmend beforeCancel";
  const receipts = names.split(" ").map((name) => kept[name]);
  expect(followRunbook(...receipts)).toMatchObject({ status: 0, stderr: "" });

  const trades = await allTrades();
  const from = (name) => ({ via: "desk", agreement: "unconfirmed", metadata: { rebookedFrom: lost[name].id } });
  const disputed = { agreement: "disputed", agreementReason: "It was 10" };
  const byPrice = trades.toSorted((a, b) => a.price - b.price);
  expect(byPrice).toMatchObject([
    survivor,
    changedSince,
    { ...from("byLink"), status: "booked", price: "3", deskReference: "PO-3" },
    { ...from("amended"), status: "booked", price: "4", quantity: "7", allocations, ...disputed },
    { ...from("cancelled"), status: "cancelled" },
    { ...from("settled"), status: "settled" },
    { ...from("correction"), price: "7", corrects: byPrice[5].id },
  ]);
  expect(await exposureOf(owner)).toEqual({ USD: `${10 + 20 + 30 + 28 + 70}` });

  expect(followRunbook(kept.byLink, kept.amended, kept.beforeCancel, kept.beforeSettle).status).toBe(0);
  expect(await allTrades()).toEqual(trades);
});

test("what it cannot put right is named, and changes nothing", async () => {
  await ok(book(desk, owner, { price: "9", override: true }, { key: lost.byHand.id }));
  const trades = await allTrades();
  const { status, stdout } = followRunbook(kept.changedSince, kept.laterChange, kept.byHand, kept.ofNewcomer);
  expect(status).toBe(1);
  expect(stdout.trim().split("\n")).toEqual(
    [
      /is booked, 10 at 2, but version 2 in the receipt is booked, 10 at 2.5/,
      /is booked, 10 at 7, but version 2 in the receipt is booked, 10 at 8/,
      /has used its id as the key/,
      /names no counterparty/,
    ].map((line) => expect.stringMatching(line)),
  );
  expect(followRunbook(kept.laterDispute)).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("was disputed"),
  });
  await app.counterparty({ id: newcomer.id });
  // As if a test copy of the database had booked it.
  await app.sql("update restores set since = restored_at");
  expect(followRunbook(kept.ofNewcomer).stdout).toContain("no restore has lost that time");
  expect(await allTrades()).toEqual(trades);
});

test("a trade that a second restore loses again is booked once, from its old and its new receipt", async () => {
  const [rebooked] = await rebookedFrom(lost.byLink);
  const onPhone = copyOf(await receiptOf(await standingHolder(app, owner), rebooked));
  expect(onPhone.rebookedFrom).toBe(lost.byLink.id);
  const receipt = await receiptOf(owner, await ok(act(desk, "amend", rebooked, { price: "1.5" })));
  await restore();
  expect(followRunbook(receipt, kept.byLink).status).toBe(0);
  expect(await rebookedFrom(lost.byLink)).toMatchObject([{ price: "1.5" }]);
  expect(await allTrades()).toHaveLength(3);
});
